"""Opens the journal, and brings it to the present format."""

import sqlite3
from pathlib import Path

from linelens.errors import LinelensError
from linelens.journal.formats import JOURNAL_FORMAT, MIGRATIONS

FILE_NAME = "journal.sqlite"


def connect(home: Path, writing: bool) -> sqlite3.Connection | None:
    """The journal in `home`. A reader gets None if nothing has made one yet."""
    path = home / FILE_NAME
    if not (writing or path.exists()):
        return None
    try:
        database = sqlite3.connect(path, isolation_level=None, check_same_thread=writing)
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > JOURNAL_FORMAT:
            raise LinelensError(f"{path} is from a newer linelens (format {found}); upgrade")
        if not writing:
            database.execute("PRAGMA query_only = ON")
            return database if found else None
        database.execute("PRAGMA journal_mode = WAL")
        # FULL, since NORMAL can lose the last commits to a power cut.
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA fullfsync = ON")
        database.execute("PRAGMA wal_autocheckpoint = 8000")  # Only if `Checkpointer` falls behind.
        if steps := "".join(MIGRATIONS[found:]):
            version = f"PRAGMA user_version = {JOURNAL_FORMAT}"
            database.executescript(f"BEGIN IMMEDIATE; {steps} {version}; COMMIT;")
        # The loop has deadlines to keep: it cannot wait long for another writer.
        database.execute("PRAGMA busy_timeout = 20")
    except sqlite3.Error as error:
        raise LinelensError(f"cannot open the journal {path}: {error}") from None
    return database
