"""A ZIP file whose `linelens.json` says what it is, and has the hash of each other file."""

import hashlib
import os
import shutil
import stat
import struct
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo, is_zipfile

from pydantic import AwareDatetime, BaseModel, ValidationError

from linelens.base.commands import Refused

Kind = Literal["backup", "product"]
FORMAT = 1
MOST_BYTES: dict[Kind, int] = {"backup": 1 << 40, "product": 4 << 30}
_MOST_FILES: dict[Kind, int] = {"backup": 1_000_000, "product": 20_000}
_COMMANDS = {"backup": "linelens restore", "product": "linelens recipes import"}
_INDEX = "linelens.json"
_MOST_INDEX_BYTES = 200 << 20
_MOST_SWELLING, _SMALL_BYTES = 100, 256 << 20
_LEAST_FREE_BYTES = 256 << 20
"""The journal may be on the same disk."""
_CHUNK = 1 << 20
_DAMAGE = BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError
SCRATCH, _ABANDONED_S = ".scratch-", 86_400


class Index(BaseModel):
    kind: Kind
    format: int = FORMAT
    at: AwareDatetime
    by: str
    about: dict[str, Any]
    files: dict[str, str]
    """SHA-256 by name."""


class Writer:
    def __init__(self, file: IO[bytes], kind: Kind, by: str) -> None:
        self.index = Index(kind=kind, at=datetime.now(UTC), by=by, about={}, files={})
        self._zip = ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1)

    def add(self, name: str, path: Path, packed: bool = False) -> None:
        """What is `packed` already, such as a JPEG, is not compressed again."""
        if name in self.index.files:
            return
        _check_name(name)
        digest = hashlib.sha256()
        self._zip.compression = ZIP_STORED if packed else ZIP_DEFLATED
        with path.open("rb") as source, self._zip.open(name, "w", force_zip64=True) as target:
            while chunk := source.read(_CHUNK):
                digest.update(chunk)
                target.write(chunk)
        self.index.files[name] = digest.hexdigest()

    def finish(self, about: BaseModel) -> None:
        """Nothing is written that would be refused on the day that it is needed."""
        _check_size(self._zip.infolist(), self.index.kind, "the file")
        self.index.about = about.model_dump(mode="json")
        self._zip.writestr(_INDEX, self.index.model_dump_json(indent=1), ZIP_DEFLATED)
        self._zip.close()

    def close(self) -> None:
        with suppress(OSError, ValueError):
            self._zip.close()


def unpack(path: Path, kind: Kind, into: Path, called: str) -> Index:
    """Raises unless all of it is sound. `into` must be new, and is the caller's to remove."""
    if not path.is_file():
        raise Refused("not-found", f"{called}: no such file")
    try:
        with ZipFile(path) as archive:
            entries = [it for it in archive.infolist() if not it.is_dir()]
            index = _read_index(archive, kind, called)
            size = _check_size(entries, kind, called)
            for entry in entries:
                _check_entry(entry)
            if sorted(it.filename for it in entries) != sorted([*index.files, _INDEX]):
                raise ValueError("its files are not those that it lists")
            require_room(into, size)
            for entry in entries:
                if entry.filename != _INDEX:
                    _extract(archive, entry, into, index.files[entry.filename])
    except _DAMAGE as error:
        raise bad_archive(f"{called} is damaged, or is no {kind} of linelens: {error}") from None
    except OSError as error:
        raise bad_archive(f"cannot unpack {called}: {error.strerror or error}") from None
    return index


def bad_archive(message: str) -> Refused:
    return Refused("bad-archive", message)


def require_room(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size + _LEAST_FREE_BYTES:
        needed = (size + _LEAST_FREE_BYTES) >> 20
        raise Refused(
            "too-large", f"this needs {needed:,} MB, and the disk has {free >> 20:,} free"
        )


@contextmanager
def scratch(home: Path) -> Iterator[Path]:
    """A private folder on the home's disk."""
    home.mkdir(parents=True, exist_ok=True)
    clear_scratch(home)
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=home, ignore_cleanup_errors=True) as it:
        yield Path(it)


