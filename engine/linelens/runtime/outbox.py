"""Publishes the journal's verdicts and results in order, until the broker acknowledges them."""

import sqlite3
import time
from collections import deque

from linelens.bus.publisher import Publisher
from linelens.journal.store import DELIVERED, Entry, Journal
from linelens.log import warn_sparingly
from linelens_contracts import Topics

_ENTRIES_PER_READ = 32
_MAX_UNJOURNALLED = 10_000


class Outbox:
    def __init__(self, journal: Journal, publisher: Publisher, topics: Topics) -> None:
        self._journal = journal
        self._publisher = publisher
        self._topics = topics
        self._newest_of_last_run = journal.newest
        self._delivered = self._published = journal.counters.get(DELIVERED, 0)
        # The row of each entry on its way, and the number of its last message.
        self._on_the_way: deque[tuple[int, int]] = deque()
        self._unjournalled: deque[Entry] = deque(maxlen=_MAX_UNJOURNALLED)
        publisher.on_up.append(self._start_over)

    @property
    def delivered(self) -> int:
        """The broker has every row of the journal up to this one."""
        return self._delivered

    @property
    def empty(self) -> bool:
        return self._delivered == self._journal.newest and not self._unjournalled

    def add_unjournalled(self, entry: Entry) -> None:
        self._unjournalled.append(entry)

    def pump(self, now: float) -> None:
        acknowledged = self._publisher.acknowledged
        while self._on_the_way and self._on_the_way[0][1] <= acknowledged:
            self._delivered, _ = self._on_the_way.popleft()
        while self._published < self._journal.newest and self._publisher.has_room(now):
            if not self._publish_from_journal():
                break
        while self._unjournalled and self._publisher.has_room(now):
            if not self._publish(self._unjournalled[0], this_run=True):
                break
            self._unjournalled.popleft()

    def _publish_from_journal(self) -> bool:
        try:
            entries = self._journal.entries_after(self._published, _ENTRIES_PER_READ)
        except sqlite3.Error as error:
            warn_sparingly("the journal cannot be read", "", cause=str(error))
            return False
        for row, entry in entries:
            if not self._publish(entry, this_run=row > self._newest_of_last_run):
                return False
            self._published = row
            self._on_the_way.append((row, self._publisher.sent))
        return bool(entries)

    def _publish(self, entry: Entry, this_run: bool) -> bool:
        topics, publish = self._topics, self._publisher.publish
        if not all(
            publish(topics.verdicts(entry.station, name), body) for name, body in entry.verdicts
        ):
            return False
        held_s = (
            time.monotonic() - entry.decided_tick if this_run else time.time() - entry.decided_at
        )
        # A negative time means that the clock was set back, and then there is no telling.
        topic = topics.results if 0 <= held_s <= entry.deadline_s else topics.late
        return publish(topic(entry.station), entry.result)

    def _start_over(self) -> None:
        """A new connection: what the last one did not acknowledge may never have arrived."""
        self._on_the_way.clear()
        self._published = self._delivered
