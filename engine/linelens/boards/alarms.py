"""The alarms. That for a known-bad board which does not fail is held until one does."""

import json
from datetime import UTC, datetime

from linelens.base.log import log
from linelens.boards.repeats import RepeatedFaults
from linelens.config import Config
from linelens.config.service import Service
from linelens.journal.pending import PendingWrites
from linelens.stations.decisions import CHALLENGE_MISSED
from linelens_contracts import Alarm, Outcome, Verdict


class Alarms(Service):
    """Each site of a station has its own, so that one which still works cannot clear another's."""

    def __init__(self, writes: PendingWrites) -> None:
        self._stations: list[str] = []
        self._writes = writes
        self._repeats = RepeatedFaults(writes)

    def configure(self, config: Config) -> None:
        self._stations = list(config.stations)

    def heeds_passes(self, station: str) -> bool:
        """Of boards that are not known to be bad."""
        return self._repeats.heeds_passes(station)

    def hear(self, verdict: Verdict) -> None:
        self._repeats.hear(verdict)
        if not (verdict.challenge and verdict.result):
            return
        active, site = self._active(verdict.station), verdict.site or ""
        if verdict.result.reason == CHALLENGE_MISSED:
            active[site] = verdict.serial or verdict.frame
            log.error("a known-bad board did not fail", station=verdict.station, board=active[site])
        elif verdict.result.outcome is not Outcome.FAIL or active.pop(site, None) is None:
            return
        self._writes.remember(f"alarms/{verdict.station}", json.dumps(active))
        alarm = Alarm(
            active=site in active,
            engine=verdict.engine,
            station=verdict.station,
            frame=verdict.frame,
            serial=verdict.serial or "",
            site=site,
            at=datetime.now(UTC),
        )
        self._writes.announce(alarm, verdict.station)

    @property
    def problems(self) -> list[str]:
        return [
            f"the known-bad board {board} did not fail at {station}{site and f'/{site}'}"
            for station in self._stations
            for site, board in self._active(station).items()
        ]

    def troubles(self, station: str) -> list[str]:
        """A station's active alarms, in a few words each."""
        missed = [
            f"Known-bad board {board} did not fail" for board in self._active(station).values()
        ]
        return missed + self._repeats.troubles(station)

    def _active(self, station: str) -> dict[str, str]:
        """The board that was missed, by site."""
        stored = self._writes.recall(f"alarms/{station}")
        return json.loads(stored) if stored else {}
