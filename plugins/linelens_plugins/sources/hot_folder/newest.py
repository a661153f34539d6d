"""The newest picture in a folder, for the console's live view."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from linelens.sdk import LinelensError

_PICTURES = (".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_NEWEST_FOLDERS, _MOST_DEPTH = 2, 4
_MOST_BYTES = 250_000_000
_REST_PER_SECOND_OF_WORK = 10


def newest_pictures(folder: Path) -> Iterator[bytes | None]:
    """Each once, when it has stood still between two looks."""
    before = shown = None
    look_at = 0.0
    while True:
        data = None
        if (began := time.monotonic()) >= look_at:
            try:
                found = _newest(str(folder), _MOST_DEPTH)
            except OSError as error:
                raise LinelensError(f"cannot read {folder}: {error.strerror}") from None
            if found and found == before != shown:
                with suppress(OSError):  # The machine has just moved it.
                    data, shown = Path(found[2]).read_bytes(), found
            before = found
            look_at = began + _REST_PER_SECOND_OF_WORK * min(time.monotonic() - began, 1)
        yield data


def _newest(folder: str, depth: int) -> tuple[int, int, str] | None:
    """An archive may be huge, so only the folders that changed last are entered."""
    files, folders = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.name.startswith(".") or entry.is_symlink():
                    continue
                status = entry.stat()
                if entry.is_dir():
                    folders.append((status.st_ctime_ns, entry.path))
                elif entry.name.lower().endswith(_PICTURES) and entry.is_file():
                    files.append((status.st_ctime_ns, status.st_size, entry.path))
    for _, inner in sorted(folders)[-_NEWEST_FOLDERS:] if depth else ():
        with suppress(OSError):
            files += filter(None, [_newest(inner, depth - 1)])
    return max((each for each in files if 0 < each[1] <= _MOST_BYTES), default=None)
