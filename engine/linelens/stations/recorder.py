"""Gathers a turn's decisions into one commit. Nothing leaves the engine before that commit."""

import math
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby

from linelens.base.log import log, warn_sparingly
from linelens.config import Config
from linelens.config.service import Service
from linelens.inspection.jobs import Payload
from linelens.inspection.plans import Plan
from linelens.inspection.verdicts import Moment, WrittenAnswer
from linelens.journal.counters import FOLLOWED
from linelens.journal.events import ResultEvent
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Decision, Journal, Transaction
from linelens.stations.decisions import (
    UNAVAILABLE,
    Acceptance,
    counter_of,
    for_sender,
    rule,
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
_PASS, _ERROR = Outcome.PASS, Outcome.ERROR

_Closed = tuple[AcceptedFrame, Mapping[str, Payload], Sequence[WrittenAnswer]]


class Recorder(Service):
    """`follow` hears one verdict of each decided frame. Its writes go into the next commit.

    It hears a plain pass only if it `heeds_passes` of that station, with a serial or with none.
    """

    def __init__(
        self,
        journal: Journal,
        writes: PendingWrites,
        publish_unjournalled: Callable[[ResultEvent], None],
        follow: Callable[[Verdict], None],
        heeds_passes: Callable[[str, bool], bool] = lambda *_: True,
    ) -> None:
        self._journal = journal
        self._writes = writes
        self._publish_unjournalled = publish_unjournalled
        self._follow = follow
        self._heeds_passes = heeds_passes
        self._in_hand: dict[bytes, AcceptedFrame] = {}
        self._seen = SeenMessages(journal.last_fingerprint_at)
        self._repeat_window_s = self._upkeep_at = self._retry_at = 0.0
        # What the next commit writes.
        self._accepted: dict[int, AcceptedFrame] = {}
        self._decided: dict[int, _Closed] = {}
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
                self._follow(event.verdict(0))
            row = results[-1][0]

    def settle_interrupted(self) -> bool:
        """Decide the frames that the last run left open. False while that cannot be written."""
        if self._journal.problem:
            return False
        decisions = {}
        try:
            for key, body in self._journal.left_open():
                was = Acceptance.model_validate_json(body)
                answers, ruling = was.crashed(self._writes.count(counter_of(was)))
                fingerprints = list(map(bytes.fromhex, was.fingerprints))
                names = was.header.id, ruling.serial
                decisions[key] = Decision(ruling.event, *names, answers, fingerprints)
            self._write(list(decisions.values()), list(decisions))
        except sqlite3.Error as error:
            self._journal.fail(error)
            return False
        if decisions:
            log.warning("the last run ended with frames undecided", count=len(decisions))
        for decision in decisions.values():
            self._follow(decision.event.verdict(0))
        return True

    def track(self, frame: AcceptedFrame, fingerprint: bytes, delivery: Delivery) -> None:
        """Note a message that became part of `frame`."""
        frame.fingerprints.append(fingerprint)
        self._in_hand[fingerprint] = frame
        if delivery.marks:
            frame.marks = {*frame.marks, *delivery.marks}
        if (reply_to := delivery.reply_to) and not (
            frame.reply_tos and frame.will_answer(reply_to)
        ):
            frame.reply_tos.append(reply_to)
        # A sender that sends again after a crash is then inspected.
        if frame.journalled or not delivery.comes_again:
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

    def decide(self, frame: AcceptedFrame, answers: Sequence[WrittenAnswer]) -> None:
        self._decided[frame.key] = frame, frame.views, answers
        if frame.journalled:
            self._accepted.pop(frame.key, None)
            self._no_longer_open.append(frame.key)

    def commit(self, now: float, abandon: Callable[[AcceptedFrame], None]) -> list[Decided]:
        """Returns the frames that it lets out.

        `abandon` must have an open frame decided at once: its acceptance could not be kept.
        """
        upkeep = now >= self._upkeep_at
        if not (self._accepted or self._decided or upkeep or self.has_urgent_writes):
            return []
        released, first_row = self._rule_on_closed(), self._journal.newest + 1
        if now >= self._retry_at and self._try_to_write(self._decisions(released), now):
            for row, frame in enumerate(released, first_row):
                frame.row = row
        else:
            for accepted in list(self._accepted.values()):
                abandon(accepted)
            released = self._overrule(released + self._rule_on_closed(len(released)))
            self._retry_at = min(self._retry_at, now + _UPKEEP_S)
        self._release(released)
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

    def _rule_on_closed(self, start: int = 0) -> list[Decided]:
        if not (closed := list(self._decided.values())[start:]):
            return []
        moment, frames = Moment.now(), []
        sync_s = self._journal.disk.sync_s(moment.tick)
        for plan, alike in groupby(closed, lambda each: each[0].plan):
            run = list(alike)
            first = self._writes.count(counter_of(plan), len(run)) - len(run) + 1
            for n, (frame, views, answers) in enumerate(run, first):
                if sync_s:
                    answers = unless_too_late(frame, answers, sync_s)
                header = frame.header
                ruling = rule(plan, header, answers, moment.tick - frame.accepted_tick, n, moment)
                frames.append(Decided(None, header, plan, views, answers, ruling))
        return frames

    def _decisions(self, frames: Sequence[Decided]) -> list[Decision]:
        return [
            Decision(
                it.ruling.event,
                it.header.id,
                it.ruling.serial,
                it.answers,
                was.fingerprints,
                was.marks,
            )
            for it, (was, _, _) in zip(frames, self._decided.values(), strict=True)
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

    def _overrule(self, frames: list[Decided]) -> list[Decided]:
        """An `n` that not even the snapshot has could come again after a restart: leave it out."""
        counted, moment = self._writes.save_snapshot(exact=True), Moment.now()
        for it, (was, _, _) in zip(frames, self._decided.values(), strict=True):
            it.answers = answer_all(it.plan.inspections, it.header, UNAVAILABLE)
            n, took_s = it.ruling.event.result.n if counted else 0, moment.tick - was.accepted_tick
            it.ruling = rule(it.plan, it.header, it.answers, took_s, n, moment)
            self._publish_unjournalled(it.ruling.event)
        return frames

    def _release(self, frames: Sequence[Decided]) -> None:
        closed, self._decided = self._decided, {}
        for it, (was, _, _) in zip(frames, closed.values(), strict=True):
            for fingerprint in was.fingerprints:
                self._in_hand.pop(fingerprint, None)
            for reply_to in was.reply_tos:
                body = it.ruling.event.body
                reply_to.reply(for_sender(body, True) if it.plan.observed else body)
        unheeded: tuple[str, bool] | None = None
        for it in frames:
            event, outcome, _, serial, challenge, is_panel, _ = it.ruling
            if outcome is not _PASS:
                _warn_of_errors(it)
            elif not (challenge or is_panel):
                kind = event.station, bool(serial)
                if kind == unheeded or not self._heeds_passes(*kind):
                    unheeded = kind
                    continue
            unheeded = None
            self._follow(event.verdict(0))


def _warn_of_errors(frame: Decided) -> None:
    """Once for each reason."""
    reasons = {
        it.reason: n for n, it in reversed([*enumerate(frame.answers)]) if it.outcome is _ERROR
    }
    for reason, index in reasons.items():
        verdict = frame.ruling.event.verdict(index)
        fields = verdict.model_dump(include={"station", "frame", "reason", "summary"})
        warn_sparingly("could not inspect", verdict.station + reason, **fields)
