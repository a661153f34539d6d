"""How a damaged journal is told from one that is only locked or full, and how the engine hears."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NOTE = "journal.damage"


class Damage(sqlite3.DatabaseError):
    """What SQLite itself does not notice."""


class Connection(sqlite3.Connection):
    """It knows which file it has open, since a damaged one is replaced under its name."""

    def __init__(self, path: Path, create: bool) -> None:
        address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
        super().__init__(address, uri=True, isolation_level=None, check_same_thread=False)
        self.path = path
        self.inode: int | None = None
        with suppress(OSError):
            self.inode = path.stat().st_ino

    @property
    def replaced(self) -> bool:
        try:
            return self.path.stat().st_ino != self.inode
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
