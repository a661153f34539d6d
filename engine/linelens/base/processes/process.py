"""The engine's side of a child process: a worker, a source or a sink."""

import os
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from linelens.base.loop import Loop
from linelens.base.processes.channel import Channel, open_channel_file
from linelens.base.processes.child import end_child, start_child
from linelens.base.processes.events import FAREWELL_S, Ended

# One that is stuck in a driver cannot even be killed, and the loop must not wait for it.
_LONGEST_END_S = 0.05


class ChildProcess:
    """Runs `module`. Its events reach `on_event`, and last of all `Ended`, unless it is killed."""

    placed = True

    def __init__(
        self, loop: Loop, module: str, on_event: Callable[[Any], None], shared: Sequence[int] = ()
    ) -> None:
        """The child also gets the descriptors in `shared`, as its last arguments."""
        self._loop = loop
        self._on_event = on_event
        self._socket, theirs = socket.socketpair()
        with theirs, ExitStack() as afterwards:
            afterwards.callback(os.close, shared_file := open_channel_file())
            self._channel = Channel(self._socket, shared_file, 0)
            descriptors = theirs.fileno(), shared_file, *shared
            self._process = start_child(module, *descriptors, keep=descriptors)
        self.pid = self._process.pid
        self._socket.setblocking(False)
        loop.watch(self._socket.fileno(), self._read)

    def send(self, request: object) -> None:
        self._write(partial(self._channel.send, request))

    def kill(self) -> None:
        self._end(0)  # A large one takes longer to go than the deadlines can spare.

    def dismiss(self) -> None:
        """Let it end by itself, and kill it if it does not."""
        self._loop.watch(self._socket.fileno(), None)
        self._socket.close()
        ending = threading.Timer(FAREWELL_S, end_child, [self._process])
        ending.daemon = True
        ending.start()

    def _end(self, wait_s: float) -> int | None:
        self._loop.watch(self._socket.fileno(), None)
        self._socket.close()
        status = end_child(self._process, wait_s)
        self._channel.write_off()
        return status

    def _write(self, write: Callable[[], bool]) -> None:
        try:
            done = write()
        except OSError:
            done = True  # It has died, and reading will say so.
        more = None if done else partial(self._write, self._channel.flush)
        self._loop.watch(self._socket.fileno(), self._read, more)

    def _read(self) -> None:
        try:
            event = self._channel.receive()
        except (EOFError, OSError):
            status = self._end(_LONGEST_END_S) or 0
            event = Ended(f"signal {-status}" if status < 0 else f"exit status {status}")
        if event is not None:
            self._on_event(event)
