"""Gathers a turn's decisions into one commit. Nothing leaves the engine before that commit."""

import math
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from linelens.base.log import log, warn_sparingly
from linelens.config import Config
from linelens.config.service import Service
from linelens.inspection.jobs import Answer
from linelens.inspection.plans import Plan
from linelens.journal.counters import FOLLOWED
from linelens.journal.events import ResultEvent
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Decision, Journal, Transaction
from linelens.stations.decisions import (
    UNAVAILABLE,
    Acceptance,
    counter_of,
    for_sender,
    make_event,
    make_verdicts,
    unless_too_late,
)
from linelens.stations.delivery import Delivery
from linelens.stations.frames import AcceptedFrame, Decided, answer_all
from linelens.stations.repeats import SeenMessages
from linelens_contracts import Outcome, Verdict

_MAX_REPLIES = 16
_UPKEEP_S = 1
# Attempts can be slow, since writes pile up in an outage, and must not take the loop's time.
_REST_PER_ATTEMPT = 4
_RESULTS_PER_READ = 256


class Recorder(Service):
    """`follow` hears one verdict of each decided frame. Its writes go into the next commit."""

    def __init__(
        self,
        journal: Journal,
        writes: PendingWrites,
        publish_unjournalled: Callable[[ResultEvent], None],
        follow: Callable[[Verdict], None],
    ) -> None:
        self._journal = journal
        self._writes = writes
        self._publish_unjournalled = publish_unjournalled
        self._follow = follow
        self._in_hand: dict[bytes, AcceptedFrame] = {}
        self._seen = SeenMessages(journal.last_fingerprint_at)
        self._repeat_window_s = self._upkeep_at = self._retry_at = 0.0
        # What the next commit writes.
        self._accepted: dict[int, AcceptedFrame] = {}
        self._decided: dict[int, tuple[AcceptedFrame, Decided]] = {}
        self._no_longer_open: list[int] = []

    def configure(self, config: Config) -> None:
        self._repeat_window_s = config.journal.repeat_window_s

    def tick(self, now: float) -> None:
        if self._journal.mend():
            self._writes.repeat_all()
            self._upkeep_at = self._retry_at = 0

    def catch_up(self) -> None:
        """Have `follow` hear the frames for which the last run did not get to commit its writes."""
        row = self._journal.counters.get(FOLLOWED, 0)
        while results := self._journal.results_after(row, _RESULTS_PER_READ):
            for _, event in results:
                self._follow(event.verdicts[0])
            row = results[-1][0]

    def settle_interrupted(self) -> bool:
        """Decide the frames that the last run left open. False while that cannot be written."""
        if self._journal.problem:
            return False
        decisions = {}
        try:
            for key, body in self._journal.left_open():
                was = Acceptance.model_validate_json(body)
                verdicts = was.crashed(self._writes.count(counter_of(was)))
                fingerprints = list(map(bytes.fromhex, was.fingerprints))
                event = make_event(verdicts, was.deadline_s)
                decisions[key] = Decision(event, verdicts, fingerprints)
            self._write(list(decisions.values()), list(decisions))
        except sqlite3.Error as error:
            self._journal.fail(error)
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
                frame.reply_tos = [*frame.reply_tos[-_MAX_REPLIES:], delivery.reply_to]
            elif not frame.journalled:
                self.journal_acceptance(frame)
            return True
        since = self._journal.clock.steady() - self._repeat_window_s
        if not self._seen.may_have(fingerprint, since):
            return False
        try:
            found = self._journal.result_of(fingerprint, since)
        except sqlite3.Error as error:
            self._journal.fail(error)
            self._retry_at = math.inf  # Until this turn's commit, which so has nothing journalled.
            raise
        if found is None:
            return False
        result, observed = found
        if delivery.reply_to:
            delivery.reply_to.reply(for_sender(result, observed))
        elif not delivery.redelivered:  # Nobody asked again; only our PUBACK was lost.
            now, observed = (time.time(), time.monotonic()), observed or plan.observed
            event = ResultEvent(plan.station, *now, plan.deadline_s, result, observed, ())
            self._publish_unjournalled(event)
        return True

    def advance_sequence(self, station: str, sender: str, seq: int) -> int | None:
        return self._writes.advance_sequence(station, sender, seq)

    def decide(self, frame: AcceptedFrame, answers: Sequence[Answer]) -> None:
        answers = unless_too_late(frame, answers, self._journal.disk.sync_s(time.monotonic()))
        n = self._writes.count(counter_of(frame.plan))
        self._decided[frame.key] = frame, _decided(frame, answers, n)
        self._accepted.pop(frame.key, None)
        if frame.journalled:
            self._no_longer_open.append(frame.key)

    def commit(self, now: float, abandon: Callable[[AcceptedFrame], None]) -> list[Decided]:
        """Returns the frames that it lets out.

        `abandon` must have an open frame decided at once: its acceptance could not be kept.
        """
        upkeep = now >= self._upkeep_at
        if not (self._accepted or self._decided or upkeep or self.has_urgent_writes):
            return []
        decisions, first_row = self._decisions(), self._journal.newest + 1
        if now >= self._retry_at and self._try_to_write(decisions, now):
            released = self._release(decisions, first_row)
        else:
            for frame in list(self._accepted.values()):
                abandon(frame)
            released = self._release_unjournalled()
            self._retry_at = min(self._retry_at, now + _UPKEEP_S)
        if upkeep:
            self._upkeep_at = now + _UPKEEP_S
            self._writes.save_snapshot(exact=bool(self._journal.problem))
        return released

    @property
    def has_urgent_writes(self) -> bool:
        return self._writes.urgent and not self._journal.problem

    def save_progress(self) -> None:
        """Note how far the broker and the sinks have got, so that the next run repeats nothing."""
        with suppress(sqlite3.Error):
            self._write((), self._no_longer_open)
        self._writes.save_snapshot(exact=True)

    def _decisions(self) -> list[Decision]:
        return [
            Decision(
                make_event(it.verdicts, it.plan.deadline_s),
                it.verdicts,
                frame.fingerprints,
                frame.marks,
            )
            for frame, it in self._decided.values()
        ]

    def _try_to_write(self, decisions: Sequence[Decision], now: float) -> bool:
        try:
            self._write(decisions, self._no_longer_open)
        except sqlite3.Error:
            self._retry_at = now + _REST_PER_ATTEMPT * (time.monotonic() - now)
            return False
        self._no_longer_open = []
        return True

    def _write(self, decisions: Sequence[Decision], no_longer_open: Sequence[int]) -> None:
        self._writes.set_counter(FOLLOWED, self._journal.newest)
        accepted = {key: Acceptance.of(frame) for key, frame in self._accepted.items()}
        try:
            self._writes.commit(Transaction(accepted, decisions, no_longer_open))
        finally:  # Even a commit that fails may have reached the disk.
            fingerprints = [it for decision in decisions for it in decision.fingerprints]
            self._seen.note(fingerprints, self._journal.clock.steady())
        self._accepted = {}
        self._writes.written()

    def _release_unjournalled(self) -> list[Decided]:
        """An `n` that not even the snapshot has could come again after a restart: leave it out."""
        counted = self._writes.save_snapshot(exact=True)
        for key, (frame, it) in self._decided.items():
            answers = answer_all(frame.plan.inspections, frame.header, UNAVAILABLE)
            n = result.n if counted and (result := it.verdicts[0].result) else 0
            self._decided[key] = frame, _decided(frame, answers, n)._replace(views=it.views)
        decisions = self._decisions()
        for decision in decisions:
            self._publish_unjournalled(decision.event)
        return self._release(decisions, None)

    def _release(self, decisions: Sequence[Decision], first_row: int | None) -> list[Decided]:
        released = []
        for index, (frame, it) in enumerate(self._decided.values()):
            event = decisions[index].event
            released.append(Decided(first_row and first_row + index, *it[1:]))
            for fingerprint in frame.fingerprints:
                self._in_hand.pop(fingerprint, None)
            for reply_to in frame.reply_tos:
                reply_to.reply(for_sender(event.body, event.observed))
            self._follow(it.verdicts[0])
            for verdict in it.verdicts:
                if verdict.outcome is Outcome.ERROR:
                    fields = verdict.model_dump(include={"station", "frame", "reason", "summary"})
                    warn_sparingly("could not inspect", verdict.station + verdict.reason, **fields)
        self._decided = {}
        return released


def _decided(frame: AcceptedFrame, answers: Sequence[Answer], n: int) -> Decided:
    waited_s = time.monotonic() - frame.accepted_tick
    verdicts = make_verdicts(frame.plan, frame.header, answers, waited_s, n)
    return Decided(None, frame.header, frame.plan, frame.views, verdicts, answers)
