"""Changes a station's recipe or a model's active version, once that is known to load."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from linelens.base.commands import Refused
from linelens.base.errors import LinelensError
from linelens.journal.store import Journal
from linelens.learning.promotion import check_promotion
from linelens.models.registry import Registry, StoredModel
from linelens.stations.recipes.swaps import plan_aside
from linelens.stations.station import Station
from linelens.stations.stations import Stations
from linelens_contracts.commands import Promote, Rollback

Value = TypeVar("Value")
Work = Generator[None, None, str]
"""Returns the reply's message, or raises `Refused`."""


def try_recipe(
    station: Station, recipe: str, held: ExitStack, model: StoredModel | None = None
) -> Generator[None, None, str | None]:
    """Returns why it does not load. If it does, it stays loaded until `held` closes."""
    if recipe not in station.plans:
        return f"{recipe} has been removed from the configuration"
    planning = plan_aside(station.planner, station.plans[recipe], model)
    while not planning.done():
        yield
    try:
        plan = planning.result()
    except LinelensError as error:
        return str(error)
    return (yield from station.try_plan(plan, held))


class ModelSwitch:
    def __init__(self, stations: Stations, journal: Journal, registry: Registry) -> None:
        self._stations = stations
        self._journal = journal
        self._registry = registry
        self._busy = False

    def perform(self, command: Promote | Rollback, by: str) -> Work:
        try:
            if isinstance(command, Promote):
                return (yield from self._promote(command, by))
            return (yield from self._roll_back(command, by))
        except Refused:
            raise
        except LinelensError as error:
            raise Refused("model-refused", str(error)) from None

    def _promote(self, command: Promote, by: str) -> Work:
        """The replay may take minutes, so it does not stand in the way of a rollback."""
        registry = self._registry
        model = registry.find(command.model)
        registry.record(model.ref.name).require(active=command.active)
        check = yield from on_a_thread(partial(check_promotion, registry.home, model.ref))

        def write() -> None:
            check.require(command.confirm, command.despite)
            registry.promote(model.ref, by, check.warning, command.active or check.active)

        done = yield from self._activate(model, write, going_back=False)
        return f"{done}; {check.warning}" if check.warning else done

    def _roll_back(self, command: Rollback, by: str) -> Work:
        registry, name = self._registry, command.model
        (record := registry.record(name)).require(command.active, command.version)
        model = registry.previous(name)
        write = partial(registry.rollback, name, by, record.active, model.ref.version)
        return (yield from self._activate(model, write, going_back=True))

    def _activate(self, model: StoredModel, write: Callable[[], object], going_back: bool) -> Work:
        """The registry changes only once the recipes that follow the model have loaded it."""
        if self._busy:
            raise Refused("busy", "another model is being changed")
        self._busy = True
        try:
            with ExitStack() as held:
                yield  # The journal has the command by then, so no crash lets it act twice.
                flagged = yield from self._try_everywhere(model, going_back, held)
                if self._journal.problem:
                    raise LinelensError(self._journal.problem)
                yield from on_a_thread(write)
                while not self._stations.settled:
                    yield
        finally:
            self._busy = False
        return f"{model.ref} is active{flagged}"

    def _try_everywhere(self, model: StoredModel, going_back: bool, held: ExitStack) -> Work:
        """A recipe that is not in use holds up no rollback, nor anything if it is broken anyway."""
        users = [
            (station, recipe)
            for name, station in self._stations.by_name.items()
            for recipe in station.plans
            if model.ref.name in station.planner.models(name, recipe)
        ]
        if not users:
            raise LinelensError(f"no recipe follows {model.ref.name}; use `linelens models`")
        flagged = []
        for station, recipe in users:
            if refusal := (yield from try_recipe(station, recipe, held, model)):
                unused = recipe != station.chosen
                if not (unused and (going_back or (yield from try_recipe(station, recipe, held)))):
                    raise LinelensError(refusal)
                flagged.append(f"; {station.name} cannot use {recipe} with it: {refusal}")
        return "".join(flagged)


def on_a_thread(work: Callable[[], Value]) -> Generator[None, None, Value]:
    """For what waits for a lock, or for the disk."""
    thread = ThreadPoolExecutor(1)
    working = thread.submit(work)
    thread.shutdown(wait=False)
    while not working.done():
        yield
    return working.result()
