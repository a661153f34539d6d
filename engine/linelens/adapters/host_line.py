"""What an adapter's process knows of the engine. A thread of its own listens to it."""

import sqlite3
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue

from linelens.adapters.protocol import Alive, Ask, Beat, Replied, Role, Start, Write
from linelens.base.log import warn_sparingly
from linelens.base.processes.channel import Channel
from linelens.journal.reads import open_reader
from linelens.plugin.adapter import SILENT_S, StationState
from linelens_contracts import Command, Disposition, Reply
from linelens_contracts.commands import AnyCommand


class HostLine:
    def __init__(self, channel: Channel, start: Start, role: Role) -> None:
        self.engine, self.name = role.engine, role.name
        self.ended = threading.Event()
        self._channel = channel
        self._role = role
        self._home = start.home
        self.journal = open_reader(start.home)
        """The process's only one: a second would keep a removed log's index alive for both."""
        self._sending, self.reading = threading.Lock(), threading.Lock()
        self._numbers = count()
        self._unanswered: dict[int, Future[Reply]] = {}
        self._tasks: SimpleQueue[Write | None] = SimpleQueue()
        self._beat = Beat(-SILENT_S, {})
        self._since = 0.0
        self._has_heard = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()
        if not role.is_sink:
            self.tell(Alive())
            self._has_heard.wait(SILENT_S)

    @property
    def folder(self) -> Path:
        (folder := self._home / "adapters" / self.name).mkdir(0o700, parents=True, exist_ok=True)
        return folder

    @property
    def stations(self) -> Mapping[str, StationState]:
        tick, stations = self._beat
        return stations if time.monotonic() - tick < SILENT_S else {}

    def allows(self, command: str) -> bool:
        return command in (self._role.allow or ())

    def command(self, command: AnyCommand, sent_after: float | None = None) -> Future[Reply]:
        # The engine must never meet a plugin's own class, or a value that no check has seen.
        checked = Command.model_validate_json(command.model_dump_json()).root
        self._unanswered[number := next(self._numbers)] = future = Future[Reply]()
        future.set_running_or_notify_cancel()
        self.tell(Ask(number, checked, float(sent_after or time.monotonic())))
        return future

    def decision(self, station: str, frame: str) -> Disposition | None:
        with self.reading, suppress(sqlite3.Error):  # With no journal, nothing is released.
            row = self.journal.row_of_frame(station, frame)
            case = self.journal.case(row) if row and self.journal.is_reviewed(row) else None
            return case.disposition if case and not case.verdicts[0].observed else None
        return None

    def warn(self, event: str, **fields: object) -> None:
        warn_sparingly(event, "", key=self._role.key, **fields)

    def tell(self, event: object) -> None:
        with self._sending, suppress(OSError):  # The engine has ended, as `_listen` will find.
            self._channel.send(event)

    def next_task(self, timeout_s: float) -> Write | None:
        with suppress(Empty):
            return self._tasks.get(timeout=timeout_s)
        return None

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                match self._channel.receive():
                    case Replied(number, reply):
                        self._unanswered.pop(number).set_result(reply)
                    case Beat() as beat:
                        self._hear(beat)
                    case Write() as task:
                        self._tasks.put(task)
        self._beat = Beat(-SILENT_S, {})
        self.ended.set()
        self._tasks.put(None)

    def _hear(self, beat: Beat) -> None:
        if (now := time.monotonic()) - self._beat.tick >= SILENT_S:
            self._since = now
        stations = {name: it._replace(since=self._since) for name, it in beat.stations.items()}
        self._beat = Beat(beat.tick, stations)
        self._has_heard.set()
        self.tell(Alive())
