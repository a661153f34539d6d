"""Every state that the configuration file has had, with who saved it and when.

They lie beside the file and not in the home, since they hold whatever secrets it holds.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from linelens.base.errors import LinelensError
from linelens.base.files import sync_folder, write_atomically
from linelens.data.text import UNICODE, read_text
from linelens.data.toml import parse_table

_LOCK_S = 20


class Revision(BaseModel, frozen=True):
    number: int
    """0 stands for a file that is yet to be made."""
    at: datetime
    by: str | None = None
    """None for an edit by hand."""
    note: str = ""
    file: str
    text: str

    @property
    def table(self) -> dict[str, Any]:
        return parse_table(self.text, Path(self.file))


class Revisions:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.folder = self.path.with_name(f".{path.name}.revisions")
        self._pending = self.folder / "pending"

    def numbers(self) -> list[int]:
        """Newest first."""
        names = (each.stem for each in self.folder.glob("*.json"))
        return sorted((int(name) for name in names if name.isdecimal()), reverse=True)

    def get(self, number: int) -> Revision | None:
        return _read(self._file(number)) if number else self._revision(0, "")

    def current(self) -> Revision:
        """The file as it is now. An edit by hand is recorded here, when it is first seen."""
        if not (self.path.exists() or self.folder.exists()):
            return self._revision(0, "")
        with self._locked():
            return self._current()

    def replace(self, old: Revision, text: str, by: str, note: str) -> Revision | None:
        """None if the file is no longer `old`.

        The record is written first, and counts once the file has its text. So a kill at any point
        leaves both as they were, or both as they were meant to be.
        """
        with self._locked():
            if self._current().number != old.number:
                return None
            new = self._revision(self._next_number(), text, by, note)
            write_atomically(self._pending, new.model_dump_json().encode())
            if self._text() == old.text:  # An editor takes no lock.
                write_atomically(self.path.resolve(), text.encode())
            return new if self._current() == new else None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with suppress(FileExistsError):
                self.folder.mkdir(0o700)
                (self.folder / ".gitignore").write_text("*\n")
            with FileLock(self.folder / "lock", _LOCK_S):
                yield
        except OSError as error:
            cause = error.strerror or "another program holds it"
            raise LinelensError(f"cannot write {self.path} and its revisions: {cause}") from None

    def _current(self) -> Revision:
        text = self._text()
        if pending := _read(self._pending):
            if pending.text == text:
                self._pending.replace(self._file(pending.number))
                sync_folder(self.folder)
            self._pending.unlink(missing_ok=True)
        newest = self.get(self._next_number() - 1)
        if newest and newest.text == text:
            return newest
        found = self._revision(self._next_number(), text)
        with suppress(OSError):
            saved_at = datetime.fromtimestamp(self.path.stat().st_mtime, UTC)
            found = found.model_copy(update={"at": saved_at})
        write_atomically(self._file(found.number), found.model_dump_json().encode())
        return found

    def _text(self) -> str:
        return read_text(self.path, UNICODE) if self.path.exists() else ""

    def _next_number(self) -> int:
        return max(self.numbers(), default=0) + 1

    def _file(self, number: int) -> Path:
        return self.folder / f"{number:06}.json"

    def _revision(self, number: int, text: str, by: str | None = None, note: str = "") -> Revision:
        now, file = datetime.now(UTC), self.path.name
        return Revision(number=number, at=now, by=by, note=note, file=file, text=text)


def _read(path: Path) -> Revision | None:
    with suppress(OSError, ValidationError):
        return Revision.model_validate_json(path.read_bytes())
    return None
