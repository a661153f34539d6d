"""Gathers a turn's decisions into one commit. Nothing leaves the engine before that commit."""

import math
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from linelens.base.log import log, warn_sparingly
from linelens.bus.outbox import Outbox
from linelens.inspection.jobs import Answer, Payload
from linelens.inspection.plans import Plan
from linelens.journal.counters import DELIVERED, FOLLOWED, NOTIFIED
from linelens.journal.pending import PendingWrites
from linelens.journal.reads import Entry
from linelens.journal.store import Changes, Decision, Journal
from linelens.plugin.inspector import error_report
from linelens.stations.decisions import (
    JOURNAL_UNAVAILABLE,
    Acceptance,
    counter_of,
    for_sender,
    make_entry,
    make_verdicts,
)
from linelens.stations.delivery import Delivery
from linelens.stations.frames import AcceptedFrame, Decided, answer_all
from linelens.stations.resuming import interrupted
from linelens_contracts import Outcome, Verdict

_MAX_ASKERS = 16
_UPKEEP_S = 1
# Attempts can be slow, since notes pile up in an outage, and must not take the loop's time.
_REST_PER_ATTEMPT = 4
UNAVAILABLE = error_report(JOURNAL_UNAVAILABLE, "the journal cannot be written")


class _Decided(NamedTuple):
    frame: AcceptedFrame
    verdicts: list[Verdict]
    n: int
    views: Mapping[str, Payload]
    answers: Sequence[Answer]


