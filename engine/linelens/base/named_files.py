"""Files that an expectation names, such as a board's placements.

They are read where the name can be trusted: from the configuration or the command line. A name
in a frame's header only chooses among those, and never opens anything.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from linelens.base.errors import BadExpectation

MAX_NAMED_FILE_BYTES = 32 << 20


@dataclass(frozen=True)
class NamedFile:
    name: str
    data: bytes = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @classmethod
    def read(cls, path: Path) -> "NamedFile":
        try:
            with path.open("rb") as file:
                data = file.read(MAX_NAMED_FILE_BYTES + 1)
        except OSError as error:
            raise BadExpectation(f"cannot read {path}: {error.strerror}") from None
        except ValueError:
            raise BadExpectation(f"{str(path)!r} cannot be a file's name") from None
        if len(data) > MAX_NAMED_FILE_BYTES:
            raise BadExpectation(f"{path} is larger than {MAX_NAMED_FILE_BYTES:,} bytes")
        return cls(path.name, data)


def named_path(folder: Path, name: str) -> Path:
    """Where a file name in a configuration leads."""
    return folder / os.path.expanduser(name)  # noqa: PTH111 - pathlib raises on an unknown user.


def file_stamp(path: Path) -> object:
    """A value that changes with every write to the file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


class FileCache:
    """The files of one configuration. Each is read once, so a later edit cannot seep in."""

    def __init__(self) -> None:
        self.stamps: dict[Path, object] = {}
        """Of every file that was asked for, readable or not, from just before."""
        self._files: dict[Path, NamedFile] = {}

    def read(self, path: Path) -> NamedFile:
        if path not in self._files:
            self.stamps[path] = file_stamp(path)
            self._files[path] = NamedFile.read(path)
        return self._files[path]


def read_named_files(
    keys: Collection[str],
    expect: Mapping[str, Any],
    folder: Path,
    read: Callable[[Path], NamedFile] = NamedFile.read,
) -> dict[str, NamedFile]:
    """The files that a trusted `expect` names under `keys`, by the name as it was written."""
    names = (expect.get(key) for key in keys)
    return {name: read(named_path(folder, name)) for name in names if isinstance(name, str)}


def with_files(
    keys: Collection[str], expect: Mapping[str, Any], files: Mapping[str, NamedFile]
) -> dict[str, Any]:
    """`expect`, with a file that has been read in place of each name."""
    filled = dict(expect)
    for key in keys:
        if isinstance(name := expect.get(key), str):
            if name not in files:
                raise BadExpectation(
                    f"expect.{key}: a frame cannot open a file; name {name!r} in the configuration"
                )
            filled[key] = files[name]
    return filled
