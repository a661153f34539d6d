"""The line as it is now. All who look share one question to the engine, and its pictures."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field

from linelens.console.link import EngineLink
from linelens.console.pictures import Shown, show
from linelens.console.protocol import Look, Preview, Snapshot

_PATIENCE_S = 3
_FRESH_S = 0.2
_SHORTEST_HOLD_S, _LONGEST_HOLD_S = 0.4, 2
_HOLD_PER_SECOND_OF_WORK = 50
_TILE_PIXELS = 960


@dataclass
class Held:
    """One of a station's latest frames."""

    preview: Preview
    grids: set[str]
    """Those of its views."""
    since: float = field(default_factory=time.monotonic)
    work_s: float = 0
    tiles: dict[str, Shown | None] = field(default_factory=dict)

    @property
    def is_due(self) -> bool:
        """Pictures that are dear to draw change less often."""
        hold_s = min(max(self.work_s * _HOLD_PER_SECOND_OF_WORK, _SHORTEST_HOLD_S), _LONGEST_HOLD_S)
        return time.monotonic() >= self.since + hold_s

    def draw_tile(self, view: str) -> None:
        began = time.thread_time()
        self.tiles[view] = show(self.preview.views[view], view in self.grids, _TILE_PIXELS)
        self.work_s += time.thread_time() - began


class Live:
    def __init__(self, engine: EngineLink) -> None:
        self._engine = engine
        # The one before stays, since a browser asks for a picture a moment after it hears of it.
        self._held: dict[str, deque[Held]] = {}
        self._looking: asyncio.Future[Snapshot] | None = None
        self._looked_at = 0.0
        self.drawing = asyncio.Lock()
        """One picture at a time, so that the workers keep their cores."""

    async def snapshot(self) -> Snapshot:
        """With no frames. It comes from the loop that decides, so it shows that that turns."""
        snapshot: Snapshot = await self._engine.ask(Look(), _PATIENCE_S)
        return snapshot

    async def watch(self) -> Snapshot:
        """As `sight`, but it brings `latest` up to date."""
        looking, now = self._looking, time.monotonic()
        if looking is None or (looking.done() and now > self._looked_at + _FRESH_S):
            self._looked_at = now
            looking = self._looking = asyncio.ensure_future(self._look())
        return await asyncio.shield(looking)

    def latest(self, station: str) -> Held | None:
        return held[-1] if (held := self._held.get(station)) else None

    def find(self, row: int) -> Held | None:
        """Any thread may ask."""
        held = (each for station in self._held.values() for each in tuple(station))
        return next((each for each in held if each.preview.row == row), None)

    async def tile(self, held: Held, view: str) -> Shown | None:
        async with self.drawing:
            if view not in held.tiles:
                await asyncio.to_thread(held.draw_tile, view)
        return held.tiles[view]

    async def _look(self) -> Snapshot:
        names = self._held or (await self.snapshot()).stations
        latest = {name: self.latest(name) for name in names}
        due = {
            name: held.preview.total if held else 0
            for name, held in latest.items()
            if held is None or held.is_due
        }
        snapshot: Snapshot = await self._engine.ask(Look(due), _PATIENCE_S)
        self._held = {name: self._held.get(name) or deque(maxlen=2) for name in snapshot.stations}
        for name, preview in snapshot.previews.items():
            grids = {view for view in preview.views if snapshot.is_grid(name, view)}
            self._held[name].append(Held(preview, grids))
        return snapshot._replace(previews={})
