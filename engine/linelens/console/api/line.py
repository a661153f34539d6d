"""The line as it is now."""

import asyncio
import sqlite3
import time
from collections import Counter
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, Field

from linelens.console.history import trends
from linelens.console.protocol import Snapshot
from linelens.console.site import Site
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


class Line(BaseModel):
    status: Status
    now: float
    counted_from: float
    waiting: int
    stations: dict[str, Station]


class _Counts:
    """Shared by all who look. The line is still shown if they cannot be had."""

    def __init__(self, site: Site) -> None:
        self.since, self.by_station = 0, dict[str, Counter[str]]()
        self._site = site
        self._due_at = 0.0
        self._counting: asyncio.Future[None] | None = None

    async def update(self) -> None:
        if time.monotonic() >= self._due_at and (not self._counting or self._counting.done()):
            self._due_at = time.monotonic() + _COUNT_EVERY_S
            self._counting = asyncio.ensure_future(asyncio.to_thread(self._count))
            await asyncio.wait([self._counting], timeout=0.1)

    def _count(self) -> None:
        try:
            with self._site.index.reading(fresh=False) as database:
                self.since, self.by_station = trends.of_late(database)
        except sqlite3.Error:
            self.by_station = {}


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
            latest=seen and Latest(row=seen.row, views=[*seen.views], verdicts=[*seen.verdicts]),
        )

    @app.get("/api/line", summary="The status, and each station's figures and latest frame")
    async def line() -> Line:
        await counts.update()
        snapshot = await site.live.watch()
        return Line(
            status=snapshot.status,
            now=time.time(),
            counted_from=counts.since,
            waiting=sum(each["waiting"] for each in counts.by_station.values()),
            stations={name: station(name, snapshot) for name in snapshot.stations},
        )
