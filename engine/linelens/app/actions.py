"""What each command does. One that takes time yields, and is resumed at every tick."""

import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from linelens.adapters.sources import Sources
from linelens.base.commands import Command, Giver, Refused
from linelens.base.errors import LinelensError, suggest
from linelens.boards.dispositions import Dispositions
from linelens.journal.reviews import Decide
from linelens.journal.store import Journal
from linelens.learning.commands import EndShadow, ResetDrift, Retrain, Shadow
from linelens.learning.drift.resets import reset_drift
from linelens.learning.evidence import promotion_warning
from linelens.learning.retrain.control import start_retraining
from linelens.models.registry import Registry, StoredModel
from linelens.plugin.inspector import Report
from linelens.stations.recipes import Recipes
from linelens.stations.recorder import Recorder
from linelens.stations.stations import Stations
from linelens.stations.triggers import is_stale, stale_report
from linelens_contracts import FrameHeader
from linelens_contracts.commands import ChangeRecipe, Promote, Rollback, Trigger

# A file is stamped by a coarse clock. One saved after the reply must not seem older than that.
_FILE_TIME_S = 0.02

Value = TypeVar("Value")
Work = Generator[None, None, str]
"""Returns the reply's message, or raises `Refused`."""


class Actions:
    def __init__(
        self,
        stations: Stations,
        sources: Sources,
        dispositions: Dispositions,
        recorder: Recorder,
        journal: Journal,
        registry: Registry,
        changing_over: Callable[[], bool],
    ) -> None:
        self._changing_over = changing_over
        self._stations = stations
        self._sources = sources
        self._dispositions = dispositions
        self._recorder = recorder
        self._journal = journal
        self._registry = registry
        self._changing_a_model = False

    def perform(self, command: Command, giver: Giver) -> Work:
        match command:
            case Trigger():
                return self._trigger(command, giver.sent_after)
            case Decide():
                return self._dispositions.decide(command, giver.name)
            case ChangeRecipe():
                return (yield from self._change_recipe(command))
            case Promote() | Rollback():
                return (yield from self._change_model(command, giver.name))
        try:
            return (yield from _on_a_thread(partial(self._learn, command, giver.name)))
        except (LinelensError, OSError) as error:
            raise Refused("refused", str(error)) from None

    def _learn(self, command: Command, by: str) -> str:
        """Runs on a thread, so it touches only files."""
        registry = self._registry
        match command:
            case Retrain():
                start_retraining(registry.home, command.model, by)
                return f"a retrain of {command.model} has started"
            case Shadow():
                registry.shadow(model := registry.find(command.model).ref, by)
                return f"{model} is the shadow"
            case EndShadow():
                registry.end_shadow(command.model, by)
                return f"{command.model} has no shadow now"
            case ResetDrift():
                reset_drift(registry.home, command.station)
                return f"{command.station} takes a new baseline for drift"
        raise TypeError(f"nothing carries out {command.command}")

    def _trigger(self, command: Trigger, sent_after: float | None) -> str:
        """A trigger that is refused has a result too, since that is what a controller waits for."""
        recipes, header, now = self._recipes(command.station), command.header, time.monotonic()
        if refusal := self._hindrance(recipes, header, sent_after):
            recipes.refuse(header, refusal, now)
            raise Refused(refusal.reason, refusal.summary)
        frame = recipes.station.trigger(header, now)
        self._sources.trigger(frame)
        self._recorder.journal_acceptance(frame)
        return f"the result will be for the frame {header.id!r}"

    def _hindrance(
        self, recipes: Recipes, header: FrameHeader, sent_after: float | None
    ) -> Report | None:
        """The recipe comes last, since a trigger that is refused must not change over."""
        if is_stale(sent_after, recipes.station.plan, time.monotonic()):
            return stale_report("on its way to the engine")
        asked = recipes.plans.get(header.recipe) if header.recipe else None
        if asked and (refusal := self._sources.refusal(asked)):
            return refusal
        plan = recipes.plan_for(header)
        return plan if isinstance(plan, Report) else self._sources.refusal(plan)

    def _change_recipe(self, command: ChangeRecipe) -> Work:
        recipes = self._recipes(command.station)
        if command.recipe == recipes.chosen:
            recipes.try_again()
        fault = recipes.choose(command.recipe)
        not_before = time.monotonic() + _FILE_TIME_S
        while not (fault or recipes.pool.is_warm(recipes.station.plan)):
            yield
            if (recipes := self._recipes(command.station)).chosen != command.recipe:
                raise Refused("superseded", f"{recipes.chosen!r} was chosen meanwhile")
            fault = recipes.fault
        if fault:
            raise Refused(fault.reason, fault.summary)
        while time.monotonic() < not_before or self._changing_over():
            yield
        return f"{command.station} is on {command.recipe}"

    def _change_model(self, command: Promote | Rollback, by: str) -> Work:
        if self._changing_a_model:
            raise Refused("busy", "another model is being changed")
        self._changing_a_model = True
        registry = self._registry
        try:
            yield  # The journal has the command by then, so no crash lets it act twice.
            if isinstance(command, Promote):
                model = registry.find(command.model)
                warning = yield from _on_a_thread(
                    partial(promotion_warning, registry.home, model.ref)
                )
                if warning and not command.confirm:
                    raise Refused("needs-confirming", warning)
                write: Callable[[], object] = partial(registry.promote, model.ref, by, warning)
            else:
                model = registry.previous(command.model)
                write = partial(registry.rollback, command.model, by)
            return (yield from self._activate(model, write))
        except Refused:
            raise
        except LinelensError as error:
            raise Refused("model-refused", str(error)) from None
        finally:
            self._changing_a_model = False

    def _activate(self, model: StoredModel, write: Callable[[], object]) -> Work:
        """The registry changes only once every recipe that follows the model has loaded it."""
        trials = [
            (recipes.pool, recipes.planner.plan(station, recipe, trying=model))
            for station, recipes in self._stations.recipes.items()
            for recipe in recipes.plans
            if model.ref.name in recipes.planner.models(station, recipe)
        ]
        if not trials:
            raise LinelensError(f"no recipe follows {model.ref.name}; use `linelens models`")
        for pool, plan in trials:
            pool.want(plan)
        try:
            for pool, plan in trials:
                while pool.stations and not pool.is_warm(plan):
                    if refusal := pool.refusal(plan):
                        raise LinelensError(refusal)
                    yield
            if self._journal.problem:
                raise LinelensError(self._journal.problem)
            yield from _on_a_thread(write)
            while not self._stations.settled:
                yield
        finally:
            for pool, plan in trials:
                pool.drop(plan)
        return f"{model.ref} is active"

    def _recipes(self, station: str) -> Recipes:
        if station not in self._stations.recipes:
            hint = suggest(station, self._stations.recipes)
            raise Refused("unknown-station", f"unknown station {station!r}; {hint}")
        return self._stations.recipes[station]


def _on_a_thread(work: Callable[[], Value]) -> Generator[None, None, Value]:
    """For what waits for a lock, or for the disk."""
    thread = ThreadPoolExecutor(1)
    working = thread.submit(work)
    thread.shutdown(wait=False)
    while not working.done():
        yield
    return working.result()
