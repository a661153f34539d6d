"""Counts over time, from the console's index. Known-bad boards are left out."""

import json
import math
import sqlite3
import time
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

from linelens.console.history.indexing import SPANS_S
from linelens.console.history.search import Period
from linelens_contracts import Outcome

_HOUR_S, _DAY_S = 3600, 86400
_STEPS_S = (1, 5, 15, 60, 300, 900, _HOUR_S, 3 * _HOUR_S, 6 * _HOUR_S, _DAY_S, 7 * _DAY_S)
_MOST_STEPS = 72
_SAMPLES = 120
_KINDS = "FROM kinds WHERE NOT challenge AND station = coalesce(?, station)"
_SUM = "SELECT total(count) FROM counts WHERE kind = ? AND span = ? AND start >= ? AND start < ?"
_COUNT = "SELECT count(*) FROM frames WHERE kind = ? AND at >= ? AND at < ?"

Json = dict[str, Any]


def statistics(database: sqlite3.Connection, period: Period, offset_s: int) -> Json:
    """Outcomes step by step, and reasons by their count. Days start by the zone `offset_s`."""
    kinds = database.execute(f"SELECT id, outcome, reason {_KINDS}", (period.station,)).fetchall()
    # Before that, only the frames that operators decided on are left.
    (whole_from,) = database.execute("SELECT whole_from FROM progress").fetchone()
    since, until = max(period.span[0], whole_from), period.span[1]
    extents = _extents(database, [kind for kind, *_ in kinds], since, until)
    if not extents:
        return {"step_s": 0, "steps": [], "reasons": []}
    first, last = min(each[0] for each in extents.values()), max(e[1] for e in extents.values())
    least_s = (last - first) / _MOST_STEPS
    step_s = next((s for s in _STEPS_S if s >= least_s), math.ceil(least_s / _DAY_S) * _DAY_S)
    start = int((first + offset_s) // step_s * step_s - offset_s)
    edges = list(range(start, int(last) + step_s + 1, step_s))
    steps = [Counter[str]() for _ in edges[1:]]
    reasons: Counter[tuple[str, str]] = Counter()
    for kind, outcome, reason in kinds:
        low, high = extents.get(kind, (math.inf, 0))
        for counts, (begin, end) in zip(steps, pairwise(edges), strict=True):
            if begin <= high and end > low:
                count = _count(database, kind, max(begin, since), min(end, until))
                counts[outcome] += count
                reasons[outcome, reason] += count
    return {
        "step_s": step_s,
        "steps": [
            {"start": begin, **{outcome: counts[outcome] for outcome in Outcome}}
            for begin, counts in zip(edges, steps, strict=False)
        ],
        "reasons": [
            {"outcome": outcome, "reason": reason, "count": count}
            for (outcome, reason), count in reasons.most_common()
            if outcome != Outcome.PASS
        ],
    }


def of_late(database: sqlite3.Connection) -> tuple[int, dict[str, Counter[str]]]:
    """A time about an hour ago; and by station, the outcomes since then and `waiting`."""
    since = int(time.time() - _HOUR_S) // SPANS_S[0] * SPANS_S[0]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for station, key, count in database.execute(
        "SELECT station, outcome, sum(count) FROM kinds CROSS JOIN counts"
        " WHERE kind = id AND span = ? AND start >= ? AND NOT challenge GROUP BY 1, 2"
        " UNION ALL SELECT station, 'waiting', count(*) FROM waiting GROUP BY 1",
        (SPANS_S[0], since),
    ):
        counts[station][key] = count
    return since, counts


def unit_series(database: sqlite3.Connection, period: Period) -> Json:
    """The measurements of each finding that has a `ref`, in frames spread evenly over time."""
    query = f"SELECT id {_KINDS} AND outcome != 'error'"
    kinds = [kind for (kind,) in database.execute(query, (period.station,))]
    extents = _extents(database, kinds, *period.span).values()
    first, last = min((e[0] for e in extents), default=0), max((e[1] for e in extents), default=0)
    moments = [first + (last - first) * step / _SAMPLES for step in range(_SAMPLES)] + [last]
    newest = (
        "SELECT at, result FROM frames WHERE kind = ? AND at >= ? AND at <= ?"
        " ORDER BY at DESC LIMIT 1"
    )
    places = set()
    for moment in moments:
        found = [row for kind in kinds for row in database.execute(newest, (kind, first, moment))]
        places.update(sorted(found)[-1:])
    frames = []
    for at, row in sorted(places):
        query = "SELECT body FROM verdicts WHERE result = ? AND role = 'decision'"
        bodies = (json.loads(body) for (body,) in database.execute(query, (row,)))
        findings = (finding for verdict in bodies for finding in verdict["findings"])
        units = {it["ref"]: it["measurements"] for it in findings if it["ref"]}
        frames.append({"row": row, "at": at, "units": units})
    return {"frames": frames}


def _extents(
    database: sqlite3.Connection, kinds: list[int], since: float, until: float
) -> dict[int, tuple[float, float]]:
    """When the first and the last frame of each kind came, for those that have any."""
    among = "FROM frames WHERE kind = ?1 AND at >= ?2 AND at < ?3"
    query = f"SELECT (SELECT min(at) {among}), (SELECT max(at) {among})"
    found = {kind: database.execute(query, (kind, since, until)).fetchone() for kind in kinds}
    return {kind: extent for kind, extent in found.items() if extent[0] is not None}


def _count(database: sqlite3.Connection, kind: int, begin: float, end: float) -> int:
    """The longest spans that fit are counted already; what is left at each end is shorter."""
    if begin >= end:
        return 0
    for span in SPANS_S:
        low, high = math.ceil(begin / span) * span, end // span * span
        if low < high:
            (whole,) = database.execute(_SUM, (kind, span, low, high)).fetchone()
            return (
                _count(database, kind, begin, low) + int(whole) + _count(database, kind, high, end)
            )
    return int(database.execute(_COUNT, (kind, begin, end)).fetchone()[0])
