"""Decides whose turn it is: new files first, and those from before the start in between."""

import heapq
import math
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue

from linelens.sdk import Capture, Feed, Result, Source
from linelens_plugins.sources.hot_folder.arrival import Arrival
from linelens_plugins.sources.hot_folder.files import File, NotYet, Place, place_mark
from linelens_plugins.sources.hot_folder.names import Name, as_text, read_name
from linelens_plugins.sources.hot_folder.newest import newest_pictures
from linelens_plugins.sources.hot_folder.settings import Settings
from linelens_plugins.sources.hot_folder.watching import Found, Stamp, Watcher
from linelens_plugins.sources.hot_folder.wholeness import is_local

_IDLE_S = 0.25
_HUNG_S = 60
_REMEMBERED = 20_000
# With one more frame of the largest size, a station can still hold it all.
_UNANSWERED_BYTES = 250_000_000


class HotFolder(Source[Settings]):
    """A folder into which an AOI machine or a camera saves its pictures."""

    name = "hot-folder"
    Settings = Settings

    def preview(self) -> Generator[Capture | None, None, None]:
        for data in newest_pictures(self.settings.folder.expanduser()):
            yield Capture(data) if data else None

    def run(self, feed: Feed) -> None:
        folder = self.settings.folder.expanduser().resolve()
        Dispatcher(Place(folder, is_local(folder), self.settings, feed, set())).run()


class Dispatcher:
    """Other threads reach it only through its queue of events."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._feed = place.feed
        self._made_at = time.monotonic()
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._arrivals: dict[str, Arrival] = {}
        self._turns: list[tuple[float, int, str]] = []
        self._order = count()
        self._backlog: OrderedDict[str, Arrival] = OrderedDict()
        self._done: OrderedDict[str, Stamp] = OrderedDict()
        self._unanswered = self._unanswered_bytes = 0
        self._to_peek_at: deque[str] = deque(maxlen=_REMEMBERED)

    def run(self) -> None:
        place = self._place
        with closing(Watcher(place.folder, place.local, place.feed, self._on_new)) as watcher:
            self._watcher = watcher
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
            return 0 if self._peek() else _IDLE_S
        now, free = time.monotonic(), self._feed.capacity - self._unanswered
        may_send = bool(self._turns) and self._unanswered < self._feed.burst
        if may_send and self._turns[0][0] <= now:
            look_at, _, frame = heapq.heappop(self._turns)
            if frame in self._arrivals and self._arrivals[frame].look_at == look_at:
                self._try(frame, self._arrivals.pop(frame), now)
        elif self._backlog and (free > 1 or not self._unanswered):  # A worker is kept for the new.
            frame, arrival = self._backlog.popitem(last=False)
            arrival.files = {
                v: it for v, it in arrival.files.items() if self._is_fresh(it.stamp, it.path)
            }
            self._try(frame, arrival, now)
        elif not self._peek():
            return min(self._turns[0][0] - now, _IDLE_S) if may_send else _IDLE_S
        return 0

    def _peek(self) -> bool:
        """Look into a frame that has to wait, so that it shows if it is overwritten meanwhile."""
        if not self._to_peek_at:
            return False
        if arrival := self._arrivals.get(frame := self._to_peek_at.popleft()):
            self._look(frame, arrival, time.monotonic(), peek=True)
        return True

    def _look(self, frame: str, arrival: Arrival, now: float, peek: bool) -> None:
        if not arrival.lost:
            arrival.restat(self._place, now)
            for earlier in arrival.part_with_earlier(self._place, now, peek):
                self._note_done(earlier)
                self._queue(f"{frame}/{next(self._order)}", earlier, 0)

    def _note_done(self, arrival: Arrival) -> None:
        for file in arrival.files.values():
            self._done[file.path] = file.stamp
            self._done.move_to_end(file.path)
        while len(self._done) > _REMEMBERED:
            self._done.popitem(last=False)

    def _try(self, frame: str, arrival: Arrival, now: float) -> None:
        self._look(frame, arrival, now, peek=False)
        if self._turns and self._turns[0][0] == 0 and not arrival.lost:  # The earlier board first.
            self._queue(frame, arrival, now)
            return
        try:
            answer = arrival.send(self._place, now)
        except NotYet as not_yet:
            self._queue(frame, arrival, now + not_yet.wait_s)
            self._to_peek_at.append(frame)
            return
        if not arrival.lost:
            self._note_done(arrival)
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
        # A share has a clock of its own, which is believed only as far as the listings allow.
        not_before = -math.inf if self._place.local else self._watcher.looked_at
        self._events.put(partial(self._note_new, found, not_before))

    def _note_new(self, found: Found, not_before: float = -math.inf) -> None:
        now = time.monotonic()
        for stamp, path in found:
            if self._is_fresh(stamp, path) and (name := self._name(stamp, path)):
                known = self._arrivals.get(name.frame) or self._backlog.pop(name.frame, None)
                arrival = known or Arrival(name, now)
                arrival.note(name.view, _file(stamp, path, not_before, path in self._done), now)
                self._queue(name.frame, arrival, min(now, arrival.look_at or now))
                self._to_peek_at.append(name.frame)

    def _on_old(self, found: Found) -> None:
        """On the listing's thread, since it takes seconds for a large folder."""
        now, backlog = time.monotonic(), OrderedDict[str, Arrival]()
        for stamp, path in found:
            if not self._feed.is_marked(place_mark(path, stamp)) and (
                name := self._name(stamp, path)
            ):
                arrival = backlog.setdefault(name.frame, Arrival(name, now))
                arrival.files[name.view] = file = _file(stamp, path)
                if not self._place.local:  # Its clock may be ahead.
                    file.tick = min(file.tick, self._made_at - _IDLE_S)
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


def _file(stamp: Stamp, path: str, not_before: float = -math.inf, rewritten: bool = False) -> File:
    """It came at its change time, which unlike the time of modification no copy brings along."""
    age_s = max(0, time.time() - stamp.changed_ns / 1e9)
    return File(path, stamp, stamp.changed_ns, max(time.monotonic() - age_s, not_before), rewritten)
