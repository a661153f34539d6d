"""What the adapters for controllers share: an event loop, and operators' decisions."""

import asyncio
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel

from linelens.sdk import Adapter, Event, Handshake, Line, LinelensError, split_address
from linelens_contracts import Disposition

SettingsT = TypeVar("SettingsT", bound=BaseModel)
_PATIENCE_S = 10
_REMEMBERED_S = 1


class ControllerAdapter(Adapter[SettingsT], ABC):
    """All that a controller is told is worked out on one thread, which never waits."""

    kinds = ("decision",)

    def __init__(self, settings: SettingsT, line: Line) -> None:
        super().__init__(settings, line)
        self._started = threading.Event()

    @abstractmethod
    async def serve(self) -> None:
        """Until it is cancelled. It calls `started` once it works."""

    @abstractmethod
    async def hear(self, station: str, decision: Disposition) -> None: ...

    def started(self, handshakes: Sequence[Handshake]) -> None:
        self._ticking = asyncio.create_task(_tick(handshakes))
        self._started.set()

    def soon(self, call: Callable[[], object]) -> None:
        """From another thread."""
        with suppress(RuntimeError):  # It has been closed meanwhile.
            self._loop.call_soon_threadsafe(call)

    def open(self) -> None:
        thread = ThreadPoolExecutor(1)
        self._serving = thread.submit(lambda: asyncio.run(self._main()))
        self._serving.add_done_callback(lambda _: self._started.set())
        thread.shutdown(wait=False)
        self._started.wait()
        self.check()

    def write(self, event: Event) -> None:
        assert isinstance(event.message, Disposition)
        self.check()
        heard = self.hear(event.station, event.message)
        asyncio.run_coroutine_threadsafe(heard, self._loop).result(_PATIENCE_S)

    def check(self) -> None:
        if self._serving.done():
            self._serving.result()

    def close(self) -> None:
        self.soon(self._task.cancel)
        wait([self._serving], _PATIENCE_S)

    async def _main(self) -> None:
        self._loop, self._task = asyncio.get_running_loop(), asyncio.create_task(self.serve())
        await self._task


class Decisions:
    """How a station's frames stand. Asked of the journal, so no restart can hide an undo."""

    def __init__(self, line: Line, station: str) -> None:
        self._line = line
        self._station = station
        self._last: tuple[str, float, Disposition | None] = "", 0, None

    def forget(self) -> None:
        self._last = "", 0, None

    def on(self, frame: str) -> Disposition | None:
        if not (frame and self._line.stations):
            return None
        if frame != self._last[0] or time.monotonic() > self._last[1]:
            decision = self._line.decision(self._station, frame)
            self._last = frame, time.monotonic() + _REMEMBERED_S, decision
        return self._last[2]


def try_listening(listen: str) -> tuple[str, int]:
    """The libraries would not say why they cannot."""
    host, port = split_address(listen)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise LinelensError(f"cannot listen on {listen}: {cause}") from None
    return host, port


async def _tick(handshakes: Sequence[Handshake]) -> None:
    while True:
        for handshake in handshakes:
            handshake.tick()
        await asyncio.sleep(Handshake.TICK_S)
