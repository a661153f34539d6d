"""What is known of one board on one route. It has no I/O and no clock."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import BaseModel

from linelens.config.stations import RouteConfig
from linelens.stations.decisions import CHALLENGE_MISSED
from linelens_contracts import BoardSummary, Disposition, Outcome, SiteSummary, Verdict, worst

# A verdict that comes again after so many others changes no outcome, only the revision.
_REMEMBERED = 16


class Standing(BaseModel):
    """How one frame of a site stands."""

    frame: str
    n: int
    """Its result's; or 0 for frames that cannot be told apart, and so cannot be overruled."""
    outcome: Outcome
    reason: str
    by: str = ""
    revision: int = 0


class Site(BaseModel):
    summary: SiteSummary
    """As the engine decided."""
    first_attempt: int
    count: int = 0
    """The most sites that a frame said its station has."""
    names: list[str] = []
    """The sites that a frame named, where no other site of the station has them already."""
    challenge: bool = False
    heard: list[tuple[str, int]] = []
    frames: list[Standing] = []
    """Those of the highest attempt that did not pass, or that an operator decided on."""

    def model_post_init(self, _: object) -> None:
        if self.heard and not self.frames:  # A journal of format 2 has only the worst.
            self.note(self.summary, self.heard[0][1] if len(self.heard) == 1 else 0)

    @property
    def standing(self) -> SiteSummary:
        """With what operators decided. Accepting one frame leaves the others as they are."""
        if not any(each.by for each in self.frames):
            return self.summary
        counting = max(self.frames, key=lambda each: each.outcome.severity)
        update = counting.model_dump(exclude={"n", "revision"})
        if self.summary.attempt == self.first_attempt:
            update["first_outcome"] = worst([self.summary.first_outcome, counting.outcome])
        return self.summary.model_copy(update=update)

    def note(self, frame: SiteSummary, n: int) -> None:
        if frame.outcome is Outcome.PASS:
            return
        new = Standing(frame=frame.frame, n=n, outcome=frame.outcome, reason=frame.reason)
        if len(self.frames) >= _REMEMBERED:
            new.n = 0
            new = max(self.take(0) or new, new, key=lambda each: each.outcome.severity)
        self.frames = [*self.frames, new]

    def take(self, n: int) -> Standing | None:
        found = next((each for each in self.frames if each.n == n), None)
        self.frames = [each for each in self.frames if each is not found]
        return found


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
        if attempt > old.attempt:
            first, site.frames = site.standing.first_outcome, []
        if attempt >= old.attempt:
            site.note(new, result.n)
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

    def rule(self, station: str, told: Disposition) -> Site | None:
        """Take account of an operator's decision. Returns its site, or None if it is no news."""
        sites = self._stations[station]
        site = sites.get(told.site) if told.site else sites.get(told.frame) or sites.get("")
        if site is None or told.attempt != site.summary.attempt:
            return None
        if any(each.n == told.n and each.revision >= told.revision for each in site.frames):
            return None
        site.take(told.n)
        site.frames.append(Standing.model_validate(told, from_attributes=True))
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
        standing = [site.standing for site in sites]
        seen = [(each.outcome, each.reason) for each in standing]
        outcome, reason = max(absent + seen, key=lambda each: each[0].severity)
        first = worst([*(it for it, _ in absent), *(each.first_outcome for each in standing)])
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
            sites=standing,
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
