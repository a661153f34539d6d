"""The running engine's journal. Any read or write may raise `sqlite3.Error`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from linelens.journal.checkpoints import Checkpointer
from linelens.journal.opening import FILE_NAME, connect
from linelens.journal.reads import Entry, Reader
from linelens_contracts import Verdict

# Counters: the last result and notice that the broker has, and the last result that boards and
# alarms have taken account of.
DELIVERED, NOTIFIED, FOLLOWED = "delivered", "notified", "followed"
_FINGERPRINTS_PER_SWEEP = 2000

Row = tuple[Any, ...]


class Decision(NamedTuple):
    entry: Entry
    verdicts: Sequence[Verdict]
    fingerprints: Sequence[bytes]
    marks: Collection[bytes] = ()


@dataclass
class Changes:
    """What one commit writes."""

    accepted: Mapping[int, bytes] = field(default_factory=dict)
    decisions: Sequence[Decision] = ()
    no_longer_open: Sequence[int] = ()
    rows: Mapping[str, Iterable[Row]] = field(default_factory=dict)
    """By table. Each replaces the row that has its key."""
    forget_before: float | None = None


def verdict_row(result: int, role: str, verdict: Verdict, at: float, body: bytes) -> Row:
    """A row of `verdicts`, less its own number."""
    where = verdict.station, verdict.inspection, verdict.frame, verdict.serial
    return result, role, *where, str(verdict.outcome), verdict.reason, at, body


class Journal(Reader):
    def __init__(self, home: Path) -> None:
        database = connect(home, writing=True)
        assert database is not None
        super().__init__(database)
        self.counters: dict[str, int] = dict(self._all("SELECT * FROM counters"))
        """As they stood at the start."""
        self.state: dict[str, str] = dict(self._all("SELECT * FROM state"))
        """As it stood at the start."""
        self.newest = self._last_row("results", DELIVERED)
        self.newest_notice = self._last_row("notices", NOTIFIED)
        self._checkpointer = Checkpointer(home / FILE_NAME)

    def commit(self, changes: Changes) -> None:
        """All or nothing, and on the disk when it returns."""
        tables = {"accepted": changes.accepted.items(), **changes.rows}
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            for table, rows in (*self._rows_of(changes.decisions), *tables.items()):
                self._replace(table, rows)
            if closed := [(key,) for key in changes.no_longer_open]:
                self._database.executemany("DELETE FROM accepted WHERE id = ?", closed)
            if changes.forget_before is not None:
                self._database.execute(
                    "DELETE FROM fingerprints WHERE decided_at < ?"
                    " AND id < (SELECT min(id) FROM fingerprints) + ?",
                    (changes.forget_before, _FINGERPRINTS_PER_SWEEP),
                )
            if "notices" in tables:
                newest_notice = self._last_row("notices", NOTIFIED)
        self.newest += len(changes.decisions)
        if "notices" in tables:
            self.newest_notice = newest_notice

    def close(self) -> None:
        self._checkpointer.close()
        self._database.close()

    def _rows_of(self, decisions: Sequence[Decision]) -> Iterable[tuple[str, list[Row]]]:
        tables: dict[str, list[Row]] = defaultdict(list)
        for row, (entry, verdicts, fingerprints, marks) in enumerate(decisions, self.newest + 1):
            at = entry.decided_at
            tables["results"].append((row, *entry[:4], entry.result, int(entry.observed)))
            for verdict, (_, body) in zip(verdicts, entry.verdicts, strict=True):
                tables["verdicts"].append((None, *verdict_row(row, "decision", verdict, at, body)))
            tables["fingerprints"] += [(None, each, row, at) for each in fingerprints]
            tables["marks"] += zip(marks, strict=True)
        return tables.items()

    def _replace(self, table: str, rows: Iterable[Row]) -> None:
        if rows := list(rows):
            if table in ("notices", "sequences"):
                width = len(self._all(f"PRAGMA table_info({table})"))
                rows = [(*row, None)[:width] for row in rows]
            places = ", ".join("?" * len(rows[0]))
            self._database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({places})", rows)

    def _last_row(self, table: str, cursor: str) -> int:
        ((newest,),) = self._all(f"SELECT max(id) FROM {table}")
        return max(newest or 0, self.counters.get(cursor, 0))
