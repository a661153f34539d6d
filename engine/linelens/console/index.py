"""The console's own index of the journal, so that searches cost the engine's commits nothing.

It holds nothing that the journal does not, and is built again if it is lost or does not fit.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from linelens.journal import opening
from linelens.journal.reviews import Case
from linelens.log import warn_sparingly
from linelens_contracts import Outcome

QUARTER_S = 900
_FILE_NAME, _FORMAT = "console.sqlite", 1
_BATCH = 4000
_EVERY_S, _BETWEEN_BATCHES_S = 1, 0.01

_TABLES = f"""
PRAGMA main.journal_mode = WAL;
BEGIN;
-- Frames that are alike in all that can be searched for, but time.
CREATE TABLE kinds (
    id INTEGER PRIMARY KEY, station TEXT, outcome TEXT, reason TEXT, challenge INTEGER,
    UNIQUE (station, outcome, reason, challenge)
);
CREATE TABLE frames (kind, at, result, PRIMARY KEY (kind, at, result)) WITHOUT ROWID;
-- How many there were in each quarter of an hour.
CREATE TABLE quarters (kind, start, count, PRIMARY KEY (kind, start)) WITHOUT ROWID;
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
    json_extract(CAST(body AS TEXT), '$.outcome'), json_extract(CAST(body AS TEXT), '$.reason'),
    coalesce((
        SELECT CASE WHEN instr(body, CAST('"challenge":true' AS BLOB))
            THEN json_extract(CAST(body AS TEXT), '$.challenge') END
        FROM verdicts WHERE result = results.id ORDER BY id LIMIT 1
    ), 0)
FROM results WHERE id > ? ORDER BY id LIMIT {_BATCH}
"""
_OF_KIND = "FROM batch JOIN kinds USING (station, outcome, reason, challenge)"
_TAKE_BATCH = (
    "INSERT OR IGNORE INTO kinds SELECT DISTINCT NULL, station, outcome, reason, challenge"
    " FROM batch",
    f"INSERT INTO frames SELECT id, at, result {_OF_KIND}",
    f"INSERT INTO quarters SELECT id, CAST(at / {QUARTER_S} AS INTEGER) * {QUARTER_S}, count(*)"
    f" {_OF_KIND} GROUP BY 1, 2"
    " ON CONFLICT (kind, start) DO UPDATE SET count = count + excluded.count",
    "INSERT INTO waiting SELECT result, station FROM batch"
    " WHERE outcome = 'review' AND NOT challenge",
    "UPDATE progress SET (result, at) = (SELECT max(result), at FROM batch)",
    "DELETE FROM batch",
)
_TAKE_SUMMARIES = """
INSERT INTO summaries SELECT id, json_extract(CAST(body AS TEXT), '$.serial') FROM notices
WHERE id > ? AND id <= ? AND topic LIKE '%/boards'
    AND json_extract(CAST(body AS TEXT), '$.route') IS NOT NULL
"""
# The journal spares frames that an operator decided on.
_GONE = "result <= :dropped AND NOT EXISTS (SELECT 1 FROM results WHERE id = result)"
_FORGET = (
    f"DELETE FROM frames WHERE kind IN (SELECT id FROM kinds) AND at <= :at AND {_GONE}",
    f"DELETE FROM quarters WHERE kind IN (SELECT id FROM kinds) AND start <= :at - {QUARTER_S}",
    f"DELETE FROM waiting WHERE {_GONE}",
    "DELETE FROM summaries WHERE notice < (SELECT min(id) FROM notices)",
    "UPDATE progress SET dropped = :dropped, whole_from = :at",
)


class Index:
    def __init__(self, home: Path) -> None:
        self.behind = False
        """The journal holds frames that it has yet to take in, or that it cannot."""
        self._path = home / _FILE_NAME
        self._journal = home / opening.FILE_NAME
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def start(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()

    @contextmanager
    def reading(self, fresh: bool = True) -> Iterator[sqlite3.Connection]:
        """The index, with the journal's tables beside it. It waits, so call it on a thread."""
        if self._database is None or (fresh and not self.behind):
            self._refresh()
        with closing(self._connect()) as database:
            yield database

    def _follow(self) -> None:
        while True:
            time.sleep(_BETWEEN_BATCHES_S if self._refresh() else _EVERY_S)

    def _refresh(self) -> bool:
        """Takes in a batch, and returns whether more is to be done at once."""
        with self._lock:
            try:
                database = self._database = self._database or self._open()
                with database:
                    database.execute("BEGIN")  # So that all of it sees the same journal.
                    self.behind = _take_news(database)
                return self.behind
            except (sqlite3.Error, OSError) as error:
                self.behind = True
                warn_sparingly("the console's index falls behind", "", cause=str(error))
                if type(error) is sqlite3.DatabaseError:  # Damaged; its subclasses mean otherwise.
                    self._discard()
                return False

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(
            self._path.as_uri(), uri=True, isolation_level=None, check_same_thread=False
        )
        database.execute("ATTACH ? AS journal", (f"{self._journal.as_uri()}?mode=ro",))
        return database

    def _open(self) -> sqlite3.Connection:
        with suppress(sqlite3.DatabaseError), closing(self._connect()) as database:
            if _fits(database):
                return _prepared(self._connect())
        self._discard()
        database = self._connect()
        database.executescript(_TABLES)
        return _prepared(database)

    def _discard(self) -> None:
        if self._database:
            self._database.close()
        self._database = None
        for suffix in ("", "-wal", "-shm"):
            with suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()


def _take_news(database: sqlite3.Connection) -> bool:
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
        _take_reviews(database, review)
    for (dropped,) in database.execute(
        "SELECT value FROM counters WHERE name = 'dropped'"
    ).fetchall():
        if dropped > forgotten:
            query = "SELECT decided_at FROM results WHERE id > ? ORDER BY id LIMIT 1"
            (at,) = database.execute(query, (dropped,)).fetchone() or (time.time(),)
            for statement in _FORGET:
                database.execute(statement, {"dropped": dropped, "at": at})
    return _BATCH in (frames, notices)


def _prepared(database: sqlite3.Connection) -> sqlite3.Connection:
    columns = "result, at, station TEXT, outcome TEXT, reason TEXT, challenge INTEGER"
    database.execute("PRAGMA main.synchronous = NORMAL")
    database.execute("PRAGMA temp_store = MEMORY")
    database.execute(f"CREATE TEMP TABLE batch ({columns})")
    return database


def _fits(database: sqlite3.Connection) -> bool:
    """Whether it is of this format, and of this journal."""
    if database.execute("PRAGMA main.user_version").fetchone() != (_FORMAT,):
        return False
    query = "SELECT 1 FROM progress JOIN results ON id = result AND decided_at = at"
    return database.execute(query).fetchone() is not None


def _take_reviews(database: sqlite3.Connection, after: int) -> None:
    query = "SELECT DISTINCT +result FROM verdicts WHERE role = 'operator' AND id > ?"
    for (result,) in database.execute(query, (after,)).fetchall():
        database.execute("DELETE FROM waiting WHERE result = ?", (result,))
        case = Case.read(database, result)
        if case and case.standing[0] is Outcome.REVIEW and not case.verdicts[0].challenge:
            database.execute(
                "INSERT INTO waiting VALUES (?, ?)", (result, case.verdicts[0].station)
            )
    # Rows are numbered afresh if the journal's age limit has left none.
    newest = "SELECT coalesce(max(id), 0) FROM verdicts"
    database.execute(f"UPDATE progress SET review = ({newest}) WHERE review != ({newest})")
