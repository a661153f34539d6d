"""Follows boards along their routes, and has each summarised when it is complete or overdue."""

import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable

from linelens.base.log import log, warn_sparingly
from linelens.base.ticks import date_of, tick_of
from linelens.boards.board import Board
from linelens.boards.panels import PanelPlace, each_serial
from linelens.boards.routes import Routes
from linelens.boards.stored import read_sites
from linelens.config import Config
from linelens.config.service import Service
from linelens.journal.counters import FIRST_REVISION
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens_contracts import Disposition, Verdict
from linelens_contracts.spelling import canonical

Key = tuple[str, str]
"""Route and canonical serial."""
_News = tuple[str, Verdict | Disposition, PanelPlace | None]
_SUMMARIES_PER_TICK = 32
_MAX_UNCOUNTED = 100_000
# A summary lists every site. So for a large board, news that leaves its outcome is gathered.
_MANY_SITES, _GATHER_S_PER_SITE = 64, 0.002
_MOST_LARGE_BOARDS = 8


class Boards(Service):
    def __init__(
        self,
        engine: str,
        journal: Journal,
        writes: PendingWrites,
        taking: Callable[[], bool],
        all_heard: Callable[[], bool],
    ) -> None:
        """Nothing is overdue until `all_heard`: other engines' verdicts may wait at the broker."""
        self.elsewhere: list[str] = []
        """The stations on the routes that other engines run."""
        self._engine = engine
        self._journal = journal
        self._writes = writes
        self._taking = taking
        self._all_heard = all_heard
        self._routes = Routes(writes)
        self._uncounted: deque[_News] = deque(maxlen=_MAX_UNCOUNTED)
        # Boards that are due a summary, or whose latest news the journal does not have yet.
        self._boards: dict[Key, Board] = {}
        self._large: dict[Key, Board] = {}
        """The last that were closed. Reading one back for its rework would stall the loop."""
        self._due = {(route, serial): tick_of(at) for route, serial, at in journal.open_boards()}
        self._next_due = 0.0
        self._gathering: set[Key] = set()
        """Of those that are due, the ones that wait for no station."""
        self._unrouted: set[Key] = set()
        """Those that entered a route which had been removed. They get a summary if it returns."""

    def configure(self, config: Config) -> None:
        removed = {name for name, route in self._routes.by_name.items() if route.removed_at}
        self._routes.configure(config, {route for route, _ in self._due})
        if elsewhere := self._routes.elsewhere:
            log.info("expecting verdicts from other engines", stations=elsewhere)
        self.elsewhere = elsewhere
        # The journal has them by the machine's clock, which may have been set back since.
        for key, due in self._due.items():
            if route := config.routes.get(key[0]):
                self._due[key] = min(due, time.monotonic() + route.timeout_s)
        self._guarded(lambda: self._resume(removed & config.routes.keys()))
        self._next_due = 0

    def follows(self, station: str) -> bool:
        return bool(self._routes.of(station))

    def count(self, news: Verdict | Disposition, station: str = "") -> None:
        """A disposition does not say which station it is of."""
        if isinstance(news, Verdict):
            if news.observed or not news.result:
                return
            station = news.station
        if self._routes.of(station):
            self._uncounted.extend((station, *each) for each in each_serial(news))
            self._guarded(self._count)

    def hear(self, news: Verdict | Disposition, station: str = "") -> None:
        """Another engine's. It is acknowledged after this turn, so this turn must commit it."""
        self.count(news, station)
        self._writes.urgent = True

    def tick(self, now: float) -> None:
        if not self._taking():
            return
        self._guarded(self._count)
        all_heard = not self._uncounted and (not self.elsewhere or self._all_heard())
        if now >= self._next_due and all_heard:
            self._guarded(lambda: self._close_overdue(now))

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except sqlite3.Error as error:
            warn_sparingly("the journal cannot be read", "", cause=str(error))

    def _resume(self, routes: set[str]) -> None:
        """They had been removed, and are back."""
        for key in [key for key in self._due if key[0] in routes]:
            self._unrouted.discard(key)
            if (board := self._board(key)).is_complete(self._routes.by_name[key[0]].config):
                self._close(key, board)

    def _count(self) -> None:
        while self._uncounted:
            station, news, place = self._uncounted[0]
            if (route := self._routes.of(station)) and (serial := canonical(news.serial)):
                self._add((route, serial), station, news, place)
            self._uncounted.popleft()

    def _add(
        self, key: Key, station: str, news: Verdict | Disposition, place: PanelPlace | None
    ) -> None:
        known, board = self._routes.by_name[key[0]], self._board(key)
        route, visit, had_trouble = known.config, board.visit, board.has_trouble
        waiting = key in self._due and not (key in self._gathering or board.is_complete(route))
        told = board.outcome(route) if board.revision and not waiting else None
        if isinstance(news, Verdict):
            site = board.add(news, route, waiting, place)
        else:
            site = board.rule(station, news)
        if site is None:
            return
        self._boards[key] = board
        self._writes.put_site(*key, station, site.key, site.model_dump_json())
        if board.visit != visit or not (waiting or board.revision):
            told = None
            self._gathering.discard(key)
            self._wait(key, board, route.timeout_s)
            if known.removed_at and not board.revision:
                self._unrouted.add(key)
        if key in self._unrouted:
            return
        if told is None and not board.is_complete(route):
            if board.revision and board.has_trouble and not had_trouble:
                self._summarise(key, board)  # Its last summary may be a pass.
                self._writes.put_board(*key, board.revision, date_of(self._due[key]))
        # Once a summary is out, a controller may be acting on it, so a change goes out at once.
        elif len(board.sites) <= _MANY_SITES or board.outcome(route) is not told:
            self._close(key, board)
        elif key not in self._gathering:
            self._gathering.add(key)
            self._wait(key, board, _GATHER_S_PER_SITE * len(board.sites))

    def _wait(self, key: Key, board: Board, seconds: float) -> None:
        self._due[key] = due = time.monotonic() + seconds
        self._next_due = min(self._next_due, due)
        self._writes.put_board(*key, board.revision, date_of(due))

    def _close_overdue(self, now: float) -> None:
        for key in [key for key, due in self._due.items() if due <= now][:_SUMMARIES_PER_TICK]:
            route = self._routes.by_name.get(key[0])
            if key in self._unrouted and route and route.is_followed:
                self._wait(key, self._boards[key], route.config.timeout_s)
            else:
                self._close(key, self._board(key))
        self._next_due = min(self._due.values(), default=math.inf)

    def _close(self, key: Key, board: Board) -> None:
        if key[0] in self._routes.by_name and key not in self._unrouted:
            self._summarise(key, board)
        self._due.pop(key, None)
        self._gathering.discard(key)
        self._unrouted.discard(key)
        self._boards[key] = board
        self._writes.put_board(*key, board.revision, None)
        self._writes.once_written(lambda: self._forget(key))

    def _summarise(self, key: Key, board: Board) -> None:
        route = self._routes.by_name[key[0]].config
        board.revision = max(board.revision, self._writes.counter(FIRST_REVISION) or 0)
        self._writes.announce(board.summarise(key[0], route, self._engine))

    def _forget(self, key: Key) -> None:
        if key in self._due or (board := self._boards.pop(key, None)) is None:
            return
        if len(board.sites) > _MANY_SITES:
            self._large.pop(key, None)
            self._large[key] = board
            if len(self._large) > _MOST_LARGE_BOARDS:
                del self._large[next(iter(self._large))]

    def _board(self, key: Key) -> Board:
        if key in self._boards:
            return self._boards[key]
        if key in self._large:
            return self._large[key]
        revision, sites = self._journal.board(*key)
        return Board(key[1], revision, read_sites(sites))
