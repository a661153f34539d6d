"""Tells a home from a copy of it.

`identity/` holds one file, which says when it was itself created. A copy of that file was created
later. The file is renamed at each start and stop, so a copy that is laid over the home leaves two.
An engine that is killed renames nothing, so the file is also made anew while the engine works.
"""

import ctypes
import os
import struct
import time
from contextlib import suppress
from pathlib import Path

FOLDER = "identity"
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80


class Identity:
    def __init__(self, home: Path) -> None:
        self._folder = home / FOLDER

    @property
    def copied_since(self) -> float | None:
        """None unless this is a copy. Else a date at which the original was not yet ahead of it."""
        files = self._files()
        with suppress(OSError):
            if len(files) > 1 or (files and files[0].read_bytes() != _birth(files[0])):
                return int(files[0].name) / 1e9
        return None

    def claim(self) -> None:
        """From now on this is the original. On a full disk, that waits for the next start."""
        with suppress(OSError):
            if len(files := self._files()) == 1 and self.copied_since is None:
                files[0].rename(self._folder / str(time.time_ns()))
                return
            self._folder.mkdir(exist_ok=True)
            self._create(self._folder / str(time.time_ns()))
            for old in files:
                old.unlink()

    def renew(self) -> None:
        """Under the same name, so that a program which is copying the home misses no file."""
        with suppress(OSError):
            if len(files := self._files()) == 1 and self.copied_since is None:
                self._create(files[0])

    def _create(self, path: Path) -> None:
        (new := self._folder / ".new").unlink(missing_ok=True)
        with new.open("xb") as file:
            file.write(_birth(new))
            file.flush()
            os.fsync(file.fileno())
        new.rename(path)

    def _files(self) -> list[Path]:
        found = (it for it in self._folder.glob("*") if it.name.isdecimal())
        return sorted(found, key=lambda it: int(it.name))


def _birth(path: Path) -> bytes:
    """Unlike ctime, it outlasts a change of owner. Where it is not kept, the inode stands in."""
    buffer = ctypes.create_string_buffer(_STATX_BYTES)
    statx = getattr(ctypes.CDLL(None), "statx", None)  # Python has no binding of it.
    done = statx and statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, buffer) == 0
    if done and struct.unpack_from("I", buffer)[0] & _STATX_BTIME:
        return b"%d.%09d" % struct.unpack_from("qI", buffer, _BTIME_OFFSET)
    return b"inode %d" % path.stat().st_ino
