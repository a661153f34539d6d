"""A station, as the rest of the engine knows it: it binds each frame to a recipe, and queues it."""

import json
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack

from linelens.base.errors import LinelensError
from linelens.base.log import log, warn_sparingly
from linelens.config.stations import StationConfig
from linelens.inspection.jobs import Payload
from linelens.inspection.plans import Plan, Planner
from linelens.inspection.verdicts import WrittenAnswer
from linelens.journal.pending import PendingWrites
from linelens.plugin.inspector import Report, error_report
from linelens.stations.delivery import Delivery
from linelens.stations.frames import AcceptedFrame
from linelens.stations.frozen import FROZEN_CAMERA, FrozenCameras
from linelens.stations.queue import FrameQueue
from linelens.stations.recipes.changeovers import REMEMBERED, Changeover, Changeovers
from linelens.stations.recipes.loaded import LoadedRecipes
from linelens.stations.triggers import Triggers
from linelens.workers.pool import Pool
from linelens_contracts import DEFAULT_RECIPE, FrameHeader

_REFUSALS = {"undecodable", "too-large", "bad-expect", FROZEN_CAMERA}


def recipe_to_resume(station: str, config: StationConfig, writes: PendingWrites) -> str:
    """The last one chosen, unless `recipe` in the configuration has been changed since.

    It holds even if the configuration lacks it: that may be only half of the file.
    """
    chosen, configured = _stored_choice(station, writes)
    if not (config.recipes or writes.recall(f"changeovers/{station}")):
        return config.first_recipe  # The first release kept none, and meant this.
    return chosen if chosen and config.recipe in (None, configured) else config.first_recipe


def run_lately(station: str, config: StationConfig, writes: PendingWrites) -> set[str]:
    recipe = recipe_to_resume(station, config, writes)
    return {recipe} | Changeovers(writes.recall(f"changeovers/{station}"), recipe).run_lately()


