"""The journal's tables, and opening it."""

import sqlite3
from pathlib import Path

from linelens.errors import LinelensError

JOURNAL_FORMAT = 1
FILE_NAME = "journal.sqlite"

_TABLES = f"""
BEGIN IMMEDIATE;

-- One row per decided frame. Rows after the counter `delivered` are the outbox.
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    station TEXT NOT NULL,
    decided_at REAL NOT NULL,    -- seconds since 1970
    decided_tick REAL NOT NULL,  -- the monotonic clock, which means something within one run
    deadline_s REAL NOT NULL,
    body BLOB NOT NULL           -- the very bytes that are published
);
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY,
    result INTEGER NOT NULL REFERENCES results,
    role TEXT NOT NULL CHECK (role IN ('decision', 'shadow', 'operator')),
    station TEXT NOT NULL,
    inspection TEXT NOT NULL,
    frame TEXT NOT NULL,
    serial TEXT,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    decided_at REAL NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX verdicts_by_result ON verdicts (result);
CREATE INDEX verdicts_by_serial ON verdicts (serial) WHERE serial IS NOT NULL;
CREATE INDEX verdicts_by_time ON verdicts (decided_at);

-- The messages that made up each result, for as long as one could come again.
CREATE TABLE fingerprints (
    id INTEGER PRIMARY KEY,
    fingerprint BLOB NOT NULL UNIQUE,
    result INTEGER NOT NULL REFERENCES results,
    decided_at REAL NOT NULL
);
-- Frames that are acknowledged but not yet decided. Found at a start, they have `crashed`.
CREATE TABLE accepted (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE sequences (
    station TEXT NOT NULL,
    sender TEXT NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (station, sender)
) WITHOUT ROWID;
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

PRAGMA user_version = {JOURNAL_FORMAT};
COMMIT;
"""


def connect(home: Path, writing: bool) -> sqlite3.Connection | None:
    """The journal in `home`. A reader gets None if nothing has made one yet."""
    path = home / FILE_NAME
    if not (writing or path.exists()):
        return None
    try:
        database = sqlite3.connect(path, isolation_level=None)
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
        if not found:
            database.executescript(_TABLES)
        # The loop has deadlines to keep: it cannot wait long for another writer.
        database.execute("PRAGMA busy_timeout = 20")
    except sqlite3.Error as error:
        raise LinelensError(f"cannot open the journal {path}: {error}") from None
    return database
