"""Which frames belong to one board, and how that board did at first and in the end.

A visit is a serial's frames at one station under one recipe. It is counted at its first frame.
A panel's board with no serial of its own goes by the panel's, and by its place.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from linelens_contracts import Outcome, worst

TABLES = """
CREATE TABLE visits (
    row INTEGER, board INTEGER, serial, station, product, place, site, attempt, outcome, final,
    opener, opener_board, PRIMARY KEY (row, board)
) WITHOUT ROWID;
CREATE INDEX visits_by_serial ON visits (serial, station, product, place, opener);
"""
# A reader that always sends NOREAD must not make each frame dearer than the last.
_MOST_FRAMES = 1000
_VISIT = "(serial, station, product, place)"


class Seen(NamedTuple):
    """A frame, or a board of it, that has a serial."""

    row: int
    board: int
    """0 for the whole frame."""
    serial: str
    station: str
    product: str
    place: int
    """The board's number, if the serial is only its panel's."""
    site: str
    attempt: int
    outcome: Outcome
    final: Outcome


Opener = tuple[int, int]
"""The row and the board at which a visit is counted."""
Outcomes = tuple[Outcome, Outcome]
"""A visit's first, and its final."""


def add(database: sqlite3.Connection, frames: Iterable[Seen]) -> dict[Opener, Outcomes]:
    """Returns how each visit that they belong to stands."""
    latest: dict[tuple[object, ...], tuple[Opener, list[Seen]]] = {}
    touched, rows = {}, []
    for frame in frames:
        key = frame.serial, frame.station, frame.product, frame.place
        opener, seen = latest.get(key) or _latest(database, key)
        # Two boards of one panel with the same serial are still two.
        if not seen or len(seen) >= _MOST_FRAMES or seen[-1].row == frame.row:
            opener, seen = (frame.row, frame.board), []
        seen.append(frame)
        latest[key], touched[opener] = (opener, seen), seen
        rows.append((*frame, *opener))
    database.executemany(f"INSERT INTO visits VALUES ({'?, ' * 11}?)", rows)
    return {opener: _outcomes(seen) for opener, seen in touched.items()}


def add_uncounted(database: sqlite3.Connection, frames: Iterable[Seen]) -> None:
    """They belong to no visit, and can still be found by their serial."""
    database.executemany(f"INSERT INTO visits VALUES ({'?, ' * 10}NULL, NULL)", frames)


def revise(
    database: sqlite3.Connection, row: int, finals: Mapping[int, Outcome]
) -> dict[Opener, Outcomes]:
    """`finals` are by board."""
    changes = [(final, row, board) for board, final in finals.items()]
    database.executemany("UPDATE visits SET final = ? WHERE (row, board) = (?, ?)", changes)
    keys = "serial, station, product, place, opener, opener_board"
    found = database.execute(f"SELECT {keys} FROM visits WHERE row = ? AND opener", (row,))
    query = f"SELECT * FROM visits WHERE ({keys}) = (?, ?, ?, ?, ?, ?)"
    return {
        key[-2:]: _outcomes([_seen(each) for each in database.execute(query, key)])
        for key in found.fetchall()
    }


def of_one_frame(outcome: Outcome, final: Outcome) -> Outcomes:
    """A pass that an operator rejects was no first pass."""
    return worst((outcome, final)), final


def _latest(database: sqlite3.Connection, key: tuple[object, ...]) -> tuple[Opener, list[Seen]]:
    among = f"FROM visits WHERE {_VISIT} = (?1, ?2, ?3, ?4)"
    query = f"SELECT * {among} AND opener = (SELECT max(opener) {among}) ORDER BY row, board"
    rows = database.execute(query, key).fetchall()
    opener = rows[-1][-2:] if rows else (0, 0)
    return opener, [_seen(each) for each in rows if each[-2:] == opener]


def _seen(columns: Sequence[object]) -> Seen:
    seen = Seen._make(columns[:-2])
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
