"""The journal's tables, format by format."""

_FORMAT_1 = """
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
"""
_FORMAT_2 = """
ALTER TABLE results ADD COLUMN observed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX verdicts_by_frame ON verdicts (frame);
INSERT INTO counters SELECT 'followed', coalesce(max(id), 0) FROM results;

-- Board summaries and alarms. Rows after the counter `notified` are yet to be delivered.
CREATE TABLE notices (id INTEGER PRIMARY KEY, topic TEXT NOT NULL, body BLOB NOT NULL);
-- What sources have had inspected, such as the files of a hot folder.
CREATE TABLE marks (mark BLOB PRIMARY KEY) WITHOUT ROWID;
-- Each station's recipe and alarms.
CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- A command has no reply while it runs, or if the engine ended meanwhile.
CREATE TABLE commands (id TEXT PRIMARY KEY, at REAL NOT NULL, body BLOB NOT NULL, reply BLOB);
CREATE TABLE boards (
    route TEXT NOT NULL,
    serial TEXT NOT NULL,
    revision INTEGER NOT NULL,
    due_at REAL,                 -- null once its summary is out
    PRIMARY KEY (route, serial)
) WITHOUT ROWID;
CREATE INDEX open_boards ON boards (due_at) WHERE due_at IS NOT NULL;
CREATE TABLE sites (
    route TEXT NOT NULL,
    serial TEXT NOT NULL,
    station TEXT NOT NULL,
    site TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (route, serial, station, site)
) WITHOUT ROWID;
"""
_FORMAT_3 = """
-- An operator's row has a `Review` as its body.
CREATE INDEX reviews ON verdicts (role) WHERE role = 'operator';
CREATE INDEX shadows ON verdicts (id) WHERE role = 'shadow';
-- Who changed a recipe, retrained a model or reset a drift. The registry records promotions.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    by TEXT NOT NULL,
    command TEXT NOT NULL,
    message TEXT NOT NULL
);

-- When each was written, so that it can be dropped in its turn.
ALTER TABLE notices ADD COLUMN at REAL;
ALTER TABLE sequences ADD COLUMN at REAL;
ALTER TABLE boards ADD COLUMN closed_at REAL;
UPDATE notices SET at = CAST(strftime('%s') AS REAL);
UPDATE sequences SET at = CAST(strftime('%s') AS REAL);
UPDATE boards SET closed_at = CAST(strftime('%s') AS REAL) WHERE due_at IS NULL;
CREATE INDEX sequences_by_time ON sequences (at);
CREATE INDEX closed_boards ON boards (closed_at) WHERE closed_at IS NOT NULL;
"""
# Each takes a journal from the format before it. A new journal goes through them all.
MIGRATIONS = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
JOURNAL_FORMAT = len(MIGRATIONS)
