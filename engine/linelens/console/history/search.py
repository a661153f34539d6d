"""Finds frames, newest first."""

import sqlite3
from datetime import datetime
from math import inf

from pydantic import BaseModel, Field

from linelens.console.history.facts import Place, Where
from linelens.console.history.indexing import CALLS, FRAMES, FrameGroup
from linelens.journal.reads import Reader
from linelens_contracts import Outcome
from linelens_contracts.spelling import canonical

NEWEST: Place = inf, 0
_AFTER_ANY_TEXT = "\U0010ffff"
_SIMILAR = 12


class Period(BaseModel, extra="forbid"):
    station: str | None = None
    product: str | None = Field(None, description="A recipe's name.")
    lot: str | None = Field(None, description="As in the frame's `meta.lot`.")
    since: datetime | None = Field(None, description="With no offset, in the engine's time zone.")
    until: datetime | None = None

    @property
    def span(self) -> tuple[float, float]:
        return _seconds(self.since, -inf), _seconds(self.until, inf)

    def where(self, columns: tuple[str, ...] = FrameGroup._fields) -> Where:
        given = self.model_dump(include={*columns}, exclude_none=True)
        return {column: value for column, value in given.items() if value != ""}


class Selection(Period):
    outcome: Outcome | None = Field(None, description="The frame's, as the engine decided.")
    reason: str | None = None
    kind: str | None = Field(None, description="Of a call, such as `missing`.")
    part: str | None = Field(None, description="Of a call, such as `C7`.")
    counted: bool | None = Field(
        None,
        description="Whether it is part of the yield. Known-bad boards are not, nor reviewed "
        "frames from a time whose other frames have been dropped.",
    )

    @property
    def of_calls(self) -> Where:
        return self.where((*FrameGroup._fields, "kind", "part"))


class Filter(Selection):
    serial: str | None = None
    frame: str | None = Field(None, description="A frame's id.")


def _seconds(moment: datetime | None, default: float) -> float:
    # Not every year that can be typed has a local time.
    return moment.replace(year=min(max(moment.year, 1972), 9996)).timestamp() if moment else default


def find(
    database: sqlite3.Connection, journal: Reader, wanted: Filter, before: Place, most: int
) -> list[Place]:
    since, until = wanted.span
    facts = CALLS if wanted.kind or wanted.part else FRAMES
    if not (wanted.serial or wanted.frame):
        return facts.newest(database, wanted.of_calls, since, min(before, (until, 0)), most)
    found: list[Place] = []
    for row in sorted(_named(database, journal, wanted), reverse=True):
        if row < (before[1] or inf):
            own = [
                it for it in facts.of(database, row, row, wanted.of_calls) if since <= it.at < until
            ]
            found += [(fact.at, row) for fact in own[:1]]
        if len(found) == most:
            break
    return found


def _named(database: sqlite3.Connection, journal: Reader, wanted: Filter) -> set[int]:
    if not wanted.serial:
        return journal.rows_of_frame(wanted.frame or "")
    query = "SELECT row FROM visits WHERE serial = ?"
    rows = {row for (row,) in database.execute(query, (canonical(wanted.serial),))}
    return rows & journal.rows_of_frame(wanted.frame) if wanted.frame else rows


def similar_serials(database: sqlite3.Connection, typed: str) -> list[str]:
    """Those that start so."""
    query = "SELECT min(serial) FROM visits WHERE serial > ? AND serial < ?"
    start, found = canonical(typed), list[str]()
    while start and len(found) < _SIMILAR:
        limits = found[-1] if found else start, start + _AFTER_ANY_TEXT
        if (serial := database.execute(query, limits).fetchone()[0]) is None:
            break
        found.append(serial)
    return found
