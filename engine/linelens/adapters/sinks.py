"""Lets each sink follow the journal from a cursor of its own."""

from pathlib import Path

from linelens.adapters.protocol import Start, Write, Written
from linelens.base.loop import Loop
from linelens.base.processes.supervisor import PATIENCE_S, Host
from linelens.config import Config
from linelens.journal.counters import SINK
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal


class SinkHost(Host):
    module = "linelens.adapters.sink_host"

    def __init__(
        self, key: str, start: Start, loop: Loop, journal: Journal, writes: PendingWrites
    ) -> None:
        super().__init__(key, start, loop)
        self._journal = journal
        self._writes = writes
        self._busy_until: int | None = None
        cursor = writes.counter(key)
        self.cursor = journal.newest if cursor is None else cursor
        writes.set_counter(key, self.cursor)

    def tick(self, now: float) -> None:
        super().tick(now)
        if self._child and self._busy_until is None and self.cursor < self._journal.newest:
            self._busy_until = self._journal.newest
            self._expect_word(PATIENCE_S)
            self._tell(Write(self.cursor, self._busy_until))

    def _begin(self) -> None:
        self._busy_until = 0
        self._tell(self.start)

    def _hear(self, event: object) -> None:
        assert isinstance(event, Written)
        if event.row > self.cursor or self.cursor == self._journal.newest:
            self._recover()
        self.cursor = max(self.cursor, event.row)
        self._writes.set_counter(self.key, self.cursor)
        if event.row >= (self._busy_until or 0):
            self._busy_until = None
        self._expect_word(None if self._busy_until is None else PATIENCE_S)


class Sinks:
    def __init__(self, home: Path, loop: Loop, journal: Journal, writes: PendingWrites) -> None:
        self._home = home
        self._loop = loop
        self._journal = journal
        self._writes = writes
        self._hosts: dict[str, SinkHost] = {}

    @property
    def problems(self) -> list[str]:
        return [f"{key}: {host.problem}" for key, host in self._hosts.items() if host.problem]

    @property
    def drained(self) -> bool:
        """As far as they can be."""
        return all(h.problem or h.cursor >= self._journal.newest for h in self._hosts.values())

    def configure(self, config: Config) -> None:
        before, self._hosts = self._hosts, {}
        for name, sink in config.sinks.items():
            key, start = SINK + name, Start(sink.sink, sink.settings, config.folder, self._home)
            if key in before and before[key].start == start:
                self._hosts[key] = before.pop(key)
            else:
                self._hosts[key] = SinkHost(key, start, self._loop, self._journal, self._writes)
        for host in before.values():
            host.close()

    def tick(self, now: float) -> None:
        for host in self._hosts.values():
            host.tick(now)

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()
