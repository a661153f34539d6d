"""One small step of dropping what is old. Marks, and who changed what, are never dropped."""

import sqlite3
from itertools import takewhile
from typing import NamedTuple

from linelens.journal.counters import DROPPED

_OLDEST = "DELETE FROM {0} WHERE rowid IN (SELECT rowid FROM {0} ORDER BY rowid LIMIT ?) AND {1}"
# What operators decided is what models are retrained on.
_UNREVIEWED = (
    "DELETE FROM {0} WHERE {1} > ?1 AND {1} <= ?2 AND {1} NOT IN"
    " (SELECT result FROM verdicts INDEXED BY verdicts_by_result"
    " WHERE role = 'operator' AND result > ?1 AND result <= ?2)"
)


class Bounds(NamedTuple):
    repeats_since: float
    """By the steady clock."""
    keep_since: float
    now: float
    max_bytes: float
    last_result: int
    """The last that nobody waits for."""
    last_notice: int


class Swept(NamedTuple):
    more: bool
    """The next step would probably drop more."""
    used_bytes: int


def sweep(database: sqlite3.Connection, bounds: Bounds, most: int) -> Swept:
    """Drops about `most` rows of each table. Call inside a transaction."""

    def drop_oldest(table: str, condition: str, *values: object) -> int:
        return database.execute(_OLDEST.format(table, condition), (most, *values)).rowcount

    counts = [
        drop_oldest("fingerprints", "decided_at < ?", bounds.repeats_since),
        drop_oldest("commands", "at < ?", bounds.repeats_since),
    ]
    used = _used_bytes(database)
    more, reached = _drop_results(database, bounds, most, used > bounds.max_bytes)
    # The rest lives as long as the results of its time.
    before = max(bounds.keep_since, min(reached, bounds.now))
    counts.append(drop_oldest("notices", "at < ? AND id < ?", before, bounds.last_notice))
    query = "SELECT station, sender FROM sequences WHERE at < ? LIMIT ?"
    senders = database.execute(query, (before, most)).fetchall()
    database.executemany("DELETE FROM sequences WHERE station = ? AND sender = ?", senders)
    query = "SELECT route, serial FROM boards WHERE closed_at < ? LIMIT ?"
    boards = database.execute(query, (before, most // 4)).fetchall()
    for table in ("sites", "boards"):
        database.executemany(f"DELETE FROM {table} WHERE route = ? AND serial = ?", boards)
    return Swept(more or max(*counts, len(senders), 4 * len(boards)) > most // 2, used)


def _drop_results(
    database: sqlite3.Connection, bounds: Bounds, most: int, too_large: bool
) -> tuple[bool, float]:
    """Whether more are due, and when the last that it dropped was decided."""

    def first(query: str, *values: object) -> list[int]:
        return [value for (value,) in database.execute(query, values)]

    (after,) = first("SELECT value FROM counters WHERE name = ?", DROPPED) or [0]
    repeatable = first("SELECT result - 1 FROM fingerprints ORDER BY id LIMIT 1")
    # By verdicts, since a frame may have hundreds.
    query = "SELECT result FROM verdicts WHERE result > ? ORDER BY result LIMIT 1 OFFSET ?"
    enough = first(query, after, most)
    last = min([bounds.last_result, *repeatable, *enough])
    query = "SELECT id, decided_at FROM results WHERE id > ? AND id <= ? ORDER BY id"
    rows = database.execute(query, (after, last)).fetchall()
    if not (due := list(takewhile(lambda row: too_large or row[1] < bounds.keep_since, rows))):
        return False, 0
    last, reached = due[-1]
    for table, column in ("results", "id"), ("verdicts", "result"):
        database.execute(_UNREVIEWED.format(table, column), (after, last))
    database.execute("REPLACE INTO counters VALUES (?, ?)", (DROPPED, last))
    return [last] == enough, reached


def _used_bytes(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
