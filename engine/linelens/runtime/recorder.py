"""Gathers a turn's decisions into one commit. Nothing leaves the engine before that commit."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel

from linelens.bus.delivery import Asker, Delivery
from linelens.inspector import error_report
from linelens.jobs import Answer
from linelens.journal.store import DELIVERED, Changes, Decision, Entry, Journal
from linelens.log import log, warn_sparingly
from linelens.runtime.frames import Frame, answer_all
from linelens.runtime.outbox import Outbox
from linelens.runtime.plans import Plan
from linelens.verdicts import Inspection, make_result, make_verdict
from linelens_contracts import FrameHeader, Outcome, Verdict

_MAX_ASKERS = 16
_UPKEEP_S = 1
UNAVAILABLE = error_report("journal-unavailable", "the journal cannot be written")
_INTERRUPTED = error_report("crashed", "the engine ended before it had decided")


class _Acceptance(BaseModel):
    """Enough to give a frame its verdicts after a crash, whatever the configuration is then."""

    header: FrameHeader
    inspections: list[Inspection]
    deadline_s: float
    accepted_at: float
    fingerprints: list[str]


class _Decided(NamedTuple):
    frame: Frame
    verdicts: list[Verdict]
    n: int


class Recorder:
    def __init__(self, journal: Journal, outbox: Outbox, repeat_window_s: float) -> None:
        self.problem: str | None = None
        self._journal = journal
        self._outbox = outbox
        self._repeat_window_s = repeat_window_s
        self._counters = dict(journal.counters)
        self._in_hand: dict[bytes, Frame] = {}
        self._upkeep_at = 0.0
        # What the next commit writes.
        self._accepted: dict[int, Frame] = {}
        self._decided: dict[int, _Decided] = {}
        self._no_longer_open: list[int] = []
        self._sequences: dict[tuple[str, str], int] = {}
        self._changed_counters: dict[str, int] = {}

    def settle_interrupted(self) -> None:
        """Give `crashed` to each frame that the last run acknowledged and did not decide."""
        keys, decisions = [], []
        for key, body in self._journal.left_open():
            was = _Acceptance.model_validate_json(body)
            answers = answer_all(was.inspections, was.header, _INTERRUPTED)
            waited_s = max(0, time.time() - was.accepted_at)
            verdicts = _verdicts(was.inspections, was.header, answers, waited_s)
            entry = _entry(verdicts, self._count(verdicts[0].station), was.deadline_s)
            decisions.append(Decision(entry, verdicts, list(map(bytes.fromhex, was.fingerprints))))
            keys.append(key)
        if keys:
            log.warning("the last run ended with frames undecided", count=len(keys))
            counters = self._changed_counters
            self._journal.commit(
                Changes(decisions=decisions, no_longer_open=keys, counters=counters)
            )

    def track(self, frame: Frame, fingerprint: bytes, asker: Asker | None) -> None:
        """Note a message that became part of `frame`."""
        frame.fingerprints.append(fingerprint)
        self._in_hand[fingerprint] = frame
        if asker and not frame.will_answer(asker):
            frame.askers.append(asker)
        # A sender that waits for its result sends again after a crash, and is then inspected.
        if asker is None or frame.journalled:
            self._journal_acceptance(frame)

    def answer_repeat(self, fingerprint: bytes, delivery: Delivery, plan: Plan) -> bool:
        """If this message came before, see that its sender gets the one result, and say so."""
        if frame := self._in_hand.get(fingerprint):
            if delivery.asker:
                frame.askers = [*frame.askers[-_MAX_ASKERS:], delivery.asker]
            elif not frame.journalled:
                self._journal_acceptance(frame)
            return True
        try:
            result = self._journal.result_of(fingerprint, time.time() - self._repeat_window_s)
        except sqlite3.Error:
            return False
        if result is None:
            return False
        if delivery.asker:
            delivery.asker.reply(result)
        elif not delivery.redelivered:  # Nobody asked again; only our PUBACK was lost.
            now = time.time(), time.monotonic()
            self._outbox.add_unjournalled(Entry(plan.station, *now, plan.deadline_s, result, ()))
        return True

    def advance_sequence(self, station: str, sender: str, seq: int) -> int | None:
        """Note a sender's `seq`, and return the one before it."""
        last = self._sequences.get((station, sender))
        self._sequences[station, sender] = seq
        try:
            return self._journal.last_seq(station, sender) if last is None else last
        except sqlite3.Error:
            return None

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> None:
        verdicts = _verdicts_on(frame, answers)
        self._decided[frame.key] = _Decided(frame, verdicts, self._count(frame.plan.station))
        self._accepted.pop(frame.key, None)
        if frame.journalled:
            self._no_longer_open.append(frame.key)

    def commit(self, now: float, abandon: Callable[[Frame], None]) -> None:
        """`abandon` must have an open frame decided at once: its acceptance could not be kept."""
        upkeep = now >= self._upkeep_at
        if not (self._accepted or self._decided or upkeep):
            return
        if upkeep:
            self._upkeep_at = now + _UPKEEP_S
        decisions = [_decision(each) for each in self._decided.values()]
        try:
            self._write(decisions, upkeep)
        except sqlite3.Error as error:
            self._report_unavailable(error)
            for frame in list(self._accepted.values()):
                abandon(frame)
            decisions = [_decision(_unavailable(each)) for each in self._decided.values()]
            for decision in decisions:
                self._outbox.add_unjournalled(decision.entry)
        self._release(decisions)

    def save_progress(self) -> None:
        """Note how far the broker has got, so that the next run repeats nothing."""
        with suppress(sqlite3.Error):
            self._journal.commit(Changes(counters={DELIVERED: self._outbox.delivered}))

    def _journal_acceptance(self, frame: Frame) -> None:
        if frame.key not in self._decided:
            frame.journalled = True
            self._accepted[frame.key] = frame

    def _write(self, decisions: Sequence[Decision], upkeep: bool) -> None:
        if self._counters.get(DELIVERED, 0) != self._outbox.delivered or self.problem:
            self._counters[DELIVERED] = self._changed_counters[DELIVERED] = self._outbox.delivered
        self._journal.commit(
            Changes(
                {key: _acceptance(frame) for key, frame in self._accepted.items()},
                decisions,
                self._no_longer_open,
                self._sequences,
                self._changed_counters,
                time.time() - self._repeat_window_s if upkeep else None,
            )
        )
        self._accepted, self._no_longer_open = {}, []
        self._sequences, self._changed_counters = {}, {}
        if self.problem:
            self.problem = None
            log.info("the journal can be written again")

    def _release(self, decisions: Sequence[Decision]) -> None:
        for (frame, _, _), decision in zip(self._decided.values(), decisions, strict=True):
            for fingerprint in frame.fingerprints:
                self._in_hand.pop(fingerprint, None)
            for asker in frame.askers:
                asker.reply(decision.entry.result)
            for verdict in decision.verdicts:
                if verdict.outcome is Outcome.ERROR:
                    fields = verdict.model_dump(include={"station", "frame", "reason", "summary"})
                    warn_sparingly("could not inspect", verdict.station + verdict.reason, **fields)
        self._decided = {}

    def _report_unavailable(self, error: sqlite3.Error) -> None:
        if not self.problem:
            log.error("the journal cannot be written", cause=str(error))
        self.problem = f"the journal cannot be written: {error}"

    def _count(self, station: str) -> int:
        name = f"results/{station}"
        self._counters[name] = self._changed_counters[name] = self._counters.get(name, 0) + 1
        return self._counters[name]


