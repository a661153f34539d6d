"""Follows boards along their routes, and has each summarised when it is complete or overdue."""

import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable

from linelens.base.log import log, warn_sparingly
from linelens.boards.board import Board, Site
from linelens.config import Config
from linelens.config.stations import RouteConfig
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens_contracts import Disposition, Verdict

Key = tuple[str, str]
"""Route and serial."""
_SUMMARIES_PER_TICK = 32
_MAX_UNCOUNTED = 100_000


class Boards:
    def __init__(self, config: Config, journal: Journal, writes: PendingWrites) -> None:
        self.elsewhere: list[str] = []
        """The stations on the routes that other engines run."""
        self._engine = config.engine
        self._journal = journal
        self._writes = writes
        self._routes: dict[str, RouteConfig] = {}
        self._route_of: dict[str, str] = {}
        self._uncounted: deque[tuple[str, Verdict | Disposition]] = deque(maxlen=_MAX_UNCOUNTED)
        # Boards that are open, or whose latest notes the journal does not have yet.
        self._boards: dict[Key, Board] = {}
        offset = time.monotonic() - time.time()
        self._due = {(route, serial): at + offset for route, serial, at in journal.open_boards()}
        self._next_due = 0.0

    def configure(self, config: Config) -> None:
        self._routes = config.routes
        self._route_of = {s: name for name, route in config.routes.items() for s in route.stations}
        if elsewhere := [name for name in self._route_of if name not in config.stations]:
            log.info("expecting verdicts from other engines", stations=elsewhere)
        self.elsewhere = elsewhere
        # The journal has them by the machine's clock, which may have been set back since.
        for key, due in self._due.items():
            if route := config.routes.get(key[0]):
                self._due[key] = min(due, time.monotonic() + route.timeout_s)
        self._next_due = 0

    def follow(self, news: Verdict | Disposition, station: str = "") -> None:
        """A disposition does not say which station it is of."""
        if isinstance(news, Verdict):
            if news.observed or not news.result:
                return
            station = news.station
        if news.serial and station in self._route_of:
            self._uncounted.append((station, news))
            self._guarded(self._count)

    def hear(self, news: Verdict | Disposition, station: str = "") -> None:
        """Another engine's. It is acknowledged after this turn, so this turn must commit it."""
        self.follow(news, station)
        self._writes.urgent = True

    def tick(self, now: float, all_heard: bool) -> None:
        """Nothing is overdue while the verdicts of other engines may wait at the broker."""
        self._guarded(self._count)
        if now >= self._next_due and (all_heard or not self.elsewhere) and not self._uncounted:
            self._guarded(lambda: self._close_overdue(now))

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except sqlite3.Error as error:
            warn_sparingly("the journal cannot be read", "", cause=str(error))

    def _count(self) -> None:
        while self._uncounted:
            station, news = self._uncounted[0]
            if name := self._route_of.get(station):
                self._add((name, news.serial or ""), station, news)
            self._uncounted.popleft()

    def _add(self, key: Key, station: str, news: Verdict | Disposition) -> None:
        route, board = self._routes[key[0]], self._board(key)
        site = board.add(news, route) if isinstance(news, Verdict) else board.rule(station, news)
        if site is None:
            return
        self._boards[key] = board
        self._writes.put("sites", (*key, station, site.summary.site), site.model_dump_json())
        # Once a summary is out, a controller may be acting on it, so news goes out at once.
        if board.is_complete(route) or board.revision:
            self._close(key, board)
        elif key not in self._due:
            self._due[key] = time.monotonic() + route.timeout_s
            self._next_due = min(self._next_due, self._due[key])
            self._writes.put("boards", key, board.revision, time.time() + route.timeout_s, None)

    def _close_overdue(self, now: float) -> None:
        for key in [key for key, due in self._due.items() if due <= now][:_SUMMARIES_PER_TICK]:
            self._close(key, self._board(key))
        self._next_due = min(self._due.values(), default=math.inf)

    def _close(self, key: Key, board: Board) -> None:
        name, serial = key
        if route := self._routes.get(name):
            summary = board.summarise(serial, name, route, self._engine)
            self._writes.announce(summary)
        self._due.pop(key, None)
        self._boards[key] = board
        self._writes.put("boards", key, board.revision, None, time.time())
        self._writes.once_written(lambda: self._forget(key))

    def _forget(self, key: Key) -> None:
        self._boards.pop(key, None)

    def _board(self, key: Key) -> Board:
        if key in self._boards:
            return self._boards[key]
        revision, sites = self._journal.board(*key)
        return Board(revision, map(Site.model_validate_json, sites))
