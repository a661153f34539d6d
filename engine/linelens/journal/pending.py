"""What the journal keeps beside verdicts, until the next commit has written it."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import UTC, datetime

from linelens.journal.counters import FIRST_N, FIRST_NOTICE, NOTICES
from linelens.journal.events import KINDS, Changed, Cursor, NoticeMessage
from linelens.journal.reviews import Review
from linelens.journal.store import Journal, Row, Transaction, verdict_row
from linelens_contracts import Verdict


class PendingWrites:
    """A write outlasts a commit that fails, and goes with the next."""

    def __init__(self, journal: Journal) -> None:
        self.urgent = False
        """Something waits for them, so they do not wait for a verdict to go with."""
        self._journal = journal
        self._counters = dict(journal.counters)
        self._state = dict(journal.state)
        self._newest_notice = journal.newest_notice
        self._rows: dict[str, dict[Hashable, Row]] = defaultdict(dict)
        self._waiting: list[Callable[[], None]] = []
        self.repeat_all()  # The snapshot may have known more than the journal.

    @property
    def rows(self) -> Mapping[str, Iterable[Row]]:
        return {table: rows.values() for table, rows in self._rows.items()}

    def put(self, table: str, key: Row, *values: object) -> None:
        self._rows[table][key] = (*key, *values)

    def announce(
        self,
        message: NoticeMessage,
        station: str = "",
        row: int | None = None,
        observed: bool = False,
    ) -> None:
        """Add an event to the log. Each follower gets it at least once, and in order."""
        kind = next(name for name, kind in KINDS.items() if isinstance(message, kind))
        self._newest_notice += 1
        place = self._journal.newest, time.time()
        what = kind, station, row, observed, message.to_json()
        self.put("notices", (self._newest_notice,), *place, *what)
        self.urgent = True

    def record_change(
        self, by: str, command: str, message: str, at: datetime | None = None
    ) -> None:
        now = at or datetime.now(UTC)
        self._append("changes", now.timestamp(), by, command, message)
        self.announce(Changed(at=now, by=by, command=command, message=message))

    def add_review(self, review: Review, verdict: Verdict) -> None:
        said = verdict.model_copy(update={"outcome": review.outcome, "reason": review.action})
        row = verdict_row(review.result, "operator", said, time.time(), review.to_json())
        self._append("verdicts", *row)
        self.urgent = True

    def add_shadow(self, row: int, verdict: Verdict) -> None:
        self._append(
            "verdicts", *verdict_row(row, "shadow", verdict, time.time(), verdict.to_json())
        )

    def put_site(self, route: str, serial: str, station: str, site: str, body: str) -> None:
        self.put("sites", (route, serial, station, site), body)

    def put_board(self, route: str, serial: str, revision: int, due_at: float | None) -> None:
        """With no `due_at`, it is closed."""
        self.put("boards", (route, serial), revision, due_at, None if due_at else time.time())

    def put_command(self, name: str, body: bytes, reply: bytes | None) -> None:
        self.put("commands", (name,), self._journal.clock.steady(), body, reply)
        self.urgent = True

    def advance_sequence(self, station: str, sender: str, seq: int) -> int | None:
        """Note a sender's `seq`, and return the one before it, if that can be read."""
        last = self._rows["sequences"].get((station, sender))
        self.put("sequences", (station, sender), seq, time.time())
        try:
            return self._journal.last_seq(station, sender) if last is None else last[-2]
        except sqlite3.Error:
            return None

    def cursor(self, name: str) -> Cursor | None:
        """How far a follower of the log has got."""
        if name not in self._counters:
            return None
        return Cursor(self._counters[name], self._counters.get(name + NOTICES, 0))

    def set_cursor(self, name: str, cursor: Cursor) -> None:
        self.set_counter(name, cursor.result)
        self.set_counter(name + NOTICES, cursor.notice)

    def counter(self, name: str) -> int | None:
        return self._counters.get(name)

    def set_counter(self, name: str, value: int) -> None:
        if self._counters.get(name) != value:
            self._counters[name] = value
            self.put("counters", (name,), value)

    def count(self, name: str, more: int = 1) -> int:
        last = self._counters.get(name) or self._counters.get(FIRST_N, 0)
        self.set_counter(name, last + more)
        return last + more

    def skip_notices(self, until: int) -> None:
        self._newest_notice = max(self._newest_notice, until)
        self.set_counter(FIRST_NOTICE, self._newest_notice)

    def recall(self, name: str) -> str | None:
        return self._state.get(name)

    def remember(self, name: str, value: str) -> None:
        if self._state.get(name) != value:
            self._state[name] = value
            self.put("state", (name,), value)
            self.urgent = True

    def once_written(self, then: Callable[[], None]) -> None:
        self._waiting.append(then)

    def repeat_all(self) -> None:
        """For a journal that may have lost some of them."""
        for table, values in ("counters", self._counters), ("state", self._state):
            for name, value in values.items():
                self.put(table, (name,), value)

    def save_snapshot(self, exact: bool = False) -> bool:
        return self._journal.snapshot.save(self._journal.newest, self._counters, self._state, exact)

    def commit(self, transaction: Transaction) -> None:
        """Write these together with `transaction`. Call `written` if it does not raise."""
        for name, value in self._journal.clock.counters.items():
            self.set_counter(name, value)
        if self._journal.problem:  # Only a real write shows whether it is over.
            self.repeat_all()
        transaction.rows = self.rows
        self._journal.commit(transaction)

    def written(self) -> None:
        snapshot = self._journal.snapshot.saved
        if (
            not snapshot
            or snapshot.exact
            or "state" in self._rows
            or len(snapshot.counters) < len(self._counters)
        ):
            self.save_snapshot()
        waiting, self._waiting = self._waiting, []
        self._rows, self.urgent = defaultdict(dict), False
        for then in waiting:
            then()

    def _append(self, table: str, *values: object) -> None:
        """A new row of a table that numbers its rows itself."""
        rows = self._rows[table]
        rows[len(rows)] = (None, *values)
