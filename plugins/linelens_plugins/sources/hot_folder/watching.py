"""Notices files: at once where the system tells of them, and by listing the folder in any case."""

import os
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from linelens.sdk import Feed, LinelensError

_CLUTTER = (".", "~$", "@eaDir", "$RECYCLE.BIN", "__MACOSX")
_LIST_S, _LIST_ALL_S = 0.25, 2
# A file system may give two changes within this time the same stamp.
_COARSEST_STAMP_S = 2.1


class Stamp(NamedTuple):
    modified_ns: int
    changed_ns: int
    size: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_mtime_ns, status.st_ctime_ns, status.st_size)


Found = list[tuple[Stamp, str]]
"""Oldest first. Paths start from the folder."""


@dataclass
class _Listing:
    modified_ns: int = -1
    trusted_from: float = 0
    listed_at: float = -1
    files: dict[str, Stamp | None] = field(default_factory=dict)
    folders: dict[str, "_Listing"] = field(default_factory=dict)


class Watcher:
    """Calls back from threads of its own. A file may be reported more than once."""

    def __init__(self, folder: Path, local: bool, feed: Feed, on_new: Callable[[Found], None]):
        self.looked_at = time.monotonic()
        """What is reported as new now was not there then."""
        self.failure: Exception | None = None
        self._folder = folder
        self._feed = feed
        self._on_new = on_new
        # How many times as long as a listing took to rest after it. On a share, nothing else tells.
        self._rest = 20 if local else 1
        self._identity = _identity(folder)
        self._stop = threading.Event()

    def start(self, on_old: Callable[[Found], None]) -> None:
        listening = threading.Event()
        threading.Thread(target=self._listen, args=(listening,), daemon=True).start()
        listening.wait()
        threading.Thread(target=self._keep_listing, args=(on_old,), daemon=True).start()

    def close(self) -> None:
        self._stop.set()

    def _listen(self, listening: threading.Event) -> None:
        import watchfiles

        try:
            for changes in watchfiles.watch(
                self._folder,
                watch_filter=None,
                debounce=20,
                step=5,
                stop_event=self._stop,
                rust_timeout=100,
                yield_on_timeout=True,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                listening.set()
                paths = {os.path.relpath(path, self._folder) for _, path in changes}
                shown = (path for path in paths if not any(map(_is_clutter, path.split("/"))))
                if found := sorted((it, path) for path in shown if (it := self._stamp(path))):
                    self._on_new(found)
        except Exception as error:  # As when the system's limit on watches is reached.
            self._feed.warn("a hot folder is only listed, not watched", cause=str(error))
            self._rest = 1
        finally:
            listening.set()

    def _stamp(self, path: str) -> Stamp | None:
        """None unless it is a file that the station takes."""
        if path[path.rfind(".") :].lower() in self._feed.suffixes:
            with suppress(OSError):
                if stat.S_ISREG((status := (self._folder / path).stat()).st_mode):
                    return Stamp.of(status)
        return None

    def _keep_listing(self, on_old: Callable[[Found], None]) -> None:
        top, report, all_at, all_began = _Listing(), on_old, 0.0, self.looked_at
        try:
            while not self._stop.is_set():
                if _identity(self._folder) != self._identity:
                    raise LinelensError(f"{self._folder} has been replaced")
                began = time.monotonic()
                if every_file := began >= all_at:
                    self.looked_at, all_began = all_began, began
                report(sorted(self._changes("", top, every_file)))
                report, took_s, self.looked_at = self._on_new, time.monotonic() - began, began
                if every_file:
                    all_at = began + max(_LIST_ALL_S, 100 * took_s)
                self._stop.wait(_LIST_S if every_file else max(_LIST_S, self._rest * took_s))
        except Exception as error:
            self.failure = error

    def _changes(self, at: str, known: _Listing, every_file: bool) -> Iterator[tuple[Stamp, str]]:
        """Only `every_file` shows one that was overwritten in place."""
        try:
            now, modified_ns = time.monotonic(), (self._folder / at).stat().st_mtime_ns
            if modified_ns != known.modified_ns:
                known.modified_ns, known.trusted_from = modified_ns, now + _COARSEST_STAMP_S
            if every_file or known.listed_at < known.trusted_from:
                yield from self._list(at, known, every_file)
                known.listed_at = now
        except OSError as error:
            if not at:
                raise LinelensError(f"cannot read {self._folder}: {error.strerror}") from None
            self._feed.warn("cannot read a folder", folder=at, cause=error.strerror)
        for name, inner in known.folders.items():
            yield from self._changes(f"{at}{name}/", inner, every_file)

    def _list(self, at: str, known: _Listing, every_file: bool) -> Iterator[tuple[Stamp, str]]:
        files, folders = {}, {}
        with os.scandir(self._folder / at) as entries:
            for entry in entries:
                if _is_clutter(name := entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders[name] = known.folders.get(name) or _Listing()
                elif name in known.files and not every_file:
                    files[name] = known.files[name]
                else:
                    files[name] = stamp = self._stamp(at + name)
                    if stamp and stamp != known.files.get(name):
                        yield stamp, at + name
        known.files, known.folders = files, folders


def _is_clutter(name: str) -> bool:
    return name.startswith(_CLUTTER)


def _identity(folder: Path) -> tuple[int, int]:
    try:
        os.scandir(folder).close()
        status = folder.stat()
    except OSError as error:
        raise LinelensError(f"cannot read {folder}: {error.strerror}") from None
    return status.st_dev, status.st_ino
