"""Lets each sink follow the event log from a cursor of its own."""

from pathlib import Path

from linelens.adapters.host import Host
from linelens.adapters.protocol import Start, Write, Written
from linelens.base.loop import Loop
from linelens.base.processes.supervisor import PATIENCE_S
from linelens.config import Config
from linelens.config.service import Service
from linelens.journal.counters import SINK
from linelens.journal.events import Cursor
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
        self._busy_until: Cursor | None = None
        self._cursor = writes.cursor(key) or journal.end
        writes.set_cursor(key, self._cursor)

    @property
    def caught_up(self) -> bool:
        return self._cursor.reached(self._journal.end)

    def tick(self, now: float) -> None:
        super().tick(now)
        if self._child and self._busy_until is None and not self.caught_up:
            self._busy_until = self._journal.end
            self._expect_word(PATIENCE_S)
            self._tell(Write(self._cursor, self._busy_until))

    def _begin(self) -> None:
        self._busy_until = Cursor()
        self._tell(self.start)

    def _hear(self, event: object) -> None:
        assert isinstance(event, Written)
        if event.cursor > self._cursor or self.caught_up:
            self._recover()
        self._cursor = max(self._cursor, event.cursor)
        self._writes.set_cursor(self.key, self._cursor)
        if event.cursor.reached(self._busy_until or Cursor()):
            self._busy_until = None
        self._expect_word(None if self._busy_until is None else PATIENCE_S)


class Sinks(Service):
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
        return all(host.problem or host.caught_up for host in self._hosts.values())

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