def _verdicts(
    inspections: Sequence[Inspection], header: FrameHeader, answers: Sequence[Answer], took_s: float
) -> list[Verdict]:
    pairs = zip(inspections, answers, strict=True)
    return [make_verdict(inspection, header, answer, took_s) for inspection, answer in pairs]


def _verdicts_on(frame: Frame, answers: Sequence[Answer]) -> list[Verdict]:
    waited_s = time.monotonic() - frame.accepted_tick
    return _verdicts(frame.plan.inspections, frame.header, answers, waited_s)


def _entry(verdicts: Sequence[Verdict], n: int, deadline_s: float) -> Entry:
    bodies = [(verdict.inspection, verdict.to_json()) for verdict in verdicts]
    result = make_result(verdicts, n).to_json()
    return Entry(verdicts[0].station, time.time(), time.monotonic(), deadline_s, result, bodies)


def _decision(decided: _Decided) -> Decision:
    frame, verdicts, n = decided
    return Decision(_entry(verdicts, n, frame.plan.deadline_s), verdicts, frame.fingerprints)


def _unavailable(decided: _Decided) -> _Decided:
    frame = decided.frame
    answers = answer_all(frame.plan.inspections, frame.header, UNAVAILABLE)
    return decided._replace(verdicts=_verdicts_on(frame, answers))


def _acceptance(frame: Frame) -> bytes:
    acceptance = _Acceptance(
        header=frame.header,
        inspections=frame.plan.inspections,
        deadline_s=frame.plan.deadline_s,
        accepted_at=time.time(),
        fingerprints=[fingerprint.hex() for fingerprint in frame.fingerprints],
    )
    return acceptance.model_dump_json(exclude_defaults=True).encode()
