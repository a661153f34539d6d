"""Lets each adapter and sink follow the event log from a cursor of its own."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from linelens.adapters.host import Host
from linelens.adapters.protocol import Alive, Ask, Beat, Role, Start, Write, Written
from linelens.adapters.requests import Requests
from linelens.base.commands import Giver, Submit
from linelens.base.loop import Loop
from linelens.base.processes.supervisor import PATIENCE_S
from linelens.config import Config
from linelens.config.service import Service
from linelens.journal.counters import ADAPTER, SINK
from linelens.journal.events import Cursor
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens.plugin.adapter import StationState
from linelens.stations.frames import Decided

_BEAT_S = 0.2
_FROZEN_AFTER_BEATS = 25
_LONGEST_START_S = 30


class AdapterHost(Host):
    module = "linelens.adapters.adapter_host"
    dismissible = True

    def __init__(
        self,
        start: Start,
        role: Role,
        loop: Loop,
        journal: Journal,
        writes: PendingWrites,
        submit: Submit,
    ) -> None:
        super().__init__(role.key, start, loop)
        self.role = role
        self.routed_after: Mapping[str, int] = {}
        self.has_worked = False
        self.requests = Requests(submit, loop, self._tell)
        self._journal = journal
        self._writes = writes
        self._busy_until: Cursor | None = None
        self._cursor = writes.cursor(self.key) or journal.end
        self._unheard_beats: float = 0
        writes.set_cursor(self.key, self._cursor)

    @property
    def caught_up(self) -> bool:
        return self._cursor.reached(self._journal.end)

    def tick(self, now: float) -> None:
        super().tick(now)
        self.requests.tick(now)
        if self._child and self._busy_until is None and not self.caught_up:
            self._busy_until = self._journal.end
            self._tell(Write(self._cursor, self._busy_until, self.routed_after))

    def beat(self, beat: Beat) -> None:
        """One at a time, so none waits behind another. Beats also time a freeze: a clock would
        blame the adapter for one of the engine's own."""
        if self._child is None:
            return
        if not self._unheard_beats:
            self._tell(beat)
        self._unheard_beats += 1
        if self._unheard_beats > _FROZEN_AFTER_BEATS:
            self._restart_frozen()

    def _begin(self) -> None:
        self._busy_until = Cursor()
        self._unheard_beats = -math.inf  # Until it has started, and says so.
        self.requests.forget()
        self._tell((self.start, self.role))

    def _hear(self, event: object) -> None:
        match event:
            case Alive():
                self._unheard_beats = 0
            case Ask(number, command, sent_after):
                giver = Giver(f"the adapter {self.role.name}", self.key, sent_after)
                self.requests.submit(number, command, giver)
            case Written(cursor):
                self._advance(cursor)

    def _advance(self, cursor: Cursor) -> None:
        if cursor > self._cursor or self.caught_up or not self.has_worked:
            self._recover()
        self.has_worked = True
        self._cursor = max(self._cursor, cursor)
        self._writes.set_cursor(self.key, self._cursor)
        if cursor.reached(self._busy_until or Cursor()):
            self._busy_until = None
        self._expect_word(PATIENCE_S)


class Adapters(Service):
    """`states` tells how each station is, and is given the number of the beat."""

    def __init__(
        self,
        home: Path,
        loop: Loop,
        journal: Journal,
        writes: PendingWrites,
        submit: Submit,
        states: Callable[[int], Mapping[str, StationState]],
    ) -> None:
        self._home = home
        self._journal = journal
        self._writes = writes
        self._states = states
        self._make_host = partial(
            AdapterHost, loop=loop, journal=journal, writes=writes, submit=submit
        )
        self._hosts: dict[str, AdapterHost] = {}
        self._beats = 0
        self._beat_at = 0.0
        self._told: Mapping[str, StationState] = {}
        self._started_by = time.monotonic() + _LONGEST_START_S

    @property
    def starting(self) -> bool:
        """So that `ready` means that a PLC can connect, and is told that it may trigger."""
        hosts = (host for host in self._hosts.values() if not host.role.is_sink)
        waiting = any(not (host.has_worked or host.problem) for host in hosts)
        return waiting and time.monotonic() < self._started_by

    @property
    def problems(self) -> list[str]:
        return [f"{key}: {host.problem}" for key, host in self._hosts.items() if host.problem]

    @property
    def drained(self) -> bool:
        """As far as they can be."""
        return all(host.problem or host.caught_up for host in self._hosts.values())

    def configure(self, config: Config) -> None:
        """One whose settings have not changed keeps running."""
        wanted = [
            (it.sink, it.settings, Role(SINK + name, name, config.engine, None))
            for name, it in config.sinks.items()
        ] + [
            (it.adapter, it.settings, Role(ADAPTER + name, name, config.engine, tuple(it.allow)))
            for name, it in config.adapters.items()
        ]
        before, self._hosts, routed_after = self._hosts, {}, self._note_routes(config)
        for plugin, settings, role in wanted:
            start, host = Start(plugin, settings, config.folder, self._home), before.get(role.key)
            if host and (host.start, host.role) == (start, role):
                del before[role.key]
            else:
                host = self._make_host(start, role)
            self._hosts[role.key], host.routed_after = host, routed_after
        for host in before.values():
            host.close()

    def follow(self, frames: Sequence[Decided]) -> None:
        for host in self._hosts.values():
            host.requests.follow(frames)

    def tick(self, now: float) -> None:
        for host in self._hosts.values():
            host.tick(now)
        if not (hosts := [host for host in self._hosts.values() if not host.role.is_sink]):
            return
        if now >= self._beat_at:
            self._beat_at, self._beats = now + _BEAT_S, self._beats + 1
        if (states := self._states(self._beats)) != self._told:
            self._told = states
            for host in hosts:
                host.beat(Beat(now, states))

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()

    def _note_routes(self, config: Config) -> dict[str, int]:
        """A result in a backlog has no summary if its station was put on a route only later."""
        routed = {station for route in config.routes.values() for station in route.stations}
        rows = {}
        for station in config.stations:
            stored = self._writes.recall(key := f"routed/{station}")
            if station in routed:
                rows[station] = int(stored or self._journal.newest)
            if stored or station in routed:
                self._writes.remember(key, str(rows.get(station, "")))
        return rows
