"""Runs candidates on decided frames, on a worker that gets only the time that is left over."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.processes.events import Ended
from linelens.base.processes.process import ChildProcess
from linelens.config.service import Service
from linelens.inspection.jobs import Claims, Job
from linelens.inspection.plans import Plan, Planner
from linelens.inspection.steps import Step
from linelens.inspection.verdicts import WrittenAnswer, make_verdict
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens.learning.backlog import Backlog
from linelens.learning.comparison import differ
from linelens.learning.priority import run_when_idle
from linelens.stations.frames import Decided
from linelens.stations.stations import Stations
from linelens.workers.protocol import Event, Inspect, Inspected, Load, Loaded
from linelens_contracts import Outcome

_LOOK_S, _RESTART_S, _HANG_S = 0.25, 5, 300
_BATCH, _BATCH_BYTES = 16, 2_000_000


class Shadows(Service):
    """A frame for which there is no time or room is skipped, and passes are skipped first."""

    def __init__(
        self,
        loop: Loop,
        stations: Stations,
        journal: Journal,
        writes: PendingWrites,
        on_difference: Callable[[Decided], None],
    ) -> None:
        self._problems: list[str] = []
        self._loop = loop
        self._stations = stations
        self._journal = journal
        self._writes = writes
        self._on_difference = on_difference
        self._trials: dict[Plan, Plan] = {}
        """For a live plan, the steps that have a candidate."""
        self._stamp: object = None
        self._look_at = self._start_at = self._answer_by = 0.0
        self._worker: ChildProcess | None = None
        self._loading = 0
        self._batch: list[Decided] = []
        self._backlog: Backlog[Decided] = Backlog(1024, 128_000_000)

    @property
    def problems(self) -> Sequence[str]:
        return self._problems

    def follow(self, frames: Sequence[Decided]) -> None:
        if not self._trials:
            return
        for frame in frames:
            if frame.row and frame.plan in self._trials and frame.plan.views <= frame.views.keys():
                outcomes = {answer.outcome for answer in frame.answers}
                stopped = bool(outcomes - {Outcome.PASS, Outcome.ERROR})
                if all(answer.reason != "overrun" for answer in frame.answers):
                    self._backlog.offer(frame, frame.views, stopped)

    def tick(self, now: float) -> None:
        if now >= self._look_at:
            self._look_at = now + _LOOK_S
            self._follow_registry()
        if self._worker and (not self._trials or (self._batch and now > self._answer_by)):
            self.close()
        if self._trials and not self._worker and now >= self._start_at:
            self._start(now)
        self._give_work()

    def close(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker, self._batch = None, []

    def _follow_registry(self) -> None:
        stations = self._stations.by_name.values()
        live = [(each.planner, plan) for each in stations for plan in each.loaded.values()]
        stamp = [(plan, planner.stamp(plan.station, plan.recipe)) for planner, plan in live]
        if stamp == self._stamp:
            return
        self._stamp, self._problems, wanted = stamp, [], {}
        for planner, plan in live:
            try:
                if steps := tuple(_candidates(planner, plan)):
                    wanted[plan] = steps
            except LinelensError as error:
                log.error("cannot follow a shadow", cause=str(error))
        if wanted != {plan: trial.steps for plan, trial in self._trials.items()}:
            self.close()
            self._trials = {plan: replace(plan, steps=steps) for plan, steps in wanted.items()}
            self._start_at = 0
            log.info("shadows", models=[str(s.model_ref) for it in wanted.values() for s in it])

    def _start(self, now: float) -> None:
        self._start_at = now + _RESTART_S
        try:
            worker = ChildProcess(self._loop, "linelens.workers.serve", self._hear)
        except OSError as error:
            log.error("cannot start the shadow's worker", cause=str(error))
            return
        run_when_idle(worker.pid)
        self._worker, self._loading = worker, len(self._trials)
        for trial in self._trials.values():
            worker.send(Load(trial.id, trial.steps))

    def _hear(self, event: Event) -> None:
        match event:
            case Loaded(plan, problem):
                self._loading -= 1
                if problem:
                    self._problems.append(f"a shadow was refused: {problem}")
                    self._trials = {key: it for key, it in self._trials.items() if it.id != plan}
            case Inspected(answers):
                batch, self._batch = self._batch, []
                for frame, its_answers in zip(batch, answers, strict=True):
                    self._record(frame, its_answers)
                if len(self._backlog) >= _BATCH:
                    self._give_work()
            case Ended(cause):
                log.error("the shadow's worker ended", cause=cause)
                self._worker, self._batch = None, []

    def _give_work(self) -> None:
        """Frames go in batches, so that a shadow takes little of the loop's time."""
        backlog, size = self._backlog, 0
        while backlog and backlog.peek().plan not in self._trials:
            backlog.take()
        if not (backlog and self._worker) or self._loading or self._batch:
            return
        plan, batch = backlog.peek().plan, self._batch
        while (
            backlog and backlog.peek().plan is plan and len(batch) < _BATCH and size < _BATCH_BYTES
        ):
            batch.append(frame := backlog.take())
            size += sum(len(payload.data) for payload in frame.views.values())
        trial = self._trials[plan]
        self._answer_by = time.monotonic() + _HANG_S
        self._worker.send(Inspect(trial.id, list(map(partial(_job, trial), batch))))

    def _record(self, frame: Decided, answers: Sequence[WrittenAnswer]) -> None:
        if frame.row is None or self._journal.problem:  # Writes would pile up.
            return
        given = {verdict.inspection: verdict for verdict in frame.verdicts}
        for inspection, answer in zip(self._trials[frame.plan].inspections, answers, strict=True):
            before = given[inspection.name]
            facts = None, before.challenge, before.observed
            after = make_verdict(inspection, frame.header, answer, 0, *facts)
            self._writes.add_shadow(frame.row, after)
            if differ(before, after):
                self._on_difference(frame)


def _candidates(planner: Planner, live: Plan) -> Iterator[Step]:
    registry = planner.registry
    for name in dict.fromkeys(planner.models(live.station, live.recipe)):
        if "@" not in name and registry.stamp(name) and (version := registry.record(name).shadow):
            model = registry.find(f"{name}@{version}")
            trial = planner.plan(live.station, live.recipe, trying=model)
            for step, active in zip(trial.steps, live.steps, strict=True):
                if step.model_ref == model.ref != active.model_ref:
                    yield replace(step, sampler=None)


def _job(trial: Plan, frame: Decided) -> Job:
    """Each inspection expects what it did when it decided."""
    names = {step.name for step in trial.steps}
    expect = {v.inspection: v.expect for v in frame.verdicts if v.inspection in names}
    return Job(frame.views, expect, Claims.of(frame.header))
