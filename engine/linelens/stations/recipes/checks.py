"""Proves that recipes load which are not to stay loaded, a few at a time."""

import time
from collections import deque
from collections.abc import Iterable

from linelens.inspection.plans import Plan
from linelens.workers.pool import Pool

_AT_ONCE = 4
_LONGEST_S = 0.005


class RecipeChecks:
    def __init__(self, plans: Iterable[tuple[Pool, Plan, Plan | None]] = ()) -> None:
        """Each with its pool, and with the plan of that recipe that was proved before, if any."""
        self.refusal: str | None = None
        self._waiting = deque(plans)
        self._loading: dict[Plan, Pool] = {}

    @property
    def passed(self) -> bool:
        return not (self._waiting or self._loading or self.refusal)

    def advance(self) -> None:
        for plan, pool in list(self._loading.items()):
            self.refusal = self.refusal or pool.refusal(plan)
            if pool.serves(plan):
                self._loading.pop(plan).drop(plan)
        until = time.monotonic() + _LONGEST_S
        while self._waiting and len(self._loading) < _AT_ONCE and time.monotonic() < until:
            pool, plan, before = self._waiting.popleft()
            if before is None or before.steps != plan.steps:
                self._loading[trial := plan.again()] = pool
                pool.want(trial)

    def close(self) -> None:
        self._waiting.clear()
        self.refusal = None
        while self._loading:
            plan, pool = self._loading.popitem()
            pool.drop(plan)
