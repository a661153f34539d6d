"""The stations and their workers, and how they go over to another configuration."""

from collections.abc import Callable, Iterator

from linelens.base.errors import LinelensError
from linelens.inspection.plans import Plan
from linelens.journal.pending import PendingWrites
from linelens.stations.decisions import UNAVAILABLE
from linelens.stations.frames import AcceptedFrame
from linelens.stations.pending_config import PendingConfig
from linelens.stations.queue import FrameQueue
from linelens.stations.station_ import Recipes, recipe_to_resume
from linelens.workers.pool import Pool
from linelens.workers.protocol import StartWorker

_SHARED = ""


class Stations:
    """A configuration is first loaded beside what runs. Only `adopt` changes anything."""

    def __init__(
        self,
        start_worker: StartWorker,
        make_station: Callable[[Plan], FrameQueue],
        writes: PendingWrites,
    ) -> None:
        self.recipes: dict[str, Recipes] = {}
        """By station."""
        self.all: list[FrameQueue] = []
        """With those that have been removed, until their last frame is decided."""
        self.pools: dict[str, Pool] = {}
        self.pending: PendingConfig | None = None
        self.in_force: PendingConfig | None = None
        self.on_changeover: list[Callable[[float], None]] = []
        """Each hears from when a recipe holds: what waits for it to read was sent before that."""
        self._start_worker = start_worker
        self._make_station = make_station
        self._writes = writes
        self._loading: dict[str, tuple[Pool, dict[str, Plan]]] = {}

    def prepare(self, pending: PendingConfig) -> None:
        self.discard()
        self.pending = pending
        for name, config in pending.config.stations.items():
            if name in self.recipes:
                pool = self.recipes[name].pool
            else:
                size = config.reserved_workers or pending.config.workers.count
                key = name if config.reserved_workers else _SHARED
                pool = self.pools.setdefault(key, Pool(self._start_worker, size))
            # A recipe that was chosen and refused must not hold up every edit, or the start.
            running = name in self.recipes and not self.recipes[name].fault
            chosen = recipe_to_resume(name, config, self._writes) if running else None
            wanted = [it for it, own in config.all_recipes.items() if own.preload or it == chosen]
            self._loading[name] = pool, {recipe: pending.plans[name][recipe] for recipe in wanted}
        for pool, plan in self._pending_plans():
            pool.want(plan)

    @property
    def refusal(self) -> str | None:
        return next(
            filter(None, (pool.refusal(plan) for pool, plan in self._pending_plans())), None
        )

    @property
    def is_warm(self) -> bool:
        return all(pool.is_warm(plan) for pool, plan in self._pending_plans())

    @property
    def settled(self) -> bool:
        """Every station is on the models that the registry now names, or has refused them."""
        return self.pending is None and all(each.settled for each in self.recipes.values())

    def discard(self) -> None:
        for pool, plan in self._pending_plans():
            pool.drop(plan)
        self.pending, self._loading = None, {}

    def adopt(self) -> None:
        assert self.pending is not None
        for name in self.recipes.keys() - self._loading:
            self.recipes.pop(name).unload()
        for name, (pool, loaded) in self._loading.items():
            plans = self.pending.plans[name]
            if name not in self.recipes:
                station = self._make_station(next(iter(plans.values())))
                self.all.append(station)
                pool.add(station)
                self.recipes[name] = Recipes(station, pool, self._writes, self._changed_over)
            self.recipes[name].adopt(self.pending.planner, plans, loaded)
        self.in_force, self.pending, self._loading = self.pending, None, {}

    def has_started(self) -> bool:
        """Whether every worker has loaded all that it can. Raises if that is not enough."""
        started = True
        for recipes in self.recipes.values():
            for name, swapper in recipes.swappers.items():
                if (refusal := recipes.pool.refusal(swapper.plan)) is None:
                    started &= recipes.pool.has_started(swapper.plan)
                elif recipes.config.all_recipes[name].preload:
                    raise LinelensError(refusal)
        return started

    def keeping_up(self, station: str) -> bool:
        return station not in self.recipes or self.recipes[station].station.keeping_up

    def abandon(self, frame: AcceptedFrame) -> None:
        """Decide an open frame at once, since its acceptance could not be journalled."""
        for station in self.all:
            if station.name == frame.plan.station:
                station.fail(frame, UNAVAILABLE)

    def tick(self, now: float) -> None:
        kept = {recipes.station for recipes in self.recipes.values()}
        gone = [each for each in self.all if each.idle and each not in kept]
        for key, pool in list(self.pools.items()):
            for station in [each for each in gone if each in pool.stations]:
                pool.stations.remove(station)
                self.all.remove(station)
            if pool.stations or any(pool is each for each, _ in self._loading.values()):
                pool.tick(now)
            else:
                self.pools.pop(key).close()
        if self.pending is None:  # Or the edit, with its older models, would undo a swap.
            for recipes in self.recipes.values():
                recipes.tick()

    def close(self) -> None:
        for pool in self.pools.values():
            pool.close()

    def _pending_plans(self) -> Iterator[tuple[Pool, Plan]]:
        return ((pool, plan) for pool, plans in self._loading.values() for plan in plans.values())

    def _changed_over(self, tick: float) -> None:
        for hear in self.on_changeover:
            hear(tick)
