"""What becomes of a connecting ZeroMQ socket, which by itself fails in silence."""

import struct
import time
import weakref
from contextlib import suppress

import zmq

_REFUSALS = {
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: "it does not allow this end's key",
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: "only one end has keys, or it does not speak ZeroMQ",
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL: "it hung up; do both ends have keys, and the right ones?",
}
_EVENTS = sum(_REFUSALS) | zmq.EVENT_HANDSHAKE_SUCCEEDED
_EVENTS |= zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
_RETRIED_WITHIN_S = 0.5


class Monitor:
    def __init__(self, socket: zmq.Socket[bytes], address: str) -> None:
        self._socket = socket
        self._address = address
        name = f"inproc://monitor-{id(self)}-{time.monotonic_ns()}"
        socket.monitor(name, _EVENTS)
        self.events = socket.context.socket(zmq.PAIR)
        """Readable when there is something to `update`."""
        # With a limit, unread events would block the socket.
        self.events.linger = self.events.rcvhwm = 0
        self.events.connect(name)
        self.close = weakref.finalize(self, _close, socket, self.events)
        """Call before closing the socket."""
        self.refusal: str | None = None
        """Why the latest handshake failed."""
        self._dropped_at: float | None = None

    @property
    def dropped(self) -> bool:
        """Whether the connection has ended, and ZeroMQ has not said that it will try again."""
        return self._dropped_at is not None

    def update(self) -> None:
        while self.events.poll(0):
            (event,) = struct.unpack_from("=H", self.events.recv_multipart()[0])
            if event in _REFUSALS or event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self.refusal = _REFUSALS.get(event)
            else:
                self._dropped_at = time.monotonic() if event == zmq.EVENT_DISCONNECTED else None

    def redial(self) -> None:
        """ZeroMQ gives a connection up for good after a refusal, or a message that is too large."""
        self.update()
        if self._dropped_at is not None and time.monotonic() > self._dropped_at + _RETRIED_WITHIN_S:
            self._dropped_at = None
            with suppress(zmq.ZMQError):  # It may have forgotten the address already.
                self._socket.disconnect(self._address)
            self._socket.connect(self._address)


def _close(socket: zmq.Socket[bytes], events: zmq.Socket[bytes]) -> None:
    """In this order, since an event with no reader would block every socket of the context."""
    if not socket.closed:
        socket.disable_monitor()
    events.close()
