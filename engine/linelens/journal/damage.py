"""How a damaged journal is told from one that is only locked or full, and how the engine hears."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
SIDECARS = ("-wal", "-shm")
_NOTE = "journal.damage"


class Damage(sqlite3.DatabaseError):
    """What SQLite itself does not notice."""


class Connection(sqlite3.Connection):
    """It knows which file it has open, since a damaged one is replaced under its name."""

    def __init__(self, path: Path, create: bool) -> None:
        address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
        super().__init__(address, uri=True, isolation_level=None, check_same_thread=False)
        self.path = path
        self.inode = _inode(self._name())
        self._sidecars: dict[str, int | None] = {}

    @property
    def replaced(self) -> bool:
        return _is_gone(self._name(), self.inode)

    @property
    def lost_its_log(self) -> bool:
        """Whether the write-ahead log or its index, as `note_log` found them, has been removed."""
        return any(_is_gone(name, inode) for name, inode in self._sidecars.items())

    def note_log(self) -> None:
        self.execute("PRAGMA user_version").fetchall()  # The first read opens it.
        self._sidecars = {name: _inode(name) for name in map(self._name, SIDECARS)}

    def _name(self, suffix: str = "") -> str:
        return f"{self.path}{suffix}"


def _inode(name: str) -> int | None:
    with suppress(OSError):
        return os.stat(name).st_ino  # noqa: PTH116 - it runs at every commit.
    return None


def _is_gone(name: str, inode: int | None) -> bool:
    try:
        return os.stat(name).st_ino != inode  # noqa: PTH116
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def is_damage(error: Exception) -> bool:
    """Text that is not UTF-8 is reported without a code, or not even as SQLite's error."""
    if isinstance(error, Damage | UnicodeDecodeError) or "Could not decode" in str(error):
        return True
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _CODES


def check_message(body: bytes | str) -> None:
    """SQLite checks how its pages hang together, but not what is in them."""
    try:
        from_json(body)
    except (ValueError, TypeError):
        raise Damage("a stored message is garbled") from None


def report(database: Connection, error: Exception) -> None:
    """From any process. If `error` shows damage, the engine mends it: now, or at its next start."""
    if is_damage(error):
        with suppress(OSError):
            database.path.with_name(_NOTE).write_text(f"{database.inode} {error}", "utf-8")


def reported(database: Connection) -> str | None:
    with suppress(OSError, ValueError):
        inode, cause = database.path.with_name(_NOTE).read_text("utf-8").split(" ", 1)
        if int(inode) == database.inode:
            return cause
    return None


def withdraw_report(home: Path) -> None:
    (home / _NOTE).unlink(missing_ok=True)
