"""A set of workers, the plans that they keep loaded, and the stations that they serve in turn."""

import math
import time
from collections import Counter, OrderedDict
from functools import partial

from linelens.base.log import log
from linelens.base.processes.events import Ended
from linelens.inspection.jobs import Job
from linelens.inspection.plans import Plan
from linelens.workers.memory import MemoryExceeded
from linelens.workers.protocol import (
    Event,
    Inspect,
    Inspected,
    Load,
    Loaded,
    StartWorker,
    Unload,
    Worker,
)
from linelens.workers.queue import Queue
from linelens.workers.slots import WorkerSlot

# A late answer is only discarded. A worker is killed once it has hung for this long.
_HANG_DEADLINES, _LEAST_HANG_S = 3, 3
_LOAD_TIMEOUT_S = 120
_RELOAD_S = 5
_LEAST_LIFE_S = 1
_FATAL_LOADS = 2
_LONGEST_TURN_S = 0.05


class Pool:
    def __init__(self, start_worker: StartWorker, size: int) -> None:
        self.size = size
        self.stations: list[Queue] = []
        self._busy: OrderedDict[Queue, None] = OrderedDict()
        """In the order of their next turns. Idle stations cost a turn of the loop nothing."""
        self._start_worker = start_worker
        self._slots = [WorkerSlot() for _ in range(size)]
        self._turn_s = _LONGEST_TURN_S
        self._retired: dict[Plan, float] = {}
        self._wanted: dict[int, Plan] = {}
        self._proven: set[int] = set()
        self._refusals: dict[int, str] = {}
        self._fatal_loads: Counter[int] = Counter()

    @property
    def next_due(self) -> float:
        return min([it.next_due or math.inf for it in self._busy]) if self._busy else math.inf

    @property
    def waiting_since(self) -> float:
        return min([math.inf, *(station.waiting_since for station in self._busy)])

    def add(self, station: Queue) -> None:
        self.stations.append(station)
        station.on_busy = self._busy.setdefault

    def want(self, plan: Plan) -> None:
        self._wanted[plan.id] = plan
        self._load_next()

    def retire(self, plan: Plan) -> None:
        """Drop `plan` once every frame that was accepted under it is decided."""
        self._retired[plan] = time.monotonic() + plan.deadline_s

    def drop(self, plan: Plan) -> None:
        del self._wanted[plan.id]
        self._proven.discard(plan.id)
        self._refusals.pop(plan.id, None)
        self._fatal_loads.pop(plan.id, None)
        for slot in self._slots:
            slot.failed_until.pop(plan.id, None)
            if slot.worker and (plan.id in slot.loaded or slot.loading is plan):
                slot.loaded.discard(plan.id)
                slot.worker.send(Unload(plan.id))

    def refusal(self, plan: Plan) -> str | None:
        """Why `plan` could not be loaded, if no worker ever could."""
        return f"{plan.key}.{self._refusals[plan.id]}" if plan.id in self._refusals else None

    def serves(self, plan: Plan) -> bool:
        return any(plan.id in slot.loaded for slot in self._slots)

    def missing_workers(self, plan: Plan) -> int:
        return max(0, self.size - sum(plan.id in slot.loaded for slot in self._slots))

    def has_started(self, plan: Plan) -> bool:
        now = time.monotonic()
        return self.serves(plan) and all(plan.id in s.loaded or s.absent(now) for s in self._slots)

    def is_warm(self, plan: Plan) -> bool:
        """Whether every worker that serves anything can serve `plan`."""
        return self.serves(plan) and all(plan.id in s.loaded for s in self._slots if s.loaded)

    def tick(self, now: float) -> None:
        # Long enough to spread the cost of a hand-over, short enough for the others to wait.
        self._turn_s = min([_LONGEST_TURN_S, *(s.plan.deadline_s / 20 for s in self.stations)])
        for station in self.stations:
            station.expire(now)  # An idle one, too, has old ids to forget.
        for plan in [plan for plan, until in self._retired.items() if until < now]:
            del self._retired[plan]
            self.drop(plan)
        for slot in list(self._slots):
            if slot.worker is None:
                if now - slot.started_tick >= _LEAST_LIFE_S:  # Not a tight loop, if all die.
                    self._fill(slot, now)
            elif (slot.batch and now > slot.answer_by) or (slot.loading and now > slot.load_by):
                slot.worker.kill()
                self._vacate(slot, "it hung, and was killed")
        self._load_next()

    def dispatch(self, now: float) -> None:
        """Close the frames that are due, and give each free worker a batch."""
        for station in list(self._busy):
            station.expire(now)
            if station.idle:
                del self._busy[station]
        for slot in list(self._slots):
            if slot.worker and slot.successor and slot.is_relieved:
                slot.worker.kill()
                self._slots.remove(slot)
            elif self._busy and slot.worker and slot.loaded and not slot.batch:
                self._give_work(slot, slot.worker, now)

    def close(self) -> None:
        for slot in self._slots:
            if slot.worker:
                slot.worker.kill()
                slot.worker = None

    def _give_work(self, slot: WorkerSlot, worker: Worker, now: float) -> None:
        for station in list(self._busy):
            self._busy.move_to_end(station)
            if frames := station.take_batch(slot.loaded, self.size, self._turn_s, now):
                plan = frames[0].plan
                slot.batch = (station, frames)
                # Several go together only if they are quick, and the others may yet be saved.
                hang_s = plan.deadline_s * (_HANG_DEADLINES if len(frames) == 1 else 0.5)
                slot.answer_by = now + max(hang_s, _LEAST_HANG_S)
                jobs = [Job.of(each.header, each.views, plan.reads_codes) for each in frames]
                worker.send(Inspect(plan.id, jobs))
                return

    def _fill(self, slot: WorkerSlot, now: float) -> None:
        slot.started_tick = now
        try:
            slot.worker = self._start_worker(partial(self._on_event, slot))
        except OSError as error:
            log.error("cannot start a worker", cause=str(error))

    def _load_next(self) -> None:
        now = time.monotonic()
        for slot in self._slots:
            if slot.worker is None or not slot.worker.placed or slot.loading:
                continue
            for plan in self._wanted.values():
                if self._may_load(slot, plan, now):
                    slot.loading, slot.load_by = plan, now + _LOAD_TIMEOUT_S
                    slot.worker.send(Load(plan.id, plan.steps))
                    break

    def _may_load(self, slot: WorkerSlot, plan: Plan, now: float) -> bool:
        if plan.id in slot.loaded or plan.id in self._refusals:
            return False
        if now < slot.failed_until.get(plan.id, 0):
            return False
        if plan.id in self._proven or not slot.loaded:
            return True
        # An untried model could crash what loads it, so all other workers must be safely serving.
        return all(
            other.loaded and (other.loading is None or other.loading.id in self._proven)
            for other in self._slots
            if not other.absent(now)
        )

    def _on_event(self, slot: WorkerSlot, event: Event) -> None:
        match event:
            case Inspected(answers, took_s) if slot.batch:
                (station, frames), slot.batch = slot.batch, None
                station.answer(frames, answers, time.monotonic(), took_s)
            case Loaded(plan, problem):
                slot.loading = None
                if plan in self._wanted:
                    self._note_load(slot, plan, problem)
                self._load_next()
            case MemoryExceeded(excess_mb, spent):
                slot.spent = spent
                if slot.successor is None:
                    log.warning("replacing a worker that leaks memory", excess_mb=excess_mb)
                    self._slots.append(successor := WorkerSlot())
                    slot.successor = successor
            case Ended(cause):
                self._vacate(slot, cause)
                self.tick(time.monotonic())

    def _note_load(self, slot: WorkerSlot, plan: int, problem: str | None) -> None:
        if problem is None:
            slot.loaded.add(plan)
            self._proven.add(plan)
        elif plan in self._proven:
            log.error("a worker cannot load a model that was serving", cause=problem)
            slot.failed_until[plan] = time.monotonic() + _RELOAD_S
        else:
            self._refusals[plan] = problem

    def _vacate(self, slot: WorkerSlot, cause: str) -> None:
        log.error("a worker ended", cause=cause)
        if slot.batch:
            slot.batch[0].lose(slot.batch[1], cause)
        if (plan := slot.loading) and plan.id in self._wanted and plan.id not in self._proven:
            self._fatal_loads[plan.id] += 1  # Once may be chance: someone else's kill.
            if self._fatal_loads[plan.id] >= _FATAL_LOADS:
                names = ", ".join(step.name for step in plan.steps)
                self._refusals[plan.id] = f"{names}: loading it ends the worker ({cause})"
        slot.worker = slot.loading = slot.batch = None
        slot.loaded, slot.failed_until = set(), {}
        if slot.successor:
            self._slots.remove(slot)
