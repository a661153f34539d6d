"""Puts the engine together, and turns its loop from start to clean stop."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from linelens.adapters.adapters import Adapters
from linelens.adapters.sources import Sources
from linelens.app.actions import Actions
from linelens.app.commands import Commands
from linelens.app.edit_history import EditHistory
from linelens.app.home_lock import HomeLock
from linelens.app.readiness import Readiness
from linelens.app.reloader import ConfigReloader
from linelens.app.services import Services
from linelens.app.watchdog import Watchdog
from linelens.archives.resuming import Resuming
from linelens.base.errors import LinelensError
from linelens.base.guard import Guard
from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.tuning import share_the_interpreter, tune_for_frames
from linelens.boards.alarms import Alarms
from linelens.boards.boards import Boards
from linelens.boards.dispositions import Dispositions
from linelens.bus.checks.probe import Probe
from linelens.bus.checks.service import BrokerChecks
from linelens.bus.commands import MqttCommands
from linelens.bus.embedded import EmbeddedBroker
from linelens.bus.health import Health
from linelens.bus.lag import CommandLag
from linelens.bus.mqtt import session_id
from linelens.bus.mqtt_frames import MqttFrames
from linelens.bus.order import FrameOrder
from linelens.bus.outbox import Outbox
from linelens.bus.peers import Peers
from linelens.bus.publisher import Publisher
from linelens.bus.zeromq.inlets import Inlets
from linelens.bus.zeromq.tap import Tap
from linelens.config.users import Users
from linelens.console.in_engine.service import Console
from linelens.journal.pending import PendingWrites
from linelens.journal.retention import Retention
from linelens.journal.store import Journal
from linelens.learning.archive.archive import FrameArchive
from linelens.learning.drift.drifts import Drifts
from linelens.learning.line import LineFile
from linelens.learning.shadows import Shadows
from linelens.plugin.adapter import StationState
from linelens.stations.decisions import is_challenge
from linelens.stations.frames import AcceptedFrame
from linelens.stations.intake import Intake
from linelens.stations.pending_config import PendingConfig
from linelens.stations.queue import FrameQueue
from linelens.stations.recorder import Recorder
from linelens.stations.stations import Stations
from linelens.stations.triggers import is_stale
from linelens.workers.starting import worker_starter
from linelens_contracts import Status, Topics, Verdict

# A tick visits every station, so with many it comes less often. Deadlines do not wait for it.
_TICK_S, _TICK_S_PER_STATION, _LONGEST_TICK_S = 0.05, 0.0025, 0.25
_FAREWELL_S = 3


class Engine:
    def __init__(self, pending: PendingConfig, home: Path, resources: ExitStack) -> None:
        config, own = pending.config, resources.enter_context
        name, topics = config.engine, Topics(config.mqtt.prefix)
        broker = config.mqtt.connection(config.folder)
        client_id = session_id(home, name, topics.prefix, config.stations)
        will = topics.status(name), Status(engine=name, state="offline").to_json()

        self._taking_frames = self._stop_asked = self._offline = False
        self.restarting = False
        """It stops only so as to start again, on a restored home."""
        self._tick_at = 0.0
        taking = self._is_taking_frames

        self._services = services = Services(resources)
        add = services.add
        add(HomeLock(home))
        self._loop = loop = own(closing(Loop()))
        self._embedded = None if config.mqtt.url else own(closing(EmbeddedBroker(broker.port)))
        journal = own(closing(Journal(home)))
        writes = PendingWrites(journal)
        add(Resuming(home, config, journal, writes))

        # From a decided frame to the broker.
        self._publisher = publisher = Publisher(loop, broker, f"{client_id}-out", will)
        self._outbox = outbox = Outbox(journal, writes, publisher, topics)
        self._recorder = recorder = add(
            Recorder(journal, writes, outbox.add_unjournalled, self._follow, self._heeds_passes)
        )
        health = Health(name, topics, publisher)
        self._boards = add(Boards(name, journal, writes, taking, lambda: self._mqtt.caught_up))
        self._alarms = add(Alarms(writes))

        # From a socket to a decided frame.
        make_queue = partial(FrameQueue, decide=recorder.decide, on_whole=self._copy)
        start_worker = worker_starter(config.workers, loop)
        self._stations = stations = own(closing(Stations(start_worker, make_queue, writes)))
        accept, self._tap = Intake(stations.by_name, recorder).accept, Tap(stations.by_name)
        self._inlets = own(closing(Inlets(config, loop, accept, self._tap)))
        self._sources = sources = add(Sources(home, loop, stations, accept, taking))
        self._peers = peers = Peers(name, topics, publisher)
        mark, hear = health.repeat_status, self._boards.hear
        self._order = order = FrameOrder(writes, health.mark)
        stations.on_changeover += order.hear_changeover, self._inlets.hear_changeover
        self._mqtt = mqtt = MqttFrames(
            loop, broker, client_id, topics, name, accept, stations.keeping_up, mark, hear, peers,
            order,
        )  # fmt: skip
        probe = Probe(loop, broker, f"{client_id}-probe")
        checks = add(BrokerChecks(name, topics, publisher, mqtt, probe))

        # Commands, edits, and the log's other followers.
        dispositions = Dispositions(journal, writes, self._boards.count)
        registry = pending.planner.registry
        users = Users(home, config.console.users)
        actions = Actions(
            stations, sources, dispositions, recorder, journal, registry, users,
            self._is_changing_over, self._ask_to_restart,
        )  # fmt: skip
        self._reloader = add(ConfigReloader(pending, stations, loop, self._apply))
        add(EditHistory(stations, writes))
        submit = add(Commands(actions, journal, writes, taking, home)).submit
        self._lag = add(CommandLag(publisher, sources.takes_triggers))
        MqttCommands(name, topics, publisher, submit, self._lag, order)
        self._adapters = add(Adapters(home, loop, journal, writes, submit, self._station_states))

        # The line goes on if one of these fails.
        archive = FrameArchive(
            home, config.kept, journal.newest, lambda: journal.problem, stations.is_flooded
        )
        add(archive, Guard("keeping frames"))
        add(LineFile(home), Guard("retraining"))
        guard = Guard("the shadow")
        add(Shadows(loop.guarded(guard), stations, journal, writes, archive.keep_anyway), guard)
        drifts = Drifts(home, stations, writes, health.tell_drift, taking)
        add(drifts, Guard("the watch for drift"))
        guard = Guard("the console")
        console = Console(
            config, home, loop.guarded(guard), journal, writes, stations, accept, submit,
            lambda: health.status, taking, self._alarms.troubles, drifts.baseline,
        )  # fmt: skip
        add(console, guard)
        add(Retention(config, journal, writes), Guard("dropping old verdicts"))
        add(Watchdog(health, lambda: taking() or self.restarting), Guard("the watchdog"))

        self._readiness = Readiness(
            health,
            journal,
            stations,
            sources,
            mqtt,
            publisher,
            peers,
            services,
            taking,
            lambda station: checks.blocks(station) or self._is_out_of_step(station),
        )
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

    def _ask_to_restart(self) -> None:
        self.restarting = True
        self.ask_to_stop()

    def _apply(self, pending: PendingConfig) -> None:
        self._inlets.configure(pending.config)  # First, since it alone can fail.
        self._stations.adopt()
        self._peers.configure(pending.config.stations, pending.config.mqtt.shared)
        self._services.configure(pending.config)
        self._mqtt.follow(self._boards.elsewhere, "recipe" in pending.config.commands.allow)

    def _start(self) -> None:
        self._recorder.catch_up()
        self._stations.tick(time.monotonic())
        if self._embedded:
            self._embedded.wait_until_listening()
        for done in (self._stations.has_started, self._recorder.settle_interrupted):
            while not (self._stop_asked or done()):
                self._turn()
        if self._stop_asked:
            return
        tune_for_frames()
        share_the_interpreter()
        self._take_frames(True)
        for part in (self._mqtt, self._inlets, self._reloader):
            part.start()

    def _take_frames(self, taking: bool) -> None:
        self._taking_frames = taking
        self._sources.tick(time.monotonic())

    def _station_states(self, beat: int) -> dict[str, StationState]:
        return self._readiness.for_adapters(beat)

    def _is_taking_frames(self) -> bool:
        return self._taking_frames

    def _is_changing_over(self) -> bool:
        return self._inlets.changing_over or self._mqtt.changing_over

    def _is_out_of_step(self, station: str) -> bool:
        """Whether a frame or a trigger that was sent now might be taken for an old one."""
        now, plan = time.monotonic(), self._stations.by_name[station].plan
        if self._mqtt.changing_over and now > self._order.waiting_since + _LONGEST_TICK_S:
            return True
        return self._sources.takes_triggers(station) and is_stale(self._lag.sent_after, plan, now)

    def _finish_accepted(self) -> None:
        self._take_frames(False)
        self._mqtt.stop()
        self._inlets.stop()
        self._reloader.close()
        self._stations.stop_joining()
        self._tick_at = 0
        self._turn()
        self._turn_until(lambda: self._stations.idle)

    def _say_farewell(self) -> None:
        give_up_at = time.monotonic() + _FAREWELL_S
        publisher = self._publisher

        def or_no_use(done: Callable[[], bool]) -> Callable[[], bool]:
            return lambda: done() or not publisher.connected or time.monotonic() > give_up_at

        self._turn_until(
            or_no_use(lambda: self._outbox.empty and not self._recorder.has_urgent_writes)
        )
        self._offline = True
        self._readiness.report(time.monotonic(), offline=True)
        publisher.flush()
        self._turn_until(or_no_use(lambda: publisher.acknowledged == publisher.sent))
        self._turn_until(lambda: self._adapters.drained or time.monotonic() > give_up_at)
        self._recorder.save_progress()
        publisher.close()

    def _turn_until(self, done: Callable[[], bool]) -> None:
        while not done():
            self._turn()

    def _turn(self) -> None:
        wake_at = min(self._tick_at, self._stations.next_due)
        self._loop.turn(0 if self._recorder.has_urgent_writes else wake_at - time.monotonic())
        now = time.monotonic()
        self._stations.dispatch(now)  # First, so that workers are busy while the disk is.
        released = self._recorder.commit(now, self._stations.abandon)
        self._outbox.pump(now)
        self._publisher.flush()
        self._mqtt.acknowledge()
        if released:
            self._services.follow(released)
        if now >= self._tick_at:
            pause = _TICK_S_PER_STATION * len(self._stations.by_name)
            self._tick_at = now + min(max(_TICK_S, pause), _LONGEST_TICK_S)
            self._tick(now)

    def _tick(self, now: float) -> None:
        if self._embedded:
            self._embedded.tick(now)
        for part in (self._publisher, self._mqtt, self._stations, self._services):
            part.tick(now)
        self._readiness.report(now, self._offline)
        self._publisher.flush()

    def _follow(self, verdict: Verdict) -> None:
        self._alarms.hear(verdict)
        self._boards.count(verdict)

    def _heeds_passes(self, station: str, has_serial: bool) -> bool:
        return self._alarms.heeds_passes(station) or (has_serial and self._boards.follows(station))

    def _copy(self, frame: AcceptedFrame) -> None:
        if self._tap.wanted and not is_challenge(frame.header, plan := frame.plan):
            facts = {"recipe": plan.recipe, "grids": plan.takes_grids}
            self._tap.offer(plan.station, frame.header, frame.views, **facts)
