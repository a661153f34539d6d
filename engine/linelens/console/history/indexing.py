"""The tables of the console's index, and how they follow the journal's."""

import sqlite3
import time

from linelens.journal.counters import DROPPED
from linelens.journal.reads import Reader
from linelens_contracts import Outcome

SPANS_S = (900, 60, 5)
_FORMAT = 1
_BATCH = 4000

TABLES = f"""
PRAGMA main.journal_mode = WAL;
BEGIN;
-- Frames that are alike in all that can be searched for, but time.
CREATE TABLE kinds (
    id INTEGER PRIMARY KEY, station TEXT, outcome TEXT, reason TEXT, challenge INTEGER,
    UNIQUE (station, outcome, reason, challenge)
);
CREATE TABLE frames (kind, at, result, PRIMARY KEY (kind, at, result)) WITHOUT ROWID;
-- How many there were in each of the stretches of time that `SPANS_S` cut it into.
CREATE TABLE counts (kind, span, start, count, PRIMARY KEY (kind, span, start)) WITHOUT ROWID;
-- The review queue.
CREATE TABLE waiting (result INTEGER PRIMARY KEY, station TEXT);
CREATE INDEX waiting_by_station ON waiting (station);
CREATE TABLE summaries (notice INTEGER PRIMARY KEY, serial TEXT);
CREATE INDEX summaries_by_serial ON summaries (serial);
-- The last rows that were taken in; `at` tells whether it is still the same journal. The last row
-- that the journal has dropped, and the time from which it is whole.
CREATE TABLE progress (result, at, review, notice, dropped, whole_from);
INSERT INTO progress VALUES (0, 0, 0, 0, 0, 0);
PRAGMA main.user_version = {_FORMAT};
COMMIT;
"""
_READ_BATCH = f"""
INSERT INTO batch SELECT
    id, decided_at, station,
    json_extract(CAST(body AS TEXT), '$.outcome'),
    json_extract(CAST(body AS TEXT), '$.reason'),
    coalesce((
        SELECT CASE WHEN instr(body, CAST('"challenge":true' AS BLOB))
            AND json_valid(CAST(body AS TEXT))
            THEN json_extract(CAST(body AS TEXT), '$.challenge') END
        FROM verdicts WHERE result = results.id ORDER BY id LIMIT 1
    ), 0)
FROM results WHERE id > ? AND json_valid(CAST(body AS TEXT)) ORDER BY id LIMIT {_BATCH}
"""
_OF_KIND = "FROM batch JOIN kinds USING (station, outcome, reason, challenge)"
_TAKE_BATCH = (
    "INSERT OR IGNORE INTO kinds SELECT DISTINCT NULL, station, outcome, reason, challenge"
    " FROM batch",
    f"INSERT INTO frames SELECT id, at, result {_OF_KIND}",
    *(
        f"INSERT INTO counts SELECT id, {span}, CAST(at / {span} AS INTEGER) * {span}, count(*)"
        f" {_OF_KIND} GROUP BY 1, 3"
        " ON CONFLICT (kind, span, start) DO UPDATE SET count = count + excluded.count"
        for span in SPANS_S
    ),
    "INSERT INTO waiting SELECT result, station FROM batch"
    " WHERE outcome = 'review' AND NOT challenge",
    "UPDATE progress SET (result, at) = (SELECT max(result), at FROM batch)",
    "DELETE FROM batch",
)
_TAKE_SUMMARIES = """
INSERT INTO summaries SELECT id, json_extract(CAST(body AS TEXT), '$.serial') FROM notices
WHERE id > ? AND id <= ? AND kind = 'summary' AND json_valid(CAST(body AS TEXT))
"""
# The journal spares frames that an operator decided on.
_GONE = "result <= :dropped AND NOT EXISTS (SELECT 1 FROM results WHERE id = result)"
_FORGET = (
    f"DELETE FROM frames WHERE kind IN (SELECT id FROM kinds) AND at <= :at AND {_GONE}",
    f"DELETE FROM counts WHERE kind IN (SELECT id FROM kinds) AND span IN {SPANS_S}"
    " AND start < :at",
    f"DELETE FROM waiting WHERE {_GONE}",
    "DELETE FROM summaries WHERE notice < (SELECT min(id) FROM notices)",
    "UPDATE progress SET dropped = :dropped, whole_from = :at",
)


def take_news(database: sqlite3.Connection, journal: Reader) -> bool:
    """Returns whether there is more."""
    result, _, review, notice, forgotten, _ = database.execute("SELECT * FROM progress").fetchone()
    if frames := database.execute(_READ_BATCH, (result,)).rowcount:
        for statement in _TAKE_BATCH:
            database.execute(statement)
    query = f"SELECT count(*), max(id) FROM (SELECT id FROM notices WHERE id > ? LIMIT {_BATCH})"
    notices, until = database.execute(query, (notice,)).fetchone()
    if notices:
        database.execute(_TAKE_SUMMARIES, (notice, until))
        database.execute("UPDATE progress SET notice = ?", (until,))
    if frames < _BATCH:
        _take_reviews(database, journal, review)
    _forget(database, forgotten)
    return _BATCH in (frames, notices)


def prepared(database: sqlite3.Connection) -> sqlite3.Connection:
    columns = "result, at, station TEXT, outcome TEXT, reason TEXT, challenge INTEGER"
    database.execute("PRAGMA main.synchronous = NORMAL")
    database.execute("PRAGMA temp_store = MEMORY")
    database.execute(f"CREATE TEMP TABLE batch ({columns})")
    return database


def fits(database: sqlite3.Connection) -> bool:
    """Whether it is of this format, and of this journal."""
    if database.execute("PRAGMA main.user_version").fetchone() != (_FORMAT,):
        return False
    query = "SELECT 1 FROM progress JOIN results ON id = result AND decided_at = at"
    return database.execute(query).fetchone() is not None


def _take_reviews(database: sqlite3.Connection, journal: Reader, after: int) -> None:
    query = "SELECT DISTINCT +result FROM verdicts WHERE role = 'operator' AND id > ?"
    for (result,) in database.execute(query, (after,)).fetchall():
        database.execute("DELETE FROM waiting WHERE result = ?", (result,))
        case = journal.case(result)
        if case and case.standing[0] is Outcome.REVIEW and not case.verdicts[0].challenge:
            database.execute(
                "INSERT INTO waiting VALUES (?, ?)", (result, case.verdicts[0].station)
            )
    # Rows are numbered afresh if the journal's age limit has left none.
    newest = "SELECT coalesce(max(id), 0) FROM verdicts"
    database.execute(f"UPDATE progress SET review = ({newest}) WHERE review != ({newest})")


def _forget(database: sqlite3.Connection, after: int) -> None:
    query = "SELECT value FROM counters WHERE name = ? AND value > ?"
    if dropped := database.execute(query, (DROPPED, after)).fetchone():
        query = "SELECT decided_at FROM results WHERE id > ? ORDER BY id LIMIT 1"
        (at,) = database.execute(query, dropped).fetchone() or (time.time(),)
        for statement in _FORGET:
            database.execute(statement, {"dropped": dropped[0], "at": at})
