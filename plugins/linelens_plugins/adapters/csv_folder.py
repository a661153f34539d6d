"""A whole CSV file for each board, in a folder that another system reads."""

import csv
import errno
import os
import re
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path

from pydantic import BaseModel

from linelens.sdk import (
    Adapter,
    BoardResult,
    Event,
    Finding,
    LinelensError,
    Verdict,
    spreadsheet_cell,
)
from linelens_contracts.verdict import rfc3339
from linelens_plugins.adapters.boards import KINDS, Board, Site, board_of

_COLUMNS = (
    "at", "serial", "outcome", "reason", "revision", "route", "missing",
    "station", "site", "frame", "frame_outcome", "frame_reason", "by",
    "recipe", "inspection", "inspection_outcome", "summary", "model", "challenge", "simulated",
    "label", "ref", "board", "finding_outcome", "confidence", "x", "y", "width", "height", "text",
    "id", "board_serial", "board_outcome", "board_reason",
)  # fmt: skip
_LONGEST_SERIAL_IN_NAME = 64
Row = dict[str, object]


class CsvSettings(BaseModel):
    folder: Path
    """Where the files go. It is made if its parent is there."""


class CsvFolder(Adapter[CsvSettings]):
    name = "csv"
    Settings = CsvSettings
    kinds = KINDS

    def open(self) -> None:
        self._folder = self.settings.folder.expanduser()
        try:
            self._folder.mkdir(exist_ok=True)  # Not its parents: a share may not be mounted yet.
        except OSError as error:
            raise LinelensError(f"cannot make {self._folder}: {error.strerror}") from None

    def check(self) -> None:
        if not os.access(self._folder, os.W_OK):
            raise LinelensError(f"cannot write into {self._folder}")

    def write(self, event: Event) -> None:
        """A file gets its name only once it is whole. A repeat replaces it."""
        if (board := board_of(event)) is None:
            return
        draft = self._folder / f".{self.line.engine}-{self.line.name}.part"
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(_COLUMNS)
                writer.writerows(map(row.get, _COLUMNS) for row in _rows(board))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._folder / _file_name(board))
            _sync(self._folder)
        except OSError as error:
            raise LinelensError(f"cannot write into {self._folder}: {error.strerror}") from None


def _file_name(board: Board) -> str:
    serial = re.sub(r"[^A-Za-z0-9-]", "_", board.serial[:_LONGEST_SERIAL_IN_NAME])
    moment = board.at.astimezone(UTC).strftime("%Y%m%dT%H%M%S%f")[:-3]
    return f"{moment}Z_{serial}_r{board.revision}_{board.id[:12]}.csv"


def _rows(board: Board) -> Iterator[Row]:
    """One for each finding, and at least one for each frame, inspection and board of a panel."""
    whole = board._asdict() | {"at": rfc3339(board.at), "missing": " ".join(board.missing)}
    whole = _safe(whole)
    for site in [_site_rows(each) for each in board.sites] or [iter([{}])]:
        yield from (whole | row for row in site)


def _site_rows(site: Site) -> Iterator[Row]:
    row: Row = {"station": site.station, "site": site.site, "frame": site.frame, "by": site.by}
    row = _safe(row | {"frame_outcome": site.outcome, "frame_reason": site.reason})
    boards: dict[object, Row] = {each.board: _safe(_board_cells(each)) for each in site.boards}
    if not site.verdicts:
        yield from (row | board for board in boards.values() or [{}])
    for verdict in site.verdicts:
        shared = row | _safe(_verdict_cells(verdict))
        findings = [_safe(_finding_cells(each)) for each in verdict.findings]
        named = {each["board"] for each in findings}
        rest = [board for number, board in boards.items() if number not in named]
        for cells in [*findings, *rest] or [{}]:
            yield shared | cells | boards.get(cells.get("board"), {})


def _safe(row: Row) -> Row:
    """Every cell goes through here, once for all the rows that share it."""
    return {column: spreadsheet_cell(cell) for column, cell in row.items() if column in _COLUMNS}


def _board_cells(board: BoardResult) -> Row:
    cells = {"board_serial": board.serial, "board_outcome": board.outcome}
    return {"board": board.board, "board_reason": board.reason, **cells}


def _verdict_cells(verdict: Verdict) -> Row:
    cells = verdict.model_dump(
        include={"recipe", "inspection", "summary", "challenge", "simulated"}
    )
    return cells | {"inspection_outcome": verdict.outcome, "model": str(verdict.model or "")}


def _finding_cells(finding: Finding) -> Row:
    cells = {key: getattr(finding, key) for key in ("label", "ref", "confidence", "text")}
    cells.update(zip(("x", "y", "width", "height"), finding.box or (), strict=False))
    return cells | {"finding_outcome": finding.outcome, "board": finding.measurements.get("board")}


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # As from a Windows share, which cannot sync a folder.
            raise
    finally:
        os.close(descriptor)
