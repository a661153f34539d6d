"""The engine's side of frames that a client on this machine leaves in shared memory.

A client asks over ZeroMQ for the name of a local socket, and hands its memory over there once.
Its frames still come over ZeroMQ, each with a `REFERENCE` in place of its bytes. The engine opens
nothing by name, so a client can show it only what the client itself can read.
"""

import fcntl
import os
import socket
import struct
import threading
from contextlib import suppress
from functools import partial
from weakref import WeakSet

from linelens.base.log import warn_sparingly
from linelens.base.loop import Loop
from linelens.base.processes.loans import LOAN, Borrower, Loan
from linelens.base.processes.shared_memory import Area, largest_area
from linelens_contracts import Topics

KEY_BYTES = 16
REFERENCE = struct.Struct(f"<{KEY_BYTES}s16s{LOAN.size}s")
"""The client's key, the message's digest, and the loan."""
_CREDENTIALS = struct.Struct("iII")
_MOST_CLIENTS = 64
# Its last frames may still be on their way.
_AFTERLIFE_S = 2


def sharing_topic(topics: Topics, station: str = "") -> str:
    """With no station, it asks for the name of the socket, and answers with it."""
    return f"{topics.prefix}/shared/{station}"


def local_address(name: bytes) -> bytes:
    """An abstract one, which leaves no file behind."""
    return b"\0linelens-" + name


def is_same_user(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return bool(_CREDENTIALS.unpack(credentials)[1] == os.geteuid())


class _Client(Borrower):
    """Its connection stays open while a frame of its is held: it takes a hang-up for our end."""

    def __init__(self, connection: socket.socket, table: int, area: int) -> None:
        for each in table, area:  # Anything but sealed memory could block, or end this process.
            if not fcntl.fcntl(each, fcntl.F_GET_SEALS) & fcntl.F_SEAL_SHRINK:
                raise ValueError("its size is not sealed")
        if os.fstat(area).st_size > largest_area():
            raise ValueError("it is larger than this engine may map")
        super().__init__(table)
        self.area = Area(os.dup(area))
        self.connection = connection

    def __del__(self) -> None:
        if connection := getattr(self, "connection", None):
            connection.close()


class SharedFrames:
    def __init__(self, loop: Loop) -> None:
        self.name = os.urandom(16).hex().encode()
        self._loop = loop
        self._server: socket.socket | None = None
        self._connections: set[socket.socket] = set()
        self._clients: dict[bytes, _Client] = {}
        self._held: WeakSet[_Client] = WeakSet()
        """With those that have ended, but of which a frame is still held."""

    def listen(self) -> None:
        """Where that cannot be done, clients find nobody and send their bytes."""
        if self._server is None:
            with suppress(OSError):
                server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
                server.setblocking(False)
                server.bind(local_address(self.name))
                server.listen()
                self._loop.watch(server.fileno(), partial(self._admit, server))
                self._server = server

    def take(self, reference: bytes | memoryview) -> tuple[memoryview, bytes] | None:
        """A frame's bytes and digest; None if its client shares nothing with this engine."""
        if len(reference) != REFERENCE.size:
            raise ValueError("it is no reference to shared memory")
        key, digest, loan = REFERENCE.unpack(reference)
        if (client := self._clients.get(key)) is None:
            return None
        return client.take(client.area, Loan(*LOAN.unpack(loan))), digest

    def close(self) -> None:
        for each in self._connections:
            self._loop.watch(each.fileno(), None)
        self._connections, self._clients = set(), {}
        self._stop_listening()

    def _stop_listening(self) -> None:
        if self._server:
            self._loop.watch(self._server.fileno(), None)
            self._server.close()
            self._server = None

    def _admit(self, server: socket.socket) -> None:
        try:
            connection, _ = server.accept()
        except OSError:  # Out of descriptors. The next client that asks starts it again.
            self._stop_listening()
            return
        if max(len(self._connections), len(self._held)) < _MOST_CLIENTS and is_same_user(
            connection
        ):
            connection.setblocking(False)
            self._connections.add(connection)
            self._loop.watch(connection.fileno(), partial(self._greet, connection))
        else:
            connection.close()

    def _greet(self, connection: socket.socket) -> None:
        files: list[int] = []
        try:
            key, files, *_ = socket.recv_fds(connection, KEY_BYTES, 2)
            if len(files) != 2 or key in self._clients:
                raise ValueError("it did not hand over a table and an area")
            client = _Client(connection, *files)
            connection.send(b"\1")
            self._clients[key] = client
            self._held.add(client)
            self._loop.watch(connection.fileno(), partial(self._hear_end, connection, key))
        except (OSError, ValueError) as error:
            warn_sparingly("cannot use a client's shared memory", "", cause=str(error))
            self._loop.watch(connection.fileno(), None)
            self._connections.discard(connection)
            connection.close()
        finally:
            for each in files:
                os.close(each)

    def _hear_end(self, connection: socket.socket, key: bytes) -> None:
        self._loop.watch(connection.fileno(), None)
        timer = threading.Timer(
            _AFTERLIFE_S, self._loop.hand_over, [partial(self._forget, connection, key)]
        )
        timer.daemon = True
        timer.start()

    def _forget(self, connection: socket.socket, key: bytes) -> None:
        self._connections.discard(connection)
        self._clients.pop(key, None)
