"""Works out the engine's state, its problems, and which stations are ready."""

import time
from collections.abc import Callable

from linelens.adapters.sources import Sources
from linelens.app.services import Services
from linelens.bus.health import Condition, Health
from linelens.bus.mqtt_frames import MqttFrames
from linelens.bus.peers import Peers
from linelens.bus.publisher import Publisher
from linelens.inspection.plans import Plan
from linelens.journal.store import Journal
from linelens.plugin.adapter import StationState
from linelens.stations.stations import Stations
from linelens_contracts import State

# A frame lies unread through one, and then its acceptance and its verdict are each synced.
_SYNCS_PER_FRAME = 3


class Readiness:
    def __init__(
        self,
        health: Health,
        journal: Journal,
        stations: Stations,
        sources: Sources,
        mqtt: MqttFrames,
        publisher: Publisher,
        peers: Peers,
        services: Services,
        taking: Callable[[], bool],
        blocked: Callable[[str], bool],
    ) -> None:
        self._health = health
        self._journal = journal
        self._stations = stations
        self._sources = sources
        self._mqtt = mqtt
        self._publisher = publisher
        self._peers = peers
        self._services = services
        self._taking = taking
        self._blocked = blocked
        self._has_been_ready = False

    def report(self, now: float, offline: bool = False) -> None:
        unwritable = self._journal.problem
        listening = self._taking() and self._mqtt.subscribed and self._publisher.listening
        has_answer = listening or bool(self._mqtt.refused_filters)
        self._has_been_ready |= has_answer and not self._services.starting
        can_decide = listening and not self._mqtt.behind and not unwritable
        stations, held_up, sync_s = [], [], self._journal.disk.sync_s(now)
        for name, station in self._stations.by_name.items():
            plan, sources = station.plan, self._sources.statuses(name)
            if _too_slow(sync_s, plan):
                held_up.append(name)
            ready = can_decide and self._can_inspect(name, sync_s) and not self._blocked(name)
            stations.append(Condition(plan, ready, list(station.plans), sources))
        if not self._has_been_ready:
            problems = [unwritable] if unwritable else []
        else:  # A stop mends nothing, and the closing of its connections is no new problem.
            problems = (
                self._problems(held_up, sync_s) if self._taking() else self._health.status.problems
            )
        state: State = "degraded" if problems else "ready" if self._has_been_ready else "starting"
        self._health.report("offline" if offline else state, stations, problems, now)

    def for_adapters(self, beat: int) -> dict[str, StationState]:
        """Their triggers and results do not go through the broker."""
        can_decide = self._taking() and not self._journal.problem
        sync_s, states = self._journal.disk.sync_s(time.monotonic()), {}
        for name, station in self._stations.by_name.items():
            plan, ready = station.plan, can_decide and self._can_inspect(name, sync_s)
            states[name] = StationState(beat, ready, plan.recipe, plan.deadline_s)
        return states

    def _can_inspect(self, name: str, sync_s: float) -> bool:
        station, sources = self._stations.by_name[name], self._sources.statuses(name)
        plan, all_up = station.plan, all(each.up for each in sources.values())
        serves = station.serving
        return all_up and serves and not _too_slow(sync_s, plan)

    def _problems(self, held_up: list[str], sync_s: float) -> list[str]:
        problems = [self._journal.problem, self._journal.news, *self._peers.problems]
        if held_up:
            problems.append(
                f"the disk takes {sync_s:.1f} s to sync the journal, which is too slow for the "
                f"deadline of {', '.join(held_up)}"
            )
        if not self._mqtt.subscribed:
            problems.append("not subscribed to frames at the broker")
        for station in self._stations.by_name.values():
            problems += station.problems
        return [*filter(None, problems), *self._services.problems]


def _too_slow(sync_s: float, plan: Plan) -> bool:
    return _SYNCS_PER_FRAME * sync_s > plan.deadline_s
