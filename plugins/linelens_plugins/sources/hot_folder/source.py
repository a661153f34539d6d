"""Decides whose turn it is: new files first, and those from before the start in between."""

import heapq
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue

from linelens.sdk import Feed, Result, Source
from linelens_plugins.sources.hot_folder.arrival import Arrival, NotYet, Place, place_mark
from linelens_plugins.sources.hot_folder.names import Name, as_text, read_name
from linelens_plugins.sources.hot_folder.settings import Settings
from linelens_plugins.sources.hot_folder.watching import Found, Stamp, Watcher
from linelens_plugins.sources.hot_folder.wholeness import is_local

_IDLE_S = 0.25
_HUNG_S = 60
_REMEMBERED = 20_000
# With one more frame of the largest size, a station can still hold it all.
_UNANSWERED_BYTES = 250_000_000


class HotFolder(Source[Settings]):
    name = "hot-folder"
    Settings = Settings

    def run(self, feed: Feed) -> None:
        folder = self.settings.folder.expanduser().resolve()
        Dispatcher(Place(folder, is_local(folder), self.settings, feed, set())).run()


class Dispatcher:
    """Other threads reach it only through its queue of events."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._feed = place.feed
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._arrivals: dict[str, Arrival] = {}
        self._turns: list[tuple[float, int, str]] = []
        self._order = count()
        self._backlog: OrderedDict[str, Arrival] = OrderedDict()
        self._done: OrderedDict[str, Stamp] = OrderedDict()
        self._unanswered = self._unanswered_bytes = 0

    def run(self) -> None:
        place = self._place
        with closing(Watcher(place.folder, place.local, place.feed, self._on_new)) as watcher:
            watcher.start(self._on_old)
            while watcher.failure is None:
                self._feed.ready(_HUNG_S)
                with suppress(Empty):
                    self._events.get(timeout=self._take_a_turn())()
                    for _ in range(self._events.qsize()):
                        self._events.get()()
            raise watcher.failure

    def _take_a_turn(self) -> float:
        """Returns how long there is nothing to do."""
        if self._unanswered_bytes >= _UNANSWERED_BYTES:
            return _IDLE_S
        now, free = time.monotonic(), self._feed.capacity - self._unanswered
        may_send = bool(self._turns) and self._unanswered < self._feed.burst
        if may_send and self._turns[0][0] <= now:
            look_at, _, frame = heapq.heappop(self._turns)
            if frame in self._arrivals and self._arrivals[frame].look_at == look_at:
                self._try(frame, self._arrivals.pop(frame), now)
        elif self._backlog and (free > 1 or not self._unanswered):  # A worker is kept for the new.
            frame, arrival = self._backlog.popitem(last=False)
            arrival.files = {v: it for v, it in arrival.files.items() if self._is_fresh(*it)}
            self._try(frame, arrival, now)
        else:
            return min(self._turns[0][0] - now, _IDLE_S) if may_send else _IDLE_S
        return 0

    def _try(self, frame: str, arrival: Arrival, now: float) -> None:
        try:
            answer = arrival.send(self._place, now)
        except NotYet as not_yet:
            self._queue(frame, arrival, now + not_yet.wait_s)
            return
        for stamp, path in arrival.files.values():
            self._done[path] = stamp
            self._done.move_to_end(path)
        while len(self._done) > _REMEMBERED:
            self._done.popitem(last=False)
        if answer:
            self._unanswered += 1
            self._unanswered_bytes += arrival.size
            self._place.unanswered.update(arrival.contents)
            answered = partial(self._answered, frame, arrival, answer)
            answer.add_done_callback(lambda _: self._events.put(answered))

    def _answered(self, frame: str, arrival: Arrival, answer: Future[Result]) -> None:
        self._unanswered -= 1
        self._unanswered_bytes -= arrival.size
        self._place.unanswered.difference_update(arrival.contents)
        if answer.result().reason == "journal-unavailable" and frame not in self._arrivals:
            self._queue(frame, arrival, time.monotonic() + self._place.settings.patience_s)

    def _queue(self, frame: str, arrival: Arrival, look_at: float) -> None:
        self._arrivals[frame], arrival.look_at = arrival, look_at
        heapq.heappush(self._turns, (look_at, next(self._order), frame))

    def _on_new(self, found: Found) -> None:
        self._events.put(partial(self._note_new, found))

    def _note_new(self, found: Found) -> None:
        now = time.monotonic()
        for stamp, path in found:
            if self._is_fresh(stamp, path) and (name := self._name(stamp, path)):
                known = self._arrivals.get(name.frame) or self._backlog.pop(name.frame, None)
                arrival = known or Arrival(name.header, now)
                if arrival.files.get(name.view) != (stamp, path):
                    arrival.files[name.view], arrival.changed_at = (stamp, path), now
                arrival.rewritten |= path in self._done
                self._queue(name.frame, arrival, min(now, arrival.look_at or now))

    def _on_old(self, found: Found) -> None:
        """On the listing's thread, since it takes seconds for a large folder."""
        now, backlog = time.monotonic(), OrderedDict[str, Arrival]()
        for stamp, path in found:
            if not self._feed.is_marked(place_mark(path, stamp)) and (
                name := self._name(stamp, path)
            ):
                arrival = backlog.setdefault(name.frame, Arrival(name.header, now))
                arrival.files[name.view] = stamp, path
        self._events.put(partial(self._note_old, backlog))

    def _note_old(self, backlog: OrderedDict[str, Arrival]) -> None:
        self._backlog = backlog
        for frame, arrival in list(self._arrivals.items()):
            if older := backlog.pop(frame, None):  # Its other views came before the start.
                arrival.files = older.files | arrival.files
                self._queue(frame, arrival, time.monotonic())

    def _is_fresh(self, stamp: Stamp, path: str) -> bool:
        return self._done.get(path) != stamp

    def _name(self, stamp: Stamp, path: str) -> Name | None:
        settings = self._place.settings
        if settings.since and stamp.modified_ns / 1e9 < settings.since.timestamp():
            return None
        if (name := read_name(path, settings.pattern, self._feed.views)) is None:
            event = "passed over a file whose name does not fit the pattern, or a view in use"
            self._feed.warn(event, file=as_text(path))
        return name
