"""Pickled messages between the engine and its own child, over a private socket pair.

Large image bytes are left out of the pickle. They go into shared memory, or where that is full,
follow it on the socket. A message starts with the pickle's size and the number of such parts, and
then the size and place of each.
"""

import copyreg
import io
import os
import pickle
import socket
import struct
import sys
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import islice
from typing import Any

from linelens.base.processes.child import live_as_child
from linelens.base.processes.shared_memory import SharedMemory

_PAIR = struct.Struct("<QQ")
_LARGE_BYTES = 16 * 1024
_PARTS_PER_CALL = 64
_SEND_BUFFER_BYTES = 4 * 1024 * 1024


def _reduce_view(view: memoryview) -> tuple[Any, ...]:
    return memoryview, (pickle.PickleBuffer(view) if view.nbytes > _LARGE_BYTES else bytes(view),)


class _Pickler(pickle.Pickler):
    dispatch_table = copyreg.dispatch_table | {memoryview: _reduce_view}


class Channel:
    """Works on a blocking socket and on one that is not. The two ends differ in `side`, 0 or 1."""

    def __init__(self, connection: socket.socket, shared_file: int, side: int) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self._socket = connection
        self._outgoing, self._incoming = (
            SharedMemory(shared_file, side),
            SharedMemory(shared_file, 1 - side),
        )
        self._unsent: deque[memoryview] = deque()
        self._reader = _read_messages(connection, self._incoming)

    def send(self, message: object) -> bool:
        """Queue `message`, and `flush`."""
        pickled = io.BytesIO()
        large: list[pickle.PickleBuffer] = []
        _Pickler(pickled, protocol=5, buffer_callback=large.append).dump(message)
        placed = [(part, self._outgoing.put(part)) for part in (each.raw() for each in large)]
        pairs = [(pickled.tell(), len(placed)), *((len(part), place) for part, place in placed)]
        self._unsent += (
            memoryview(b"".join(_PAIR.pack(*pair) for pair in pairs)),
            pickled.getbuffer(),
            *(part for part, place in placed if not place),
        )
        return self.flush()

    def flush(self) -> bool:
        """Write what the socket takes, and return whether that was all."""
        while self._unsent:
            try:
                written = self._socket.sendmsg(islice(self._unsent, _PARTS_PER_CALL))
            except BlockingIOError:
                return False
            while self._unsent and written >= len(self._unsent[0]):
                written -= len(self._unsent.popleft())
            if written:
                self._unsent[0] = self._unsent[0][written:]
        return True

    def receive(self) -> Any:
        """The next message, or None if it is not all there yet. Raises EOFError at the end."""
        return next(self._reader)


def _read_messages(connection: socket.socket, shared: SharedMemory) -> Iterator[Any]:
    while True:
        yield (yield from _read_message(connection, shared))


def _read_message(connection: socket.socket, shared: SharedMemory) -> Generator[None, None, Any]:
    size, count = _PAIR.unpack((yield from _read(connection, _PAIR.size)))
    body = yield from _read(connection, (table := count * _PAIR.size) + size)
    parts = []
    for size, place in _PAIR.iter_unpack(body[:table]):
        parts.append(shared.take(place, size) if place else (yield from _read(connection, size)))
    return pickle.loads(body[table:], buffers=parts)


def _read(connection: socket.socket, size: int) -> Generator[None, None, memoryview]:
    rest = whole = memoryview(bytearray(size))
    while rest:
        try:
            received = connection.recv_into(rest)
        except BlockingIOError:
            yield None
            continue
        if not received:
            raise EOFError
        rest = rest[received:]
    return whole


def serve_parent(serve: Callable[[Channel], None], grace_s: float = 0) -> None:
    """The whole life of a child that was started with its end of a channel."""
    live_as_child(grace_s)
    connection, shared_file = socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2])
    connection.set_inheritable(False)  # A plugin's own child must not hide this one's death.
    try:
        channel = Channel(connection, shared_file, 1)
        os.close(shared_file)
        serve(channel)
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    os._exit(1)  # Without waiting for threads that a plugin left running.
