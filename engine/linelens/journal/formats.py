"""The journal's tables, format by format."""

_FORMAT_3 = """
-- One row per decided frame.
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    station TEXT NOT NULL,
    decided_at REAL NOT NULL,    -- seconds since 1970
    decided_tick REAL NOT NULL,  -- the monotonic clock, which means something within one run
    deadline_s REAL NOT NULL,
    body BLOB NOT NULL,          -- the very bytes that are published
    observed INTEGER NOT NULL DEFAULT 0
);
-- An operator's row has a `Review` as its body.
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
CREATE INDEX verdicts_by_frame ON verdicts (frame);
CREATE INDEX reviews ON verdicts (role) WHERE role = 'operator';
CREATE INDEX shadows ON verdicts (id) WHERE role = 'shadow';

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
    at REAL,
    PRIMARY KEY (station, sender)
) WITHOUT ROWID;
CREATE INDEX sequences_by_time ON sequences (at);
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE notices (id INTEGER PRIMARY KEY, topic TEXT NOT NULL, body BLOB NOT NULL, at REAL);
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
    closed_at REAL,
    PRIMARY KEY (route, serial)
) WITHOUT ROWID;
CREATE INDEX open_boards ON boards (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX closed_boards ON boards (closed_at) WHERE closed_at IS NOT NULL;
CREATE TABLE sites (
    route TEXT NOT NULL,
    serial TEXT NOT NULL,
    station TEXT NOT NULL,
    site TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (route, serial, station, site)
) WITHOUT ROWID;
-- Who changed a recipe, retrained a model or reset a drift. The registry records promotions.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    by TEXT NOT NULL,
    command TEXT NOT NULL,
    message TEXT NOT NULL
);
"""
_FORMAT_4 = """
-- The events other than results. A notice's place in the log is behind the result `after`.
ALTER TABLE notices RENAME TO published;
CREATE TABLE notices (
    id INTEGER PRIMARY KEY,
    after INTEGER NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    station TEXT NOT NULL,
    result INTEGER,              -- the frame that a disposition is about
    observed INTEGER NOT NULL,
    body BLOB NOT NULL
);
-- A topic's prefix may hold any word, so the kind is told by the message's first key.
INSERT INTO notices SELECT
    id, (SELECT coalesce(max(id), 0) FROM results), coalesce(at, 0), kind,
    iif(kind = 'summary', '', substr(topic, length(rtrim(topic, replace(topic, '/', ''))) + 1)),
    NULL, 0, body
FROM (
    SELECT *, CASE substr(CAST(body AS TEXT), 3, 5)
        WHEN 'frame' THEN 'disposition' WHEN 'alarm' THEN 'alarm' ELSE 'summary' END AS kind
    FROM published
);
DROP TABLE published;
UPDATE notices SET result = (
    SELECT max(r.id) FROM verdicts v INDEXED BY verdicts_by_frame JOIN results r ON r.id = v.result
    WHERE v.frame = json_extract(CAST(notices.body AS TEXT), '$.frame')
        AND v.role = 'operator' AND v.station = notices.station AND json_valid(CAST(r.body AS TEXT))
        AND json_extract(CAST(r.body AS TEXT), '$.n')
            = json_extract(CAST(notices.body AS TEXT), '$.n')
) WHERE kind = 'disposition' AND json_valid(CAST(body AS TEXT));
UPDATE counters SET name = 'delivered/notices' WHERE name = 'notified';

-- A board has one key, however its serial is spelt. Sites keep a row for each spelling.
UPDATE sites SET serial = canonical(serial), site = site || char(31) || hex(serial),
    body = iif(json_valid(body), json_set(body, '$.serial', json(json_string(serial))), body)
    WHERE serial != canonical(serial);
REPLACE INTO boards
    SELECT route, canonical(serial), max(revision), min(due_at),
        iif(min(due_at) IS NULL, max(closed_at), NULL)
    FROM boards GROUP BY route, canonical(serial) HAVING max(serial != canonical(serial));
DELETE FROM boards WHERE serial != canonical(serial);
UPDATE verdicts SET serial = canonical(serial) WHERE id IN (
    SELECT id FROM verdicts INDEXED BY verdicts_by_serial
    WHERE serial IS NOT NULL AND serial != canonical(serial)
);
"""
# Each takes a journal from the format before it. A new journal goes through them all.
MIGRATIONS = {3: _FORMAT_3, 4: _FORMAT_4}
JOURNAL_FORMAT = max(MIGRATIONS)
