"""Follows the event log, and publishes it in order until the broker has it."""

import math
import sqlite3
import time
from collections import deque
from functools import lru_cache, partial

from linelens.base.log import warn_sparingly
from linelens.bus.publisher import Outgoing, Publisher, outgoing
from linelens.journal.counters import DELIVERED
from linelens.journal.events import Cursor, Notice, ResultEvent
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens_contracts import Topics

_EVENTS_PER_READ = 32
# For a backlog in one turn, since the loop has deadlines to keep.
_BACKLOG_S = 0.01
_MAX_UNJOURNALLED = _MOST_TOPICS = 10_000


class Outbox:
    def __init__(
        self, journal: Journal, writes: PendingWrites, publisher: Publisher, topics: Topics
    ) -> None:
        self._journal = journal
        self._writes = writes
        self._publisher = publisher
        self._topics = topics
        self._verdicts_topic = lru_cache(_MOST_TOPICS)(partial(_verdicts_topic, topics))
        self._results_topics = lru_cache(_MOST_TOPICS)(partial(_results_topics, topics))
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
        publisher, end = self._publisher, self._journal.end
        if self._on_the_way:
            self._note_acknowledgements()
        try:
            if self._published != end:
                until = time.monotonic() + _BACKLOG_S
                while self._publish_some(publisher.room(now), end) and time.monotonic() < until:
                    pass
                if not self._published.reached(end):
                    return
        except sqlite3.Error as error:
            warn_sparingly("the journal cannot be read", "", cause=str(error))
        while self._unjournalled and publisher.room(now):
            publisher.publish_all(self._of_result(self._unjournalled.popleft(), this_run=True))

    def _note_acknowledgements(self) -> None:
        acknowledged, before = self._publisher.acknowledged, self._delivered
        while self._on_the_way and self._on_the_way[0][1] <= acknowledged:
            self._delivered, _ = self._on_the_way.popleft()
        if self._delivered is not before:
            self._writes.set_cursor(DELIVERED, self._delivered)

    def _start_over(self) -> None:
        """A new connection: what the last one did not acknowledge may never have arrived."""
        self._on_the_way.clear()
        self._published = self._delivered

    def _publish_some(self, room: int, end: Cursor) -> bool:
        """Whether more can follow."""
        if not room:
            return False
        before, messages = self._publisher.sent, []
        events = self._journal.events(self._published, _EVENTS_PER_READ)
        for cursor, event in events:
            if isinstance(event, ResultEvent):
                messages += self._of_result(event, cursor.result > self._newest_of_last_run)
            elif topic := self._topic_of(event):
                messages.append(outgoing(topic, event.body))
            self._on_the_way.append((cursor, before + len(messages)))
            if len(messages) >= room:
                break
        if not events:  # They went with a damaged journal.
            self._on_the_way.append((end, before))
        self._published = self._on_the_way[-1][0]
        self._publisher.publish_all(messages)
        return self._published != end

    def _topic_of(self, notice: Notice) -> str | None:
        """Controllers hear nothing of changes, nor of stations that only observe."""
        match notice.kind:
            case "disposition" if not notice.observed:
                return self._topics.dispositions(notice.station)
            case "summary":
                return self._topics.boards()
            case "alarm":
                return self._topics.alarms(notice.station)
        return None

    def _of_result(self, event: ResultEvent, this_run: bool) -> list[Outgoing]:
        station, decided_at, decided_tick, deadline_s, body, observed, verdicts = event
        messages = []
        for name, verdict in verdicts:
            topic = self._verdicts_topic(station, name, observed)
            messages.append((topic, verdict, False, topic, math.inf))
        if not observed:
            late_after = decided_tick + deadline_s
            # Either clock may have been set since the last run, so both must agree.
            if not this_run and not (
                decided_tick <= time.monotonic() and 0 <= time.time() - decided_at <= deadline_s
            ):
                late_after = -math.inf
            results, late = self._results_topics(station)
            messages.append((results, body, False, late, late_after))
        return messages


def _verdicts_topic(topics: Topics, station: str, inspection: str, observed: bool) -> str:
    return (topics.observed if observed else topics.verdicts)(station, inspection)


def _results_topics(topics: Topics, station: str) -> tuple[str, str]:
    return topics.results(station), topics.late(station)
