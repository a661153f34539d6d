"""The process of one adapter or sink. It reads the journal itself, so a backlog costs no time."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from linelens.adapters.host_line import HostLine
from linelens.adapters.protocol import Role, Start, Write, Written
from linelens.adapters.public_events import public_event
from linelens.base.errors import describe
from linelens.base.log import configure_logging, relay_library_warnings
from linelens.base.processes.channel import Channel, serve_parent
from linelens.base.processes.events import FAREWELL_S, RETRY_S, Down
from linelens.base.validation import validate
from linelens.journal.events import Cursor
from linelens.plugin.adapter import Adapter, Event, Line
from linelens.plugin.discovery import Plugins
from linelens.plugin.sink import Sink
from linelens_contracts import Result

_EVENTS_PER_READ = 64
_CHECK_S = 1


class _SinkAdapter(Adapter[Any]):
    """A sink is the adapter that only listens."""

    kinds = ("result", "decision")

    def __init__(self, kind: type[Sink[Any]], settings: Any, line: Line) -> None:
        super().__init__(settings, line)
        self._sink = kind(settings)

    def write(self, event: Event) -> None:
        assert isinstance(event.message, Result)
        self._sink.write(event.message, event.verdicts)


class _Follower:
    """It keeps its place in the log from one instance of the adapter to the next."""

    def __init__(self, line: HostLine) -> None:
        self._line = line
        self._journal = line.journal
        self._task = Write(Cursor(), Cursor(), {})
        self._check_at = 0.0

    def feed(self, adapter: Adapter[Any]) -> None:
        """Until the engine ends."""
        while not self._line.ended.is_set():
            if not self._task.after.reached(self._task.until):
                self._write_some(adapter)
                continue
            self._check(adapter)
            self._line.tell(Written(self._task.after))
            self._task = self._line.next_task(_CHECK_S) or self._task

    def _write_some(self, adapter: Adapter[Any]) -> None:
        after, until, routed_after = self._task
        with self._line.reading:
            events = self._journal.events(after, _EVENTS_PER_READ, until)
            behind = not events and not self._journal.end.reached(until)
        if behind:  # If the journal's log was removed, they show once the engine has a new one.
            self._line.ended.wait(_CHECK_S)
            with self._line.reading:
                events = self._journal.events(after, _EVENTS_PER_READ, until)
        if not events:
            self._task = self._task._replace(after=until)
        for cursor, entry in events:
            if self._line.ended.is_set():
                return
            with self._line.reading:
                event = public_event(self._journal, cursor, entry, adapter.kinds, routed_after)
            if event:
                adapter.write(event)
            self._task = self._task._replace(after=cursor)
            if event or cursor == events[-1][0]:
                self._line.tell(Written(cursor))
            self._check(adapter)

    def _check(self, adapter: Adapter[Any]) -> None:
        if time.monotonic() >= self._check_at:
            adapter.check()
            self._check_at = time.monotonic() + _CHECK_S * 0.9


def _maker(start: Start, role: Role, line: Line) -> Callable[[], Adapter[Any]]:
    if role.is_sink:
        sink = Plugins().sink(start.plugin)
        return lambda: _SinkAdapter(sink, validate(sink.Settings, start.settings), line)
    kind = Plugins().adapter(start.plugin)
    return lambda: kind(validate(kind.Settings, start.settings), line)


def serve(channel: Channel) -> None:
    configure_logging()
    start, role = channel.receive()
    relay_library_warnings(key=role.key)
    line = HostLine(channel, start, role)
    make, follower = _maker(start, role, line), _Follower(line)
    os.chdir(start.folder)
    while not line.ended.is_set():
        adapter = None
        try:
            (adapter := make()).open()
            follower.feed(adapter)
        except Exception as error:
            line.tell(Down(describe(error)))
        if adapter:
            with suppress(Exception):  # It is closed because it has failed, or for good.
                adapter.close()
        line.ended.wait(RETRY_S)


if __name__ == "__main__":
    serve_parent(serve, FAREWELL_S)
