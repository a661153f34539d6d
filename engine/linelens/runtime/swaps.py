"""Keeps a station on the registry's active models, with no gap in between."""

from linelens.errors import LinelensError
from linelens.log import log
from linelens.runtime.plans import Plan, Planner
from linelens.runtime.pool import Pool
from linelens.runtime.station import Station


class Swapper:
    """A new plan is loaded beside the old one, and takes over once every worker has it warm."""

    def __init__(self, station: Station, pool: Pool, planner: Planner) -> None:
        self.station = station
        self.pool = pool
        self.problem: str | None = None
        self._planner = planner
        self._stamp: object = None
        self._candidate: Plan | None = None
        self._retired: list[tuple[float, Plan]] = []
        pool.want(station.plan)

    def tick(self, now: float) -> None:
        if (stamp := self._planner.stamp(self.station.name)) != self._stamp:
            self._stamp = stamp
            self._consider_registry()
        if candidate := self._candidate:
            if refusal := self.pool.refusal(candidate):
                self._refuse(f"stations.{self.station.name}.inspections.{refusal}")
                self._propose(None)
            elif self.pool.is_warm(candidate):
                self._switch(candidate, now)
        while self._retired and self._retired[0][0] < now:
            self.pool.drop(self._retired.pop(0)[1])

    def _consider_registry(self) -> None:
        try:
            plan = self._planner.plan(self.station.name)
        except LinelensError as error:
            self._refuse(str(error))
            self._propose(None)
            return
        self.problem = None
        if plan.steps == self.station.plan.steps:
            self._propose(None)
        elif self._candidate is None or plan.steps != self._candidate.steps:
            self._propose(plan)

    def _propose(self, plan: Plan | None) -> None:
        if self._candidate:
            self.pool.drop(self._candidate)
        self._candidate = plan
        if plan:
            self.pool.want(plan)

    def _switch(self, plan: Plan, now: float) -> None:
        old, self.station.plan, self._candidate = self.station.plan, plan, None
        # By then every frame that was accepted under the old plan is decided.
        self._retired.append((now + old.deadline_s, old))
        models = [str(step.model_ref) for step in plan.steps if step.model]
        log.info("swapped models", station=self.station.name, models=models)

    def _refuse(self, cause: str) -> None:
        self.problem = f"a model was refused, and the one before it still serves: {cause}"
        log.error("refused a model; the one before it still serves", cause=cause)
