"""Opens the journal, and brings it to the present format."""

import json
import sqlite3
from contextlib import suppress
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.journal.damage import SIDECARS, Connection
from linelens.journal.formats import JOURNAL_FORMAT, MIGRATIONS
from linelens_contracts.spelling import canonical

FILE_NAME = "journal.sqlite"


def connect(home: Path, writing: bool) -> Connection | None:
    """The journal in `home`. A reader gets None if nothing has made one yet."""
    path = home / FILE_NAME
    if not (writing or path.exists()):
        return None
    try:
        database = Connection(path, create=writing)
        if writing:
            prepare_for_writing(database)
            return database
        database.execute("PRAGMA query_only = ON")
        database.note_log()
        return database if format_of(database) else None
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise LinelensError(f"cannot open the journal {path}: {error}") from None


def format_of(database: Connection) -> int:
    """0 for an empty file."""
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > JOURNAL_FORMAT:
        raise LinelensError(f"{database.path} is from a newer linelens (format {found}); upgrade")
    if 0 < found < min(MIGRATIONS):
        raise LinelensError(f"{database.path} is from before the first release; move it away")
    return int(found)


def prepare_for_writing(database: Connection) -> None:
    found = format_of(database)
    database.execute("PRAGMA journal_mode = WAL")
    # FULL, since NORMAL can lose the last commits to a power cut.
    database.execute("PRAGMA synchronous = FULL")
    database.execute("PRAGMA fullfsync = ON")
    database.execute("PRAGMA secure_delete = OFF")  # Some builds write zeros over all that goes.
    database.execute("PRAGMA temp_store = MEMORY")  # For undoing a statement of many rows.
    database.execute("PRAGMA wal_autocheckpoint = 8000")  # Only if `Checkpointer` falls behind.
    database.execute("PRAGMA journal_size_limit = 64000000")  # A slow reader makes the log grow.
    migrate(database, found, JOURNAL_FORMAT)
    # The loop has deadlines to keep: it cannot wait long for another writer.
    database.execute("PRAGMA busy_timeout = 20")
    database.note_log()


def reopen_with_a_new_log(old: Connection) -> Connection:
    """Only `old` can still read the removed log, so it first moves all of that into the file."""
    with suppress(sqlite3.ProgrammingError):  # An earlier attempt got as far as closing it.
        _, logged, moved = old.execute("PRAGMA wal_checkpoint(FULL)").fetchone()
        if not 0 <= logged == moved:
            raise sqlite3.OperationalError("its log was removed, and a reader holds up the repair")
    old.close()
    for suffix in SIDECARS:
        Path(f"{old.path}{suffix}").unlink(missing_ok=True)
    prepare_for_writing(new := Connection(old.path, create=False))
    return new


def migrate(database: sqlite3.Connection, found: int, wanted: int) -> None:
    if steps := "".join(step for number, step in MIGRATIONS.items() if found < number <= wanted):
        database.create_function("canonical", 1, canonical, deterministic=True)
        database.create_function("json_string", 1, json.dumps)  # SQLite's own ends at a NUL.
        database.executescript(f"BEGIN IMMEDIATE; {steps} PRAGMA user_version = {wanted}; COMMIT;")
