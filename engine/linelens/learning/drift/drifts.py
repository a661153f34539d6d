"""Feeds each recipe's watch, keeps its baseline in the journal, and says what has drifted."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from linelens.base.log import log
from linelens.config.service import Service
from linelens.inspection.jobs import Look
from linelens.journal.events import ResultEvent
from linelens.journal.pending import PendingWrites
from linelens.learning.drift.gauge import BASELINE_FRAMES
from linelens.learning.drift.resets import take_resets
from linelens.learning.drift.watch import RecipeWatch
from linelens.stations.frames import Decided
from linelens.stations.stations import Stations
from linelens_contracts import Outcome
from linelens_contracts.status import Drift

_SAVE_S = 1
_SAMPLES_S, _MOST_SAMPLES = 0.003, 4096


class Drifts(Service):
    def __init__(
        self,
        home: Path,
        stations: Stations,
        writes: PendingWrites,
        tell: Callable[[Mapping[tuple[str, str], list[Drift]]], None],
        taking: Callable[[], bool],
    ) -> None:
        self._home = home
        self._stations = stations
        self._writes = writes
        self._tell = tell
        self._taking = taking
        self._watches: dict[tuple[str, str], RecipeWatch] = {}
        self._told: dict[tuple[str, str], list[Drift]] = {}
        self._samples: deque[tuple[ResultEvent, int, Sequence[Look]]] = deque(maxlen=_MOST_SAMPLES)
        self._save_at = 0.0

    def follow(self, frames: Sequence[Decided]) -> None:
        """Only noted here: a frame may have a thousand inspections."""
        for frame in frames:
            for index, answer in enumerate(frame.answers):
                if answer.looks is not None and not frame.ruling.challenge:
                    self._samples.append((frame.ruling.event, index, answer.looks))

    def tick(self, now: float) -> None:
        self._take_samples()
        if due := now >= self._save_at:
            self._save_at = now + _SAVE_S
            for station, by in take_resets(self._home):
                self._reset(station)
                if by:
                    self._writes.record_change(
                        by, "reset-drift", f"{station} takes a new baseline for drift"
                    )
        drifting = self._drifting()
        stopping = not self._taking()
        if due or stopping or drifting != self._told:
            for key, watch in self._watches.items():
                if saved := watch.take_changes():
                    self._writes.remember(_state_name(*key), saved)
        for key in drifting.keys() - self._told.keys():
            summaries = [each.summary for each in drifting[key]]
            log.warning("a station has drifted", station=key[0], recipe=key[1], drift=summaries)
        self._told = drifting
        self._tell(drifting)

    def baseline(self, station: str) -> tuple[int, int] | None:
        """How many frames it has learnt from, of how many."""
        plan = self._stations.by_name[station].plan
        watch = self._watches.get((station, plan.recipe))
        return None if plan.takes_grids else (watch.learnt if watch else 0, BASELINE_FRAMES)

    def _take_samples(self) -> None:
        until = time.monotonic() + _SAMPLES_S if self._taking() else math.inf
        while self._samples and time.monotonic() < until:
            event, index, looks = self._samples.popleft()
            if (verdict := event.verdict(index)).outcome is not Outcome.ERROR:
                self._watch(verdict.station, verdict.recipe).add(verdict, looks)

    def _drifting(self) -> dict[tuple[str, str], list[Drift]]:
        drifting = {}
        for name, station in self._stations.by_name.items():
            plan = station.plan
            if plan.recipe in station.plans and (watch := self._watch(name, plan.recipe)).moved:
                models = {s.name: s.model.ref.sha256 if s.model else "" for s in plan.steps}
                if drift := watch.drift(models):
                    drifting[name, plan.recipe] = drift
        return drifting

    def _watch(self, station: str, recipe: str) -> RecipeWatch:
        if (watch := self._watches.get((station, recipe))) is None:
            saved = self._writes.recall(_state_name(station, recipe))
            watch = self._watches[station, recipe] = RecipeWatch(saved)
        return watch

    def _reset(self, name: str) -> None:
        if station := self._stations.by_name.get(name):
            others = (each for each in self._samples if each[0].station != name)
            self._samples = deque(others, _MOST_SAMPLES)
            for recipe in station.plans:
                self._watches[name, recipe] = RecipeWatch()
                self._writes.remember(_state_name(name, recipe), "")
            log.info("a station's baseline for drift is reset", station=name)


def _state_name(station: str, recipe: str) -> str:
    return f"drift/{station}/{recipe}"
