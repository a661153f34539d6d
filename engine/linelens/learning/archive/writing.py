"""Writes a kept frame, with no sync, which would hold up the journal's."""

import errno
import mmap
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

Parts = Sequence[bytes | memoryview]

_DIRECT = getattr(os, "O_DIRECT", 0)
_LARGE_BYTES, _CHUNK_BYTES, _SECTOR_BYTES = 512 * 1024, 4 * 1024 * 1024, 4096


class Writer:
    """A large file goes past the kernel's cache, whose fresh pages cost more than the rest."""

    def __init__(self) -> None:
        self._chunk = memoryview(mmap.mmap(-1, _CHUNK_BYTES, mmap.MAP_PRIVATE))  # It is aligned.
        self._may_go_past = bool(_DIRECT)

    def write(self, path: Path, parts: Parts) -> None:
        if self._may_go_past and sum(map(len, parts)) >= _LARGE_BYTES:
            try:
                return self._write_past_the_cache(path, parts)
            except OSError as error:
                if error.errno != errno.EINVAL:  # Not every file system can.
                    raise
                self._may_go_past = False
        with path.open("wb") as file:
            file.writelines(parts)
            file.flush()
            # Starts the writing now. Left to pile up, it would stall a commit half a minute on.
            if hasattr(os, "posix_fadvise"):
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return None

    def _write_past_the_cache(self, path: Path, parts: Parts) -> None:
        with open(path, "wb", 0, opener=lambda it, how: os.open(it, how | _DIRECT, 0o666)) as file:
            for size in self._fill(parts):
                sectors = self._chunk[: size + -size % _SECTOR_BYTES]
                if file.write(sectors) < len(sectors):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            file.truncate(sum(map(len, parts)))

    def _fill(self, parts: Parts) -> Iterator[int]:
        """Yields how full the chunk is, each time that it is to be written."""
        filled = 0
        for rest in (memoryview(each) for each in parts):
            while rest:
                size = min(len(rest), _CHUNK_BYTES - filled)
                self._chunk[filled : filled + size], rest = rest[:size], rest[size:]
                if (filled := filled + size) == _CHUNK_BYTES:
                    yield filled
                    filled = 0
        yield filled
