"""Questions to a journal of the present format. Any of them may raise `sqlite3.Error`."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from linelens.journal.recovery.damage import Connection, Damage, check_message, report


class Entry(NamedTuple):
    """The messages about one frame, as they are published."""

    station: str
    decided_at: float
    decided_tick: float
    deadline_s: float
    result: bytes
    observed: bool
    verdicts: Sequence[tuple[str, bytes]]
    """Each with its inspection."""


class Reader:
    """It follows the journal to a new file, and reports the damage that it meets."""

    def __init__(self, database: Connection) -> None:
        self._database = database

    def result_of(self, fingerprint: bytes, since: float) -> tuple[bytes, bool] | None:
        """The result, and whether it was only observed."""
        found = self._one(
            "SELECT body, observed FROM fingerprints JOIN results ON results.id = result"
            " WHERE fingerprint = ? AND fingerprints.decided_at >= ?",
            fingerprint,
            since,
        )
        self._check([found[0]] if found else ())
        return found

    def entries_after(self, row: int, most: int) -> list[tuple[int, Entry]]:
        found = self._all(
            "SELECT r.*, v.inspection, v.body"
            " FROM (SELECT * FROM results WHERE id > ? ORDER BY id LIMIT ?) r"
            " JOIN verdicts v ON v.result = r.id AND v.role = 'decision' ORDER BY r.id, v.id",
            row,
            most,
        )
        self._check(body for columns in found for body in (columns[5], columns[-1]))
        return [
            (result[0], Entry._make((*result[1:], [each[-2:] for each in verdicts])))
            for result, verdicts in groupby(found, key=lambda columns: columns[:-2])
        ]

    def newest_of_frame(self, station: str, frame: str, serial: str | None) -> Entry | None:
        found = self._one(
            "SELECT result FROM verdicts INDEXED BY verdicts_by_frame"
            " WHERE frame = ?1 AND station = ?2 AND (?3 IS NULL OR serial = ?3)"
            " AND role = 'decision' ORDER BY id DESC LIMIT 1",
            frame,
            station,
            serial,
        )
        return dict(self.entries_after(found[0] - 1, 1)).get(found[0]) if found else None

    def notices_after(self, row: int, most: int) -> list[tuple[int, str, bytes]]:
        query = "SELECT id, topic, body FROM notices WHERE id > ? ORDER BY id LIMIT ?"
        found = self._all(query, row, most)
        self._check(body for *_, body in found)
        return found

    def last_seq(self, station: str, sender: str) -> int | None:
        query = "SELECT seq FROM sequences WHERE station = ? AND sender = ?"
        return found[0] if (found := self._one(query, station, sender)) else None

    def left_open(self) -> list[tuple[int, bytes]]:
        found = self._all("SELECT * FROM accepted ORDER BY id")
        self._check(body for _, body in found)
        return found

    def is_marked(self, mark: bytes) -> bool:
        return self._one("SELECT 1 FROM marks WHERE mark = ?", mark) is not None

    def command(self, name: str, since: float) -> tuple[bytes, bytes | None] | None:
        """The command with this id, and its reply."""
        return self._one("SELECT body, reply FROM commands WHERE id = ? AND at >= ?", name, since)

    def open_boards(self) -> list[tuple[str, str, float]]:
        return self._all("SELECT route, serial, due_at FROM boards WHERE due_at IS NOT NULL")

    def board(self, route: str, serial: str) -> tuple[int, list[str]]:
        """Its revision, and its sites."""
        where = "WHERE route = ? AND serial = ?"
        if (found := self._one(f"SELECT revision FROM boards {where}", route, serial)) is None:
            return 0, []
        sites = [body for (body,) in self._all(f"SELECT body FROM sites {where}", route, serial)]
        self._check(sites)
        return found[0], sites

    def _all(self, query: str, *values: object) -> list[Any]:
        self._check_usable()
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            self._on_error(error)
            raise

    def _check(self, bodies: Iterable[bytes | str]) -> None:
        try:
            for body in bodies:
                check_message(body)
        except Damage as error:
            self._on_error(error)
            raise

    def _check_usable(self) -> None:
        if (old := self._database).replaced:
            self._database = Connection(old.path, create=False)
            old.close()

    def _on_error(self, error: sqlite3.Error) -> None:
        report(self._database, error)

    def _one(self, query: str, *values: object) -> tuple[Any, ...] | None:
        return next(iter(self._all(query, *values)), None)