def clear_scratch(home: Path) -> None:
    """What a kill, or an upload that was given up, has left."""
    for old in home.glob(f"{SCRATCH}*"):
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - _ABANDONED_S:
                shutil.rmtree(old)


def require_replaceable(path: Path) -> None:
    """A slip of the hand must not put an archive in the place of the configuration."""
    if path.exists() and not (path.is_file() and (is_zipfile(path) or not path.stat().st_size)):
        raise Refused("refused", f"{path} exists, and is no earlier archive; give another name")


def files_under(folder: Path) -> list[Path]:
    """But for locks, and the hidden files in which saves are made ready."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [it for it in folders if not it.startswith(".")]
        paths = (Path(parent, it) for it in names if not it.startswith("."))
        found += [it for it in paths if it.is_file() and it.suffix != ".lock"]
    return sorted(found)


def is_plain_name(name: str) -> bool:
    """Whether it stays inside the folder that it is joined to, on any system."""
    parts = name.split("/")
    return not ({"", ".", ".."} & {*parts} or {"\\", "\0"} & {*name} or parts[0].endswith(":"))


def _check_name(name: str) -> None:
    if not is_plain_name(name):
        raise bad_archive(f"the name {name[:200]!r} leads out of its folder")
    try:
        name.encode()
    except UnicodeError:
        raise bad_archive(f"the name {name[:200]!r} is not UTF-8; rename that file") from None


def _check_entry(entry: ZipInfo) -> None:
    _check_name(entry.filename)
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
        raise bad_archive(f"{entry.filename[:200]!r} is a link or a device, and not a plain file")
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # Others can fill the memory.
        raise ValueError("it is packed in an unknown way")


def _check_size(entries: list[ZipInfo], kind: Kind, called: str) -> int:
    size = sum(each.file_size for each in entries)
    if size > MOST_BYTES[kind] or sum(it.filename != _INDEX for it in entries) > _MOST_FILES[kind]:
        most = f"{MOST_BYTES[kind] >> 30:,} GB and {_MOST_FILES[kind]:,} files"
        raise Refused("too-large", f"{called} is too large: a {kind} holds {most} at most")
    if size > _SMALL_BYTES + _MOST_SWELLING * sum(each.compress_size for each in entries):
        raise Refused("too-large", f"{called} would swell to {size >> 20:,} MB when unpacked")
    return size


def _read_index(archive: ZipFile, kind: Kind, called: str) -> Index:
    if _INDEX not in archive.namelist():
        raise ValueError(f"it has no {_INDEX}")
    _check_entry(entry := archive.getinfo(_INDEX))
    if entry.file_size > _MOST_INDEX_BYTES:
        raise ValueError(f"its {_INDEX} is too large")
    with archive.open(entry) as file:
        text = file.read(entry.file_size)
    try:
        if _Format.model_validate_json(text).format > FORMAT:
            raise bad_archive(f"{called} is from a newer linelens; upgrade to use it")
        index = Index.model_validate_json(text)
    except ValidationError:
        raise ValueError(f"its {_INDEX} cannot be read") from None
    if index.kind != kind:
        raise bad_archive(f"{called} is a {index.kind}; that is for `{_COMMANDS[index.kind]}`")
    return index


class _Format(BaseModel):
    format: int


def _extract(archive: ZipFile, entry: ZipInfo, into: Path, sha256: str) -> None:
    (path := into / entry.filename).parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with archive.open(entry) as source, path.open("xb") as target:
        while chunk := source.read(_CHUNK):
            digest.update(chunk)
            target.write(chunk)
    if digest.hexdigest() != sha256:
        raise ValueError(f"{entry.filename[:200]!r} does not match its hash")
