"""Pickled messages between the engine and its own child, over a private socket pair.

Large image bytes are left out of the pickle. They are lent as shared memory, with no copy if they
lie there already, and follow on the socket where that is full. A message starts with the pickle's
size and the number of loans, and then has each loan. One with no area is for bytes that follow,
and one with no size says that its area is gone.
"""

import copyreg
import errno
import io
import os
import pickle
import socket
import struct
import sys
import traceback
import weakref
from array import array
from collections import deque
from collections.abc import Callable, Generator
from itertools import islice, starmap
from typing import Any

from linelens.base.processes.child import live_as_child
from linelens.base.processes.loans import LOAN, TABLE_BYTES, Borrower, Lender, Loan
from linelens.base.processes.shared_memory import Area, block_of, open_shared_file, shared_copy

_PAIR = struct.Struct("<QQ")
_LARGE_BYTES = 16 * 1024
_PARTS_PER_CALL = _FILES_PER_CALL = 64
_RIGHTS_BYTES = socket.CMSG_SPACE(4 * _FILES_PER_CALL)
_CUT_SHORT = int(socket.MSG_CTRUNC)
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
        self._lender = Lender(shared_file, side * TABLE_BYTES)
        self._shown: dict[int, weakref.ref[Area]] = {}
        self._unshown: list[Area] = []
        self._gone: deque[int] = deque()
        self._unsent: deque[memoryview] = deque()
        self._reader = _Reader(connection, Borrower(shared_file, (1 - side) * TABLE_BYTES)).all()

    def send(self, message: object) -> bool:
        """Queue `message`, and `flush`."""
        pickled = io.BytesIO()
        large: list[pickle.PickleBuffer] = []
        _Pickler(pickled, protocol=5, buffer_callback=large.append).dump(message)
        self._lender.collect()
        parts = [each.raw() for each in large]
        loans = [self._lend(part) or Loan(len(part)) for part in parts]
        inline = [part for part, loan in zip(parts, loans, strict=True) if not loan.area]
        while self._gone:
            del self._shown[number := self._gone.popleft()]
            loans.append(Loan(0, number))
        head = b"".join([_PAIR.pack(pickled.tell(), len(loans)), *starmap(LOAN.pack, loans)])
        self._unsent += (memoryview(head), pickled.getbuffer(), *inline)
        return self.flush()

    def flush(self) -> bool:
        """Write what the socket takes, and return whether that was all."""
        while self._unsent:
            files = array("i", [each.descriptor for each in self._unshown])
            rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, files)] if files else []
            try:
                written = self._socket.sendmsg(islice(self._unsent, _PARTS_PER_CALL), rights)
            except BlockingIOError:
                return False
            self._unshown.clear()
            while self._unsent and written >= len(self._unsent[0]):
                written -= len(self._unsent.popleft())
            if written:
                self._unsent[0] = self._unsent[0][written:]
        return True

    def receive(self) -> Any:
        """The next message, or None if it is not all there yet. Raises EOFError at the end."""
        message = next(self._reader)
        self._lender.collect()
        return message

    def write_off(self) -> None:
        """The other process has ended, so what it was lent is free again."""
        self._lender.write_off()
        self._reader.close()
        self._unsent.clear()
        self._unshown.clear()

    def _lend(self, part: memoryview) -> Loan | None:
        if not (block := block_of(part) or block_of(shared_copy(part) or b"")):
            return None
        area, number = block.area, block.area.number
        is_new = number not in self._shown
        if (is_new and len(self._unshown) == _FILES_PER_CALL) or not (
            loan := self._lender.lend(block)
        ):
            return None
        if is_new:
            gone = self._gone
            self._shown[number] = weakref.ref(area, lambda _: gone.append(number))
            self._unshown.append(area)
        return loan


class _Reader:
    def __init__(self, connection: socket.socket, borrower: Borrower) -> None:
        self._socket = connection
        self._borrower = borrower
        self._areas: dict[int, Area] = {}
        self._unnamed: deque[Area] = deque()
        """They come no later than their first loans, and in that order."""

    def all(self) -> Generator[Any, None, None]:
        while True:
            yield (yield from self._message())

    def _message(self) -> Generator[None, None, Any]:
        size, count = _PAIR.unpack((yield from self._read(_PAIR.size)))
        body = yield from self._read((table := count * LOAN.size) + size)
        parts = []
        for loan in starmap(Loan, LOAN.iter_unpack(body[:table])):
            if not loan.area:
                parts.append((yield from self._read(loan.size)))
            elif not loan.size:
                del self._areas[loan.area]
            else:
                if loan.area not in self._areas:
                    self._areas[loan.area] = self._unnamed.popleft()
                parts.append(self._borrower.take(self._areas[loan.area], loan))
        return pickle.loads(body[table:], buffers=parts)

    def _read(self, size: int) -> Generator[None, None, memoryview]:
        rest = whole = memoryview(bytearray(size))
        while rest:
            try:
                received, rights, flags, _ = self._socket.recvmsg_into([rest], _RIGHTS_BYTES)
            except BlockingIOError:
                yield None
                continue
            if not received:
                raise EOFError
            for *_, files in rights:
                self._unnamed += map(Area, array("i", files))
            if flags & _CUT_SHORT:
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            rest = rest[received:]
        return whole


def open_channel_file() -> int:
    """For the `shared_file` of both ends."""
    return open_shared_file(2 * TABLE_BYTES)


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
