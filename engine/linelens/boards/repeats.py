"""Raises an alarm when one part fails on board after board, as it does when a feeder is wrong."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from linelens.base.log import log
from linelens.journal.pending import PendingWrites
from linelens_contracts import Alarm, Outcome, Verdict
from linelens_contracts.spelling import canonical

BOARDS_IN_A_ROW = 3
_MOST_NAMED = 20
_MOST_PLACES = 10_000

Place = tuple[str, str, str, str]
"""A station, and its recipe, inspection and site."""


class RepeatedFaults:
    """An alarm outlasts a restart. It ends with a board on which none of its parts is called."""

    def __init__(self, writes: PendingWrites) -> None:
        self._writes = writes
        self._runs: dict[Place, dict[str, list[str]]] = {}
        """By part, the latest boards in a row on which it failed."""

    def heeds_passes(self, station: str) -> bool:
        return bool(self._runs or self._stored(station))

    def hear(self, verdict: Verdict) -> None:
        if verdict.outcome is Outcome.PASS and not self.heeds_passes(verdict.station):
            return
        if verdict.challenge or verdict.observed or verdict.outcome is Outcome.ERROR:
            return
        site, called = canonical(verdict.site), dict(_calls(verdict))
        place = verdict.station, verdict.recipe, verdict.inspection, site
        board, before = canonical(verdict.serial) or verdict.id, self._runs.pop(place, {})
        # A doubt about a part neither adds to its run nor ends it.
        runs = {part: before[part] for part in called.keys() & before}
        for part in (part for part, outcome in called.items() if outcome is Outcome.FAIL):
            runs[part] = list(dict.fromkeys([*runs.get(part, ()), board]))[-BOARDS_IN_A_ROW:]
        if runs and len(self._runs) < _MOST_PLACES:
            self._runs[place] = runs
        repeated = {part for part, boards in runs.items() if len(boards) == BOARDS_IN_A_ROW}
        self._update(verdict, f"{verdict.inspection}/{site}", repeated, set(called))

    def troubles(self, station: str) -> list[str]:
        parts = sorted({part for _, some in self._active(station).values() for part in some})
        verb = "fails" if len(parts) == 1 else "fail"
        return [f"{_named(parts, 4)} {verb} on board after board"] if parts else []

    def _update(self, verdict: Verdict, key: str, repeated: set[str], called: set[str]) -> None:
        active = self._active(verdict.station)
        was = dict(active)
        # What another product's parts did says nothing about this one's.
        active = {name: it for name, it in active.items() if it[0] == verdict.recipe}
        if parts := repeated | called.intersection(active.pop(key, ("", []))[1]):
            active[key] = verdict.recipe, sorted(parts)
        if active == was:
            return
        self._writes.remember(_state_name(verdict.station), json.dumps(active) if active else "")
        now, then = ({part for _, some in it.values() for part in some} for it in (active, was))
        if now == then:
            return
        if now - then:
            log.error(
                "a part fails on board after board",
                station=verdict.station,
                parts=_named(sorted(now)),
            )
        alarm = Alarm(
            alarm="repeated-fault",
            active=bool(now),
            engine=verdict.engine,
            station=verdict.station,
            frame=verdict.frame,
            serial=verdict.serial or "",
            site=verdict.site or "",
            ref=_named(sorted(now or then)),
            at=datetime.now(UTC),
        )
        self._writes.announce(alarm, verdict.station)

    def _stored(self, station: str) -> str | None:
        return self._writes.recall(_state_name(station))

    def _active(self, station: str) -> dict[str, tuple[str, list[str]]]:
        """By inspection and site, the recipe and the parts."""
        stored = json.loads(self._stored(station) or "{}")
        return {key: (recipe, parts) for key, (recipe, parts) in stored.items()}


def _calls(verdict: Verdict) -> Iterator[tuple[str, Outcome]]:
    """Each part that did not pass, and last its worst outcome. A region stands for one part."""
    named = [it for it in verdict.findings if it.ref and it.outcome not in (None, Outcome.PASS)]
    for finding in sorted(named, key=lambda each: each.outcome is Outcome.FAIL):
        yield canonical(finding.ref), finding.outcome or Outcome.REVIEW
    if verdict.region and not named and verdict.outcome is not Outcome.PASS:
        yield verdict.inspection, verdict.outcome


def _named(parts: list[str], most: int = _MOST_NAMED) -> str:
    return ", ".join(parts[:most]) + (f" and {len(parts) - most} more" if len(parts) > most else "")


def _state_name(station: str) -> str:
    return f"repeats/{station}"
