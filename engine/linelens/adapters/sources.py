"""The stations' sources: takes their frames, passes triggers to them, and knows how they are."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from linelens.adapters.host import Host
from linelens.adapters.protocol import Answered, Missed, Needs, Sent, Start, Take, Taken, Up
from linelens.base.loop import Loop
from linelens.base.processes.process import ChildProcess
from linelens.base.processes.supervisor import PATIENCE_S
from linelens.config import Config
from linelens.config.service import Service
from linelens.data.datasets import SUFFIXES
from linelens.inspection.jobs import missing_views_report
from linelens.inspection.plans import Plan
from linelens.inspection.steps import ONLY_VIEW
from linelens.plugin.inspector import Report, error_report
from linelens.stations.delivery import Accept, Delivery, ReplyTo
from linelens.stations.frames import AcceptedFrame
from linelens.stations.station import Station
from linelens.stations.stations import Stations
from linelens.stations.triggers import stale_report
from linelens_contracts import SourceStatus


class SourceHost(Host):
    module = "linelens.adapters.source_host"

    def __init__(self, key: str, start: Start, loop: Loop, station: Station, accept: Accept):
        super().__init__(key, start, loop)
        self.status = SourceStatus(source=start.plugin, up=False, problem=None)
        self.view: str | None = None
        self.triggered = False
        self.taking = False
        """The station takes its frames. Until then its process starts, but not the plugin."""
        self._station = station
        self._accept = accept
        self._told_of: tuple[Plan, str | None, int] | None = None

    def tick(self, now: float) -> None:
        super().tick(now)
        current = self._station.plan, self.view, self._station.depth
        if not self.taking:
            self._expect_word(None)
        elif self._child and self._told_of != current:
            self._tell(self._needs())
            if self._told_of is None:
                self._expect_word(PATIENCE_S)
                self._tell(self.start)
            self._told_of = current

    def take(self, frame: AcceptedFrame, view: str) -> None:
        self._tell(Take(frame.key, view, frame.accepted_tick, frame.due_tick))

    def _begin(self) -> None:
        self._told_of = None

    def _needs(self) -> Needs:
        station, in_force = self._station, self._station.plan
        loaded = station.loaded.items()
        plans: dict[str | None, Plan] = dict([(None, in_force), *station.plans.items(), *loaded])
        return Needs(
            in_force.station,
            self.view,
            {name: plan.views - {ONLY_VIEW} for name, plan in plans.items()},
            frozenset().union(*(SUFFIXES[s.input] for p in plans.values() for s in p.steps)),
            station.workers,
            station.depth,
        )

    def _hear(self, event: object) -> None:
        station = self._station
        match event:
            case Taken(frame, view, payload):
                station.triggers.supply(frame, view, payload)
            case Missed(frame):
                station.triggers.miss(frame, stale_report(f"on its way to {self.key}"))
            case Up(for_s):
                self._expect_word(for_s)
                if not self.status.up:
                    self._recover()
                    self.status = self.status.model_copy(update={"up": True, "problem": None})
            case Sent(number, messages, marks, refusal, arrived, backlog) if self.taking:
                peer = self._child, number
                reply_to = ReplyTo(peer, partial(self._answer, *peer), sends_again=bool(marks))
                for header, data in messages:
                    self._accept(
                        Delivery(
                            station.name,
                            header,
                            data,
                            reply_to,
                            marks=marks,
                            refusal=refusal,
                            sent=arrived,
                            backlog=backlog,
                        )
                    )

    def _answer(self, child: ChildProcess | None, number: int, result: bytes) -> None:
        if child is self._child:
            self._tell(Answered(number, result))

    def _go_down(self, problem: str) -> None:
        super()._go_down(problem)
        self.status = self.status.model_copy(update={"up": False, "problem": self.problem})
        if self.triggered:
            self._station.triggers.fail_triggered(self.view or ONLY_VIEW, _no_picture(self))


class Sources(Service):
    def __init__(
        self, home: Path, loop: Loop, stations: Stations, accept: Accept, taking: Callable[[], bool]
    ) -> None:
        self._taking = taking
        self._home = home
        self._loop = loop
        self._stations = stations
        self._accept = accept
        self._hosts: dict[str, SourceHost] = {}
        self._by_station: dict[str, dict[str, SourceHost]] = {}

    @property
    def starting(self) -> bool:
        """A source has yet to say for the first time whether it works."""
        return any(not (host.status.up or host.problem) for host in self._hosts.values())

    @property
    def problems(self) -> list[str]:
        return [f"{key}: {host.problem}" for key, host in self._hosts.items() if host.problem]

    def takes_triggers(self, station: str | None = None) -> bool:
        """At this station, or at any."""
        hosts = self._hosts if station is None else self._by_station.get(station, {})
        return any(host.triggered for host in hosts.values())

    def statuses(self, station: str) -> dict[str, SourceStatus]:
        return {name: host.status for name, host in self._by_station.get(station, {}).items()}

    def configure(self, config: Config) -> None:
        """A source whose settings have not changed keeps running."""
        before, self._hosts, self._by_station = self._hosts, {}, defaultdict(dict)
        checked = self._stations.in_force
        assert checked is not None
        for station, settings in config.stations.items():
            for name, source in settings.sources.items():
                key = f"stations.{station}.sources.{name}"
                start = Start(source.source, source.settings, config.folder, self._home)
                if key in before and before[key].start == start:
                    host = before.pop(key)
                else:
                    host = SourceHost(
                        key, start, self._loop, self._stations.by_name[station], self._accept
                    )
                host.view, host.triggered = source.view, name in checked.triggered[station]
                self._hosts[key] = self._by_station[station][name] = host
        for host in before.values():
            host.close()

    def refusal(self, plan: Plan) -> Report | None:
        """Why a trigger could not be served now."""
        if not (cameras := self._cameras(plan)):
            return error_report("no-picture", f"{plan.station} has no camera that takes triggers")
        if missing := plan.views - cameras.keys():
            return missing_views_report(sorted(missing))
        down = (cameras[view] for view in plan.views if not cameras[view].status.up)
        return next(map(_no_picture, down), None)

    def trigger(self, frame: AcceptedFrame) -> None:
        cameras = self._cameras(frame.plan)
        for view in frame.plan.views:
            cameras[view].take(frame, view)

    def tick(self, now: float) -> None:
        for host in self._hosts.values():
            host.taking = self._taking()
            host.tick(now)

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()

    def _cameras(self, plan: Plan) -> dict[str, SourceHost]:
        """By view. A station's only camera serves a recipe that names no views."""
        cameras = [
            each for each in self._by_station.get(plan.station, {}).values() if each.triggered
        ]
        if len(cameras) == 1 and plan.views == {ONLY_VIEW}:
            return {ONLY_VIEW: cameras[0]}
        return {camera.view or ONLY_VIEW: camera for camera in cameras}


def _no_picture(camera: SourceHost) -> Report:
    return error_report("no-picture", f"{camera.key}: {camera.problem or 'it is connecting'}")
