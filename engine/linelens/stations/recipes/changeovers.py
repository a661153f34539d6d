"""Which recipe a station was on when, so that a frame which has waited gets the one of its time."""

import json
import math
import time
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import pairwise

from linelens.base.ticks import date_of, tick_of
from linelens.inspection.plans import Plan
from linelens_contracts import FrameHeader

REMEMBERED = 64
_LATELY_S = 8 * 3600


@dataclass(eq=False)
class Changeover:
    tick: float
    recipe: str
    plan: Plan | None = None
    """The recipe as it then was, if it has been edited since."""
    claims: list[FrameHeader] = field(default_factory=list)
    """The frames that asked for it, for as long as all of them may yet be refused."""
    renewed: float = -math.inf
    """When a frame last named its recipe again."""


class Changeovers:
    def __init__(self, stored: str | None, recipe: str) -> None:
        """With nothing stored, the station has always been on `recipe`."""
        now = time.monotonic()  # The machine's clock may have been set back since.
        dated = json.loads(stored) if stored else [(-math.inf, recipe)]
        self.all = [Changeover(min(tick_of(date), now), name) for date, name in dated]

    @property
    def last(self) -> Changeover:
        return self.all[-1]

    def run_lately(self) -> set[str]:
        since = time.monotonic() - _LATELY_S
        return {
            self.last.recipe,
            *(it.recipe for it, end in pairwise(self.all) if end.tick > since),
        }

    def at(self, tick: float) -> Changeover | None:
        """None if that is further back than it remembers."""
        if tick >= self.last.tick:
            return self.last
        index = self._after(tick)
        return self.all[index - 1] if index else None

    def add(self, tick: float, recipe: str) -> Changeover:
        """One in the past lasts only until the next time that a recipe was asked for."""
        index, new = self._after(tick), Changeover(tick, recipe)
        self.all.insert(index, new)
        if index and (before := self.all[index - 1]).renewed > tick:
            self.all.insert(index + 1, Changeover(before.renewed, before.recipe, before.plan))
            before.renewed = -math.inf
        while len(self.all) > REMEMBERED:  # Those that changed nothing go first.
            pairs = pairwise(self.all[: -REMEMBERED // 4])
            idle = (it for old, it in pairs if (old.recipe, old.plan) == (it.recipe, it.plan))
            if (gone := next(idle, self.all[0])).recipe == self.all[1].recipe and gone is self.all[
                0
            ]:
                self.all[1].tick = gone.tick
            self.all.remove(gone)
        return new

    def to_json(self) -> str:
        return json.dumps([(date_of(each.tick), each.recipe) for each in self.all])

    def _after(self, tick: float) -> int:
        return bisect_right(self.all, tick, key=lambda each: each.tick)
