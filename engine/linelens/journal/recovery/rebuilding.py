"""Puts a new journal in the place of a damaged one, which is kept under another name.

The new one gets what can still be read of all that the engine needs, and of the latest history.
The rest stays in the damaged file: to copy gigabytes would stop the line for minutes.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from linelens.journal.counters import ADAPTER, DELIVERED, DROPPED, FOLLOWED, NOTICES, SINK
from linelens.journal.damage import Connection, check_message, withdraw_report
from linelens.journal.formats import JOURNAL_FORMAT
from linelens.journal.opening import FILE_NAME, format_of, migrate

HISTORY = 20_000
_PAGE = 500
_UNREADABLE = (sqlite3.Error, UnicodeDecodeError)
_REBUILT, _DAMAGED = "journal-rebuilt-", "journal-damaged-"

Row = tuple[Any, ...]


def replace_damaged(old: Connection) -> str:
    """The damaged file's new name. Close `old` only afterwards, or SQLite would write to it."""
    home, partial = old.path.parent, old.path.with_name("journal.partial")
    partial.unlink(missing_ok=True)
    try:
        with closing(Connection(partial, create=True)) as new:
            new.execute("PRAGMA journal_mode = OFF")
            _copy(old, new)
        stamp = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(2).hex()}.sqlite"
        partial.rename(home / (_REBUILT + stamp))
    finally:
        partial.unlink(missing_ok=True)
    finish_replacing(home)
    return _DAMAGED + stamp


def finish_replacing(home: Path) -> None:
    """Also at each start, since a kill may come between any two of these steps."""
    for rebuilt in home.glob(f"{_REBUILT}*"):
        kept = rebuilt.name.replace(_REBUILT, _DAMAGED)
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                (home / (FILE_NAME + suffix)).rename(home / (kept + suffix))
        withdraw_report(home)
        rebuilt.rename(home / FILE_NAME)


def _copy(old: Connection, new: Connection) -> None:
    found = JOURNAL_FORMAT
    with suppress(*_UNREADABLE):
        found = format_of(old) or found
    migrate(new, 0, found)
    starts = _starts(old)
    new.execute("BEGIN")
    new.execute("DELETE FROM counters")
    for (name,) in new.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        columns = [column[1] for column in new.execute(f"PRAGMA table_info({name})")]
        table = _Table(old, name, columns)
        rows = table.rows(starts.get(name, 0)) if name in _numbered(new) else table.from_both_ends()
        insert = f"INSERT OR IGNORE INTO {name} VALUES ({', '.join('?' * len(columns))})"
        new.executemany(insert, rows)
        if key := {"results": "id", "verdicts": "result"}.get(name):
            for row in _reviewed(old):
                new.executemany(insert, table.read(f"WHERE {key} = ?", row) or ())
    new.execute("DELETE FROM verdicts WHERE result NOT IN (SELECT id FROM results)")
    new.execute("DELETE FROM results WHERE id NOT IN (SELECT result FROM verdicts)")
    if (dropped := starts.get("results", 0)) > 0:
        new.execute("REPLACE INTO counters VALUES (?, ?)", (DROPPED, dropped))
    new.execute("COMMIT")


def _numbered(new: Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE sql NOT LIKE '%WITHOUT ROWID%'"
    return [name for (name,) in new.execute(query)]


def _reviewed(old: Connection) -> Iterator[int]:
    with suppress(*_UNREADABLE):
        for (row,) in old.execute("SELECT DISTINCT result FROM verdicts WHERE role = 'operator'"):
            yield row


def _starts(old: Connection) -> dict[str, int]:
    """By table, the row after which to copy. Where there is no telling, all are."""
    try:
        counters = dict(old.execute("SELECT * FROM counters"))
        cursors = {
            name: row
            for name, row in counters.items()
            if name.startswith((DELIVERED, SINK, ADAPTER))
        }
        notice = min((row for name, row in cursors.items() if name.endswith(NOTICES)), default=0)
        needed = [row for name, row in cursors.items() if not name.endswith(NOTICES)]
        needed += [counters.get(FOLLOWED, 0) - HISTORY]
        repeatable = old.execute("SELECT result - 1 FROM fingerprints ORDER BY id LIMIT 1")
        result = max(min(needed + [row for (row,) in repeatable]), counters.get(DROPPED, 0))
        query = "SELECT id - 1 FROM verdicts WHERE result > ? ORDER BY result, id LIMIT 1"
        (verdict,) = old.execute(query, (result,)).fetchone()
    except (*_UNREADABLE, TypeError, AttributeError):
        return {}
    return {"results": result, "verdicts": verdict, "notices": notice - HISTORY}


class _Table:
    def __init__(self, old: Connection, name: str, columns: list[str]) -> None:
        self._old = old
        self._name = name
        self._columns = columns

    def read(self, clause: str, *values: object, also: str = "") -> list[Row] | None:
        """None unless all of it is sound."""
        try:
            return list(self._select(clause, values, also))
        except _UNREADABLE:
            return None

    def rows(self, after: int) -> Iterator[Row]:
        """Up to a damaged place, then past it in longer and longer leaps, and back to it."""
        size, leap = _PAGE, 0
        while after + leap < 2**62:
            clause = "WHERE rowid > ? ORDER BY rowid LIMIT ?"
            page = self.read(clause, after + leap, size, also=", rowid")
            if page is None or (page and page[-1][-1] <= after):
                size, leap = 1, (2 * leap or 1) if size == 1 else 0
                continue
            if leap:
                yield from self._backwards(after + leap, after)
                size, leap = _PAGE, 0
            if not page:
                return
            yield from (row[:-1] for row in page)
            after = page[-1][-1]

    def from_both_ends(self) -> Iterator[Row]:
        """For a table whose keys are not numbers, and so cannot be leapt over."""
        for direction in ("ASC", "DESC"):
            with suppress(*_UNREADABLE):
                yield from self._select(f"ORDER BY 1 {direction}", (), "")
                return

    def _backwards(self, row: int, floor: int) -> Iterator[Row]:
        clause = "WHERE rowid <= ? AND rowid > ? ORDER BY rowid DESC LIMIT 1"
        while (page := self.read(clause, row, floor, also=", rowid")) and page[0][-1] <= row:
            yield page[0][:-1]
            row = page[0][-1] - 1

    def _select(self, clause: str, values: Row, also: str) -> Iterator[Row]:
        body = self._columns.index("body") if "body" in self._columns else None
        for row in self._old.execute(f"SELECT *{also} FROM {self._name} {clause}", values):
            if body is not None:
                check_message(row[body])
            yield row