class Recorder:
    """`follow` hears one verdict of each decided frame. What it notes goes into the next commit."""

    def __init__(
        self,
        journal: Journal,
        writes: PendingWrites,
        outbox: Outbox,
        follow: Callable[[Verdict], None],
    ) -> None:
        self.problem: str | None = None
        self.repeat_window_s = 0.0
        self.released: list[Decided] = []
        """What the commits have let out, for whoever takes it from here."""
        self._journal = journal
        self._writes = writes
        self._outbox = outbox
        self._follow = follow
        self._in_hand: dict[bytes, AcceptedFrame] = {}
        self._upkeep_at = self._retry_at = 0.0
        # What the next commit writes.
        self._accepted: dict[int, AcceptedFrame] = {}
        self._decided: dict[int, _Decided] = {}
        self._no_longer_open: list[int] = []

    def settle_interrupted(self) -> bool:
        """Decide the frames that the last run left open. False while that cannot be written."""
        if self.problem:
            return False
        try:
            decisions = interrupted(self._journal, self._writes)
            self._write(list(decisions.values()), list(decisions))
        except sqlite3.Error as error:
            self._report_unavailable(error)
            return False
        if decisions:
            log.warning("the last run ended with frames undecided", count=len(decisions))
        for decision in decisions.values():
            self._follow(decision.verdicts[0])
        return True

    def track(self, frame: AcceptedFrame, fingerprint: bytes, delivery: Delivery) -> None:
        """Note a message that became part of `frame`."""
        frame.fingerprints.append(fingerprint)
        frame.marks.update(delivery.marks)
        self._in_hand[fingerprint] = frame
        if delivery.reply_to and not frame.will_answer(delivery.reply_to):
            frame.reply_tos.append(delivery.reply_to)
        # A sender that sends again after a crash is then inspected.
        if not delivery.comes_again or frame.journalled:
            self.journal_acceptance(frame)

    def journal_acceptance(self, frame: AcceptedFrame) -> None:
        """See that `frame` gets `crashed`, should the engine end before it is decided."""
        if frame.key not in self._decided:
            frame.journalled = True
            self._accepted[frame.key] = frame

    def answer_repeat(self, fingerprint: bytes, delivery: Delivery, plan: Plan) -> bool:
        """If this message came before, see that its sender gets the one result, and say so.

        Raises `sqlite3.Error` if there is no telling. The caller must then refuse it at once.
        """
        if frame := self._in_hand.get(fingerprint):
            if delivery.reply_to:
                frame.reply_tos = [*frame.reply_tos[-_MAX_ASKERS:], delivery.reply_to]
            elif not frame.journalled:
                self.journal_acceptance(frame)
            return True
        try:
            since = self._journal.clock.steady() - self.repeat_window_s
            found = self._journal.result_of(fingerprint, since)
        except sqlite3.Error as error:
            self._report_unavailable(error)
            self._retry_at = math.inf  # Until this turn's commit, which so has nothing journalled.
            raise
        if found is None:
            return False
        result, observed = found
        if delivery.reply_to:
            delivery.reply_to.reply(for_sender(result, observed))
        elif not delivery.redelivered:  # Nobody asked again; only our PUBACK was lost.
            now, observed = (time.time(), time.monotonic()), observed or plan.observed
            entry = Entry(plan.station, *now, plan.deadline_s, result, observed, ())
            self._outbox.add_unjournalled(entry)
        return True

    def advance_sequence(self, station: str, sender: str, seq: int) -> int | None:
        """Note a sender's `seq`, and return the one before it."""
        last = self._writes.pending("sequences", (station, sender))
        self._writes.put("sequences", (station, sender), seq, time.time())
        try:
            return self._journal.last_seq(station, sender) if last is None else last[-2]
        except sqlite3.Error:
            return None

    def decide(self, frame: AcceptedFrame, answers: Sequence[Answer]) -> None:
        self._decided[frame.key] = _decided(
            frame, answers, self._writes.count(counter_of(frame.plan))
        )
        self._accepted.pop(frame.key, None)
        if frame.journalled:
            self._no_longer_open.append(frame.key)

    def commit(self, now: float, abandon: Callable[[AcceptedFrame], None]) -> None:
        """`abandon` must have an open frame decided at once: its acceptance could not be kept."""
        upkeep = now >= self._upkeep_at
        if not (self._accepted or self._decided or upkeep or self.has_urgent_writes):
            return
        decisions = [_decision(each) for each in self._decided.values()]
        if now >= self._retry_at and self._try_to_write(decisions, now):
            first_row = self._journal.newest - len(decisions) + 1
            self._outbox.add_committed(first_row, [decision.entry for decision in decisions])
            self._release(decisions, first_row)
        else:
            for frame in list(self._accepted.values()):
                abandon(frame)
            self._release_unjournalled()
            self._retry_at = min(self._retry_at, now + _UPKEEP_S)
        if upkeep:
            self._upkeep_at = now + _UPKEEP_S
            self._writes.save_snapshot(exact=bool(self.problem))

    def try_again(self) -> None:
        """A new journal has taken the place of a damaged one."""
        self._writes.repeat_all()
        self._upkeep_at = self._retry_at = 0

    @property
    def has_urgent_writes(self) -> bool:
        return self._writes.urgent and not self.problem

    def save_progress(self) -> None:
        """Note how far the broker and the sinks have got, so that the next run repeats nothing."""
        with suppress(sqlite3.Error):
            self._write((), self._no_longer_open)
        self._writes.save_snapshot(exact=True)

    def _try_to_write(self, decisions: Sequence[Decision], now: float) -> bool:
        try:
            self._write(decisions, self._no_longer_open)
        except sqlite3.Error as error:
            self._report_unavailable(error)
            self._retry_at = now + _REST_PER_ATTEMPT * (time.monotonic() - now)
            return False
        self._no_longer_open = []
        return True

    def _write(self, decisions: Sequence[Decision], no_longer_open: Sequence[int]) -> None:
        writes, journal = self._writes, self._journal
        writes.set_counter(DELIVERED, self._outbox.results.delivered)
        writes.set_counter(NOTIFIED, self._outbox.notices.delivered)
        writes.set_counter(FOLLOWED, journal.newest)
        for name, value in journal.clock.counters.items():
            writes.set_counter(name, value)
        if self.problem:  # Only a real write shows whether it is over.
            writes.put("counters", (FOLLOWED,), journal.newest)
        accepted = {key: Acceptance.of(frame) for key, frame in self._accepted.items()}
        journal.commit(Changes(accepted, decisions, no_longer_open, writes.rows))
        self._accepted = {}
        writes.written()
        if self.problem:
            self.problem = None
            log.info("the journal can be written again")

    def _release_unjournalled(self) -> None:
        """An `n` that not even the snapshot has could come again after a restart: leave it out."""
        counted = self._writes.save_snapshot(exact=True)
        for key, (frame, _, n, *_) in self._decided.items():
            answers = answer_all(frame.plan.inspections, frame.header, UNAVAILABLE)
            self._decided[key] = _decided(frame, answers, n if counted else 0)
        decisions = [_decision(each) for each in self._decided.values()]
        for decision in decisions:
            self._outbox.add_unjournalled(decision.entry)
        self._release(decisions, None)

    def _release(self, decisions: Sequence[Decision], first_row: int | None) -> None:
        for index, (frame, verdicts, _, views, answers) in enumerate(self._decided.values()):
            entry, row = decisions[index].entry, first_row and first_row + index
            self.released.append(Decided(row, frame.header, frame.plan, views, verdicts, answers))
            for fingerprint in frame.fingerprints:
                self._in_hand.pop(fingerprint, None)
            for reply_to in frame.reply_tos:
                reply_to.reply(for_sender(entry.result, entry.observed))
            self._follow(verdicts[0])
            for verdict in verdicts:
                if verdict.outcome is Outcome.ERROR:
                    fields = verdict.model_dump(include={"station", "frame", "reason", "summary"})
                    warn_sparingly("could not inspect", verdict.station + verdict.reason, **fields)
        self._decided = {}

    def _report_unavailable(self, error: sqlite3.Error) -> None:
        if not self.problem:
            log.error("the journal cannot be written", cause=str(error))
        self.problem = f"the journal cannot be written: {error}"


def _decided(frame: AcceptedFrame, answers: Sequence[Answer], n: int) -> _Decided:
    waited_s = time.monotonic() - frame.accepted_tick
    verdicts = make_verdicts(frame.plan, frame.header, answers, waited_s, n)
    return _Decided(frame, verdicts, n, frame.views, answers)


def _decision(decided: _Decided) -> Decision:
    frame, verdicts, *_ = decided
    entry = make_entry(verdicts, frame.plan.deadline_s)
    return Decision(entry, verdicts, frame.fingerprints, frame.marks)
