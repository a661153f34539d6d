"""Puts the engine together, and turns its loop from start to clean stop."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from xxhash import xxh32_hexdigest

from linelens.adapters.sinks import Sinks
from linelens.adapters.sources import Sources
from linelens.app.actions import Actions
from linelens.app.commands import Commands
from linelens.app.service import Parts
from linelens.app.watchdog import Watchdog
from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.tuning import tune_for_frames
from linelens.boards.alarms import Alarms
from linelens.boards.boards import Boards
from linelens.bus.embedded import EmbeddedBroker
from linelens.bus.health import Condition, Health
from linelens.bus.inlets import Inlets
from linelens.bus.mqtt_frames import MqttFrames
from linelens.bus.outbox import Outbox
from linelens.bus.peers import Peers
from linelens.bus.publisher import Publisher
from linelens.bus.tap import Tap
from linelens.console.service import Console
from linelens.journal.pending import PendingWrites
from linelens.journal.retention import Retention
from linelens.journal.store import Journal
from linelens.learning.service import Learning
from linelens.stations.decisions import is_challenge
from linelens.stations.frames import AcceptedFrame
from linelens.stations.intake import Intake
from linelens.stations.pending_config import PendingConfig
from linelens.stations.recorder import UNAVAILABLE, Recorder
from linelens.stations.reloader import ConfigReloader
from linelens.stations.resuming import unfollowed
from linelens.stations.station import Station
from linelens.stations.stations import Stations
from linelens.workers.starting import worker_starter
from linelens_contracts import State, Status, Topics, Verdict

# A tick visits every station, so with many it comes less often. Deadlines do not wait for it.
_TICK_S, _TICK_S_PER_STATION, _LONGEST_TICK_S = 0.05, 0.0025, 0.25
_FAREWELL_S = 3


class Engine:
    def __init__(self, pending: PendingConfig, home: Path, resources: ExitStack) -> None:
        config, own = pending.config, resources.enter_context
        name, topics = config.engine, Topics(config.mqtt.prefix)
        broker = config.mqtt.connection(config.folder)
        client_id = f"linelens-{name}-{xxh32_hexdigest(topics.prefix.encode())}"
        will = topics.status(name), Status(engine=name, state="offline").to_json()

        self._loop = loop = own(closing(Loop()))
        self._embedded = None if config.mqtt.url else own(closing(EmbeddedBroker(broker.port)))
        self._journal = journal = own(closing(Journal(home)))
        writes = PendingWrites(journal)
        self._publisher = Publisher(loop, broker, f"{client_id}-out", will)
        self._outbox = Outbox(journal, self._publisher, topics)
        self._recorder = recorder = Recorder(journal, writes, self._outbox, self._follow)
        self._health = Health(name, topics, self._publisher)
        self._boards, self._alarms = Boards(config, journal, writes), Alarms(topics, writes)
        self._sinks = own(closing(Sinks(home, loop, journal, writes)))

        make_station = partial(Station, decide=recorder.decide, on_whole=self._copy)
        start_worker = worker_starter(config.workers, loop)
        self._stations = stations = own(closing(Stations(start_worker, make_station, writes)))
        accept, self._tap = Intake(stations.recipes, recorder).accept, Tap(stations.recipes)
        self._inlets = own(closing(Inlets(config, loop, accept, self._tap)))
        self._sources = own(closing(Sources(home, loop, stations.recipes, accept)))
        mark, hear = self._health.repeat_status, self._boards.hear
        self._peers = Peers(name, topics, self._publisher)
        self._mqtt = MqttFrames(
            loop, broker, client_id, topics, name, accept, self._keeping_up, mark, hear, self._peers
        )
        actions = Actions(stations, self._sources, recorder, pending.planner.registry)
        reply = partial(self._publisher.publish, topics.replies(name))
        self._commands = Commands(actions, journal, writes, recorder, reply)
        self._publisher.listen(topics.commands(name), self._commands.receive)
        self._edits = own(closing(ConfigReloader(pending, stations, loop, self._apply)))

        parts = Parts(
            home, config, loop, journal, writes, recorder, self._outbox, stations, accept,
            self._commands, self._boards, self._health,
        )  # fmt: skip
        kinds = Learning, Console, Retention, Watchdog
        self._companions = [own(closing(kind(parts))) for kind in kinds]

        self._taking_frames = self._stop_asked = self._has_been_ready = self._offline = False
        self._tick_at = 0.0
        stations.prepare(pending)
        self._apply(pending)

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

    def _apply(self, pending: PendingConfig) -> None:
        self._inlets.configure(pending.config)  # First, since it alone can fail.
        self._stations.adopt()
        self._sources.configure(pending)
        self._sinks.configure(pending.config)
        self._boards.configure(pending.config)
        self._peers.configure(pending.config.stations, pending.config.mqtt.shared)
        self._mqtt.follow(self._boards.elsewhere)
        self._recorder.repeat_window_s = pending.config.journal.repeat_window_s
        self._commands.allowed = pending.config.commands.allow
        for companion in self._companions:
            companion.configure(pending.config)

    def _start(self) -> None:
        for verdict in unfollowed(self._journal):
            self._follow(verdict)
        self._stations.tick(time.monotonic())
        if self._embedded:
            self._embedded.wait_until_listening()
        for done in (self._stations.has_started, self._recorder.settle_interrupted):
            while not (self._stop_asked or done()):
                self._turn()
        if self._stop_asked:
            return
        tune_for_frames()
        self._take_frames(True)
        for part in (self._mqtt, self._inlets, self._edits):
            part.start()

    def _take_frames(self, taking: bool) -> None:
        self._taking_frames = self._sources.taking = self._commands.taking = taking
        self._sources.tick(time.monotonic())

    def _finish_accepted(self) -> None:
        self._take_frames(False)
        self._mqtt.stop()
        self._inlets.stop()
        self._edits.close()
        for station in self._stations.all:
            station.stop_joining()
        self._tick_at = 0
        self._turn()
        self._turn_until(lambda: all(station.idle for station in self._stations.all))

    def _say_farewell(self) -> None:
        give_up_at = time.monotonic() + _FAREWELL_S
        publisher = self._publisher

        def or_no_use(done: Callable[[], bool]) -> Callable[[], bool]:
            return lambda: done() or not publisher.connected or time.monotonic() > give_up_at

        self._turn_until(
            or_no_use(lambda: self._outbox.empty and not self._recorder.has_urgent_writes)
        )
        self._offline = True
        self._report_health(time.monotonic())
        publisher.flush()
        self._turn_until(or_no_use(lambda: publisher.acknowledged == publisher.sent))
        self._turn_until(lambda: self._sinks.drained or time.monotonic() > give_up_at)
        self._recorder.save_progress()
        publisher.close()

    def _turn_until(self, done: Callable[[], bool]) -> None:
        while not done():
            self._turn()

    def _turn(self) -> None:
        pools = self._stations.pools.values()
        wake_at = min([self._tick_at, *(pool.next_due for pool in pools)])
        self._loop.turn(0 if self._recorder.has_urgent_writes else wake_at - time.monotonic())
        now = time.monotonic()
        for pool in pools:
            pool.dispatch(now)  # Before the commit, so that workers are busy while the disk is.
        self._recorder.commit(now, self._abandon)
        self._outbox.pump(now)
        self._publisher.flush()
        self._mqtt.acknowledge()
        if released := self._recorder.released:
            self._recorder.released = []
            for companion in self._companions:
                companion.follow(released)
        if now >= self._tick_at:
            pause = _TICK_S_PER_STATION * len(self._stations.all)
            self._tick_at = now + min(max(_TICK_S, pause), _LONGEST_TICK_S)
            self._tick(now)

    def _tick(self, now: float) -> None:
        if self._embedded:
            self._embedded.tick(now)
        if self._journal.mend():
            self._recorder.try_again()
            for companion in self._companions:
                companion.reopen()
        for part in (self._publisher, self._mqtt, self._stations, self._sources, self._sinks):
            part.tick(now)
        self._edits.tick()
        self._commands.tick()
        if self._taking_frames:
            self._boards.tick(now, self._mqtt.caught_up)
        for companion in self._companions:
            companion.tick(now)
        self._report_health(now)
        self._publisher.flush()

    def _follow(self, verdict: Verdict) -> None:
        self._alarms.follow(verdict)
        self._boards.follow(verdict)

    def _copy(self, frame: AcceptedFrame) -> None:
        if self._tap.wanted and not is_challenge(frame.header, plan := frame.plan):
            facts = {"recipe": plan.recipe, "grids": plan.takes_grids}
            self._tap.offer(plan.station, frame.header, frame.views, **facts)

    def _keeping_up(self, station: str) -> bool:
        return (
            station not in self._stations.recipes
            or self._stations.recipes[station].station.keeping_up
        )

    def _abandon(self, frame: AcceptedFrame) -> None:
        for station in self._stations.all:
            if station.name == frame.plan.station:
                station.fail(frame, UNAVAILABLE)

    def _report_health(self, now: float) -> None:
        listening = self._taking_frames and self._mqtt.subscribed and self._publisher.listening
        self._has_been_ready |= listening and not self._waits_for_a_part
        can_decide = listening and not self._mqtt.behind and not self._recorder.problem
        stations = []
        for name, recipes in self._stations.recipes.items():
            plan, sources = recipes.station.plan, self._sources.statuses(name)
            ready = can_decide and recipes.pool.serves(plan) and all(s.up for s in sources.values())
            stations.append(Condition(plan, ready, list(recipes.plans), sources))
        if not self._has_been_ready:
            problems = [self._recorder.problem] if self._recorder.problem else []
        else:  # A stop mends nothing, and the closing of its connections is no new problem.
            problems = self._problems() if self._taking_frames else self._health.status.problems
        state: State = "degraded" if problems else "ready" if self._has_been_ready else "starting"
        self._health.report("offline" if self._offline else state, stations, problems, now)

    @property
    def _waits_for_a_part(self) -> bool:
        return self._sources.connecting or any(each.starting for each in self._companions)

    def _problems(self) -> list[str]:
        problems = [self._recorder.problem, self._journal.news, self._edits.problem]
        problems += self._peers.problems
        if not self._mqtt.subscribed:
            problems.append("not subscribed to frames at the broker")
        for recipes in self._stations.recipes.values():
            problems += recipes.problems
        problems += self._alarms.problems(self._stations.recipes)
        for companion in self._companions:
            problems += companion.problems
        return [*filter(None, problems), *self._sources.problems, *self._sinks.problems]
