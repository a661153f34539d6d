"""The running engine's journal. Any read or write may raise `sqlite3.Error`."""

import shutil
import sqlite3
import time
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.journal.checkpoints import Checkpointer
from linelens.journal.clock import Clock
from linelens.journal.counters import DELIVERED, DROPPED, FOLLOWED, NOTICES
from linelens.journal.damage import Connection, Damage, is_damage, report, reported, withdraw_report
from linelens.journal.disk import DiskSpeed
from linelens.journal.events import Cursor, Event, ResultEvent
from linelens.journal.opening import FILE_NAME, prepare_for_writing, reopen_with_a_new_log
from linelens.journal.reads import Reader
from linelens.journal.recovery.rebuilding import finish_replacing, replace_damaged
from linelens.journal.recovery.replacing import Recovery
from linelens.journal.recovery.snapshot import Standing, StateSnapshot
from linelens.journal.sweeping import Bounds, Swept, sweep
from linelens_contracts import Verdict
from linelens_contracts.spelling import canonical

# A full disk still has room for the odd small commit, which must not pass for a recovery.
_ROOM_BYTES = 1_000_000
_TELL_S = 30
_RECENT_BYTES = 2_000_000
_ROWS_AT_ONCE = 64

Row = tuple[Any, ...]


class Decision(NamedTuple):
    event: ResultEvent
    frame: str
    serial: str | None
    outcomes: Sequence[Sequence[Any]]
    """Each verdict's, which starts with its outcome and its reason."""
    fingerprints: Sequence[bytes]
    marks: Collection[bytes] = ()


class _Commit(NamedTuple):
    after: int
    """The row before its first."""
    events: Sequence[ResultEvent]
    size: int


@dataclass
class Transaction:
    """What one commit writes."""

    accepted: Mapping[int, bytes] = field(default_factory=dict)
    decisions: Sequence[Decision] = ()
    no_longer_open: Sequence[int] = ()
    rows: Mapping[str, Iterable[Row]] = field(default_factory=dict)
    """By table. Each replaces the row that has its key."""


def verdict_row(result: int, role: str, verdict: Verdict, at: float, body: bytes) -> Row:
    """A row of `verdicts`, less its own number."""
    serial = verdict.serial and canonical(verdict.serial)
    where = verdict.station, verdict.inspection, verdict.frame, serial
    return result, role, *where, str(verdict.outcome), verdict.reason, at, body


