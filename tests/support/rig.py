"""The engine's deciding parts on a real journal, in this process, and turned by hand.

Only the sockets and the worker's process are stood in for, so a step takes a millisecond.
"""

import json
import time
import tomllib
from collections import deque
from functools import cache, partial

from linelens.adapters.public_events import public_event
from linelens.boards.boards import Boards
from linelens.boards.dispositions import Dispositions
from linelens.bus.order import FrameOrder
from linelens.bus.outbox import Outbox
from linelens.config import Config
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.plans import Planner
from linelens.journal.events import Cursor
from linelens.journal.pending import PendingWrites
from linelens.journal.reads import reading
from linelens.journal.store import Journal
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.stations.intake import Intake
from linelens.stations.pending_config import check_config
from linelens.stations.queue import FrameQueue
from linelens.stations.recorder import Recorder
from linelens.stations.stations import Stations
from linelens.workers.protocol import Inspect, Inspected, Load, Loaded
from linelens.workers.serve import run_and_write
from linelens_contracts import Topics

plugins = cache(Plugins)


class Worker:
    placed = True

    def __init__(self, work, on_event):
        self._work, self._on_event = work, on_event
        self._pipeline, self._plans = Pipeline(plugins().inspector), {}

    def send(self, request):
        self._work.append(partial(self._do, request))

    def kill(self):
        pass

    def _do(self, request):
        match request:
            case Load(plan, steps):
                self._plans[plan] = steps
                for step in steps:
                    self._pipeline.load(step)
                self._on_event(Loaded(plan, None))
            case Inspect(plan, jobs):
                self._on_event(Inspected(run_and_write(self._pipeline, self._plans[plan], jobs)))


class Broker:
    """It outlives the engine, and has all that was published, as often as it was."""

    def __init__(self):
        self.on_up, self.heard, self._distinct = [], [], {}

    sent = acknowledged = property(lambda self: len(self.heard))

    def room(self, now):
        return 100

    def publish_all(self, messages):
        for topic, payload, _, late_topic, late_after in messages:
            topic = late_topic if time.monotonic() > late_after else topic
            self.heard.append((topic.split("/")[1], payload))
            self._distinct[topic, payload] = None

    def outcomes(self):
        """By station and `n`, as a controller has them that follows results and dispositions."""
        told = {}
        for topic, payload in self._distinct:
            _, kind, *station = topic.split("/")
            if kind in ("results", "late", "dispositions"):
                told[*station, json.loads(payload)["n"]] = json.loads(payload)["outcome"]
        return told


class Rig:
    def __init__(self, home, text, broker, publish_mark):
        self._home, self._work = home, deque()
        self.journal = journal = Journal(home)
        writes = PendingWrites(journal)
        self._outbox = Outbox(journal, writes, broker, Topics())
        self.boards = Boards("e", journal, writes, lambda: True, lambda: True)
        self._recorder = Recorder(journal, writes, self._outbox.add_unjournalled, self.boards.count)
        make_station = partial(FrameQueue, decide=self._recorder.decide)
        self.stations = Stations(partial(Worker, self._work), make_station, writes)
        self.order = FrameOrder(writes, publish_mark)
        self.stations.on_changeover.append(self.order.hear_changeover)
        self.accept = Intake(self.stations.by_name, self._recorder).accept
        self.decide = Dispositions(journal, writes, self.boards.count).decide
        self.edit(text)
        self._recorder.catch_up()
        self._recorder.settle_interrupted()

    def edit(self, text):
        config = Config.model_validate(tomllib.loads(text))
        self.stations.prepare(check_config(Planner(config, plugins(), Registry(self._home))))
        self.stations.adopt()
        self.boards.configure(config)
        self._recorder.configure(config)
        self.stations.tick(time.monotonic())

    def inspect(self):
        while self._work or not self.stations.idle:
            while self._work:
                self._work.popleft()()
            self.stations.dispatch(time.monotonic())

    def commit(self):
        self._recorder.commit(time.monotonic(), self.stations.abandon)

    def settle(self):
        self.inspect()
        self.commit()
        while self._recorder.has_urgent_writes:
            self.commit()
        while not self._outbox.empty:
            self._outbox.pump(time.monotonic())

    def kill(self):
        """What is not committed is lost."""
        self.journal.close()

    def feed(self, sink):
        with reading(self._home) as journal:
            for cursor, entry in journal.events(Cursor(), 1_000_000):
                if event := public_event(journal, cursor, entry, ("result", "decision"), {}):
                    sink.write(event.message, event.verdicts)
