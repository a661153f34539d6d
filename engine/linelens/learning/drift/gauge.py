"""Tells whether one quantity has moved from its baseline, whatever the mix of products.

Each kind of frame has a baseline of its own, and a value counts as its distance from that. The
mean of the latest distances must be both large enough to matter and too large to be chance.
"""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

BASELINE_FRAMES = 200
_LEAST_A_KIND, _ENOUGH_A_KIND = 10, 200
_RUN_OF_DOUBT = 5
_FAR_OUT = math.log(1.3)
_MOST_KINDS = 256
_WINDOWS = (50, 150, 400)
_BETWEEN_LOOKS = 25
# In standard errors. Chance gets so far once in some millions of looks.
_ALARM, _ALL_CLEAR = 5.0, 3.0
_CLEAR_SHARE = 0.7
_BORROWED = 20
"""How many values' worth of the common spread steadies each kind's own."""


@dataclass
class Baseline:
    kinds: dict[str, tuple[int, float, float]] = field(default_factory=dict)
    """The count, mean and sum of squared deviations."""
    shift: float | None = None
    """How far it has moved, if it has."""


class Gauge:
    def __init__(self, least_shift: float, both_ways: bool, baseline: Baseline) -> None:
        """Unless `both_ways`, only a rise counts."""
        self.baseline = baseline
        self.changed = False
        """Whether the baseline has, since its owner last saved it."""
        self._least_shift, self._both_ways = least_shift, both_ways
        self._learnt = sum(count for count, _, _ in baseline.kinds.values())
        self._latest: deque[tuple[str, float]] = deque()
        self._totals = deque([0.0], _WINDOWS[-1] + 1)
        """The running sum of their distances, as those were when they came."""
        self._unlooked = self._doubts = 0

    @property
    def learnt(self) -> int:
        return min(self._learnt, BASELINE_FRAMES)

    def add_doubted(self, kind: str | None, value: float) -> None:
        """Of a frame that did not pass, and so may be misnamed, or of no known `kind` at all.

        In a run of such frames, one that lies beyond every known kind counts as the nearest.
        """
        known = {name: it[1] for name, it in self.baseline.kinds.items() if it[0] >= _LEAST_A_KIND}
        doubts = self._doubts + 1
        if kind in known or doubts < _RUN_OF_DOUBT or self._learnt < BASELINE_FRAMES or not known:
            counted = kind
        else:
            nearest = min(known, key=lambda name: abs(known[name] - value))
            within = min(known.values()) - _FAR_OUT < value < max(known.values()) + _FAR_OUT
            counted = kind if within else nearest
        if counted is not None:
            self.add(counted, value)
        self._doubts = doubts

    def add(self, kind: str, value: float) -> None:
        self._doubts = 0
        known = self.baseline.kinds.get(kind)
        if self._learnt < BASELINE_FRAMES or known is None or known[0] < _LEAST_A_KIND:
            self._learn(kind, value)
            return
        self._latest.append((kind, value))
        self._totals.append(self._totals[-1] + value - known[1])
        if len(self._latest) > _WINDOWS[-1]:
            # Only a value that has had its time in the window, with no alarm, joins the baseline.
            self._learn(*self._latest.popleft())
        self._unlooked += 1
        if self._unlooked >= _BETWEEN_LOOKS and len(self._latest) >= _WINDOWS[0]:
            self._unlooked = 0
            if self.baseline.shift is not None or self._may_have_moved():
                self._look()

    def _may_have_moved(self) -> bool:
        """A cheap test, which spares a steady line the exact one."""
        totals = self._totals
        sizes = (min(size, len(totals) - 1) for size in _WINDOWS)
        largest = max(abs(totals[-1] - totals[-1 - size]) / size for size in sizes)
        return largest > _CLEAR_SHARE * self._least_shift

    def _learn(self, kind: str, value: float) -> None:
        kinds = self.baseline.kinds
        count, mean, squares = kinds.get(kind, (0, 0.0, 0.0))
        if count >= _ENOUGH_A_KIND or self.baseline.shift is not None:
            return
        if not count and len(kinds) >= _MOST_KINDS:
            if kinds[rarest := min(kinds, key=kinds.__getitem__)][0] >= _LEAST_A_KIND:
                return
            del kinds[rarest]
        moved = mean + (value - mean) / (count + 1)
        kinds[kind] = count + 1, moved, squares + (value - mean) * (value - moved)
        self._learnt += 1
        self.changed = True

    def _look(self) -> None:
        was = self.baseline.shift
        errors, share = (_ALARM, 1) if was is None else (_ALL_CLEAR, _CLEAR_SHARE)
        shift = next(
            (
                shift
                for shift, error in self._shifts()
                if (abs(shift) if self._both_ways else shift)
                > max(errors * error, share * self._least_shift)
            ),
            None,
        )
        if shift is None and len(self._latest) < _WINDOWS[-1]:  # Too soon after a restart to tell.
            return
        if shift is None or was is None or abs(shift - was) > self._least_shift / 2:
            self.changed |= shift != was
            self.baseline.shift = shift

    def _shifts(self) -> list[tuple[float, float]]:
        """Over each window, shortest first: the mean distance, and its standard error."""
        names, values = zip(*self._latest, strict=True)
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        kinds = np.array([places[name] for name in names])
        counts, means, squares = np.array([self.baseline.kinds[name] for name in places]).T
        common = squares.sum() / (counts - 1).sum()
        spreads = (squares + _BORROWED * common) / (counts - 1 + _BORROWED)
        distances, found = np.array(values) - means[kinds], []
        for size in _WINDOWS:
            latest = distances[-size:]
            shift = latest.sum() / (count := len(latest))
            shares = np.bincount(kinds[-size:], minlength=len(places)) / count
            # Its own spread too, so that one wild frame is no shift.
            spread = max(latest @ latest / count - shift**2, shares @ spreads)
            found.append((float(shift), math.sqrt(spread / count + shares**2 @ (spreads / counts))))
        return found