class Journal(Reader):
    """Once it is found damaged, all of it raises until `mend` has put a new file in its place."""

    def __init__(self, home: Path) -> None:
        self.problem: str | None = None
        """Why it cannot be written, from a failure until the next commit that succeeds."""
        self.verdicts_written = 0
        """Since the start."""
        self.replacements = 0
        """How often a damaged or removed file of it has been replaced, since the start."""
        self.damage: str | None = None
        self._recent: deque[_Commit] = deque()
        self._recent_bytes = 0
        self.snapshot = StateSnapshot(home)
        self._recovery: Recovery | None = None
        self._full = False
        self._news, self._tell_until = "", 0.0
        try:
            found = self._open(home)
        except (sqlite3.Error, OSError) as error:
            raise LinelensError(f"cannot open the journal {home / FILE_NAME}: {error}") from None
        standing = self.snapshot.resume(found, damaged=bool(self._news))
        if not self._news and standing.newest > found.newest:
            log.warning("the journal lacks results that it once had", last=found.newest)
        self.counters, self.state = standing.counters, standing.state
        """As they stood at the start."""
        self.counters.pop(DROPPED, None)  # `sweep` alone writes it.
        self.newest = standing.newest
        heard = [row for name, row in self.counters.items() if name.endswith(NOTICES)]
        self.newest_notice = max([self._last_notice, *heard])
        self.clock = Clock(self.counters, self.last_fingerprint_at)
        self._checkpointer = Checkpointer(self._database)
        self.disk = DiskSpeed(home)

    @property
    def news(self) -> str | None:
        """For a while after it was replaced."""
        return self._news if time.monotonic() < self._tell_until else None

    @property
    def end(self) -> Cursor:
        return Cursor(self.newest, self.newest_notice)

    def events(
        self, after: Cursor, most: int, until: Cursor | None = None
    ) -> list[tuple[Cursor, Event]]:
        """For the one follower in this process. If it keeps up, it gets results from memory."""
        recent = self._recent
        while len(recent) > 1 and recent[1].after <= after.result:
            self._recent_bytes -= recent.popleft().size
        if until is None and after.notice == self.newest_notice and recent:
            before, events, _ = recent[0]
            if before <= after.result:
                rest = enumerate(events[after.result - before :], after.result + 1)
                return [(Cursor(row, after.notice), event) for row, event in rest]
        latest = len(recent[-1].events) if recent else 0
        return super().events(after, most + latest, until)  # Or it would never catch up.

    def commit(self, changes: Transaction) -> None:
        """All or nothing, and on the disk when it returns."""
        tables = {"accepted": changes.accepted.items(), **changes.rows}
        try:
            self._check_usable()
            self._restore_log()
            if self._full and shutil.disk_usage(self._database.path.parent).free < _ROOM_BYTES:
                raise sqlite3.OperationalError("the disk is full")
            with self.disk.timing(bool(changes.decisions or changes.accepted)), self._database:
                self._database.execute("BEGIN IMMEDIATE")
                for table, rows in (*self._rows_of(changes.decisions), *tables.items()):
                    self._replace(table, rows)
                if closed := [(key,) for key in changes.no_longer_open]:
                    self._database.executemany("DELETE FROM accepted WHERE id = ?", closed)
        except sqlite3.Error as error:
            self._on_error(error)
            self.fail(error)
            raise
        if self.problem:
            log.info("the journal can be written again")
        self._full, self.problem = False, None
        if changes.decisions:
            self._note_recent([each.event for each in changes.decisions])
        self.newest += len(changes.decisions)
        self.verdicts_written += sum([len(each.outcomes) for each in changes.decisions])
        if "notices" in tables:
            self.newest_notice = max([self.newest_notice, *(row[0] for row in tables["notices"])])

    def fail(self, error: sqlite3.Error) -> None:
        """Also for a read without which nothing may be written."""
        if not self.problem:
            log.error("the journal cannot be written", cause=str(error))
        self.problem = f"the journal cannot be written: {error}"

    def sweep(self, bounds: Bounds, most: int) -> Swept:
        """It does not wait for the disk: what a power cut brings back is only dropped again."""
        self._check_usable()
        self._database.execute("PRAGMA synchronous = NORMAL")
        try:
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                return sweep(self._database, bounds, most)
        except sqlite3.Error as error:
            self._on_error(error)
            raise
        finally:
            self._database.execute("PRAGMA synchronous = FULL")

    def mend(self) -> bool:
        """Call often. True when a new file has just taken the place of a damaged one."""
        self.damage = self.damage or self._checkpointer.damage
        if self.damage is None:
            with suppress(sqlite3.Error):  # The next commit meets it too, and tells.
                self._restore_log()
            return False
        if self._recovery is None:
            log.error("the journal is damaged", cause=self.damage)
            self._recovery = Recovery(self._database, self._checkpointer)
        if self._recovery.done is None:
            return False
        (self._database, kept), self._recovery = self._recovery.done, None
        self._checkpointer = Checkpointer(self._database)
        self._tell_of_replacement(kept)
        self.replacements += 1
        return True

    def close(self) -> None:
        self.disk.close()
        if self._recovery:
            self._recovery.close()
        else:
            self._checkpointer.close()
            self._database.close()

    def _open(self, home: Path) -> Standing:
        finish_replacing(home)
        self._database = old = Connection(home / FILE_NAME, create=True)
        try:
            if cause := reported(old):
                raise Damage(cause)
            return self._read_standing()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not is_damage(error):
                raise
            self.damage = str(error)
        self._tell_of_replacement(replace_damaged(old))
        old.close()
        self._database = Connection(home / FILE_NAME, create=False)
        return self._read_standing()

    def _read_standing(self) -> Standing:
        """It reads all that a start needs, so that damage there shows now."""
        prepare_for_writing(self._database)
        counters = dict(self._all("SELECT * FROM counters"))
        ((newest, self._last_notice, self.last_fingerprint_at),) = self._all(
            "SELECT (SELECT coalesce(max(id), 0) FROM results),"
            " (SELECT coalesce(max(id), 0) FROM notices),"
            " coalesce((SELECT decided_at FROM fingerprints ORDER BY id DESC LIMIT 1), 0)"
        )
        self.results_after(counters.get(FOLLOWED, newest), newest)
        self.left_open()
        self.open_boards()
        newest = max(newest, counters.get(DELIVERED, 0), counters.get(FOLLOWED, 0))
        state = dict(self._all("SELECT * FROM state"))
        return Standing(newest=newest, counters=counters, state=state)

    def _restore_log(self) -> None:
        if not self._database.lost_its_log or self._database.replaced:
            return
        self._checkpointer.close()
        try:
            self._database = reopen_with_a_new_log(self._database)
            # A reader that came meanwhile saw the file without its log. True damage shows again.
            withdraw_report(self._database.path.parent)
        except OSError as error:
            raise sqlite3.OperationalError(f"its log was removed: {error}") from None
        finally:
            self._checkpointer = Checkpointer(self._database)
        log.error("the journal's log was removed, and has been made anew")
        self._news = f"{FILE_NAME}-wal or -shm was removed, and has been made anew; nothing is lost"
        self._tell_until = time.monotonic() + _TELL_S
        self.replacements += 1

    def _tell_of_replacement(self, kept: str) -> None:
        log.error("replaced the damaged journal", cause=self.damage, kept_as=kept)
        self._news = (
            f"the journal was damaged ({self.damage}) and has been replaced; "
            f"verdicts that the new one lacks may still be in {kept}"
        )
        self.damage, self._tell_until = None, time.monotonic() + _TELL_S

    def _check_usable(self) -> None:
        if self.damage:
            failure = self._recovery and self._recovery.failure
            then = f"cannot be replaced yet ({failure})" if failure else "is being replaced"
            raise Damage(f"it is damaged ({self.damage}), and {then}")

    def _on_error(self, error: sqlite3.Error) -> None:
        self._full |= getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
        if is_damage(error) and not self.damage:
            self.damage = str(error)
            report(self._database, error)  # For the next start, should this run end first.

    def _note_recent(self, events: Sequence[ResultEvent]) -> None:
        size = sum([len(body) for event in events for _, body in event.verdict_bodies])
        self._recent_bytes += size
        while self._recent and self._recent_bytes > _RECENT_BYTES:
            self._recent_bytes -= self._recent.popleft().size
        self._recent.append(_Commit(self.newest, events, size))

    def _rows_of(self, decisions: Sequence[Decision]) -> Iterable[tuple[str, list[Row]]]:
        results: list[Row] = []
        verdicts: list[Row] = []
        prints: list[Row] = []
        marked: list[Row] = []
        steady = self.clock.steady()
        for row, decision in enumerate(decisions, self.newest + 1):
            event, frame, serial, outcomes, fingerprints, marks = decision
            station, at, tick, deadline_s, result, observed, bodies = event
            results.append((row, station, at, tick, deadline_s, result, int(observed)))
            serial = serial and canonical(serial)
            for (name, body), said in zip(bodies, outcomes, strict=True):
                where = None, row, "decision", station, name, frame, serial
                verdicts.append((*where, str(said[0]), said[1], at, body))
            for fingerprint in fingerprints:
                prints.append((None, fingerprint, row, steady))
            if marks:
                marked += zip(marks, strict=True)
        return (
            ("results", results),
            ("verdicts", verdicts),
            ("fingerprints", prints),
            ("marks", marked),
        )

    def _replace(self, table: str, rows: Iterable[Row]) -> None:
        """Many rows a statement take half the time. A few sizes of it stay prepared."""
        rows, done = list(rows), 0
        while left := len(rows) - done:
            count = min(1 << left.bit_length() - 1, _ROWS_AT_ONCE)
            values = list(chain.from_iterable(rows[done : done + count]))
            self._database.execute(_insertion(table, len(rows[0]), count), values)
            done += count


@cache
def _insertion(table: str, columns: int, rows: int) -> str:
    row = f"({', '.join('?' * columns)})"
    return f"INSERT OR REPLACE INTO {table} VALUES {', '.join([row] * rows)}"
