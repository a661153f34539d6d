"""Publishes the journal's verdicts, results and notices in order, until the broker has them."""

import sqlite3
import time
from collections import deque
from collections.abc import Sequence

from linelens.base.log import warn_sparingly
from linelens.bus.publisher import Publisher
from linelens.journal.counters import DELIVERED, NOTIFIED
from linelens.journal.reads import Entry
from linelens.journal.store import Journal
from linelens_contracts import Topics

_ROWS_PER_READ = 32
# Of processor time for a backlog in one turn, since the loop has deadlines to keep.
_BACKLOG_S = 0.01
_MAX_UNJOURNALLED = 10_000


class Cursor:
    """How far the rows of one table have got."""

    def __init__(self, delivered: int, publisher: Publisher) -> None:
        self.delivered = self.published = delivered
        self._publisher = publisher
        # Each row on its way, and the number of its last message.
        self._on_the_way: deque[tuple[int, int]] = deque()
        publisher.on_up.append(self._start_over)

    def advance(self, row: int) -> None:
        self.published = row
        self._on_the_way.append((row, self._publisher.sent))

    def note_acknowledgements(self) -> None:
        acknowledged = self._publisher.acknowledged if self._on_the_way else 0
        while self._on_the_way and self._on_the_way[0][1] <= acknowledged:
            self.delivered, _ = self._on_the_way.popleft()

    def _start_over(self) -> None:
        """A new connection: what the last one did not acknowledge may never have arrived."""
        self._on_the_way.clear()
        self.published = self.delivered


class Outbox:
    def __init__(self, journal: Journal, publisher: Publisher, topics: Topics) -> None:
        self.results = Cursor(journal.counters.get(DELIVERED, 0), publisher)
        self.notices = Cursor(journal.counters.get(NOTIFIED, 0), publisher)
        self._journal = journal
        self._publisher = publisher
        self._topics = topics
        self._newest_of_last_run = journal.newest
        self._fresh: list[tuple[int, Entry]] = []
        self._mark = 0, 0
        """The newest notice and the newest result, at one moment."""
        self._unjournalled: deque[Entry] = deque(maxlen=_MAX_UNJOURNALLED)

    @property
    def empty(self) -> bool:
        newest = self._journal.newest, self._journal.newest_notice
        return (self.results.delivered, self.notices.delivered) == newest and not self._unjournalled

    def add_unjournalled(self, entry: Entry) -> None:
        self._unjournalled.append(entry)

    def add_committed(self, first_row: int, entries: Sequence[Entry]) -> None:
        """While the broker keeps up, these need not be read back from the journal."""
        self._fresh = list(enumerate(entries, first_row))

    def pump(self, now: float) -> None:
        journal, has_room = self._journal, self._publisher.has_room
        self.results.note_acknowledgements()
        self.notices.note_acknowledgements()
        try:
            if self.results.published < journal.newest:
                until = time.thread_time() + _BACKLOG_S
                while has_room(now) and self._publish_results(now) and time.thread_time() < until:
                    pass
            if self.notices.published < journal.newest_notice and has_room(now):
                self._publish_notices()
            if self.results.published < journal.newest:
                return
        except sqlite3.Error as error:
            warn_sparingly("the journal cannot be read", "", cause=str(error))
        while self._unjournalled and has_room(now):
            if not self._publish(self._unjournalled[0], this_run=True):
                break
            self._unjournalled.popleft()

    def _publish_results(self, now: float) -> bool:
        """Whether more can follow."""
        entries, self._fresh = self._fresh, []
        if not entries or entries[0][0] != self.results.published + 1:
            most = len(entries) + _ROWS_PER_READ  # More than come, or it would never catch up.
            entries = self._journal.entries_after(self.results.published, most)
        for row, entry in entries:
            this_run = row > self._newest_of_last_run
            if not (self._publisher.has_room(now) and self._publish(entry, this_run)):
                return False
            self.results.advance(row)
        if not entries:  # They went with a damaged journal.
            self.results.advance(self._journal.newest)
        return self.results.published < self._journal.newest

    def _publish_notices(self) -> None:
        """After the results before them: a disposition that overtook its verdict would be lost."""
        journal, published = self._journal, self.notices.published
        if published >= self._mark[0]:
            self._mark = journal.newest_notice, journal.newest
        last_notice, last_result = self._mark
        if self.results.published < min(last_result, journal.newest):
            return
        notices = journal.notices_after(published, min(last_notice - published, _ROWS_PER_READ))
        for row, topic, body in notices:
            if not self._publisher.publish(topic, body):
                return
            self.notices.advance(row)
        if not notices:
            self.notices.advance(self._journal.newest_notice)

    def _publish(self, entry: Entry, this_run: bool) -> bool:
        topics, publish = self._topics, self._publisher.publish
        verdicts = topics.observed if entry.observed else topics.verdicts
        for name, body in entry.verdicts:
            if not publish(verdicts(entry.station, name), body):
                return False
        if entry.observed:
            return True
        in_time = 0 <= time.monotonic() - entry.decided_tick <= entry.deadline_s
        if not this_run:  # Either clock may have been set since, so both must agree.
            in_time &= 0 <= time.time() - entry.decided_at <= entry.deadline_s
        return publish((topics.results if in_time else topics.late)(entry.station), entry.result)
