"""Which frames belong to one board, and how that board did at first and in the end.

A visit is a serial's frames at one station under one recipe. It is counted at its first frame.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from linelens_contracts import Outcome, worst

TABLES = """
CREATE TABLE visits (
    row INTEGER PRIMARY KEY, serial, station, product, site, attempt, outcome, final, opener
);
CREATE INDEX visits_by_serial ON visits (serial, station, product, opener);
"""
# A reader that always sends NOREAD must not make each frame dearer than the last.
_MOST_FRAMES = 1000


class Seen(NamedTuple):
    """A frame that has a serial."""

    row: int
    serial: str
    station: str
    product: str
    site: str
    attempt: int
    outcome: Outcome
    final: Outcome


Outcomes = tuple[Outcome, Outcome]
"""A visit's first, and its final."""


def add(database: sqlite3.Connection, frames: Iterable[Seen]) -> dict[int, Outcomes]:
    """Returns how each visit that they belong to stands, by the row of its first frame."""
    latest: dict[tuple[str, ...], tuple[int, list[Seen]]] = {}
    touched, rows = {}, []
    for frame in frames:
        key = frame.serial, frame.station, frame.product
        opener, seen = latest.get(key) or _latest(database, key)
        if not seen or len(seen) >= _MOST_FRAMES:
            opener, seen = frame.row, []
        seen.append(frame)
        latest[key], touched[opener] = (opener, seen), seen
        rows.append((*frame, opener))
    database.executemany("INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    return {opener: _outcomes(seen) for opener, seen in touched.items()}


def add_uncounted(database: sqlite3.Connection, frames: Iterable[Seen]) -> None:
    """They belong to no visit, and can still be found by their serial."""
    database.executemany("INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", frames)


def revise(database: sqlite3.Connection, row: int, final: Outcome) -> dict[int, Outcomes]:
    database.execute("UPDATE visits SET final = ? WHERE row = ?", (final, row))
    query = "SELECT serial, station, product, opener FROM visits WHERE row = ? AND opener"
    if (found := database.execute(query, (row,)).fetchone()) is None:
        return {}
    query = "SELECT * FROM visits WHERE (serial, station, product, opener) = (?, ?, ?, ?)"
    return {found[-1]: _outcomes([_seen(each) for each in database.execute(query, found)])}


def of_one_frame(outcome: Outcome, final: Outcome) -> Outcomes:
    """A pass that an operator rejects was no first pass."""
    return worst((outcome, final)), final


def _latest(database: sqlite3.Connection, key: tuple[str, ...]) -> tuple[int, list[Seen]]:
    among = "FROM visits WHERE (serial, station, product) = (?1, ?2, ?3)"
    query = f"SELECT * {among} AND opener = (SELECT max(opener) {among})"
    rows = database.execute(query, key).fetchall()
    return rows[0][-1] if rows else 0, [_seen(each) for each in rows]


def _seen(columns: Sequence[object]) -> Seen:
    seen = Seen._make(columns[:-1])
    return seen._replace(outcome=Outcome(seen.outcome), final=Outcome(seen.final))


def _outcomes(frames: Sequence[Seen]) -> Outcomes:
    """Of each site, the lowest attempt is the first. The highest, and all since, are final."""
    if len(frames) == 1:
        return of_one_frame(frames[0].outcome, frames[0].final)
    lowest: dict[str, int] = {}
    highest: dict[str, int] = {}
    finals: dict[str, list[Outcome]] = {}
    for frame in sorted(frames):
        lowest[frame.site] = min(frame.attempt, lowest.get(frame.site, frame.attempt))
        if frame.attempt > highest.get(frame.site, -1):
            highest[frame.site], finals[frame.site] = frame.attempt, []
        if frame.attempt in (0, highest[frame.site]):
            finals[frame.site].append(frame.final)
    firsts = (frame for frame in frames if frame.attempt == lowest[frame.site])
    return (
        worst(outcome for frame in firsts for outcome in (frame.outcome, frame.final)),
        worst(outcome for outcomes in finals.values() for outcome in outcomes),
    )
