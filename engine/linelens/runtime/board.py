"""What is known of one board on one route. It has no I/O and no clock."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import BaseModel

from linelens.config.stations import RouteConfig
from linelens.runtime.decisions import CHALLENGE_MISSED
from linelens_contracts import BoardSummary, Outcome, SiteSummary, Verdict, worst

# A verdict that comes again after so many others changes no outcome, only the revision.
_REMEMBERED = 16


class Site(BaseModel):
    summary: SiteSummary
    first_attempt: int
    count: int = 0
    """The most sites that a frame said its station has."""
    names: list[str] = []
    """The sites that a frame named, where no other site of the station has them already."""
    challenge: bool = False
    heard: list[tuple[str, int]] = []


class Board:
    def __init__(self, revision: int = 0, sites: Iterable[Site] = ()) -> None:
        self.revision = revision
        self._stations: dict[str, dict[str, Site]] = defaultdict(dict)
        self._counts: dict[str, int] = defaultdict(int)
        self._names: dict[str, set[str]] = defaultdict(set)
        for site in sites:
            self._keep(site)

    def add(self, verdict: Verdict, route: RouteConfig) -> Site | None:
        """Take account of a verdict's frame. Returns its site, or None if that was done before."""
        result, station, attempt = verdict.result, verdict.station, verdict.attempt or 0
        assert result is not None
        sites = verdict.sites or route.sites.get(station, 0)
        count, names = (sites, []) if isinstance(sites, int) else (0, sites)
        # Frames that are known to be several, and do not say where they are, count one by one.
        name = verdict.site or (verdict.frame if count > 1 else "")
        new = SiteSummary(
            station=station,
            site=name,
            frame=verdict.frame,
            attempt=attempt,
            outcome=result.outcome,
            reason=result.reason,
            first_outcome=result.outcome,
        )
        site = self._stations[station].get(name) or Site(summary=new, first_attempt=attempt)
        if (verdict.frame, result.n) in site.heard:
            return None
        old, first = site.summary, site.summary.first_outcome
        if attempt <= site.first_attempt:
            first = worst([first, new.outcome]) if attempt == site.first_attempt else new.outcome
        counting = max(old, new, key=lambda each: (each.attempt, each.outcome.severity))
        site.summary = counting.model_copy(update={"first_outcome": first})
        site.first_attempt = min(site.first_attempt, attempt)
        site.count = max(site.count, count)
        site.names = [*site.names, *(each for each in names if each not in self._names[station])]
        site.challenge |= verdict.challenge
        site.heard = [*site.heard[-_REMEMBERED:], (verdict.frame, result.n)]
        self._keep(site)
        return site

    def is_complete(self, route: RouteConfig) -> bool:
        """Never, where a station has sites and nothing says how many: only time can tell."""
        return all(
            not self._missing_at(station) and self._is_bounded(station)
            for station in route.stations
        )

    def summarise(self, serial: str, name: str, route: RouteConfig, engine: str) -> BoardSummary:
        self.revision += 1
        stations = dict.fromkeys(route.stations)
        sites = [site for station in stations for site in self._stations[station].values()]
        missing = [each for station in stations for each in self._missing_at(station)]
        challenge = any(site.challenge for site in sites)
        absent = [(Outcome.ERROR, "missing-report")] if missing or not sites else []
        seen = [(site.summary.outcome, site.summary.reason) for site in sites]
        outcome, reason = max(absent + seen, key=lambda each: each[0].severity)
        first = worst([*(it for it, _ in absent), *(site.summary.first_outcome for site in sites)])
        if challenge and outcome is Outcome.PASS:
            outcome, reason = Outcome.ERROR, CHALLENGE_MISSED
        return BoardSummary(
            serial=serial,
            route=name,
            revision=self.revision,
            code=outcome.code,
            outcome=outcome,
            reason=reason,
            first_outcome=first,
            challenge=challenge,
            missing=missing,
            sites=[site.summary for site in sites],
            engine=engine,
            at=datetime.now(UTC),
        )

    def _keep(self, site: Site) -> None:
        station = site.summary.station
        self._stations[station][site.summary.site] = site
        self._counts[station] = max(self._counts[station], site.count)
        self._names[station].update(site.names)

    def _is_bounded(self, station: str) -> bool:
        whole = self._stations[station].keys() == {""}
        return whole or bool(self._counts[station] or self._names[station])

    def _missing_at(self, station: str) -> list[str]:
        if not (heard := self._stations[station]):
            return [station]
        missing = [f"{station}/{name}" for name in sorted(self._names[station] - heard.keys())]
        count = self._counts[station]
        # A picture of the whole board does not stand in for one of several sites.
        unnamed = count - len(heard) + (count > 1 and "" in heard) - len(missing)
        return [*missing, f"{station}/{unnamed} of {count}"] if unnamed > 0 else missing
