"""A set of workers, the plans that they keep loaded, and the stations that they serve in turn."""

import math
import time
from collections import Counter, OrderedDict
from functools import partial

from linelens.base.log import log
from linelens.inspection.jobs import Job
from linelens.inspection.plans import Plan
from linelens.stations.station import Station
from linelens.workers.memory import Swollen
from linelens.workers.protocol import (
    Ended,
    Event,
    Inspect,
    Inspected,
    Load,
    Loaded,
    StartWorker,
    Unload,
    Worker,
)
from linelens.workers.slots import Seat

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
        self.stations: list[Station] = []
        self._busy: OrderedDict[Station, None] = OrderedDict()
        """In the order of their next turns. Idle stations cost a turn of the loop nothing."""
        self._start_worker = start_worker
        self._seats = [Seat() for _ in range(size)]
        self._turn_s = _LONGEST_TURN_S
        self._retired: dict[Plan, float] = {}
        self._wanted: dict[int, Plan] = {}
        self._proven: set[int] = set()
        self._refusals: dict[int, str] = {}
        self._fatal_loads: Counter[int] = Counter()

    @property
    def next_due(self) -> float:
        return min((station.next_due or math.inf for station in self._busy), default=math.inf)

    def add(self, station: Station) -> None:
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
        for seat in self._seats:
            seat.failed_until.pop(plan.id, None)
            if seat.worker and (plan.id in seat.loaded or seat.loading is plan):
                seat.loaded.discard(plan.id)
                seat.worker.send(Unload(plan.id))

    def refusal(self, plan: Plan) -> str | None:
        """Why `plan` could not be loaded, if no worker ever could."""
        return f"{plan.key}.{self._refusals[plan.id]}" if plan.id in self._refusals else None

    def serves(self, plan: Plan) -> bool:
        return any(plan.id in seat.loaded for seat in self._seats)

    def missing_workers(self, plan: Plan) -> int:
        return max(0, self.size - sum(plan.id in seat.loaded for seat in self._seats))

    def has_started(self, plan: Plan) -> bool:
        now = time.monotonic()
        return self.serves(plan) and all(plan.id in s.loaded or s.absent(now) for s in self._seats)

    def is_warm(self, plan: Plan) -> bool:
        """Whether every worker that serves anything can serve `plan`."""
        return self.serves(plan) and all(plan.id in s.loaded for s in self._seats if s.loaded)

    def tick(self, now: float) -> None:
        # Long enough to spread the cost of a hand-over, short enough for the others to wait.
        self._turn_s = min([_LONGEST_TURN_S, *(s.plan.deadline_s / 20 for s in self.stations)])
        for station in self.stations:
            station.expire(now)  # An idle one, too, has old ids to forget.
        for plan in [plan for plan, until in self._retired.items() if until < now]:
            del self._retired[plan]
            self.drop(plan)
        for seat in list(self._seats):
            if seat.worker is None:
                if now - seat.started_tick >= _LEAST_LIFE_S:  # Not a tight loop, if all die.
                    self._fill(seat, now)
            elif (seat.batch and now > seat.answer_by) or (seat.loading and now > seat.load_by):
                seat.worker.kill()
                self._vacate(seat, "it hung, and was killed")
        self._load_next()

    def dispatch(self, now: float) -> None:
        """Close the frames that are due, and give each free worker a batch."""
        for station in list(self._busy):
            station.expire(now)
            if station.idle:
                del self._busy[station]
        for seat in list(self._seats):
            if seat.worker and seat.is_relieved:
                seat.worker.kill()
                self._seats.remove(seat)
            elif seat.worker and seat.loaded and not seat.batch:
                self._give_work(seat, seat.worker, now)

    def close(self) -> None:
        for seat in self._seats:
            if seat.worker:
                seat.worker.kill()
                seat.worker = None

    def _give_work(self, seat: Seat, worker: Worker, now: float) -> None:
        for station in list(self._busy):
            self._busy.move_to_end(station)
            if frames := station.take_batch(seat.loaded, self.size, self._turn_s, now):
                plan = frames[0].plan
                seat.batch = (station, frames)
                # Several go together only if they are quick, and the others may yet be saved.
                hang_s = plan.deadline_s * (_HANG_DEADLINES if len(frames) == 1 else 0.5)
                seat.answer_by = now + max(hang_s, _LEAST_HANG_S)
                worker.send(Inspect(plan.id, [Job(f.views, f.header.expect) for f in frames]))
                return

    def _fill(self, seat: Seat, now: float) -> None:
        seat.started_tick = now
        try:
            seat.worker = self._start_worker(partial(self._on_event, seat))
        except OSError as error:
            log.error("cannot start a worker", cause=str(error))

    def _load_next(self) -> None:
        now = time.monotonic()
        for seat in self._seats:
            if seat.worker is None or not seat.worker.placed or seat.loading:
                continue
            for plan in self._wanted.values():
                if self._may_load(seat, plan, now):
                    seat.loading, seat.load_by = plan, now + _LOAD_TIMEOUT_S
                    seat.worker.send(Load(plan.id, plan.steps))
                    break

    def _may_load(self, seat: Seat, plan: Plan, now: float) -> bool:
        if plan.id in seat.loaded or plan.id in self._refusals:
            return False
        if now < seat.failed_until.get(plan.id, 0):
            return False
        if plan.id in self._proven or not seat.loaded:
            return True
        # An untried model could crash what loads it, so all other workers must be safely serving.
        return all(
            other.loaded and (other.loading is None or other.loading.id in self._proven)
            for other in self._seats
            if not other.absent(now)
        )

    def _on_event(self, seat: Seat, event: Event) -> None:
        match event:
            case Inspected(answers, took_s) if seat.batch:
                (station, frames), seat.batch = seat.batch, None
                station.answer(frames, answers, time.monotonic(), took_s)
            case Loaded(plan, problem):
                seat.loading = None
                if plan in self._wanted:
                    self._note_load(seat, plan, problem)
                self._load_next()
            case Swollen(excess_mb, spent):
                seat.spent = spent
                if seat.successor is None:
                    log.warning("replacing a worker that leaks memory", excess_mb=excess_mb)
                    self._seats.append(successor := Seat())
                    seat.successor = successor
            case Ended(cause):
                self._vacate(seat, cause)
                self.tick(time.monotonic())

    def _note_load(self, seat: Seat, plan: int, problem: str | None) -> None:
        if problem is None:
            seat.loaded.add(plan)
            self._proven.add(plan)
        elif plan in self._proven:
            log.error("a worker cannot load a model that was serving", cause=problem)
            seat.failed_until[plan] = time.monotonic() + _RELOAD_S
        else:
            self._refusals[plan] = problem

    def _vacate(self, seat: Seat, cause: str) -> None:
        log.error("a worker ended", cause=cause)
        if seat.batch:
            seat.batch[0].lose(seat.batch[1], cause)
        if (plan := seat.loading) and plan.id in self._wanted and plan.id not in self._proven:
            self._fatal_loads[plan.id] += 1  # Once may be chance: someone else's kill.
            if self._fatal_loads[plan.id] >= _FATAL_LOADS:
                names = ", ".join(step.name for step in plan.steps)
                self._refusals[plan.id] = f"{names}: loading it ends the worker ({cause})"
        seat.worker = seat.loading = seat.batch = None
        seat.loaded, seat.failed_until = set(), {}
        if seat.successor:
            self._seats.remove(seat)
