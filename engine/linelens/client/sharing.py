"""The client's side of frames in shared memory. `bus/zeromq/sharing.py` has the other."""

import os
import socket
import threading
import weakref
from contextlib import ExitStack, suppress

from linelens.base.processes.loans import TABLE_BYTES, Lender
from linelens.base.processes.shared_memory import Area, open_shared_file, own_area
from linelens.bus.zeromq.sharing import KEY_BYTES, is_same_user, local_address

PATIENCE_S = 0.5


class Link(Lender):
    """To one engine. It outlasts the clients that use it, as the engine may still keep a frame."""

    def __init__(self, name: bytes, area: Area) -> None:
        self.key, self.area = os.urandom(KEY_BYTES), area
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        weakref.finalize(self, connection.close)
        connection.settimeout(PATIENCE_S)
        connection.connect(local_address(name))
        if not is_same_user(connection):
            raise PermissionError("the engine is another user's")
        with ExitStack() as afterwards:
            afterwards.callback(os.close, table := open_shared_file(TABLE_BYTES))
            super().__init__(table)
            socket.send_fds(connection, [self.key], [table, area.descriptor])
        if not connection.recv(1):
            raise ConnectionRefusedError("the engine takes no more")
        connection.setblocking(False)
        self._connection = connection

    @property
    def has_ended(self) -> bool:
        try:
            self._connection.recv(1)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True


class _Links:
    def __init__(self) -> None:
        self._by_engine: dict[bytes, Link] = {}
        self._lock = threading.Lock()

    def to(self, name: bytes) -> Link | None:
        """None if that engine is on another machine, in another container, or has ended."""
        try:
            link, area = self._by_engine.get(name), own_area()
        except OSError:
            return None
        if link and link.area is area and not link.has_ended:
            return link
        with self._lock:
            # Nothing is written into a former area again, so its loans need no holding.
            self._by_engine = {
                engine: each
                for engine, each in self._by_engine.items()
                if each.area is area and not each.has_ended
            }
            if name not in self._by_engine:
                with suppress(OSError):
                    self._by_engine[name] = Link(name, area)
            return self._by_engine.get(name)

    def collect(self) -> None:
        for link in list(self._by_engine.values()):
            link.collect()


links = _Links()
os.register_at_fork(after_in_child=links.__init__)  # type: ignore[misc]
