"""Days, hours and shifts as the clock on the wall has them, across changes of daylight saving."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple

_HOUR_S, _DAY_S = 3600, 86400
_STEPS_S = (1, 5, 15, 60, 300, 900, _HOUR_S, 3 * _HOUR_S, 6 * _HOUR_S, _DAY_S, 7 * _DAY_S)
_MOST_STEPS = 72


class Shift(NamedTuple):
    name: str
    """With the day on which it began."""
    since: float
    until: float


class WallClock(NamedTuple):
    zone: tzinfo | None
    """None for this machine's."""
    shift_starts: Mapping[str, time] = {}

    def local(self, at: float) -> datetime:
        return (
            datetime.fromtimestamp(at, self.zone)
            if self.zone
            else datetime.fromtimestamp(at).astimezone()
        )

    def steps(self, first: float, last: float) -> tuple[int, list[float]]:
        """A step's usual length, and the edges of some dozens of steps that cover this time."""
        least_s = (last - first) / _MOST_STEPS
        step_s = next((s for s in _STEPS_S if s >= least_s), math.ceil(least_s / _DAY_S) * _DAY_S)
        local = self.local(first)
        if step_s <= _HOUR_S:  # An hour that the clock shows twice is two steps.
            start = int(first) - (local.minute * 60 + local.second) % step_s
            return step_s, [*range(start, int(last) + step_s + 1, step_s)]
        wall = datetime.combine(local.date(), time(), self.zone)
        edges = [wall.timestamp()]
        while edges[-1] <= last:
            wall += timedelta(seconds=step_s)
            edges.append(wall.timestamp())
        return step_s, edges[bisect_right(edges, first) - 1 :]

    def shifts(self, first: float, last: float) -> list[Shift]:
        """Those that overlap this time, oldest first."""
        day = self.local(first).date() - timedelta(days=1)
        starts = self._starts(day, self.local(last).date() + timedelta(days=1))
        shifts = (Shift(*one, other[1]) for one, other in pairwise(starts))
        return [
            each for each in shifts if max(each.since, first) < each.until and each.since <= last
        ]

    def _starts(self, day: date, last: date) -> Iterator[tuple[str, float]]:
        latest = -math.inf
        while day <= last:
            for name, start in sorted(self.shift_starts.items(), key=lambda each: each[1]):
                # One that starts in the hour which the clock skips must not overtake the next.
                latest = max(latest, datetime.combine(day, start, self.zone).timestamp())
                yield f"{day} {name}", latest
            day += timedelta(days=1)
