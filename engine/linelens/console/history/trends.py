"""Counts and measurements over time. Frames that are no part of the yield are left out."""

import sqlite3
import time
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

from linelens.console.history.clock import WallClock
from linelens.console.history.facts import Place
from linelens.console.history.indexing import CALLS, FRAMES
from linelens.console.history.search import Period, Selection
from linelens.journal.reads import Reader
from linelens_contracts import Outcome

_HOUR_S, _QUARTER_S = 3600, 900
_SAMPLES = 120
_COUNTED = {"counted": True}

Json = dict[str, Any]


def statistics(database: sqlite3.Connection, wanted: Selection, clock: WallClock) -> Json:
    """Outcomes step by step; and by their count, the reasons and the calls' kinds and parts."""
    (since, until), where = wanted.span, {**_COUNTED, **wanted.where()}
    if (extent := FRAMES.extent(database, where, since, until)) is None:
        return {"step_s": 0, "steps": [], "reasons": [], "kinds": [], "parts": []}
    step_s, edges = clock.steps(*extent)
    periods = [(max(begin, since), min(end, until)) for begin, end in pairwise(edges)]
    whole = [(periods[0][0], periods[-1][1])]
    steps = [{"start": int(begin), **dict.fromkeys(Outcome, 0)} for begin in edges[:-1]]
    reasons: Counter[tuple[str, str]] = Counter()
    for step, outcome, reason, count in FRAMES.count(
        database, where, periods, ["outcome", "reason"]
    ):
        steps[step][outcome] += count
        reasons[outcome, reason] += count
    kinds, parts = Counter[str](), Counter[str]()
    for _, kind, part, count in CALLS.count(
        database, {**_COUNTED, **wanted.of_calls}, whole, ["kind", "part"]
    ):
        kinds[kind] += count
        parts[part] += count
    return {
        "step_s": step_s,
        "steps": steps,
        "reasons": [
            {"outcome": outcome, "reason": reason, "count": count}
            for (outcome, reason), count in reasons.most_common()
            if outcome != Outcome.PASS
        ],
        "kinds": [{"name": name, "count": count} for name, count in kinds.most_common()],
        "parts": [{"name": name, "count": count} for name, count in parts.most_common()],
    }


def of_late(database: sqlite3.Connection) -> tuple[int, dict[str, Counter[str]]]:
    """A time about an hour ago; and by station, the outcomes since then and `waiting`."""
    since = int(time.time() - _HOUR_S) // _QUARTER_S * _QUARTER_S
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    period = [(since, since + 2 * _HOUR_S)]
    for _, station, outcome, count in FRAMES.count(
        database, _COUNTED, period, ["station", "outcome"]
    ):
        counts[station][outcome] = count
    for station, count in database.execute(
        "SELECT station, count(*) FROM waiting WHERE failed = 0 GROUP BY 1"
    ):
        counts[station]["waiting"] = count
    return since, counts


def _sample(database: sqlite3.Connection, period: Period) -> set[Place]:
    """Every frame if they are few, and otherwise some that are spread evenly over time."""
    (since, until), where = period.span, {**_COUNTED, **period.where()}
    newest = FRAMES.newest(database, where, since, (until, 0), _SAMPLES + 1)
    if len(newest) <= _SAMPLES:
        return set(newest)
    first, last = FRAMES.extent(database, where, since, until) or (0, 0)
    moments = [first + (last - first) * step / _SAMPLES for step in range(_SAMPLES)] + [last]
    return {
        place
        for before, moment in pairwise([first, *moments])
        for place in FRAMES.last(database, where, before, moment)
    }


def unit_series(database: sqlite3.Connection, journal: Reader, period: Period) -> Json:
    """The measurements of each finding that has a `ref`, in a sample of the frames."""
    frames = []
    for at, row in sorted(_sample(database, period)):
        if (case := journal.case(row)) and case.result.outcome is not Outcome.ERROR:
            findings = (finding for verdict in case.verdicts for finding in verdict.findings)
            units = {it.ref: it.measurements for it in findings if it.ref}
            overall = {
                key: it for verdict in case.verdicts for key, it in verdict.measurements.items()
            }
            frames.append({"row": row, "at": at, "units": units, "measurements": overall})
    return {"frames": frames}
