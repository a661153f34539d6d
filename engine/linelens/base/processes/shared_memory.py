"""Memory that other processes can map, so that a large frame is written once and never copied.

A process writes only into its own area. A block of it is used again once nothing refers to it,
and a loan to another process is such a reference. An area has no name, so the kernel frees it
with the last process that has it, however they end.
"""

import fcntl
import mmap
import os
import resource
import tempfile
import threading
import time
import weakref
from bisect import bisect
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import count
from typing import Any, Protocol, cast

# Only what is used takes memory, and what does not fit goes by a socket.
_SIZE = 1024**3
_ALIGNMENT = 64
_TRIM_S = 30
_numbers = count(1)


def largest_area() -> int:
    """Under `ulimit -v`, a process must still be able to map those of several others."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return _SIZE if limit == resource.RLIM_INFINITY else min(_SIZE, limit // 32)


def open_shared_file(size: int) -> int:
    """Its size is sealed, since reading beyond the end of a mapped file kills a process."""
    if not hasattr(os, "memfd_create"):
        with tempfile.TemporaryFile() as file:
            file.truncate(size)
            return os.dup(file.fileno())
    descriptor = os.memfd_create("linelens-frames", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    try:
        os.ftruncate(descriptor, size)
        fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


class Block(Protocol):
    """What lies behind a view of shared memory. Every view or array of it keeps it alive."""

    area: "Area"
    start: int
    nbytes: int


class Area:
    def __init__(self, descriptor: int, access: int = mmap.ACCESS_READ) -> None:
        """It takes the descriptor over."""
        weakref.finalize(self, os.close, descriptor)
        os.set_inheritable(descriptor, False)
        self.descriptor = descriptor
        self.number = next(_numbers)
        self.memory = mmap.mmap(descriptor, 0, access=access)

    def view(self, start: int, size: int, on_unused: Callable[[], None]) -> memoryview:
        block = _block_class()(size, "u1", self.memory, start)
        block.area, block.start, block.on_unused = self, start, on_unused
        return memoryview(block)


class OwnArea(Area):
    def __init__(self) -> None:
        super().__init__(open_shared_file(largest_area()), mmap.ACCESS_WRITE)
        self._gaps = [(0, len(self.memory))]
        self._unused: deque[tuple[int, int]] = deque()
        """Any thread may add to it at any time, so it needs no lock."""
        self._lock = threading.Lock()
        self._needed = 0
        self._trim_at = time.monotonic() + _TRIM_S

    def allocate(self, size: int) -> memoryview | None:
        """As low as there is room, since pages that were used before cost far less."""
        with self._lock:
            while self._unused:
                self._join_gap(*self._unused.popleft())
            for index, (start, limit) in enumerate(self._gaps):
                if (end := start + size + -size % _ALIGNMENT) <= limit:
                    self._gaps[index : index + 1] = [(end, limit)] if end < limit else []
                    self._needed = max(self._needed, end)
                    self._trim()
                    return self.view(start, size, partial(self._unused.append, (start, end)))
        return None

    def _join_gap(self, start: int, end: int) -> None:
        gaps = self._gaps
        first = last = bisect(gaps, (start, end))
        if first and gaps[first - 1][1] == start:
            first, start = first - 1, gaps[first - 1][0]
        if last < len(gaps) and gaps[last][0] == end:
            last, end = last + 1, gaps[last][1]
        gaps[first:last] = [(start, end)]

    def _trim(self) -> None:
        """Hand back the pages that only an earlier burst needed."""
        if (now := time.monotonic()) < self._trim_at or not hasattr(mmap, "MADV_REMOVE"):
            return
        for start, end in self._gaps:
            start = max(start, 2 * self._needed)
            start, end = start + -start % mmap.PAGESIZE, end - end % mmap.PAGESIZE
            if start < end:
                self.memory.madvise(mmap.MADV_REMOVE, start, end - start)
        self._needed, self._trim_at = 0, now + _TRIM_S


@cache
def own_area() -> OwnArea:
    """The one that this process now writes into."""
    return OwnArea()


# After a fork, two processes hold the same blocks and neither knows when the other has done.
os.register_at_fork(before=own_area.cache_clear, after_in_child=own_area.cache_clear)


def allocate(size: int) -> memoryview | None:
    """Room to write into before it is lent, if there is any."""
    with suppress(OSError):
        return own_area().allocate(size)
    return None


def shared_copy(data: bytes | memoryview) -> memoryview | None:
    if (room := allocate(len(data))) is None:
        return None
    room[:] = data
    return room.toreadonly()


def block_of(data: bytes | memoryview) -> Block | None:
    """If `data` is a whole block."""
    block: Any = data
    while isinstance(block, memoryview):
        block = block.obj
    is_whole = getattr(block, "area", None) and block.nbytes == len(data)
    return cast(Block, block) if is_whole else None


@cache
def _block_class() -> Any:
    import numpy as np  # Not every process has large frames, and it is slow to import.

    class _Block(np.ndarray[Any, Any]):
        on_unused: Callable[[], None] | None = None

        def __bool__(self) -> bool:
            return True

        def __del__(self) -> None:
            if self.on_unused:
                self.on_unused()

    return _Block
