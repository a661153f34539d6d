"""Memory that two processes share, so that a large frame is copied once and not through a socket.

A block starts with a byte that the writer sets. The reader clears it once nothing refers to the
block any more, so a picture that an inspector keeps is never written over.
"""

import mmap
import os
import tempfile
import weakref

# For each direction. Only what is used takes memory, and what does not fit goes by the socket.
_SIZE = 128 * 1024 * 1024
_ALIGNMENT = 64


def open_shared_file(size: int = 2 * _SIZE) -> int:
    """A descriptor from which both processes make their arenas."""
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("linelens-frames")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, size)
    return descriptor


class SharedMemory:
    """One process only calls `put`, and the other only `take`."""

    def __init__(self, descriptor: int, half: int) -> None:
        self._memory = mmap.mmap(descriptor, _SIZE, offset=half * _SIZE)
        self._blocks: list[tuple[int, int]] = []

    def put(self, data: memoryview) -> int:
        """Where `data` now lies, or 0 if there is no room."""
        memory, needed = self._memory, (len(data) // _ALIGNMENT + 2) * _ALIGNMENT
        self._blocks = blocks = [block for block in self._blocks if memory[block[0]]]
        start = index = 0
        while index < len(blocks) and start + needed > blocks[index][0]:
            start, index = blocks[index][1], index + 1
        if start + needed > _SIZE:
            return 0
        blocks.insert(index, (start, start + needed))
        memory[start], place = 1, start + _ALIGNMENT
        memory[place : place + len(data)] = data
        return place

    def take(self, place: int, size: int) -> memoryview:
        import numpy as np  # Not every child is sent frames, and it is slow to import.

        # Every view and array that is made from this one keeps it alive.
        owner = np.frombuffer(self._memory, np.uint8, size, place)
        weakref.finalize(owner, self._memory.__setitem__, place - _ALIGNMENT, 0)
        return owner.data
