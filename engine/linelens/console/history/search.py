"""Finds frames, newest first, by the console's index or by a serial."""

import heapq
import sqlite3
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from math import inf

from pydantic import BaseModel, Field

from linelens_contracts import Outcome

Place = tuple[float, int]
"""A frame's time, and its row in `results`."""
NEWEST: Place = inf, 0
_AFTER_ANY_TEXT = "\U0010ffff"
_SIMILAR = 12


class Period(BaseModel, extra="forbid"):
    station: str | None = None
    since: datetime | None = Field(None, description="With no offset, in the engine's time zone.")
    until: datetime | None = None

    @property
    def span(self) -> tuple[float, float]:
        return _seconds(self.since, -inf), _seconds(self.until, inf)


class Filter(Period):
    serial: str | None = None
    frame: str | None = Field(None, description="A frame's id.")
    outcome: Outcome | None = Field(None, description="The frame's, as the engine decided.")
    reason: str | None = None


def _seconds(moment: datetime | None, default: float) -> float:
    # Not every year that can be typed has a local time.
    return moment.replace(year=min(max(moment.year, 1972), 9996)).timestamp() if moment else default


def find(database: sqlite3.Connection, wanted: Filter, before: Place, most: int) -> list[Place]:
    since, until = wanted.span
    values = wanted.model_dump() | {"since": since, "until": until, "most": most}
    if wanted.serial or wanted.frame:
        return _by_name(database, values | {"before": before[1] or inf})
    kinds = database.execute(
        "SELECT id FROM kinds WHERE station = coalesce(:station, station)"
        " AND outcome = coalesce(:outcome, outcome) AND reason = coalesce(:reason, reason)",
        values,
    ).fetchall()
    query = (
        "SELECT at, result FROM frames WHERE kind = ? AND (at, result) < (?, ?) AND at >= ?"
        " ORDER BY at DESC, result DESC LIMIT ?"
    )
    limits = *min(before, (until, 0)), since, most
    found = [database.execute(query, (kind, *limits)) for (kind,) in kinds]
    return list(islice(heapq.merge(*found, reverse=True), most))


def _by_name(database: sqlite3.Connection, values: dict[str, object]) -> list[Place]:
    column = "serial" if values["serial"] else "frame"
    found: Iterator[Place] = database.execute(
        f"SELECT v.decided_at, result FROM verdicts v INDEXED BY verdicts_by_{column}"
        f" JOIN results r ON r.id = result WHERE {column} = :{column} AND role = 'decision'"
        " AND result < :before AND v.decided_at >= :since AND v.decided_at < :until"
        " AND frame = coalesce(:frame, frame) AND v.station = coalesce(:station, v.station)"
        " AND (:outcome IS NULL OR :outcome = json_extract(CAST(r.body AS TEXT), '$.outcome'))"
        " AND (:reason IS NULL OR :reason = json_extract(CAST(r.body AS TEXT), '$.reason'))"
        " AND v.id = (SELECT min(id) FROM verdicts WHERE result = r.id)"
        " ORDER BY v.id DESC LIMIT :most",
        values,
    )
    return list(found)


def similar_serials(database: sqlite3.Connection, typed: str) -> list[str]:
    """Those that start so, in either letter case. A reader may have added a line ending."""
    query = "SELECT min(serial) FROM verdicts WHERE serial >= ? AND serial < ?"
    found: list[str] = []
    for start in dict.fromkeys(case(typed.strip()) for case in (str, str.upper, str.lower)):
        least = start
        while len(found) < _SIMILAR:
            (serial,) = database.execute(query, (least, start + _AFTER_ANY_TEXT)).fetchone()
            if serial is None:
                break
            found.append(serial)
            least = serial + "\x01"
    return found
