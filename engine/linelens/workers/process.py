"""The engine's side of a worker that is a local process."""

import socket
from collections.abc import Callable
from functools import partial

from linelens.child import end_child, start_child
from linelens.log import log
from linelens.loop import Loop
from linelens.workers.channel import Channel
from linelens.workers.protocol import Ended, Event, Request

_SEND_BUFFER_BYTES = 4 * 1024 * 1024


class WorkerProcess:
    def __init__(self, loop: Loop, on_event: Callable[[Event], None]) -> None:
        self._loop = loop
        self._on_event = on_event
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = start_child(
                "linelens.workers.serve", theirs.fileno(), [theirs.fileno()]
            )
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self._channel = Channel(self._socket)
        loop.watch(self._socket.fileno(), self._read)
        log.info("started a worker", pid=self._process.pid)

    def send(self, request: Request) -> None:
        self._write(partial(self._channel.send, request))

    def kill(self) -> None:
        self._loop.watch(self._socket.fileno(), None)
        end_child(self._process)
        self._socket.close()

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
            self.kill()
            status = self._process.returncode
            event = Ended(f"signal {-status}" if status < 0 else f"exit status {status}")
        if event is not None:
            self._on_event(event)
