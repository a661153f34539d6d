"""Writes kept frames within a budget, and gives the disk up before the journal needs it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.base.log import warn_sparingly
from linelens.config.learning import KeptConfig
from linelens.journal.reads import reviewed_rows
from linelens.learning.archive.kept import (
    ALL_SHELVES,
    SHELVES,
    Kept,
    Shelf,
    as_parts,
    kept_files,
    kept_folder,
    kept_path,
)
from linelens.learning.archive.writing import Writer

MB = 1_000_000
_USUAL_SPARE = 1000 * MB
_BLOCK = 4096
# More is shed than is needed, so that folders are not listed again for every frame.
_EXTRA_SHARE = 0.02
_SMALL_SHARE = 0.25
_File = tuple[Shelf, int, Path]


class Store:
    """For one thread. Passes go first, then fails and reviews, and reviewed frames last.

    Small pictures have a share of the budget. Else the fails of years would leave them no room.
    """

    def __init__(self, home: Path, config: KeptConfig, newest_row: int) -> None:
        self.config = config
        self._home = home
        self._unfinished = kept_folder(home) / "unfinished"
        self._writer = Writer()
        self._held = dict.fromkeys(ALL_SHELVES, 0)
        self._reviewed: set[int] = set()
        for shelf in ALL_SHELVES:
            for row, path in kept_files(home, shelf):
                with suppress(OSError):
                    if row > newest_row:  # Of another journal: it would pass for a later frame.
                        path.unlink()
                    else:
                        self._held[shelf] += _on_disk(path.stat().st_size)

    def put(self, row: int, shelf: Shelf, kept: Kept) -> None:
        """A frame takes no room from a later shelf, nor from a reviewed frame."""
        parts = as_parts(kept)
        size, budget = _on_disk(sum(map(len, parts))), self.config.budget_mb * MB
        if size > budget * (_SMALL_SHARE if shelf == "small" else 1):
            return
        if shelf == "small" and (over := self._held[shelf] + size - _SMALL_SHARE * budget) > 0:
            self._shed(over + _EXTRA_SHARE * budget, self._oldest_first(["small"]))
        if (lack := self._lack(size)) > 0:
            self._shed(lack + _EXTRA_SHARE * budget, self._unreviewed(self._yielding(shelf, size)))
            if self._lack(size) > 0:
                if shelf == "faults":
                    warn_sparingly("no room is left to keep a frame", kept.station)
                return
        self._write(kept_path(self._home, shelf, row), parts)
        self._held[shelf] += size

    def trim(self) -> None:
        """After the budget was lowered, or others have filled the disk."""
        with suppress(OSError):
            if any(self._held.values()) and (lack := self._lack(0)) > 0:
                self._shed(lack, self._unreviewed())
                self._shed(self._lack(0), self._oldest_first())

    def give_up(self, size: int) -> None:
        """Under a quota, the disk looks free though the journal can no longer write."""
        with suppress(OSError):
            self._shed(size, self._unreviewed())

    def _yielding(self, shelf: Shelf, size: int) -> Sequence[Shelf]:
        """Those that make room for a frame, in their turn."""
        if self._disk_lack() + size > 0:
            return ALL_SHELVES[: ALL_SHELVES.index(shelf) + 1]
        return ["sample"] if shelf == "sample" else [*SHELVES, "small"]

    def _lack(self, size: int) -> float:
        budget = self.config.budget_mb * MB
        return size + max(sum(self._held.values()) - budget if budget else 0, self._disk_lack())

    def _disk_lack(self) -> float:
        spare_mb, disk = self.config.spare_mb, shutil.disk_usage(self._home)
        usual = min(_USUAL_SPARE, disk.total / 10)
        return (usual if spare_mb is None else spare_mb * MB) - disk.free

    def _write(self, path: Path, parts: list[bytes | memoryview]) -> None:
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True)
        try:
            self._writer.write(self._unfinished, parts)
            self._unfinished.replace(path)
        except OSError:
            self._unfinished.unlink(missing_ok=True)
            raise

    def _oldest_first(self, shelves: Sequence[Shelf] = ALL_SHELVES) -> Iterator[_File]:
        for shelf in shelves:
            found = False
            for row, path in kept_files(self._home, shelf):
                found = True
                yield shelf, row, path
            if not found:  # Someone may have emptied it by hand.
                self._held[shelf] = 0

    def _unreviewed(self, shelves: Sequence[Shelf] = ALL_SHELVES) -> Iterator[_File]:
        for index, (shelf, row, path) in enumerate(self._oldest_first(shelves)):
            if not index:
                with suppress(LinelensError):  # A journal that cannot be read may need room most.
                    self._reviewed = reviewed_rows(self._home)
            if row not in self._reviewed:
                yield shelf, row, path

    def _shed(self, size: float, files: Iterator[_File]) -> None:
        while size > 0 and (found := next(files, None)):
            shelf, _, path = found
            freed = _on_disk(path.stat().st_size)
            path.unlink()
            self._held[shelf] -= freed
            size -= freed
            with suppress(OSError):  # Until its last file is gone.
                path.parent.rmdir()


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK
