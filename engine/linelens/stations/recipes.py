"""A station's recipes: which are loaded, and which one new frames are bound to."""

import json
from collections.abc import Mapping

from linelens.base.errors import LinelensError, suggest
from linelens.base.log import warn_sparingly
from linelens.config.stations import StationConfig
from linelens.inspection.plans import Plan, Planner
from linelens.journal.pending import PendingWrites
from linelens.plugin.inspector import Report, error_report
from linelens.stations.frames import AcceptedFrame
from linelens.stations.station import Station
from linelens.stations.swaps import Swapper
from linelens.workers.pool import Pool
from linelens_contracts import FrameHeader


def recipe_to_resume(station: str, config: StationConfig, writes: PendingWrites) -> str:
    """The last one chosen, unless `recipe` in the configuration has been changed since."""
    if config.recipes and (stored := writes.recall(f"recipe/{station}")):
        chosen, configured = json.loads(stored)
        if config.recipe in (None, configured):
            return str(chosen)
    return config.first_recipe


class Recipes:
    """After a changeover that failed there is no recipe: the line may have moved on without us."""

    def __init__(self, station: Station, pool: Pool, writes: PendingWrites) -> None:
        self.station = station
        self.pool = pool
        self.swappers: dict[str, Swapper] = {}
        """Of the recipes that are loaded."""
        self._writes = writes
        self._fault: Report | None = None

    def adopt(
        self, planner: Planner, plans: Mapping[str, Plan], loaded: Mapping[str, Plan]
    ) -> None:
        """Go over to a configuration. Of its `plans`, the `loaded` ones are kept so."""
        self.unload()
        self.planner, self.plans = planner, plans
        self.config = planner.config.stations[self.station.name]
        self.swappers = {name: Swapper(plan, self.pool, planner) for name, plan in loaded.items()}
        self.station.plan = plans[self.config.first_recipe]
        self._bind(recipe_to_resume(self.station.name, self.config, self._writes))

    @property
    def chosen(self) -> str:
        return self.station.plan.recipe

    @property
    def fault(self) -> Report | None:
        """Why frames cannot be inspected under the chosen recipe."""
        if self._fault is None and (refusal := self.pool.refusal(self.station.plan)):
            return error_report("recipe-refused", refusal)
        return self._fault

    @property
    def depth(self) -> int:
        return self.station.depth(alone=len(self.pool.stations) == 1)

    @property
    def settled(self) -> bool:
        return all(each.settled for each in self.swappers.values())

    @property
    def problems(self) -> list[str]:
        problems = [each.problem for each in self.swappers.values() if each.problem]
        if fault := self.fault:
            problems.append(f"{self.station.name} has no recipe in force: {fault.summary}")
        elif missing := self.pool.missing_workers(self.station.plan):
            problems.append(f"{missing} of the workers of {self.station.name} are not serving")
        return problems

    def choose(self, name: str | None) -> Report | None:
        """Bind later frames to this recipe, if one is named. Returns why they will be refused."""
        if name and name != self.chosen:
            if not self.config.recipes:  # There is no other product that the line could be on.
                return self._unknown(name)
            self._bind(name)
        return self.fault

    def refuse(self, header: FrameHeader, report: Report, now: float) -> AcceptedFrame:
        """The verdicts name the recipe that the frame asked for, even if there is none such."""
        plan, asked = self.station.plan, header.recipe or self.chosen
        return self.station.refuse(
            header, report, now, plan if asked == plan.recipe else plan.standing_in_for(asked)
        )

    def try_again(self) -> None:
        """Load the chosen recipe afresh, if it was refused."""
        if self.fault:
            if swapper := self.swappers.pop(self.chosen, None):
                swapper.close()
            self._bind(self.chosen)

    def tick(self) -> None:
        for swapper in self.swappers.values():
            swapper.tick()
        if swapper_in_force := self.swappers.get(self.chosen):
            self.station.plan = swapper_in_force.plan

    def unload(self) -> None:
        while self.swappers:
            self.swappers.popitem()[1].close()

    def _bind(self, name: str) -> None:
        recipes, station = self.config.all_recipes, self.station
        for unused in [
            each for each in self.swappers if each != name and not recipes[each].preload
        ]:
            self.swappers.pop(unused).close()
        self._fault = self._load(name) if name in recipes else self._unknown(name)
        if self._fault:
            station.plan = station.plan.standing_in_for(name)
            event = "the station has no recipe in force"
            warn_sparingly(event, station.name, station=station.name, cause=self._fault.summary)
        else:
            station.plan = self.swappers[name].plan
        choice = json.dumps([name, self.config.recipe]) if self.config.recipes else ""
        self._writes.remember(f"recipe/{station.name}", choice)

    def _load(self, name: str) -> Report | None:
        if name not in self.swappers:
            try:
                plan = self.planner.plan(self.station.name, name)
            except LinelensError as error:
                return error_report("recipe-refused", str(error))
            self.swappers[name] = Swapper(plan, self.pool, self.planner)
        return None

    def _unknown(self, name: str) -> Report:
        hint = suggest(name, self.config.all_recipes)
        return error_report("unknown-recipe", f"the station has no recipe {name!r}; {hint}")
