"""The running engine's reads and writes. Any of them may raise `sqlite3.Error`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from linelens.journal.checkpoints import Checkpointer
from linelens.journal.schema import FILE_NAME, connect
from linelens_contracts import Verdict

DELIVERED = "delivered"
_FINGERPRINTS_PER_SWEEP = 2000


class Entry(NamedTuple):
    """The messages about one frame, as they are published."""

    station: str
    decided_at: float
    decided_tick: float
    deadline_s: float
    result: bytes
    verdicts: Sequence[tuple[str, bytes]]
    """Each with its inspection."""


class Decision(NamedTuple):
    entry: Entry
    verdicts: Sequence[Verdict]
    fingerprints: Sequence[bytes]


@dataclass
class Changes:
    """What one commit writes."""

    accepted: Mapping[int, bytes] = field(default_factory=dict)
    decisions: Sequence[Decision] = ()
    no_longer_open: Sequence[int] = ()
    sequences: Mapping[tuple[str, str], int] = field(default_factory=dict)
    counters: Mapping[str, int] = field(default_factory=dict)
    forget_before: float | None = None


class Journal:
    def __init__(self, home: Path) -> None:
        database = connect(home, writing=True)
        assert database is not None
        self._database = database
        self.counters: dict[str, int] = dict(database.execute("SELECT * FROM counters"))
        """As they stood at the start."""
        (newest,) = database.execute("SELECT max(id) FROM results").fetchone()
        self.newest: int = max(newest or 0, self.counters.get(DELIVERED, 0))
        self._checkpointer = Checkpointer(home / FILE_NAME)

    def commit(self, changes: Changes) -> None:
        """All or nothing, and on the disk when it returns."""
        write = self._database.executemany
        rows = list(enumerate(changes.decisions, self.newest + 1))
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            write("INSERT OR REPLACE INTO accepted VALUES (?, ?)", changes.accepted.items())
            write("DELETE FROM accepted WHERE id = ?", zip(changes.no_longer_open, strict=True))
            for row, decision in rows:
                self._insert(row, decision)
            write(
                "INSERT OR REPLACE INTO sequences VALUES (?, ?, ?)",
                ((*stream, seq) for stream, seq in changes.sequences.items()),
            )
            write("INSERT OR REPLACE INTO counters VALUES (?, ?)", changes.counters.items())
            if changes.forget_before is not None:
                self._database.execute(
                    "DELETE FROM fingerprints WHERE decided_at < ?"
                    " AND id < (SELECT min(id) FROM fingerprints) + ?",
                    (changes.forget_before, _FINGERPRINTS_PER_SWEEP),
                )
        self.newest += len(rows)

    def _insert(self, row: int, decision: Decision) -> None:
        station, at, tick, deadline_s, result, bodies = decision.entry
        self._database.execute(
            "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?)",
            (row, station, at, tick, deadline_s, result),
        )
        self._database.executemany(
            "INSERT INTO verdicts VALUES (NULL, ?, 'decision', ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (row, station, name, it.frame, it.serial, it.outcome.value, it.reason, at, body)
                for it, (name, body) in zip(decision.verdicts, bodies, strict=True)
            ),
        )
        self._database.executemany(
            "INSERT OR REPLACE INTO fingerprints VALUES (NULL, ?, ?, ?)",
            ((fingerprint, row, at) for fingerprint in decision.fingerprints),
        )

    def result_of(self, fingerprint: bytes, since: float) -> bytes | None:
        found = self._database.execute(
            "SELECT body FROM fingerprints JOIN results ON results.id = result"
            " WHERE fingerprint = ? AND fingerprints.decided_at >= ?",
            (fingerprint, since),
        ).fetchone()
        return found[0] if found else None

    def entries_after(self, row: int, most: int) -> list[tuple[int, Entry]]:
        found = self._database.execute(
            "SELECT r.*, v.inspection, v.body"
            " FROM (SELECT * FROM results WHERE id > ? ORDER BY id LIMIT ?) r"
            " JOIN verdicts v ON v.result = r.id AND v.role = 'decision' ORDER BY r.id, v.id",
            (row, most),
        )
        return [
            (result[0], Entry._make((*result[1:], [each[-2:] for each in verdicts])))
            for result, verdicts in groupby(found, key=lambda columns: columns[:-2])
        ]

    def last_seq(self, station: str, sender: str) -> int | None:
        found = self._database.execute(
            "SELECT seq FROM sequences WHERE station = ? AND sender = ?", (station, sender)
        ).fetchone()
        return found[0] if found else None

    def left_open(self) -> list[tuple[int, bytes]]:
        return self._database.execute("SELECT * FROM accepted ORDER BY id").fetchall()

    def close(self) -> None:
        self._checkpointer.close()
        self._database.close()
