"""The journal's own sense of time, which a step of the machine's clock does not upset."""

import time
from collections.abc import Mapping

from linelens.journal.counters import CLOCK_OFFSET, CLOCK_TRUSTED

_CATCHING_UP = 24
_SAVED_EVERY_S = 60


class Clock:
    def __init__(self, counters: Mapping[str, int], latest_steady: float) -> None:
        wall, self._started = time.time(), time.monotonic()
        # How long the engine was down, only the machine's clock can say.
        self._steady_at_start = max(wall + counters.get(CLOCK_OFFSET, 0), latest_steady)
        self._trusted = float(counters.get(CLOCK_TRUSTED, wall))
        self._trusted_tick = self._started

    def steady(self) -> float:
        """Seconds that neither leap nor go back, from one run to the next. For repeats."""
        return self._steady_at_start + time.monotonic() - self._started

    def trusted(self) -> float:
        """The date, but a leap ahead is believed only at a day an hour. For dropping by age."""
        wall, now = time.time(), time.monotonic()
        farthest = self._trusted + _CATCHING_UP * (now - self._trusted_tick)
        self._trusted, self._trusted_tick = max(self._trusted, min(wall, farthest)), now
        return min(wall, self._trusted)

    @property
    def counters(self) -> dict[str, int]:
        """Coarse, so that they seldom change."""
        trusted = int(self._trusted // _SAVED_EVERY_S * _SAVED_EVERY_S)
        return {CLOCK_OFFSET: round(self.steady() - time.time()), CLOCK_TRUSTED: trusted}
