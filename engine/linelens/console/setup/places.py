"""Which folders and files of the engine's machine a browser may see and choose."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from linelens.base.named_files import named_path
from linelens.console.link import Denied
from linelens.console.setup.uploads import INBOX, STATIONS, Uploads
from linelens.data.datasets import SUFFIXES

_CAMERA = re.compile(r"/dev/(video\d+|v4l/by-(id|path)/\w[\w.:+-]*)")
_RECORDINGS = frozenset({".avi", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".webm", ".pfs"})
_PLAYLISTS = (".m3u", ".m3u8", ".mpd", ".sdp")
_MOST_READ, _MOST_SHOWN = 20_000, 500


class Entry(BaseModel):
    name: str
    path: str
    """As it would stand in the configuration."""


class Listing(BaseModel):
    path: str | None
    parent: str | None = None
    folders: list[Entry]
    files: list[Entry] = []
    pictures: int = 0
    refusal: str | None = None
    """Why this folder cannot be chosen itself."""


class Places:
    """A source may read under `[setup] folders`. All else stays in the station's own folder."""

    def __init__(self, file: Path, home: Path, station: str, folders: Sequence[str]) -> None:
        self._folder, self._home = file.parent.resolve(), home.resolve()
        self._own = Uploads(file.parent).folder(station).resolve()
        roots = (self._real(each) for each in folders)
        beside = [self._folder] if self._folder != self._folder.parent else []
        self._roots = list(dict.fromkeys([*beside, *roots]))

    def is_file(self, name: str) -> bool:
        with suppress(OSError, ValueError):
            path = self._folder / name
            return path.is_file() or ("/" in name and path.exists())
        return False

    def refusal(self, name: str, for_source: bool) -> str | None:
        """The same words whether it exists or not, if it lies out of bounds."""
        path = self._real(name)
        if ".." in Path(name).parts or path.suffix.lower() in _PLAYLISTS:
            return "it may lead to other files"
        if path.is_relative_to(self._own) and path != self._own:
            return None
        if not for_source:
            return f"it is not in {self._own}; upload the file here, or edit the configuration"
        if _CAMERA.fullmatch(name):
            return None
        if not self._is_open(path):
            return self._out_of_bounds
        if os.path.isdir(path):  # noqa: PTH112 - pathlib raises if it may not look.
            own = self._folder, self._home, self._own
            if any(each.is_relative_to(path) for each in own):
                return "it holds linelens' own files; choose a folder that has only pictures"
        elif not (_is_media(path.name) and os.path.isfile(path)):  # noqa: PTH113
            return "it is no folder, picture or recording"
        return None

    def listing(self, name: str | None) -> Listing:
        if name is None:
            roots = (it for it in self._roots if os.path.isdir(it))  # noqa: PTH112
            return Listing(path=None, folders=[Entry(name=str(it), path=str(it)) for it in roots])
        if not self._is_open(path := self._real(name)):
            raise Denied("not-allowed", f"{name[:200]}: {self._out_of_bounds}")
        try:
            with os.scandir(path) as scan:
                entries = sorted(islice(scan, _MOST_READ), key=lambda it: it.name.casefold())
        except OSError as error:
            raise Denied("not-found", f"cannot read {name[:200]}: {error.strerror}") from None
        entries = [it for it in entries if it.name.isprintable() and it.name[0] != "."]
        folders = (it for it in entries if os.path.isdir(it))  # noqa: PTH112
        folders = (it for it in folders if self._is_open(self._real(it.path)))
        files = [it for it in entries if _is_media(it.name)]
        return Listing(
            path=self._written(path),
            parent=str(path.parent) if self._is_open(path.parent) else None,
            folders=[self._entry(it) for it in islice(folders, _MOST_SHOWN)],
            files=[self._entry(it) for it in files[:_MOST_SHOWN]],
            pictures=sum(Path(it.name).suffix.lower() in SUFFIXES["picture"] for it in files),
            refusal=self.refusal(str(path), for_source=True),
        )

    @property
    def _out_of_bounds(self) -> str:
        where = ", ".join(map(str, self._roots))
        return f"the console reaches only what is under {where}; add more to `folders` in [setup]"

    def _is_open(self, path: Path) -> bool:
        if path.is_relative_to(self._home) and not self._folder.is_relative_to(self._home):
            return False
        if path.is_relative_to(self._folder / STATIONS) or path.is_relative_to(self._home / "kept"):
            return path.is_relative_to(self._own / INBOX)
        below = (path.relative_to(it).parts for it in self._roots if path.is_relative_to(it))
        return any(not any(part.startswith(".") for part in parts) for parts in below)

    def _real(self, name: str) -> Path:
        try:
            return Path(os.path.realpath(named_path(self._folder, name)))
        except ValueError:
            raise Denied("bad-request", f"{name[:100]!r} cannot be a file's name") from None

    def _entry(self, found: os.DirEntry[str]) -> Entry:
        return Entry(name=found.name, path=self._written(Path(found.path)))

    def _written(self, path: Path) -> str:
        inside = path.is_relative_to(self._folder) and path != self._folder
        relative = str(path.relative_to(self._folder)) if inside else "~"
        return str(path) if relative.startswith("~") else relative


def _is_media(name: str) -> bool:
    suffix = Path(name).suffix.lower()
    return suffix in SUFFIXES["picture"] or suffix in _RECORDINGS
