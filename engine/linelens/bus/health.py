"""Tells the line how the engine is: a beat per station, and a retained status."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from linelens.base.log import log
from linelens.bus.publisher import Publisher
from linelens.inspection.plans import Plan
from linelens_contracts import (
    InspectionStatus,
    Ready,
    SourceStatus,
    State,
    StationStatus,
    Status,
    Topics,
)
from linelens_contracts.status import Drift

BEAT_S = 1


class Condition(NamedTuple):
    """Of one station."""

    plan: Plan
    ready: bool
    """Whether a frame or a trigger that was sent now would be inspected."""
    recipes: Sequence[str]
    sources: Mapping[str, SourceStatus]


class Health:
    def __init__(self, engine: str, topics: Topics, publisher: Publisher) -> None:
        self._engine = engine
        self._topics = topics
        self._publisher = publisher
        self._reported: tuple[State, Sequence[Condition], Sequence[str]] | None = None
        self.status = Status(engine=engine, state="starting")
        """The latest, whether or not the broker has it."""
        self._status_is_out = False
        self._drift: Mapping[tuple[str, str], list[Drift]] = {}
        self._beat = 0
        self._beat_at = 0.0
        publisher.on_up.append(self.repeat_status)

    def repeat_status(self) -> None:
        self._status_is_out = False

    def mark(self, at: datetime) -> None:
        """Publish the status as it stands at once, so that it marks this moment at the broker."""
        status = self._fitted(self.status.model_copy(update={"at": at}))
        self._publisher.publish(self._topics.status(self._engine), status, retain=True)
        self._publisher.flush()

    def tell_drift(self, drift: Mapping[tuple[str, str], list[Drift]]) -> None:
        """By station and recipe."""
        if drift != self._drift:
            self._drift = drift
            self.repeat_status()

    def report(
        self, state: State, stations: Sequence[Condition], problems: Sequence[str], now: float
    ) -> None:
        if (state, stations, problems) != self._reported:
            old_state, old_stations, old_problems = self._reported or (None, [], [])
            if (state, problems) != (old_state, old_problems):
                log.info(state, **({"problems": problems} if problems else {}))
            if _beats(stations) != _beats(old_stations):
                self._beat_at = 0  # A controller learns of it at once.
            self._reported = (state, stations, problems)
            self._status_is_out = False
        if not self._status_is_out:
            self.status = status = Status(
                engine=self._engine,
                state=state,
                stations={each.plan.station: _describe(each, self._drift) for each in stations},
                problems=list(problems),
                at=datetime.now(UTC),
            )
            topic = self._topics.status(self._engine)
            self._status_is_out = self._publisher.publish(topic, self._fitted(status), retain=True)
        # A beat that waited in a stalled connection would be a lie by the time it arrived.
        if now >= self._beat_at and self._publisher.responsive(now):
            self._beat += 1
            on_time = now - self._beat_at < BEAT_S / 2
            self._beat_at = (self._beat_at if on_time else now) + BEAT_S
            for station, ready, recipe in _beats(stations):
                beat = Ready(ready=ready, beat=self._beat, recipe=recipe)
                self._publisher.publish(self._topics.ready(station), beat.to_json(), qos=0)

    def _fitted(self, status: Status) -> bytes:
        """Or the broker would keep an older status, which may say that all is well."""
        if self._publisher.fits(self._topics.status(self._engine), whole := status.to_json()):
            return whole
        state = "degraded" if status.state == "ready" else status.state
        problems = ["the whole status is over the broker's size limit"]
        brief = status.model_copy(update={"state": state, "problems": problems, "stations": {}})
        return brief.to_json()


def _beats(stations: Sequence[Condition]) -> list[tuple[str, bool, str]]:
    return [(each.plan.station, each.ready, each.plan.recipe) for each in stations]


def _describe(station: Condition, drift: Mapping[tuple[str, str], list[Drift]]) -> StationStatus:
    plan = station.plan
    return StationStatus(
        ready=station.ready,
        recipe=plan.recipe,
        deadline_ms=round(plan.deadline_s * 1000, 3),
        inspections={
            step.name: InspectionStatus(inspector=step.inspector, model=step.model_ref)
            for step in plan.steps
        },
        recipes=list(station.recipes),
        mode="observe" if plan.observed else "live",
        sources=dict(station.sources),
        drift=drift.get((plan.station, plan.recipe), []),
    )
