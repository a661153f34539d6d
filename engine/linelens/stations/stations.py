"""The stations and their workers, and how they go over to another configuration."""

import math
import time
from collections.abc import Callable, Iterator

from linelens.base.commands import Refused
from linelens.base.errors import LinelensError, suggest
from linelens.inspection.plans import Plan
from linelens.journal.pending import PendingWrites
from linelens.stations.decisions import UNAVAILABLE
from linelens.stations.frames import AcceptedFrame
from linelens.stations.pending_config import PendingConfig
from linelens.stations.queue import FrameQueue
from linelens.stations.recipes.checks import RecipeChecks
from linelens.stations.station import Station, recipe_to_resume, run_lately
from linelens.workers.pool import Pool
from linelens.workers.protocol import StartWorker

_SHARED = ""
_FLOOD_S = 0.25


class Stations:
    """A configuration is first loaded beside what runs. Only `adopt` changes anything."""

    def __init__(
        self,
        start_worker: StartWorker,
        make_queue: Callable[[Plan], FrameQueue],
        writes: PendingWrites,
    ) -> None:
        self.by_name: dict[str, Station] = {}
        self._queues: list[FrameQueue] = []
        """With those of stations that have been removed, until their last frame is decided."""
        self._in_use: dict[str, tuple[FrameQueue, Pool]] = {}
        self._pools: dict[str, Pool] = {}
        self.pending: PendingConfig | None = None
        self.in_force: PendingConfig | None = None
        self.on_changeover: list[Callable[[float], None]] = []
        """Each hears from when a recipe holds: what waits for it to read was sent before that."""
        self._start_worker = start_worker
        self._make_queue = make_queue
        self._writes = writes
        self._loading: dict[str, tuple[Pool, dict[str, Plan]]] = {}
        self._checks = RecipeChecks()

    def prepare(self, pending: PendingConfig) -> None:
        self.discard()
        self.pending, unchecked = pending, []
        for name, config in pending.config.stations.items():
            if name in self.by_name:
                pool = self._in_use[name][1]
            else:
                size = config.reserved_workers or pending.config.workers.count
                key = name if config.reserved_workers else _SHARED
                pool = self._pools.setdefault(key, Pool(self._start_worker, size))
            # A recipe that was chosen and refused must not hold up every edit, or the start.
            running = name in self.by_name and not self.by_name[name].fault
            chosen = recipe_to_resume(name, config, self._writes) if running else None
            kept = {chosen, *config.kept_loaded(run_lately(name, config, self._writes))}
            plans = pending.plans[name]
            self._loading[name] = pool, {it: plan for it, plan in plans.items() if it in kept}
            proved = self._proved(name)
            unchecked += [
                (pool, plans[it], proved.get(it))
                for it, own in config.all_recipes.items()
                if own.preload is None and it not in kept
            ]
        self._checks = RecipeChecks(unchecked)
        for pool, plan in self._pending_plans():
            pool.want(plan)

    @property
    def refusal(self) -> str | None:
        refusals = (pool.refusal(plan) for pool, plan in self._pending_plans())
        return next(filter(None, refusals), self._checks.refusal)

    @property
    def is_warm(self) -> bool:
        plans = self._pending_plans()
        return self._checks.passed and all(pool.is_warm(plan) for pool, plan in plans)

    @property
    def settled(self) -> bool:
        """Every station is on the models that the registry now names, or has refused them."""
        return self.pending is None and all(each.settled for each in self.by_name.values())

    def discard(self) -> None:
        self._checks.close()
        for pool, plan in self._pending_plans():
            pool.drop(plan)
        self.pending, self._loading = None, {}

    def adopt(self) -> None:
        assert self.pending is not None
        for name in self.by_name.keys() - self._loading:
            self.by_name.pop(name).unload()
            del self._in_use[name]
        for name, (pool, loaded) in self._loading.items():
            plans = self.pending.plans[name]
            if name not in self.by_name:
                queue = self._make_queue(next(iter(plans.values())))
                self._queues.append(queue)
                pool.add(queue)
                self._in_use[name] = queue, pool
                self.by_name[name] = Station(queue, pool, self._writes, self._changed_over)
            self.by_name[name].adopt(self.pending.planner, plans, loaded)
        self.in_force, self.pending, self._loading = self.pending, None, {}

    def has_started(self) -> bool:
        """Whether every worker has loaded all that it can. Raises if that is not enough."""
        self._checks.advance()
        if self._checks.refusal:
            raise LinelensError(self._checks.refusal)
        started = [station.has_started() for station in self.by_name.values()]
        return all(started) and self._checks.passed

    def find(self, name: str) -> Station:
        """For a command."""
        if name not in self.by_name:
            hint = suggest(name, self.by_name)
            raise Refused("unknown-station", f"unknown station {name!r}; {hint}")
        return self.by_name[name]

    @property
    def idle(self) -> bool:
        return all(queue.idle for queue in self._queues)

    @property
    def next_due(self) -> float:
        return min([pool.next_due for pool in self._pools.values()] or [math.inf])

    def dispatch(self, now: float) -> None:
        for pool in self._pools.values():
            pool.dispatch(now)

    def stop_joining(self) -> None:
        for queue in self._queues:
            queue.stop_joining()

    def keeping_up(self, station: str) -> bool:
        return station not in self.by_name or self.by_name[station].keeping_up

    def is_flooded(self) -> bool:
        """Whether frames have been waiting for workers for a while, with no let-up."""
        long_ago = time.monotonic() - _FLOOD_S
        return any(pool.waiting_since < long_ago for pool in self._pools.values())

    def abandon(self, frame: AcceptedFrame) -> None:
        """Decide an open frame at once, since its acceptance could not be journalled."""
        for queue in self._queues:
            if queue.name == frame.plan.station:
                queue.fail(frame, UNAVAILABLE)

    def tick(self, now: float) -> None:
        kept = {queue for queue, _ in self._in_use.values()}
        gone = [each for each in self._queues if each.idle and each not in kept]
        for key, pool in list(self._pools.items()):
            for queue in [each for each in gone if each in pool.stations]:
                pool.stations.remove(queue)
                self._queues.remove(queue)
            if pool.stations or any(pool is each for each, _ in self._loading.values()):
                pool.tick(now)
            else:
                self._pools.pop(key).close()
        self._checks.advance()
        if self.pending is None:  # Or the edit, with its older models, would undo a swap.
            for station in self.by_name.values():
                station.tick()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def _proved(self, name: str) -> dict[str, Plan]:
        """The station's plans that were known to load when they came into force."""
        if (station := self.by_name.get(name)) is None:
            return {}
        recipes = station.config.all_recipes
        return {it: plan for it, plan in station.plans.items() if recipes[it].preload is not False}

    def _pending_plans(self) -> Iterator[tuple[Pool, Plan]]:
        return ((pool, plan) for pool, plans in self._loading.values() for plan in plans.values())

    def _changed_over(self, tick: float) -> None:
        for hear in self.on_changeover:
            hear(tick)
