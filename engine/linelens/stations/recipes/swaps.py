"""Keeps one loaded recipe on the registry's active models, with no gap in between."""

from concurrent.futures import Future, ThreadPoolExecutor

from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.inspection.plans import Plan, Planner
from linelens.models.registry import StoredModel
from linelens.workers.pool import Pool

_FEW_STEPS = 50
_aside = ThreadPoolExecutor(1, "planning")


def plan_aside(planner: Planner, like: Plan, trying: StoredModel | None = None) -> Future[Plan]:
    """The plan of its recipe as it would be now. A large one is made on a thread."""
    if len(like.steps) > _FEW_STEPS:
        return _aside.submit(planner.plan, like.station, like.recipe, trying)
    planned: Future[Plan] = Future()
    try:
        planned.set_result(planner.plan(like.station, like.recipe, trying))
    except LinelensError as error:
        planned.set_exception(error)
    return planned


class Swapper:
    """A new plan is loaded beside the old one, and takes over once every worker has it warm."""

    def __init__(self, plan: Plan, pool: Pool, planner: Planner) -> None:
        self.plan = plan
        self.problem: str | None = None
        self._pool = pool
        self._planner = planner
        self._stamp = plan.stamp
        self._planning: Future[Plan] | None = None
        self._candidate: Plan | None = None
        pool.want(plan)

    @property
    def settled(self) -> bool:
        """It has swapped to what the registry now says, or refused that."""
        return not (self._candidate or self._planning) and self._stamp == self._present_stamp()

    def tick(self) -> None:
        if (stamp := self._present_stamp()) != self._stamp:
            self._stamp = stamp
            self._planning = plan_aside(self._planner, self.plan)
        if self._planning:
            if not self._planning.done():
                return  # A candidate from before may just have been rolled back.
            planned, self._planning = self._planning, None
            self._consider(planned)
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

    def _consider(self, planned: Future[Plan]) -> None:
        try:
            plan = planned.result()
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
