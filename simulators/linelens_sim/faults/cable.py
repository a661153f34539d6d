"""A connection between two ports of this machine that can be cut with no word to either end."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

_PUBLISH_AT_QOS_1 = 0x32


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
                for ends in (near, far, True), (far, near, False):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source: socket.socket, target: socket.socket, outward: bool) -> None:
        with suppress(OSError):
            for data in self._read(source, outward):
                if source not in self._dead:
                    target.sendall(data)
        if source not in self._dead:
            _hang_up(target)
            _hang_up(source)
        self._ends.discard(source)
        source.close()

    def _read(self, source: socket.socket, outward: bool) -> Iterator[bytes]:
        return iter(lambda: source.recv(65536), b"")


class MqttCable(Cable):
    """To a broker. Each packet passes through `to_broker` or `to_client`, which may change it,
    return no bytes, or raise `ConnectionError` to hang up."""

    def __init__(self, to_port: int) -> None:
        self.to_broker: Callable[[bytes], bytes] = bytes
        self.to_client: Callable[[bytes], bytes] = bytes
        super().__init__(to_port)

    def swallow(self, topic: str) -> threading.Event:
        """The next QoS 1 message with this in its topic never arrives. The event says when."""
        swallowed = threading.Event()

        def to_broker(packet: bytes) -> bytes:
            if swallowed.is_set() or packet[0] & ~1 != _PUBLISH_AT_QOS_1:
                return packet
            if topic.encode() not in packet[:100].partition(b"{")[0]:
                return packet
            swallowed.set()
            return b""

        self.to_broker = to_broker
        return swallowed

    def _read(self, source: socket.socket, outward: bool) -> Iterator[bytes]:
        with source.makefile("rb") as stream:
            while len(head := stream.read(2)) == 2:
                while head[-1] & 0x80 and (more := stream.read(1)):
                    head += more
                size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(head[1:]))
                packet = head + stream.read(size)
                yield self.to_broker(packet) if outward else self.to_client(packet)


def _hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