class Station:
    """After a changeover that failed there is no recipe: the line may have moved on without us."""

    def __init__(
        self,
        queue: FrameQueue,
        pool: Pool,
        writes: PendingWrites,
        on_changeover: Callable[[float], None],
    ) -> None:
        """`on_changeover` hears from when a recipe holds, even one that was in force already."""
        self.name = queue.name
        self._queue = queue
        self._pool = pool
        self.triggers: Triggers = queue
        """For its cameras."""
        self._adopted = False
        self._writes = writes
        self._on_changeover = on_changeover
        self._fault: Report | None = None
        self._claimed: dict[Changeover, float] = {}
        """Those that a refusal could undo, and when they were made."""
        self._frozen = FrozenCameras(queue.name, writes)
        queue.screen, queue.on_decided = self._frozen.check, self._settle
        queue.replan = self._chosen_by_code

    def adopt(
        self, planner: Planner, plans: Mapping[str, Plan], loaded: Mapping[str, Plan]
    ) -> None:
        """Go over to a configuration. Of its `plans`, the `loaded` ones are kept so."""
        queue, writes = self._queue, self._writes
        self.planner, self.plans = planner, plans
        self.config = config = planner.config.stations[queue.name]
        name = recipe_to_resume(queue.name, config, writes)
        chosen, configured = _stored_choice(queue.name, writes)
        if self._adopted:
            self._note_edits(plans)
            self.unload()
        else:
            stored = writes.recall(f"changeovers/{queue.name}")
            self._changeovers, self._adopted = Changeovers(stored, chosen or name), True
        self._loaded = LoadedRecipes(queue.name, self._pool, planner, plans, loaded)
        queue.plan, last = plans[config.first_recipe], self._changeovers.last
        if not config.check_frozen:
            self._frozen.forget()
        if name != last.recipe or last.plan:
            self._on_changeover(self._changeovers.add(time.monotonic(), name).tick)
        # If `recipe` was only cut off, its coming back must not look like an edit.
        self._bind(config.recipe or configured)

    @property
    def plan(self) -> Plan:
        """The one in force."""
        return self._queue.plan

    @property
    def loaded(self) -> dict[str, Plan]:
        """By recipe, with the models that now serve."""
        return {name: swapper.plan for name, swapper in self._loaded.swappers.items()}

    @property
    def serving(self) -> bool:
        return self._pool.serves(self.plan) and not self.fault

    @property
    def is_warm(self) -> bool:
        return self._pool.is_warm(self.plan)

    @property
    def keeping_up(self) -> bool:
        return self._queue.keeping_up

    @property
    def workers(self) -> int:
        return self._pool.size

    @property
    def chosen(self) -> str:
        return self._queue.plan.recipe

    @property
    def fault(self) -> Report | None:
        """Why frames cannot be inspected under the chosen recipe."""
        return self._fault or self._loaded.refusal(self._queue.plan)

    @property
    def depth(self) -> int:
        return self._queue.depth(alone=len(self._pool.stations) == 1)

    @property
    def settled(self) -> bool:
        return all(each.settled for each in self._loaded.swappers.values())

    @property
    def problems(self) -> list[str]:
        problems = [each.problem for each in self._loaded.swappers.values() if each.problem]
        if fault := self.fault:
            problems.append(f"{self.name} has no recipe in force: {fault.summary}")
        elif missing := self._pool.missing_workers(self._queue.plan):
            problems.append(f"{missing} of the workers of {self.name} are not serving")
        return problems + self._frozen.problems

    def choose(self, name: str) -> Report | None:
        """Bind what is sent from now on to this recipe. Returns why it will be refused."""
        if self._cannot_be_meant(name):
            return self._loaded.unknown(name)
        if name == self.chosen:
            self._confirm(self._changeovers.last)
        # Even if it changes nothing: an older frame that names another recipe may still be waiting.
        self._changeovers.add(now := time.monotonic(), name)
        self._bind(self.config.recipe)
        self._on_changeover(now)
        return self.fault

    def plan_for(
        self, header: FrameHeader, sent: float | None = None, backlog: bool = False
    ) -> Plan | Report:
        """How to judge a frame that was `sent` at this tick, or just now; or why it cannot be.

        A recipe that it names holds from then on, unless it is of a source's `backlog`.
        """
        if not (name := header.recipe):
            if sent is None or (then := self._changeovers.at(sent)) is self._changeovers.last:
                return self.fault or self._queue.plan
            if then is None:
                summary = f"the frame is from before the station's last {REMEMBERED} changeovers"
                return error_report("unknown-recipe", summary)
            return self._as_it_was(then)
        if self._cannot_be_meant(name):
            return self._loaded.unknown(name)
        if backlog:
            return self._unless_refused(self._loaded.load(name))
        tick = time.monotonic() if sent is None else sent
        known, last = self._changeovers.at(tick), self._changeovers.last
        changeover = self._ask_for(name, tick)
        plan = self._as_it_was(changeover)
        if isinstance(plan, Plan) and (changeover is not known or changeover.claims):
            changeover.claims.append(header)
            self._claimed.setdefault(changeover, time.monotonic())
        if changeover is self._changeovers.last and changeover is not last:
            self._on_changeover(tick)
        return plan

    def completed_without(self, header: FrameHeader, now: float) -> AcceptedFrame | None:
        return self._queue.completed_without(header, now)

    def admit(self, header: FrameHeader, delivery: Delivery, now: float) -> AcceptedFrame:
        """A further view is as old as its frame, so it changes nothing over."""
        joined = self._queue.joined_by(header, now)
        plan = joined.plan if joined else self.plan_for(header, delivery.sent, delivery.backlog)
        if isinstance(plan, Report):
            return self.refuse(header, plan, now, delivery.sent)
        payload = Payload(delivery.data, header.encoding, header.width, header.height)
        return self._queue.admit(header, payload, now, plan)

    def try_plan(self, plan: Plan, held: ExitStack) -> Generator[None, None, str | None]:
        """Yields until it has loaded, or returns why not. It stays loaded until `held` closes."""
        (pool := self._pool).want(plan)
        held.callback(pool.drop, plan)
        while pool.stations and not pool.is_warm(plan):
            if refusal := pool.refusal(plan):
                return refusal
            yield
        return None

    def has_started(self) -> bool:
        """Whether every worker has loaded all that it can. Raises if that is not enough."""
        started = True
        for name, plan in self.loaded.items():
            if (refusal := self._pool.refusal(plan)) is None:
                started &= self._pool.has_started(plan)
            elif self.config.all_recipes[name].preload is not False:
                raise LinelensError(refusal)
        return started

    def refuse(
        self, header: FrameHeader, report: Report, now: float, sent: float | None = None
    ) -> AcceptedFrame:
        """The verdicts name the recipe that the frame asked for, even if there is none such."""
        then = self._changeovers.at(now if sent is None else sent) or self._changeovers.last
        plan, asked = self._queue.plan, header.recipe or then.recipe
        return self._queue.refuse(
            header, report, now, plan if asked == plan.recipe else plan.standing_in_for(asked)
        )

    def try_again(self) -> None:
        """Load the chosen recipe afresh, if it was refused."""
        if self.fault:
            self._loaded.unload(self.chosen)
            self._bind(_stored_choice(self.name, self._writes)[1])

    def tick(self) -> None:
        self._loaded.tick(self.chosen, self.config.kept_loaded(self._changeovers.run_lately()))
        if swapper_in_force := self._loaded.swappers.get(self.chosen):
            self._queue.plan = swapper_in_force.plan

    def unload(self) -> None:
        self._loaded.close()

    def _note_edits(self, plans: Mapping[str, Plan]) -> None:
        """Frames from before an edit are judged as if it had not been made."""
        for each in self._changeovers.all:
            if (old := self._loaded.swappers.get(each.recipe)) and not each.plan:
                new = plans.get(each.recipe)
                each.plan = None if new and new.steps == old.plan.steps else old.plan

    def _cannot_be_meant(self, name: str) -> bool:
        """With no `recipes`, there is no other product that the line could be on."""
        return not self.config.recipes and name not in (DEFAULT_RECIPE, self.chosen)

    def _ask_for(self, name: str, tick: float) -> Changeover:
        changeover = self._changeovers.at(tick)
        if changeover and changeover.recipe == name:
            changeover.renewed = max(changeover.renewed, tick)
        else:
            changeover = self._changeovers.add(tick, name)
            self._bind(self.config.recipe)
        return changeover

    def _chosen_by_code(self, frame: AcceptedFrame, name: str) -> Plan | Report:
        """The station follows the newest code, so that the next frame need be read only once.

        Not to a recipe that may yet be refused: with none in force, it would read no more codes.
        """
        plan = self._unless_refused(self._loaded.load(name))
        if isinstance(plan, Plan) and name != self.chosen and self._pool.is_warm(plan):
            self._ask_for(name, frame.accepted_tick)
        return plan

    def _confirm(self, changeover: Changeover) -> None:
        changeover.claims.clear()
        self._claimed.pop(changeover, None)

    def _settle(self, frame: AcceptedFrame, answers: Sequence[WrittenAnswer]) -> None:
        """Only a worker can tell that a picture is damaged, so a changeover may be undone."""
        for changeover, made_at in list(self._claimed.items()) if self._claimed else ():
            others = [each for each in changeover.claims if each is not frame.header]
            if len(others) == len(changeover.claims):
                continue
            changeover.claims = others
            if not any(each.reason in _REFUSALS for each in answers):
                self._confirm(changeover)
            elif not others:
                self._undo(changeover, made_at, frame.header.id)

    def _undo(self, changeover: Changeover, made_at: float, frame: str) -> None:
        del self._claimed[changeover]
        if changeover not in self._changeovers.all[1:]:
            return
        self._changeovers.all.remove(changeover)
        self._bind(self.config.recipe)
        summary = f"the frame {frame!r}, which had changed over to {changeover.recipe}, was refused"
        log.warning("undid a changeover", station=self.name, cause=summary)
        for each in self._queue.open_frames:
            follows = not each.header.recipe and each.plan.recipe == changeover.recipe
            if follows and each.accepted_tick >= made_at:
                self._queue.fail(each, error_report("recipe-refused", summary))

    def _bind(self, configured: str | None) -> None:
        """Put the last changeover in force, and have it journalled."""
        queue, name = self._queue, self._changeovers.last.recipe
        plan = self._loaded.load(name)
        if isinstance(plan, Plan):
            queue.plan, self._fault = plan, None
        else:
            queue.plan, self._fault = queue.plan.standing_in_for(name), plan
            event = "the station has no recipe in force"
            warn_sparingly(event, queue.name, station=queue.name, cause=plan.summary)
        chooses = self.config.recipes or configured or name != DEFAULT_RECIPE
        choice = json.dumps([name, configured]) if chooses else ""
        self._writes.remember(f"recipe/{queue.name}", choice)
        if chooses or self._writes.recall(f"changeovers/{queue.name}"):
            self._writes.remember(f"changeovers/{queue.name}", self._changeovers.to_json())

    def _as_it_was(self, changeover: Changeover) -> Plan | Report:
        if changeover is self._changeovers.last:
            return self.fault or self._queue.plan
        if changeover.plan:
            return self._unless_refused(self._loaded.load_earlier(changeover.plan))
        return self._unless_refused(self._loaded.load(changeover.recipe))

    def _unless_refused(self, plan: Plan | Report) -> Plan | Report:
        return plan if isinstance(plan, Report) else self._loaded.refusal(plan) or plan


def _stored_choice(station: str, writes: PendingWrites) -> tuple[str | None, str | None]:
    """The recipe that was chosen, and the one that the configuration then named."""
    chosen, configured = json.loads(writes.recall(f"recipe/{station}") or "[null, null]")
    return chosen, configured
