"""Keeps one loaded recipe on the registry's active models, with no gap in between."""

from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.inspection.plans import Plan, Planner
from linelens.workers.pool import Pool


class Swapper:
    """A new plan is loaded beside the old one, and takes over once every worker has it warm."""

    def __init__(self, plan: Plan, pool: Pool, planner: Planner) -> None:
        self.plan = plan
        self.problem: str | None = None
        self._pool = pool
        self._planner = planner
        self._stamp: object = None
        self._candidate: Plan | None = None
        pool.want(plan)

    @property
    def settled(self) -> bool:
        """It has swapped to what the registry now says, or refused that."""
        return self._candidate is None and self._stamp == self._present_stamp()

    def tick(self) -> None:
        if (stamp := self._present_stamp()) != self._stamp:
            self._stamp = stamp
            self._consider_registry()
        if candidate := self._candidate:
            if refusal := self._pool.refusal(candidate):
                self._refuse(refusal)
            elif self._pool.is_warm(candidate):
                self._switch(candidate)

    def close(self) -> None:
        self._propose(None)
        self._pool.retire(self.plan)

    def _present_stamp(self) -> object:
        return self._planner.stamp(self.plan.station, self.plan.recipe)

    def _consider_registry(self) -> None:
        try:
            plan = self._planner.plan(self.plan.station, self.plan.recipe)
        except LinelensError as error:
            self._refuse(str(error))
            return
        self.problem = None
        if plan.steps == self.plan.steps:
            self._propose(None)
        elif self._candidate is None or plan.steps != self._candidate.steps:
            self._propose(plan)

    def _propose(self, plan: Plan | None) -> None:
        if self._candidate:
            self._pool.drop(self._candidate)
        self._candidate = plan
        if plan:
            self._pool.want(plan)

    def _switch(self, plan: Plan) -> None:
        self._pool.retire(self.plan)
        self.plan, self._candidate = plan, None
        models = [str(step.model_ref) for step in plan.steps if step.model]
        log.info("swapped models", station=plan.station, recipe=plan.recipe, models=models)

    def _refuse(self, cause: str) -> None:
        self._propose(None)
        self.problem = f"a model was refused, and the one before it still serves: {cause}"
        log.error("refused a model; the one before it still serves", cause=cause)
