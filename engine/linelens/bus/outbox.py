"""Follows the event log, and publishes it in order until the broker has it."""

import sqlite3
import time
from collections import deque

from linelens.base.log import warn_sparingly
from linelens.bus.publisher import Late, Publisher
from linelens.journal.counters import DELIVERED
from linelens.journal.events import Cursor, Event, ResultEvent
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens_contracts import Topics

_EVENTS_PER_READ = 32
# Of processor time for a backlog in one turn, since the loop has deadlines to keep.
_BACKLOG_S = 0.01
_MAX_UNJOURNALLED = 10_000


class Outbox:
    def __init__(
        self, journal: Journal, writes: PendingWrites, publisher: Publisher, topics: Topics
    ) -> None:
        self._journal = journal
        self._writes = writes
        self._publisher = publisher
        self._topics = topics
        self._delivered = self._published = writes.cursor(DELIVERED) or Cursor()
        self._on_the_way: deque[tuple[Cursor, int]] = deque()
        """Each event, and the number of its last message."""
        self._newest_of_last_run = journal.newest
        self._unjournalled: deque[ResultEvent] = deque(maxlen=_MAX_UNJOURNALLED)
        writes.set_cursor(DELIVERED, self._delivered)
        publisher.on_up.append(self._start_over)

    @property
    def empty(self) -> bool:
        return self._delivered.reached(self._journal.end) and not self._unjournalled

    def add_unjournalled(self, event: ResultEvent) -> None:
        """It goes out behind all that the journal has."""
        self._unjournalled.append(event)

    def pump(self, now: float) -> None:
        has_room, end = self._publisher.has_room, self._journal.end
        self._note_acknowledgements()
        try:
            if self._published != end:
                until = time.thread_time() + _BACKLOG_S
                while has_room(now) and self._publish_some(now, end) and time.thread_time() < until:
                    pass
                if not self._published.reached(end):
                    return
        except sqlite3.Error as error:
            warn_sparingly("the journal cannot be read", "", cause=str(error))
        while self._unjournalled and has_room(now):
            if not self._publish_result(self._unjournalled[0], this_run=True):
                break
            self._unjournalled.popleft()

    def _note_acknowledgements(self) -> None:
        if not self._on_the_way:
            return
        acknowledged, before = self._publisher.acknowledged, self._delivered
        while self._on_the_way and self._on_the_way[0][1] <= acknowledged:
            self._delivered, _ = self._on_the_way.popleft()
        if self._delivered is not before:
            self._writes.set_cursor(DELIVERED, self._delivered)

    def _start_over(self) -> None:
        """A new connection: what the last one did not acknowledge may never have arrived."""
        self._on_the_way.clear()
        self._published = self._delivered

    def _publish_some(self, now: float, end: Cursor) -> bool:
        """Whether more can follow."""
        events = self._journal.events(self._published, _EVENTS_PER_READ)
        for cursor, event in events:
            if not (self._publisher.has_room(now) and self._publish(cursor, event)):
                return False
            self._advance(cursor)
        if not events:  # They went with a damaged journal.
            self._advance(end)
        return self._published != end

    def _advance(self, cursor: Cursor) -> None:
        self._published = cursor
        self._on_the_way.append((cursor, self._publisher.sent))

    def _publish(self, cursor: Cursor, event: Event) -> bool:
        if isinstance(event, ResultEvent):
            return self._publish_result(event, this_run=cursor.result > self._newest_of_last_run)
        match event.kind:
            case "disposition" if not event.observed:
                topic = self._topics.dispositions(event.station)
            case "summary":
                topic = self._topics.boards()
            case "alarm":
                topic = self._topics.alarms(event.station)
            case _:  # Controllers hear nothing of changes, nor of stations that only observe.
                return True
        return self._publisher.publish(topic, event.body)

    def _publish_result(self, event: ResultEvent, this_run: bool) -> bool:
        topics, publish = self._topics, self._publisher.publish
        verdicts = topics.observed if event.observed else topics.verdicts
        for name, body in event.verdict_bodies:
            if not publish(verdicts(event.station, name), body):
                return False
        if event.observed:
            return True
        in_time = 0 <= time.monotonic() - event.decided_tick <= event.deadline_s
        if not this_run:  # Either clock may have been set since, so both must agree.
            in_time &= 0 <= time.time() - event.decided_at <= event.deadline_s
        late = Late(topics.late(event.station), event.decided_tick + event.deadline_s)
        topic = topics.results(event.station) if in_time else late.topic
        return publish(topic, event.body, late=late)
