"""The plans of one station that its workers hold."""

import math
import time
from collections.abc import Container, Mapping

from linelens.base.errors import LinelensError, suggest
from linelens.inspection.plans import Plan, Planner
from linelens.plugin.inspector import Report, error_report
from linelens.stations.recipes.doubt import DOUBT
from linelens.stations.recipes.swaps import Swapper
from linelens.workers.pool import Pool

# What is no longer in force stays loaded so long after its last use, for frames that waited.
_LINGER_S = 5


class LoadedRecipes:
    """Those of one configuration. Some are kept; others come and go as needed."""

    def __init__(
        self,
        station: str,
        pool: Pool,
        planner: Planner,
        plans: Mapping[str, Plan],
        preloaded: Mapping[str, Plan],
    ) -> None:
        self.swappers = {name: Swapper(plan, pool, planner) for name, plan in preloaded.items()}
        self._station = station
        self._pool = pool
        self._planner = planner
        self._plans = plans
        self._recipes = planner.config.stations[station].all_recipes
        self._chosen: str | None = None
        self._used_at: dict[str, float] = {}
        self._earlier: dict[Plan, tuple[Plan, float]] = {}
        """For a plan from before an edit: its copy in the pool, and when that was last used."""

    def load(self, name: str) -> Plan | Report:
        """The workers may yet refuse the plan."""
        if name not in self._recipes:
            return self.unknown(name)
        if name != self._chosen and self._holds_a_rolled_back_model(name):
            self.unload(name)
        if name not in self.swappers:
            try:
                plan = self._planner.renewed(self._plans[name])
            except LinelensError as error:
                return error_report("recipe-refused", str(error))
            self.swappers[name] = Swapper(plan, self._pool, self._planner)
        self._used_at[name] = time.monotonic()
        return self.swappers[name].plan

    def load_earlier(self, old: Plan) -> Plan:
        if old in self._earlier:
            plan = self._earlier[old][0]
        else:
            self._pool.want(plan := old.again())
        self._earlier[old] = plan, time.monotonic()
        return plan

    def refusal(self, plan: Plan) -> Report | None:
        refusal = plan.problem or self._pool.refusal(plan)
        return error_report("recipe-refused", refusal) if refusal else None

    def unknown(self, name: str) -> Report:
        if name.endswith(DOUBT):
            cause = (
                f"the home is restored or copied, and the line may have left {name[:-1]!r} since"
            )
            return error_report(
                "unknown-recipe", f"{cause}; change over to the recipe that it is on"
            )
        hint = suggest(name, self._recipes)
        return error_report("unknown-recipe", f"the station has no recipe {name!r}; {hint}")

    def unload(self, name: str) -> None:
        if swapper := self.swappers.pop(name, None):
            swapper.close()

    def tick(self, chosen: str, kept: Container[str]) -> None:
        self._chosen = chosen
        self._used_at[chosen] = now = time.monotonic()
        for name, swapper in list(self.swappers.items()):
            idle = now - self._used_at.get(name, -math.inf) > _LINGER_S
            if name == chosen or name in kept or not (idle or self.refusal(swapper.plan)):
                swapper.tick()
            else:
                self.unload(name)
        for old, (plan, used_at) in list(self._earlier.items()):
            if now - used_at > _LINGER_S:
                del self._earlier[old]
                self._pool.retire(plan)

    def _holds_a_rolled_back_model(self, name: str) -> bool:
        """It does if it could not load the version before. It must not come into force so."""
        if not ((swapper := self.swappers.get(name)) and swapper.problem):
            return False
        followed = self._planner.models(self._station, name)
        held = (it for step in swapper.plan.steps if (it := step.model_ref) and it.name in followed)
        try:
            return any(
                it.version not in self._planner.registry.record(it.name).promotions for it in held
            )
        except LinelensError:
            return False

    def close(self) -> None:
        for name in list(self.swappers):
            self.unload(name)
        while self._earlier:
            self._pool.retire(self._earlier.popitem()[1][0])
