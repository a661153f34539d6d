"""A search's frames, boards or calls as a table. Counting its rows gives the pages' figures."""

import csv
import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Literal, TextIO

from linelens.console.history.clock import WallClock
from linelens.console.history.indexing import CALLS, FRAMES, CallGroup, FrameGroup
from linelens.console.history.search import Filter
from linelens.journal.export import spreadsheet_cell
from linelens.journal.reviews import Case, in_force

Table = Literal["frames", "boards", "calls"]
Row = dict[str, object]
_WHERE = ("local_time", "shift", "station", "product", "lot", "serial")
COLUMNS: dict[Table, tuple[str, ...]] = {
    "frames": (
        *_WHERE, "frame", "site", "attempt", "count", "outcome", "reason", "summary",
        "final_outcome", "by", "counted",
    ),
    "boards": (*_WHERE, "count", "first_outcome", "final_outcome", "board", "panel"),
    "calls": (*_WHERE, "frame", "site", "kind", "part", "decision", "by", "counted"),
}  # fmt: skip


def rows_of(
    database: sqlite3.Connection,
    table: Table,
    wanted: Filter,
    clock: WallClock,
    row: int,
    case: Case,
) -> Iterator[Row]:
    """`count` is 1, but for the one result that stands for a gap of missed frames."""
    for cells in _cells(database, table, wanted, clock, row, case):
        yield {column: cells[column] for column in COLUMNS[table]}


def write_csv(table: Table, rows: Iterable[bytes], out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow(COLUMNS[table])
    writer.writerows(map(spreadsheet_cell, json.loads(row).values()) for row in rows)


def _cells(
    database: sqlite3.Connection,
    table: Table,
    wanted: Filter,
    clock: WallClock,
    row: int,
    case: Case,
) -> Iterator[Row]:
    worst = max(case.verdicts, key=lambda verdict: verdict.outcome.severity)
    for frame in FRAMES.of(database, row, row):
        group = FrameGroup(*frame.group)
        cells: Row = {
            **group._asdict(),
            **worst.model_dump(include={"serial", "frame", "site", "attempt", "summary"}),
            "local_time": clock.local(frame.at).isoformat(" ", "seconds"),
            "shift": clock.shifts(frame.at, frame.at)[0].name,
            "count": frame.weight,
            "final_outcome": case.standing[0],
            "by": ", ".join(sorted({review.by for review in in_force(case.reviews)})),
            "counted": bool(group.counted),
            "board": None,
            "panel": None,
        }
        if table == "frames":
            yield cells
        elif table == "calls":
            for call in CALLS.of(database, row, row, wanted.of_calls):
                yield from [CallGroup(*call.group)._asdict() | cells] * call.weight
        elif group.board_first:
            yield cells | {"first_outcome": group.board_first, "final_outcome": group.board_final}
        elif boards := case.result.panel:
            query = "SELECT board, first, final FROM panel_boards WHERE row = ?"
            for number, first, final in database.execute(query, (row,)).fetchall():
                own = {"serial": boards[number - 1].serial or worst.serial, "panel": worst.serial}
                yield (
                    cells | own | {"board": number, "first_outcome": first, "final_outcome": final}
                )
