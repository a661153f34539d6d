"""Pickled messages between the engine and its own child, over a private socket pair.

A message is its number of parts, their sizes, the pickle, and then the image bytes, which travel
beside the pickle rather than in it so that they are not copied on the way.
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

from linelens.child import live_as_child

_COUNT = struct.Struct("<Q")
_PARTS_PER_CALL = 64
_SEND_BUFFER_BYTES = 4 * 1024 * 1024


class _Pickler(pickle.Pickler):
    dispatch_table = copyreg.dispatch_table | {
        memoryview: lambda view: (memoryview, (pickle.PickleBuffer(view),))
    }


class Channel:
    """Works on a blocking socket and on one that is not."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self._socket = connection
        self._unsent: deque[memoryview] = deque()
        self._reader = self._read_messages()

    def send(self, message: object) -> bool:
        """Queue `message`, and `flush`."""
        pickled = io.BytesIO()
        beside: list[pickle.PickleBuffer] = []
        _Pickler(pickled, protocol=5, buffer_callback=beside.append).dump(message)
        parts = [pickled.getbuffer(), *(buffer.raw() for buffer in beside)]
        sizes = struct.pack(f"<{len(parts) + 1}Q", len(parts), *map(len, parts))
        self._unsent += (memoryview(sizes), *parts)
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

    def _read_messages(self) -> Iterator[Any]:
        while True:
            (count,) = _COUNT.unpack((yield from self._read(_COUNT.size)))
            sizes = struct.unpack(f"<{count}Q", (yield from self._read(count * _COUNT.size)))
            body = yield from self._read(sum(sizes))
            parts = []
            for size in sizes:
                parts.append(body[:size])
                body = body[size:]
            yield pickle.loads(parts[0], buffers=parts[1:])

    def _read(self, size: int) -> Generator[None, None, memoryview]:
        whole = memoryview(bytearray(size))
        rest = whole
        while rest:
            try:
                received = self._socket.recv_into(rest)
            except BlockingIOError:
                yield None
                continue
            if not received:
                raise EOFError
            rest = rest[received:]
        return whole


def serve_parent(serve: Callable[[Channel], None]) -> None:
    """The whole life of a child that was started with its end of a channel."""
    live_as_child()
    connection = socket.socket(fileno=int(sys.argv[1]))
    connection.set_inheritable(False)  # A plugin's own child must not hide this one's death.
    try:
        serve(Channel(connection))
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    os._exit(1)  # Without waiting for threads that a plugin left running.
