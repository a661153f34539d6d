"""Keeps the journal within its age and size, in steps too small to cost a deadline."""

import sqlite3
import time
from collections.abc import Sequence

from linelens.base.log import warn_sparingly
from linelens.config import Config
from linelens.config.service import Service
from linelens.journal.counters import ADAPTER, DELIVERED, FOLLOWED, SINK
from linelens.journal.events import Cursor
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens.journal.sweeping import Bounds

_LEAST_STEP, _LONGEST_STEP = 64, 512
_REST_S = 1
_DAY_S = 86_400
_TOLERANCE = 1.1


class Retention(Service):
    """Each verdict that comes earns the dropping of two, so it keeps up at any rate."""

    def __init__(self, config: Config, journal: Journal, writes: PendingWrites) -> None:
        self._config = config
        self._journal = journal
        self._writes = writes
        self._verdicts_before = journal.verdicts_written
        self._step_at = 0.0
        self._keeping_pace = False
        """The last step left more to drop."""
        self._problems: list[str] = []

    @property
    def problems(self) -> Sequence[str]:
        return self._problems

    def configure(self, config: Config) -> None:
        self._config = config

    def follow(self, _: object) -> None:
        if (
            self._keeping_pace and self._earned >= _LONGEST_STEP
        ):  # Ticks are too far apart for this rate.
            self.tick(time.monotonic())

    def tick(self, now: float) -> None:
        if self._journal.problem or (now < self._step_at and self._earned < _LEAST_STEP):
            return
        most = min(_LEAST_STEP + self._earned, _LONGEST_STEP)
        self._verdicts_before = self._journal.verdicts_written
        self._step_at, bounds = now + _REST_S, self._bounds()
        try:
            swept = self._journal.sweep(bounds, most)
        except sqlite3.Error as error:
            warn_sparingly("cannot drop old verdicts", "", cause=str(error))
            return
        self._keeping_pace = swept.more
        if swept.more:
            self._step_at = now
        if swept.used_bytes <= bounds.max_bytes:
            self._problems = []
        elif swept.used_bytes > _TOLERANCE * bounds.max_bytes and not swept.more:
            self._problems = [
                "the journal is over journal.budget_mb with what may not be dropped: verdicts that "
                "are undelivered, within the repeat window, or decided on by an operator"
            ]

    @property
    def _earned(self) -> int:
        return 2 * (self._journal.verdicts_written - self._verdicts_before)

    def _bounds(self) -> Bounds:
        journal, settings = self._journal, self._config.journal
        followers = [DELIVERED, *(SINK + name for name in self._config.sinks)]
        followers += [ADAPTER + name for name in self._config.adapters]
        results, notices = zip(
            *(self._writes.cursor(it) or Cursor() for it in followers), strict=True
        )
        today = journal.clock.trusted()
        return Bounds(
            repeats_since=journal.clock.steady() - settings.repeat_window_s,
            keep_since=today - settings.keep_days * _DAY_S,
            now=today,
            max_bytes=settings.budget_mb * 1e6,
            # The newest stays, so that the numbers of all rows go on from it.
            last_result=min(journal.newest - 1, self._writes.counter(FOLLOWED) or 0, *results),
            last_notice=min(notices),
        )
