"""Files from a browser. They land only in their station's folder, and never replace another."""

import hashlib
import re
import shutil
import tempfile
import threading
import time
import unicodedata
from asyncio import to_thread
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from starlette.requests import Request

from linelens.base.files import write_atomically
from linelens.console.link import Denied
from linelens_contracts.topics import check_name
from linelens_contracts.wire import MAX_PAYLOAD_BYTES

Kind = Literal["picture", "any"]
STATIONS, INBOX, TRIAL = "stations", "incoming", "trial"
MOST_STATION_BYTES, MOST_STATION_FILES = 4 << 30, 20_000
_LEAST_FREE_BYTES = 256 << 20
"""The journal may be on the same disk."""
_DAY_S = 86_400
_MOST_DEPTH, _MOST_PART_BYTES, _MOST_STEM = 4, 250, 48


class Uploads:
    """A file is named as the configuration would name it: from the folder that that is in."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._one_at_a_time = threading.Lock()

    def folder(self, station: str) -> Path:
        try:
            return self._root / STATIONS / _part(check_name(station))
        except ValueError as error:
            raise Denied("bad-request", f"station: {error}") from None

    def find(self, station: str, file: str) -> Path:
        """An existing file or folder of this station, with no link that leads out of it."""
        path = self._root / file
        try:
            if path.resolve(strict=True).is_relative_to(self.folder(station).resolve()):
                return path
        except (OSError, ValueError, RuntimeError):
            pass
        raise Denied("not-found", f"{file[:100]!r} is not among the files of {station}")

    def name_of(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()

    def make_inbox(self, station: str) -> str:
        """A hot folder of the station's own."""
        with self._writing():
            (inbox := self.folder(station) / INBOX).mkdir(parents=True, exist_ok=True)
        return self.name_of(inbox)

    def shed_trials(self, station: str, but: Collection[str]) -> None:
        """Every trial captures a picture, so those from before yesterday go."""
        for file in (self.folder(station) / TRIAL).glob("*"):
            with suppress(OSError):
                if self.name_of(file) not in but and file.stat().st_mtime < time.time() - _DAY_S:
                    file.unlink()

    async def receive(
        self,
        request: Request,
        station: str,
        name: str,
        into: str = "",
        kind: Kind = "any",
        most_bytes: int = MAX_PAYLOAD_BYTES,
    ) -> str:
        """Keep a request's body. On a refusal, or a kill, nothing of it is left."""
        target = self._target(station, name, into)
        too_large = Denied("too-large", f"{target.name} is larger than {most_bytes >> 20} MB")
        if int(request.headers.get("content-length", 0)) > most_bytes:
            raise too_large
        with self._writing(), tempfile.TemporaryFile(dir=self._root) as file:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > most_bytes:
                    raise too_large
                file.write(chunk)
            return await to_thread(self._settle, station, file, target, kind)

    def keep(self, station: str, name: str, data: bytes, into: str = "", kind: Kind = "any") -> str:
        with self._writing():
            return self._settle(station, BytesIO(data), self._target(station, name, into), kind)

    def _target(self, station: str, name: str, into: str) -> Path:
        parts = [_part(each) for each in into.split("/")] if into else []
        if parts[:1] == [INBOX]:
            raise Denied("bad-request", "into: that is the hot folder; send the station a frame")
        if len(parts) > _MOST_DEPTH:
            raise Denied("bad-request", f"into: give {_MOST_DEPTH} folders at most")
        if re.search(r"[/\\]", name) or not name.strip(". "):
            raise Denied("bad-request", f"{name[:100]!r} is not the plain name of a file")
        given = PurePosixPath(re.sub(r"[^\w.+-]+", "_", unicodedata.normalize("NFC", name)))
        stem = given.stem.lstrip(".-")[:_MOST_STEM] or "file"
        target = self.folder(station).joinpath(*parts, stem + given.suffix[:12].lower())
        if not target.parent.resolve().is_relative_to(self.folder(station).resolve()):
            raise Denied("bad-request", f"into: {into!r} leads out of the station's folder")
        return target

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Denied("refused", f"cannot write in {self._root}: {error.strerror}") from None

    def _settle(self, station: str, file: IO[bytes], target: Path, kind: Kind) -> str:
        """The content is in the name, so no file that a revision names can change under it."""
        with self._one_at_a_time:
            file.seek(0)
            if not (data := file.read()):
                raise Denied("bad-request", f"{target.name} is empty")
            if kind == "picture":
                _check_picture(data, target.name)
            target = target.with_stem(f"{target.stem}-{hashlib.sha256(data).hexdigest()[:10]}")
            if not target.exists():
                self._check_room(station, len(data))
                target.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(target, data, 0o666)
        return self.name_of(target)

    def _check_room(self, station: str, size: int) -> None:
        folder = self.folder(station)
        tops = [it for it in folder.glob("*") if it.name != INBOX]  # That is the machine's to fill.
        files = (it for top in tops for it in (top, *top.rglob("*")) if it.is_file())
        sizes = [it.lstat().st_size for it in files]
        if len(sizes) >= MOST_STATION_FILES or sum(sizes) + size > MOST_STATION_BYTES:
            most = f"{MOST_STATION_FILES:,} files and {MOST_STATION_BYTES >> 30} GB"
            raise Denied("too-large", f"{folder} is full: uploads stop at {most}")
        if shutil.disk_usage(self._root).free < size + _LEAST_FREE_BYTES:
            raise Denied("too-large", f"the disk of {self._root} is nearly full")


def given_name(file: str) -> str:
    """As it was called before it was kept."""
    path = PurePosixPath(file)
    return re.sub(r"-[0-9a-f]{10}$", "", path.stem) + path.suffix


def _part(name: str) -> str:
    """A folder's name is kept as it is, since it may be that of a class."""
    if (
        not name.isprintable()
        or not re.fullmatch(r"[^./\\\s][^/\\]*", name)
        or len(name.encode()) > _MOST_PART_BYTES
    ):
        raise Denied("bad-request", f"{name[:100]!r} cannot be the name of a folder")
    return name


def _check_picture(data: bytes, name: str) -> None:
    from linelens.imaging.pictures import Undecodable, decode_file

    try:
        decode_file(data, 64)
    except Undecodable as error:
        raise Denied("bad-request", f"{name}: {error}") from None
