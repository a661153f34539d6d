"""Puts the engine together, and turns its loop from start to clean stop."""

import gc
import os
import signal
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import zmq
from filelock import FileLock, Timeout
from xxhash import xxh32_hexdigest

from linelens.bus.embedded import EmbeddedBroker
from linelens.bus.mqtt_frames import MqttFrames
from linelens.bus.publisher import Publisher
from linelens.config import Config
from linelens.errors import LinelensError
from linelens.journal.store import Journal
from linelens.log import log
from linelens.loop import Loop
from linelens.plugins import Plugins
from linelens.registry import Registry
from linelens.runtime.frames import Frame
from linelens.runtime.health import Health
from linelens.runtime.intake import Intake
from linelens.runtime.outbox import Outbox
from linelens.runtime.plans import Planner
from linelens.runtime.pool import Pool
from linelens.runtime.recorder import UNAVAILABLE, Recorder
from linelens.runtime.sources import open_zeromq_sources
from linelens.runtime.station import Station
from linelens.runtime.swaps import Swapper
from linelens.workers.process import WorkerProcess
from linelens_contracts import State, Status, Topics

_TICK_S = 0.05
_FAREWELL_S = 3


def run_engine(config: Config, home: Path) -> None:
    """Run until SIGINT or SIGTERM, then finish what was accepted."""
    with ExitStack() as resources:
        engine = Engine(config, home, resources)
        _on_stop_signal(engine.ask_to_stop)
        engine.run()


def _on_stop_signal(stop: Callable[[], None]) -> None:
    """A later signal ends the process at once. Not one straight after: wrappers send two."""
    first_at: float | None = None

    def handle(number: int, _: object) -> None:
        nonlocal first_at
        if first_at is None:
            first_at = time.monotonic()
            stop()
        elif time.monotonic() - first_at > 1:
            os._exit(128 + number)

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)


