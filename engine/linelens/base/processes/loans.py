"""Lends blocks of shared memory to another process, and holds them until it has done.

The two share a byte for each loan. The lender sets it, and the borrower clears it once nothing
refers to the block any more, so a picture that is still judged or kept is never written over.
"""

import mmap
import os
import struct
import threading
from functools import partial
from typing import NamedTuple

from linelens.base.processes.shared_memory import Area, Block

TABLE_BYTES = 16 * 1024
LOAN = struct.Struct("<4Q")


class Loan(NamedTuple):
    size: int
    area: int = 0
    start: int = 0
    place: int = 0
    """In the table."""


class Lender:
    def __init__(self, table: int, offset: int = 0) -> None:
        self._table = mmap.mmap(table, TABLE_BYTES, offset=offset)
        self._lent: dict[int, Block] = {}
        self._free: list[int] = []
        self._lock = threading.Lock()

    def lend(self, block: Block) -> Loan | None:
        with self._lock:
            place = self._free.pop() if self._free else len(self._lent)
            if place == TABLE_BYTES:
                return None
            self._table[place], self._lent[place] = 1, block
        return Loan(block.nbytes, block.area.number, block.start, place)

    def cancel(self, loan: Loan) -> None:
        """The borrower was never told of it."""
        self._table[loan.place] = 0

    def collect(self) -> None:
        """Let go of what has been given back."""
        if self._lent:
            with self._lock:
                table = self._table
                for place in [each for each in self._lent if not table[each]]:
                    del self._lent[place]
                    self._free.append(place)

    def write_off(self) -> None:
        """The borrower has ended."""
        self._table[:] = bytes(TABLE_BYTES)
        self.collect()


class Borrower:
    def __init__(self, table: int, offset: int = 0) -> None:
        self._table = mmap.mmap(table, TABLE_BYTES, offset=offset)
        self._pid = os.getpid()

    def take(self, area: Area, loan: Loan) -> memoryview:
        if loan.start + loan.size > len(area.memory) or loan.place >= TABLE_BYTES:
            raise ValueError("it lies outside the sender's shared memory")
        if self._table[loan.place] != 1:
            raise ValueError("the sender has not set that shared memory aside")
        self._table[loan.place] = 2
        return area.view(loan.start, loan.size, partial(self._give_back, loan.place))

    def _give_back(self, place: int) -> None:
        if os.getpid() == self._pid:  # A plugin's forked child has only a copy of the view.
            self._table[place] = 0
