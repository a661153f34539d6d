"""Tells the line how the engine is: a beat per station, and a retained status."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from linelens.bus.publisher import Publisher
from linelens.log import log
from linelens.runtime.plans import Plan
from linelens_contracts import InspectionStatus, Ready, State, StationStatus, Status, Topics

BEAT_S = 1


class Health:
    def __init__(self, engine: str, topics: Topics, publisher: Publisher) -> None:
        self._engine = engine
        self._topics = topics
        self._publisher = publisher
        self._condition: tuple[State, Mapping[Plan, bool], Sequence[str]] | None = None
        self._status_is_out = False
        self._beat = 0
        self._beat_at = 0.0
        publisher.on_up.append(self.repeat_status)

    def repeat_status(self) -> None:
        self._status_is_out = False

    def report(
        self, state: State, ready: Mapping[Plan, bool], problems: Sequence[str], now: float
    ) -> None:
        """`ready` says of each station's plan whether a frame sent now would be inspected."""
        if (state, ready, problems) != self._condition:
            old_state, old_ready, old_problems = self._condition or (None, {}, [])
            if (state, problems) != (old_state, old_problems):
                log.info(state, **({"problems": problems} if problems else {}))
            if list(ready.values()) != list(old_ready.values()):
                self._beat_at = 0  # A controller learns of it at once.
            self._condition = (state, ready, problems)
            self._status_is_out = False
        if not self._status_is_out:
            status = Status(
                engine=self._engine,
                state=state,
                stations={
                    plan.station: _describe(plan, is_ready) for plan, is_ready in ready.items()
                },
                problems=list(problems),
                at=datetime.now(UTC),
            )
            topic = self._topics.status(self._engine)
            self._status_is_out = self._publisher.publish(topic, status.to_json(), retain=True)
        # A beat that waited in a stalled connection would be a lie by the time it arrived.
        if now >= self._beat_at and self._publisher.responsive(now):
            self._beat += 1
            on_time = now - self._beat_at < BEAT_S / 2
            self._beat_at = (self._beat_at if on_time else now) + BEAT_S
            for plan, is_ready in ready.items():
                beat = Ready(ready=is_ready, beat=self._beat, recipe=plan.recipe)
                self._publisher.publish(self._topics.ready(plan.station), beat.to_json(), qos=0)


def _describe(plan: Plan, ready: bool) -> StationStatus:
    return StationStatus(
        ready=ready,
        recipe=plan.recipe,
        deadline_ms=round(plan.deadline_s * 1000, 3),
        inspections={
            step.name: InspectionStatus(inspector=step.inspector, model=step.model_ref)
            for step in plan.steps
        },
    )
