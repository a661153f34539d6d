"""What is known of one board on one route. It has no I/O and no clock.

It passes only on evidence: every site of every station has passed since it last entered the
route, and nothing newer says otherwise.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

from linelens.boards.coverage import Coverage, site_count
from linelens.boards.panels import PanelPlace
from linelens.boards.site import NO_VISIT, Site, SiteFrame
from linelens.config.stations import RouteConfig
from linelens.stations.decisions import CHALLENGE_MISSED
from linelens_contracts import BoardSummary, Disposition, Outcome, Verdict, worst
from linelens_contracts.spelling import canonical

_ROUNDING_S = 0.002
"""Times on the bus are cut to milliseconds."""


class Board:
    def __init__(self, key: str, revision: int = 0, sites: Iterable[Site] = ()) -> None:
        self.revision = revision
        self.sites = {(site.station, site.key): site for site in sites}
        self._last = last = max(self.sites.values(), key=lambda it: it.order, default=None)
        self.serial = (last.serial or key) if last else ""
        """As its summaries spell it."""
        self.visit, self._entered_at = (last.visit, last.entered_at) if last else (0, 0.0)
        self._challenge = any(site.challenge for site in self.sites.values())
        self._survey()

    @property
    def has_trouble(self) -> bool:
        """Whether a frame stands against it."""
        return bool(self._trouble)

    def add(
        self, verdict: Verdict, route: RouteConfig, waiting: bool, place: PanelPlace | None = None
    ) -> Site | None:
        """Take account of a verdict's frame. Returns its site, or None if that was done before.

        It is `waiting` from when it enters until it is complete or overdue.
        """
        result, station, attempt = verdict.result, verdict.station, verdict.attempt or 0
        assert result is not None
        routed = route.sites.get(station)
        count = max(site_count(verdict.sites), site_count(routed), self._at(station).count)
        # Frames that are known to be several, and do not say where they are, count one by one.
        anonymous = count > 1 and not canonical(verdict.site)
        name = verdict.frame if anonymous else verdict.site
        site = self._site(station, name, attempt, result.outcome)
        if (verdict.frame, result.n) in site.heard:
            return None
        site.anonymous = anonymous
        accepted_at = verdict.decided_at.timestamp() - verdict.latency_ms / 1000
        if station == route.stations[0] and self._enters(site, attempt, count, route, waiting):
            self.visit, self._entered_at = self.visit + 1, accepted_at
            self._survey()
        # Another engine's verdict can be long on its way.
        visit = self.visit if accepted_at + _ROUNDING_S >= self._entered_at else NO_VISIT
        site.add(
            SiteFrame(
                **result.model_dump(include={"frame", "n", "outcome", "reason"}),
                attempt=attempt,
                rank=max(attempt, site.rank(self.visit)),
                visit=visit,
                judged=result.outcome,
                boards=result.panel,
                **place._asdict() if place else {},
            ),
            self.visit,
        )
        site.challenge |= verdict.challenge
        self._challenge |= verdict.challenge
        self._stamp(site, verdict.serial or "")
        for sites in verdict.sites, routed:
            site.count = max(site.count, site_count(sites), count if anonymous else 0)
            site.names += self._at(station).unannounced(sites)
            self._keep(site)
        self._at(station).note_route(routed)
        return site

    def rule(self, station: str, told: Disposition) -> Site | None:
        """Take account of an operator's decision. Returns its site, or None if it is no news."""
        site = self._site(station, told.frame, told.attempt, told.outcome)
        if canonical(told.site) or not site.anonymous:
            site = self._site(station, told.site, told.attempt, told.outcome)
        if not (site.frames or told.outcome is Outcome.FAIL) or not site.rule(told, self.visit):
            return None
        if not site.heard:  # Its frame came before the station was on the route.
            self._stamp(site, told.serial)
        self._keep(site)
        return site

    def is_complete(self, route: RouteConfig) -> bool:
        return all(self._at(each).is_complete(route.sites.get(each)) for each in route.stations)

    def outcome(self, route: RouteConfig) -> Outcome:
        """That of a summary, at far less cost."""
        lacks = any(self._at(each).lacks_any(route.sites.get(each)) for each in route.stations)
        standing = (
            it for (station, it), n in self._troubles.items() if n and station in route.stations
        )
        outcome = worst([Outcome.ERROR if lacks else Outcome.PASS, *standing])
        return Outcome.ERROR if self._challenge and outcome is Outcome.PASS else outcome

    def summarise(self, name: str, route: RouteConfig, engine: str) -> BoardSummary:
        self.revision += 1
        stations = {station: place for place, station in enumerate(dict.fromkeys(route.stations))}
        summaries = (site.summarise(self.visit) for site in self.sites.values())
        sites = [each for each in summaries if each and each.station in stations]
        sites.sort(key=lambda each: stations[each.station])
        missing = [it for each in stations for it in self._at(each).missing(route.sites.get(each))]
        outcome = self.outcome(route)
        reasons = ["missing-report"] if missing and outcome is Outcome.ERROR else []
        reasons += [each.reason for each in sites if each.outcome is outcome]
        firsts = [Outcome.ERROR] if missing else []
        return BoardSummary(
            serial=self.serial,
            route=name,
            revision=self.revision,
            code=outcome.code,
            outcome=outcome,
            reason=reasons[0] if reasons else CHALLENGE_MISSED,
            first_outcome=worst([*firsts, *(each.first_outcome for each in sites)]),
            challenge=self._challenge,
            missing=missing,
            sites=sites,
            engine=engine,
            at=datetime.now(UTC),
        )

    def _enters(
        self, site: Site, attempt: int, count: int, route: RouteConfig, waiting: bool
    ) -> bool:
        """Whether this frame of the first station is the board's coming back to it."""
        coverage = self._at(site.station)
        if not coverage.seen:  # Unless it was given up, this verdict has only been overtaken.
            return bool(self.revision) and not waiting
        if site.key not in coverage.seen:
            return site.anonymous and coverage.is_full(attempt, count)
        if attempt > site.rank(self.visit):
            return False
        if len(self.sites) == 1 and len(route.stations) == 1:  # There is nothing else to void.
            return False
        is_retake = site is self._last and (waiting or self.has_trouble)
        return not is_retake

    def _site(self, station: str, name: str | None, attempt: int, outcome: Outcome) -> Site:
        """A new one is not kept yet."""
        key = canonical(name)
        return self.sites.get((station, key)) or Site(
            format=4,
            station=station,
            name=name if key and name else "",
            first_attempt=attempt,
            first_outcome=outcome,
        )

    def _stamp(self, site: Site, serial: str) -> None:
        """The plainest spelling, until a controller has been told one."""
        if not (self.revision and self.serial):
            self.serial = min(self.serial or serial, serial, key=lambda each: (len(each), each))
        if site.visit != self.visit:
            site.count, site.names = 0, []
        site.order = self._last.order + 1 if self._last else 1
        site.serial, site.visit, site.entered_at = self.serial, self.visit, self._entered_at
        self._last = site

    def _survey(self) -> None:
        self._coverage: dict[str, Coverage] = {}
        self._trouble: dict[tuple[str, str], Outcome] = {}
        self._troubles: Counter[tuple[str, Outcome]] = Counter()
        """How many sites of each station stand so."""
        for site in self.sites.values():
            self._keep(site)

    def _keep(self, site: Site) -> None:
        self.sites[place := (site.station, site.key)] = site
        self._at(site.station).note(site, self.visit)
        if before := self._trouble.pop(place, None):
            self._troubles[site.station, before] -= 1
        if (frame := site.deciding(self.visit)) and frame.outcome is not Outcome.PASS:
            self._trouble[place] = frame.outcome
            self._troubles[site.station, frame.outcome] += 1

    def _at(self, station: str) -> Coverage:
        if station not in self._coverage:
            self._coverage[station] = Coverage(station)
        return self._coverage[station]
