"""The journal's verdicts as JSON lines or CSV. Works beside a running engine."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from linelens.journal.opening import reading

_PAGE = 1000
# Also within a cell: a spreadsheet that is set to another separator starts a new cell there.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")
_COLUMNS = (
    "decided_at", "engine", "station", "recipe", "inspection", "inspector", "frame", "serial",
    "outcome", "reason", "summary", "label", "confidence", "model", "version", "latency_ms",
    "simulated", "expect", "measurements", "findings", "meta", "id", "site", "attempt",
    "challenge", "observed",
)  # fmt: skip


def stored_verdicts(
    home: Path, station: str | None = None, serial: str | None = None
) -> Iterator[bytes]:
    return (body for (body,) in stored_rows(home, "body", station, serial))


def stored_rows(
    home: Path, columns: str, station: str | None = None, serial: str | None = None
) -> Iterator[tuple[Any, ...]]:
    """Oldest first. By pages, since a reader that lingers would make the engine's log grow."""
    wanted = {"role": "decision", "station": station, "serial": serial}
    filters = {column: value for column, value in wanted.items() if value is not None}
    query = (
        f"SELECT id, {columns} FROM verdicts WHERE id > ? AND id <= ? "
        + "".join(f"AND {column} = ? " for column in filters)
        + f"ORDER BY id LIMIT {_PAGE}"
    )
    with reading(home) as database:
        if database is None:
            return
        after, (last,) = 0, database.execute("SELECT max(id) FROM verdicts").fetchone()
        while page := database.execute(query, (after, last, *filters.values())).fetchall():
            yield from (row[1:] for row in page)
            after = page[-1][0]


def write_csv(verdicts: Iterable[bytes], out: TextIO, more_columns: Sequence[str] = ()) -> None:
    writer, columns = csv.writer(out), (*_COLUMNS, *more_columns)
    writer.writerow(columns)
    for body in verdicts:
        verdict = json.loads(body)
        first, model = (verdict["findings"] or [{}])[0], verdict["model"] or {}
        verdict |= {"label": first.get("label"), "confidence": first.get("confidence")}
        verdict |= {"model": model.get("name"), "version": model.get("version")}
        writer.writerow(spreadsheet_cell(verdict.get(column)) for column in columns)


def spreadsheet_cell(value: object) -> object:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    if isinstance(value, dict | list | bool):
        value = json.dumps(value, ensure_ascii=False)
    return _FORMULA.sub("'", value) if isinstance(value, str) else value
