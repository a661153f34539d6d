"""What the journal keeps beside verdicts, until the next commit has written it."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping

from linelens.journal.store import Journal, Row


class PendingWrites:
    """A note outlasts a commit that fails, and goes with the next."""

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

    def append(self, table: str, *values: object) -> None:
        """A new row of a table that numbers its rows itself."""
        rows = self._rows[table]
        rows[len(rows)] = (None, *values)

    def pending(self, table: str, key: Row) -> Row | None:
        return self._rows[table].get(key) if table in self._rows else None

    def counter(self, name: str) -> int | None:
        return self._counters.get(name)

    def set_counter(self, name: str, value: int) -> None:
        if self._counters.get(name) != value:
            self._counters[name] = value
            self.put("counters", (name,), value)

    def count(self, name: str) -> int:
        self.set_counter(name, value := self._counters.get(name, 0) + 1)
        return value

    def recall(self, name: str) -> str | None:
        return self._state.get(name)

    def remember(self, name: str, value: str) -> None:
        if self._state.get(name) != value:
            self._state[name] = value
            self.put("state", (name,), value)
            self.urgent = True

    def notify(self, topic: str, body: bytes) -> None:
        """Have a message published, at least once and in order."""
        self._newest_notice += 1
        self.put("notices", (self._newest_notice,), topic, body, time.time())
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
