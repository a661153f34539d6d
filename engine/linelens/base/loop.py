"""Waits on ZeroMQ sockets and file descriptors together, on one thread."""

import copy
import math
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import zmq

from linelens.base.guard import Guard

Watchable = zmq.Socket[bytes] | int
Handler = Callable[[], None]

# The most that a handler takes from one socket, so that a flood cannot hold up the deadlines.
MESSAGES_PER_TURN = 64
# Plain numbers: arithmetic on pyzmq's flags takes microseconds.
_READ, _WRITE, _ERROR = int(zmq.POLLIN), int(zmq.POLLOUT), int(zmq.POLLERR)
_UNWATCHED = None, None, None


class Loop:
    def __init__(self) -> None:
        self._poller = zmq.Poller()
        self._handlers: dict[Watchable, tuple[Handler | None, Handler | None, Guard | None]] = {}
        self._guard: Guard | None = None
        self._handed_over: deque[Handler] = deque()
        self._wakened, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        self.watch(self._wakened.fileno(), self._run_handed_over)

    def guarded(self, guard: Guard) -> "Loop":
        """The same loop, but the handlers that are given to this `watch` run under `guard`."""
        view = copy.copy(self)
        view._guard = guard
        return view

    def watch(
        self, source: Watchable, on_read: Handler | None, on_write: Handler | None = None
    ) -> None:
        """Replace the handlers of `source`. With none, it is no longer watched."""
        if self._handlers.get(source, _UNWATCHED)[:2] == (on_read, on_write):
            return
        events = (_READ if on_read else 0) | (_WRITE if on_write else 0)
        self._poller.register(source, events)
        if events:
            self._handlers[source] = (on_read, on_write, self._guard)
        else:
            self._handlers.pop(source, None)

    def hand_over(self, handler: Handler) -> None:
        """Run `handler` on the loop. Safe from another thread and from a signal handler."""
        self._handed_over.append(handler)
        with suppress(OSError):  # Full: it is awake already. Closed: it has ended.
            self._waker.send(b"\0")

    def turn(self, timeout_s: float) -> None:
        for source, events in self._poller.poll(max(0, math.ceil(timeout_s * 1000))):
            if events & (_READ | _ERROR):
                self._handle(source, writing=False)
            if events & (_WRITE | _ERROR):
                self._handle(source, writing=True)

    def close(self) -> None:
        self._waker.close()
        self._wakened.close()

    def _handle(self, source: Watchable, writing: bool) -> None:
        """Looked up afresh: the handler before may have closed this source."""
        on_read, on_write, guard = self._handlers.get(source, _UNWATCHED)
        if (handler := on_write if writing else on_read) and guard:
            with guard:
                handler()
        elif handler:
            handler()

    def _run_handed_over(self) -> None:
        self._wakened.recv(4096)
        while self._handed_over:
            self._handed_over.popleft()()