class Engine:
    def __init__(self, config: Config, home: Path, resources: ExitStack) -> None:
        planner = Planner(config, Plugins(), Registry(home))
        plans = [planner.plan(name) for name in config.stations]
        _claim(home, resources)
        topics, broker = Topics(config.mqtt.prefix), config.mqtt.broker
        client_id = f"linelens-{config.engine}-{xxh32_hexdigest(topics.prefix.encode())}"
        will = topics.status(config.engine), Status(engine=config.engine, state="offline").to_json()

        self._loop = resources.enter_context(closing(Loop()))
        self._embedded = None
        if config.mqtt.url is None:
            self._embedded = resources.enter_context(closing(EmbeddedBroker(broker.port)))
        journal = resources.enter_context(closing(Journal(home)))
        self._publisher = Publisher(self._loop, broker, f"{client_id}-out", will)
        self._outbox = Outbox(journal, self._publisher, topics)
        self._recorder = Recorder(journal, self._outbox, config.journal.repeat_window_s)
        self._health = Health(config.engine, topics, self._publisher)
        self._stations = {plan.station: Station(plan, self._recorder.decide) for plan in plans}

        accept = Intake(self._stations, self._recorder).accept
        context = zmq.Context()
        resources.callback(context.destroy)
        self._zeromq = open_zeromq_sources(context, config, self._loop, accept)
        self._mqtt = MqttFrames(
            self._loop,
            broker,
            client_id,
            topics,
            config.engine,
            accept,
            self._keeping_up,
            self._health.repeat_status,
        )
        self._pools = [resources.enter_context(closing(pool)) for pool in self._make_pools(config)]
        self._swappers = [
            Swapper(each, pool, planner) for pool in self._pools for each in pool.stations
        ]

        self._taking_frames = self._stop_asked = self._has_been_ready = self._offline = False
        self._tick_at = 0.0

    def run(self) -> None:
        """An unforeseen exception ends it like a kill, which the journal is made to survive."""
        try:
            self._start()
        except LinelensError:
            self._say_farewell()
            raise
        self._turn_until(lambda: self._stop_asked)
        self._finish_accepted()
        self._say_farewell()

    def ask_to_stop(self) -> None:
        self._stop_asked = True
        self._loop.hand_over(lambda: log.info("stopping"))

    def _make_pools(self, config: Config) -> list[Pool]:
        start = partial(WorkerProcess, self._loop)
        reserved = {name: each.reserved_workers for name, each in config.stations.items()}
        pools = [
            Pool(start, size, [self._stations[name]]) for name, size in reserved.items() if size
        ]
        if sharing := [self._stations[name] for name, size in reserved.items() if not size]:
            pools.append(Pool(start, config.workers.count, sharing))
        return pools

    def _start(self) -> None:
        for pool in self._pools:
            pool.tick(time.monotonic())
        if self._embedded:
            self._embedded.wait_until_listening()
        self._turn_until(lambda: self._stop_asked or self._workers_are_warm())
        if self._stop_asked:
            return
        try:
            self._recorder.settle_interrupted()
        except sqlite3.Error as error:
            raise LinelensError(f"the journal cannot be written: {error}") from None
        gc.freeze()  # A full collection would otherwise walk every module, in the midst of a frame.
        self._taking_frames = True
        self._mqtt.start()
        for source in self._zeromq:
            source.start()

    def _workers_are_warm(self) -> bool:
        for each in self._swappers:
            if refusal := each.pool.refusal(each.station.plan):
                raise LinelensError(f"stations.{each.station.name}.inspections.{refusal}")
        return not any(each.pool.missing_workers(each.station.plan) for each in self._swappers)

    def _finish_accepted(self) -> None:
        self._taking_frames = False
        self._mqtt.stop()
        for source in self._zeromq:
            source.stop()
        for station in self._stations.values():
            station.stop_joining()
        self._tick_at = 0
        self._turn()
        self._turn_until(lambda: all(station.idle for station in self._stations.values()))

    def _say_farewell(self) -> None:
        give_up_at = time.monotonic() + _FAREWELL_S
        publisher = self._publisher

        def or_no_use(done: Callable[[], bool]) -> Callable[[], bool]:
            return lambda: done() or not publisher.connected or time.monotonic() > give_up_at

        self._turn_until(or_no_use(lambda: self._outbox.empty))
        self._offline, self._taking_frames = True, False
        self._report_health(time.monotonic())
        self._turn_until(or_no_use(lambda: publisher.acknowledged == publisher.sent))
        self._recorder.save_progress()
        publisher.close()

    def _turn_until(self, done: Callable[[], bool]) -> None:
        while not done():
            self._turn()

    def _turn(self) -> None:
        stations = self._stations.values()
        wake_at = min([self._tick_at, *filter(None, (station.next_due for station in stations))])
        self._loop.turn(wake_at - time.monotonic())
        now = time.monotonic()
        for station in stations:
            station.expire(now)
        for pool in self._pools:
            pool.dispatch(now)  # Before the commit, so that workers are busy while the disk is.
        self._recorder.commit(now, self._abandon)
        self._outbox.pump(now)
        self._mqtt.acknowledge()
        if now >= self._tick_at:
            self._tick_at = now + _TICK_S
            for part in (
                self._embedded,
                self._publisher,
                self._mqtt,
                *self._pools,
                *self._swappers,
            ):
                if part:
                    part.tick(now)
            self._report_health(now)

    def _keeping_up(self, station: str) -> bool:
        return station not in self._stations or self._stations[station].keeping_up

    def _abandon(self, frame: Frame) -> None:
        self._stations[frame.plan.station].fail(frame, UNAVAILABLE)

    def _report_health(self, now: float) -> None:
        self._has_been_ready |= self._taking_frames and self._mqtt.subscribed
        reading = self._taking_frames and self._mqtt.subscribed and not self._mqtt.behind
        can_decide = reading and not self._recorder.problem
        plans = {each.station.plan: each.pool for each in self._swappers}
        ready = {plan: can_decide and pool.serves(plan) for plan, pool in plans.items()}
        problems = self._problems() if self._has_been_ready and not self._offline else []
        state: State = "degraded" if problems else "ready" if self._has_been_ready else "starting"
        self._health.report("offline" if self._offline else state, ready, problems, now)

    def _problems(self) -> list[str]:
        if not self._taking_frames:
            return []
        problems = [self._recorder.problem, *(each.problem for each in self._swappers)]
        if not self._mqtt.subscribed:
            problems.append("not subscribed to frames at the broker")
        for each in self._swappers:
            if missing := each.pool.missing_workers(each.station.plan):
                problems.append(f"{missing} of the workers of {each.station.name} are not serving")
        return [problem for problem in problems if problem]


def _claim(home: Path, resources: ExitStack) -> None:
    home.mkdir(parents=True, exist_ok=True)
    try:
        resources.enter_context(FileLock(home / "engine.lock", timeout=0.5))
    except Timeout:
        problem = f"another engine is running on {home}; give each its own LINELENS_HOME"
        raise LinelensError(problem) from None
