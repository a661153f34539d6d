"""A connection between two ports of this machine that can be cut with no word to either end."""

import socket
import threading
from contextlib import suppress


class Cable:
    """Connect to `port` in place of `to_port`."""

    def __init__(self, to_port: int) -> None:
        self._to_port = to_port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._server.getsockname()[1]
        self._is_cut = False
        self._ends: set[socket.socket] = set()
        self._dead: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        """Connections that there are, or that are made before `mend`, stay silent for good."""
        self._is_cut = True
        self._dead |= self._ends

    def mend(self) -> None:
        self._is_cut = False

    def close(self) -> None:
        for end in (self._server, *self._ends):
            _hang_up(end)
        self._server.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near, far = self._server.accept()[0], socket.socket()
                if far.connect_ex(("127.0.0.1", self._to_port)):
                    near.close()
                    far.close()
                    continue
                self._ends |= {near, far}
                if self._is_cut:
                    self._dead |= {near, far}
                for ends in (near, far), (far, near):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                if source not in self._dead:
                    target.sendall(data)
        if source not in self._dead:
            _hang_up(target)
        self._ends.discard(source)
        source.close()


def _hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
