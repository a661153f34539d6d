"""First-pass and final yield, false calls and confirmed defects."""

import sqlite3
from collections import Counter, defaultdict
from datetime import datetime
from itertools import chain
from typing import Literal

from pydantic import BaseModel, Field

from linelens.console.history.clock import WallClock
from linelens.console.history.indexing import CALLS, FRAMES, PANELS
from linelens.console.history.search import Period

Way = Literal["shift", "product", "lot", "station", "kind", "part"]
_FIGURES = {"open": "open", "false-call": "false_calls", "confirmed": "confirmed"}
_MOST_ROWS = 200


class Figures(BaseModel):
    boards: int = Field(0, description="A board counts once at each station.")
    first_pass: int = Field(0, description="Those that passed with no rework and nothing accepted.")
    final_pass: int = Field(0, description="Those that stand at a pass now.")
    confirmed: int = Field(0, description="Calls that an operator confirmed, and escapes.")
    false_calls: int = 0
    open: int = Field(0, description="Calls that nobody has decided on.")


class Share(Figures):
    name: str
    since: datetime | None = Field(None, description="Of a shift, as far as it is in the period.")
    until: datetime | None = None


class Quality(BaseModel):
    total: Figures = Figures()
    rows: list[Share] = Field([], description="The newest shifts, or what has the most, first.")
    more: int = Field(0, description="Rows that are left off.")
    behind: bool = Field(False, description="The newest frames are not indexed yet.")


def quality(database: sqlite3.Connection, period: Period, way: Way, clock: WallClock) -> Quality:
    (since, until), where = period.span, {**period.where(), "counted": True}
    if (extent := FRAMES.extent(database, where, since, until)) is None:
        return Quality()
    shifts = clock.shifts(*extent)
    spans = (
        [each[1:] for each in shifts] if way == "shift" else [(shifts[0].since, shifts[-1].until)]
    )
    periods = [(max(begin, since), min(end, until)) for begin, end in spans]
    of_calls = [] if way == "shift" else [way]
    of_boards = [] if way in ("kind", "part") else of_calls

    rows: dict[str, Counter[str]] = defaultdict(Counter)
    total = Counter[str]()
    by = ["board_first", "board_final", *of_boards]
    counts = (facts.count(database, where, periods, by) for facts in (FRAMES, PANELS))
    for index, first, final, *name, count in chain(*counts):
        if first:
            figures = {
                "boards": count,
                "first_pass": count * (first == "pass"),
                "final_pass": count * (final == "pass"),
            }
            total.update(figures)
            if of_boards == of_calls:
                rows[name[0] if name else shifts[index].name].update(figures)
    for index, decision, *name, count in CALLS.count(
        database, where, periods, ["decision", *of_calls]
    ):
        total[_FIGURES[decision]] += count
        rows[name[0] if name else shifts[index].name][_FIGURES[decision]] += count

    if way == "shift":
        shares = [
            Share(
                name=shift.name,
                since=clock.local(begin),
                until=clock.local(end),
                **rows[shift.name],
            )
            for shift, (begin, end) in reversed(list(zip(shifts, periods, strict=True)))
            if shift.name in rows
        ]
    else:
        ranked = sorted(rows.items(), key=lambda row: (-row[1]["boards"], -row[1].total(), row[0]))
        shares = [Share.model_validate({"name": name, **figures}) for name, figures in ranked]
    more = max(len(shares) - _MOST_ROWS, 0)
    return Quality(total=Figures(**total), rows=shares[:_MOST_ROWS], more=more)
