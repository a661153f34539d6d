"""What each command does. One that takes time yields, and is resumed at every tick."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from linelens.adapters.sources import Sources
from linelens.app.switching import ModelSwitch, Work, on_a_thread, try_recipe
from linelens.archives.restore import Restore, decide
from linelens.base.commands import Command, Giver, Refused
from linelens.base.errors import LinelensError, suggest
from linelens.boards.dispositions import Dispositions
from linelens.config.users import ChangePassword, RemoveUser, SetUser, Users
from linelens.journal.reviews import Decide
from linelens.journal.store import Journal
from linelens.learning.commands import CancelRetrain, EndShadow, ResetDrift, Retrain, Shadow
from linelens.learning.drift.resets import reset_drift
from linelens.learning.retrain.control import cancel_retraining, start_retraining
from linelens.models.registry import Registry
from linelens.plugin.inspector import Report
from linelens.stations.recorder import Recorder
from linelens.stations.station import Station
from linelens.stations.stations import Stations
from linelens.stations.triggers import is_stale, stale_report
from linelens_contracts import FrameHeader
from linelens_contracts.commands import ChangeRecipe, Promote, Rollback, Trigger

# A file is stamped by a coarse clock. One saved after the reply must not seem older than that.
_FILE_TIME_S = 0.02


class Actions:
    def __init__(
        self,
        stations: Stations,
        sources: Sources,
        dispositions: Dispositions,
        recorder: Recorder,
        journal: Journal,
        registry: Registry,
        users: Users,
        changing_over: Callable[[], bool],
        restart: Callable[[], None],
    ) -> None:
        self._restart = restart
        self._changing_over = changing_over
        self._stations = stations
        self._sources = sources
        self._dispositions = dispositions
        self._recorder = recorder
        self._registry = registry
        self._users = users
        self._models = ModelSwitch(stations, journal, registry)

    def perform(self, command: Command, giver: Giver) -> Work:
        match command:
            case Trigger():
                return self._trigger(command, giver.sent_after)
            case Decide():
                return self._dispositions.decide(command, giver.name)
            case ChangeRecipe():
                return (
                    yield from self._try_first(command)
                    if giver.via == "console"
                    else self._change_recipe(command)
                )
            case Promote() | Rollback():
                return (yield from self._models.perform(command, giver.name))
            case Restore():
                return self._restore(command)
        try:
            return (yield from on_a_thread(partial(self._on_files, command, giver.name)))
        except Refused:
            raise
        except (LinelensError, OSError) as error:
            raise Refused("refused", str(error)) from None

    def _on_files(self, command: Command, by: str) -> str:
        """Runs on a thread, so it touches only files."""
        registry = self._registry
        match command:
            case SetUser() | RemoveUser() | ChangePassword():
                return self._users.perform(command, by)
            case Retrain():
                start_retraining(registry.home, command.model, by)
                return f"a retrain of {command.model} has started"
            case CancelRetrain():
                cancel_retraining(registry.home, command.model, by)
                return f"the retrain of {command.model} is cancelled"
            case Shadow():
                registry.shadow(model := registry.find(command.model).ref, by)
                return f"{model} is the shadow"
            case EndShadow():
                registry.end_shadow(command.model, by, command.version)
                return f"{command.model} has no shadow now"
            case ResetDrift():
                reset_drift(registry.home, command.station)
                return f"{command.station} takes a new baseline for drift"
        raise TypeError(f"nothing carries out {command.command}")

    def _restore(self, command: Restore) -> str:
        try:
            decide(Path(command.folder), self._registry.home)
        except OSError as error:
            raise Refused("refused", f"cannot begin the restore: {error.strerror}") from None
        self._restart()
        return "the engine stops, and starts again from the backup"

    def _trigger(self, command: Trigger, sent_after: float | None) -> str:
        """A trigger that is refused has a result too, since that is what a controller waits for."""
        station = self._stations.find(command.station)
        header, now = command.header, time.monotonic()
        if refusal := self._hindrance(station, header, sent_after):
            station.refuse(header, refusal, now)
            raise Refused(refusal.reason, refusal.summary)
        frame = station.triggers.trigger(header, now)
        self._sources.trigger(frame)
        self._recorder.journal_acceptance(frame)
        return f"the result will be for the frame {header.id!r}"

    def _hindrance(
        self, station: Station, header: FrameHeader, sent_after: float | None
    ) -> Report | None:
        """The recipe comes last, since a trigger that is refused must not change over."""
        if is_stale(sent_after, station.plan, time.monotonic()):
            return stale_report("on its way to the engine")
        asked = station.plans.get(header.recipe) if header.recipe else None
        if asked and (refusal := self._sources.refusal(asked)):
            return refusal
        plan = station.plan_for(header)
        return plan if isinstance(plan, Report) else self._sources.refusal(plan)

    def _try_first(self, command: ChangeRecipe) -> Work:
        """A person can wait for the answer. A controller's line may have moved on already."""
        station, name = self._stations.find(command.station), command.recipe
        if name not in station.plans:
            hint = suggest(name, station.plans)
            raise Refused("unknown-recipe", f"the station has no recipe {name!r}; {hint}")
        with ExitStack() as held:
            if refusal := (yield from try_recipe(station, name, held)):
                raise Refused(
                    "recipe-refused", f"{command.station} stays on {station.chosen}: {refusal}"
                )
            return (yield from self._change_recipe(command))

    def _change_recipe(self, command: ChangeRecipe) -> Work:
        station = self._stations.find(command.station)
        if command.recipe == station.chosen:
            station.try_again()
        fault = station.choose(command.recipe)
        not_before = time.monotonic() + _FILE_TIME_S
        while not (fault or station.is_warm):
            yield
            if (station := self._stations.find(command.station)).chosen != command.recipe:
                raise Refused("superseded", f"{station.chosen!r} was chosen meanwhile")
            fault = station.fault
        if fault:
            raise Refused(fault.reason, fault.summary)
        while time.monotonic() < not_before or self._changing_over():
            yield
        return f"{command.station} is on {command.recipe}"
