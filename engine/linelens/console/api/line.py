"""The line as it is now."""

import asyncio
import sqlite3
import time
from collections import Counter
from typing import Any

from fastapi import FastAPI, Request
from pydantic import BaseModel, Field

from linelens.base.errors import LinelensError
from linelens.base.roles import Role
from linelens.console.access.routes import needs
from linelens.console.history import trends
from linelens.console.history.indexing import FRAMES
from linelens.console.history.search import NEWEST, Filter, find
from linelens.console.protocol import Snapshot
from linelens.console.site import Site
from linelens.journal.reads import Reader
from linelens_contracts import Outcome, Status, Verdict

_COUNT_EVERY_S = 1


class Latest(BaseModel):
    row: int | None = Field(description="Null while the journal cannot be written.")
    views: list[str]
    verdicts: list[Verdict]


class Station(BaseModel):
    per_second: float
    latency_p95_ms: float | None = Field(description="Of its last 200 frames.")
    recent: list[Outcome] = Field(description="Oldest first.")
    outcomes: dict[Outcome, int] = Field(description="Since `counted_from`.")
    waiting: int = Field(description="Frames in the review queue.")
    scopes: list[dict[str, Any]] = Field(description="The views and region of each inspection.")
    latest: Latest | None
    cycle_s: float | None = Field(description="The usual time from one board to the next.")
    stalled: bool = Field(description="No frame has come for three of its cycles.")
    troubles: list[str] = Field(description="Its alarms, and a run of frames that did not pass.")
    baseline: tuple[int, int] | None = Field(description="Frames learnt for drift, of how many.")


class Line(BaseModel):
    status: Status
    now: float
    counted_from: float
    waiting: int
    stations: dict[str, Station]
    revision: int = Field(description="Of the configuration that is in force; 0 if not known.")
    user: str | None = Field(description="Who is logged in.")
    role: Role = Field(description="Theirs. With no login, everyone is an admin.")


class _Counts:
    """Shared by all who look. The line is still shown if they cannot be had."""

    def __init__(self, site: Site) -> None:
        self.since, self.by_station = 0, dict[str, Counter[str]]()
        self.earlier: dict[str, Latest] = {}
        """Each station's last frame when the console started."""
        self._site = site
        self._recalled = False
        self._due_at = 0.0
        self._counting: asyncio.Future[None] | None = None

    async def update(self) -> None:
        if time.monotonic() >= self._due_at and (not self._counting or self._counting.done()):
            self._due_at = time.monotonic() + _COUNT_EVERY_S
            self._counting = asyncio.ensure_future(asyncio.to_thread(self._count))
            await asyncio.wait([self._counting], timeout=0.1)

    def _count(self) -> None:
        try:
            with self._site.index.with_journal(fresh=False) as (database, journal):
                self.since, self.by_station = trends.of_late(database)
                if not (self._recalled or self._site.index.behind):
                    self._recall(database, journal)
        except (sqlite3.Error, LinelensError):
            self.by_station = {}

    def _recall(self, database: sqlite3.Connection, journal: Reader) -> None:
        for name in FRAMES.values(database, "station"):
            for _, row in find(database, journal, Filter(station=name), NEWEST, 1):
                if frame := self._site.records.frame(journal, row):
                    self.earlier[name] = Latest(row=row, views=frame.views, verdicts=frame.verdicts)
        self._recalled = True


def add(app: FastAPI, site: Site) -> None:
    counts = _Counts(site)

    def station(name: str, snapshot: Snapshot) -> Station:
        figures, own = snapshot.stations[name], counts.by_station.get(name, Counter())
        seen = held.preview if (held := site.live.latest(name)) else None
        return Station(
            per_second=figures.per_second,
            latency_p95_ms=figures.latency_p95_ms,
            recent=list(figures.recent),
            outcomes={outcome: own[outcome] for outcome in Outcome},
            waiting=own["waiting"],
            scopes=[scope._asdict() for scope in snapshot.scopes[name]],
            latest=Latest(row=seen.row, views=sorted(seen.views), verdicts=[*seen.verdicts])
            if seen
            else counts.earlier.get(name),
            cycle_s=figures.cycle_s,
            stalled=figures.stalled,
            troubles=list(figures.troubles),
            baseline=figures.baseline,
        )

    @app.get("/api/line", summary="The status, and each station's figures and latest frame")
    @needs(Role.VIEWER)
    async def line(request: Request) -> Line:
        await counts.update()
        snapshot = await site.live.watch()
        return Line(
            status=snapshot.status,
            now=time.time(),
            revision=snapshot.revision,
            user=request.scope.get("user"),
            role=request.scope["role"],
            counted_from=counts.since,
            waiting=sum(each["waiting"] for each in counts.by_station.values()),
            stations={name: station(name, snapshot) for name in snapshot.stations},
        )
