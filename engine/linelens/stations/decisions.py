"""From the answers on a frame to its verdicts and its result."""

import time
from collections.abc import Sequence
from typing import Protocol

from pydantic import BaseModel

from linelens.config.stations import Challenge
from linelens.inspection.boards import at_least, panel_of
from linelens.inspection.verdicts import (
    Inspection,
    Moment,
    WrittenAnswer,
    in_ms,
    make_result,
    with_serial_of,
    write_result,
    write_verdicts,
)
from linelens.journal.counters import LIVE_N, OBSERVED_N
from linelens.journal.events import ResultEvent
from linelens.plugin.inspector import error_report
from linelens.stations.frames import AcceptedFrame, Ruling, answer_all
from linelens_contracts import BoardResult, FrameHeader, Outcome, Result
from linelens_contracts.spelling import canonical

CHALLENGE_MISSED = "challenge-missed"
JOURNAL_UNAVAILABLE = "journal-unavailable"
UNAVAILABLE = error_report(JOURNAL_UNAVAILABLE, "the journal cannot be written")
_PASS = Outcome.PASS
_INTERRUPTED = error_report("crashed", "the engine ended before it had decided")


class Terms(Protocol):
    """What was fixed about a frame's verdicts when it was accepted."""

    @property
    def inspections(self) -> Sequence[Inspection]: ...
    @property
    def deadline_s(self) -> float: ...
    @property
    def observed(self) -> bool: ...
    @property
    def challenges(self) -> Sequence[Challenge]: ...


class Acceptance(BaseModel):
    """Enough to give a frame its verdicts after a crash, whatever the configuration is then."""

    header: FrameHeader
    inspections: list[Inspection]
    deadline_s: float
    observed: bool = False
    challenges: list[Challenge] = []
    accepted_at: float
    fingerprints: list[str]

    @classmethod
    def of(cls, frame: AcceptedFrame) -> bytes:
        acceptance = cls(
            header=frame.header,
            inspections=frame.plan.inspections,
            deadline_s=frame.plan.deadline_s,
            observed=frame.plan.observed,
            challenges=_listed(frame.plan, frame.header.serial, *frame.header.serials),
            accepted_at=time.time(),
            fingerprints=[fingerprint.hex() for fingerprint in frame.fingerprints],
        )
        return acceptance.model_dump_json(exclude_defaults=True).encode()

    def crashed(self, n: int) -> tuple[Sequence[WrittenAnswer], Ruling]:
        answers = answer_all(self.inspections, self.header, _INTERRUPTED)
        took_s = max(0, (moment := Moment.now()).at - self.accepted_at)
        return answers, rule(self, self.header, answers, took_s, n, moment)


def unless_too_late(
    frame: AcceptedFrame, answers: Sequence[WrittenAnswer], sync_s: float
) -> Sequence[WrittenAnswer]:
    """An error in place of a pass that a slow disk would hold up beyond the deadline.

    The frame may have lain unread through one sync, and its verdict waits for another.
    """
    if any(each.outcome is not Outcome.PASS for each in answers):
        return answers
    if time.monotonic() + 2 * sync_s < frame.due_tick:
        return answers
    report = error_report("timeout", f"the disk takes {sync_s:.2f} s to store a verdict")
    late = answer_all(frame.plan.inspections, frame.header, report)
    return [each._replace(serial=answers[0].serial) for each in late]


def is_challenge(header: FrameHeader, terms: Terms) -> bool:
    """Whether the frame shows a known-bad board, though perhaps a sound site of it."""
    return header.challenge or bool(terms.challenges and _listed(terms, header.serial))


def _must_fail(header: FrameHeader, terms: Terms) -> bool:
    sites = (each.site for each in _listed(terms, header.serial))
    return header.challenge or any(site is None or _same(site, header.site) for site in sites)


def _listed(terms: Terms, *serials: str | None) -> list[Challenge]:
    return [each for each in terms.challenges for serial in serials if _same(each.serial, serial)]


def _same(configured: str, sent: str | None) -> bool:
    """A barcode reader's line ending, or letter case, must not hide a known-bad board."""
    return canonical(configured) == canonical(sent)


def counter_of(terms: Terms) -> str:
    """Observed results are counted apart, or a controller would see gaps in `n`."""
    return (OBSERVED_N if terms.observed else LIVE_N) + terms.inspections[0].station


def rule(
    terms: Terms,
    header: FrameHeader,
    answers: Sequence[WrittenAnswer],
    took_s: float,
    n: int,
    moment: Moment,
) -> Ruling:
    """The result has the outcome and reason of the first of the worst answers."""
    deciding, has_boards = answers[0], bool(header.serials)
    header = with_serial_of(deciding, header)
    for each in answers:
        if each.outcome is not _PASS and each.outcome.severity > deciding.outcome.severity:
            deciding = each
        if each.boards:
            has_boards = True
    outcome, reason = deciding.outcome, deciding.reason
    challenge = is_challenge(header, terms)
    missed = challenge and _must_fail(header, terms) and outcome is not Outcome.FAIL
    boards: Sequence[BoardResult] = ()
    if has_boards:
        boards = panel_of(answers, header.serials, header.skip)
        for board in (each for each in boards if each.serial and terms.challenges):
            own = header.model_copy(update={"serial": board.serial, "challenge": False})
            challenge |= is_challenge(own, terms)
            missed |= _must_fail(own, terms) and board.outcome is not Outcome.FAIL
    if missed and reason != JOURNAL_UNAVAILABLE:
        outcome, reason = Outcome.ERROR, CHALLENGE_MISSED
    if challenge:  # No board beside a known-bad one is let off.
        boards = [at_least(each, outcome, reason) for each in boards]
    inspections, observed, latency_ms = terms.inspections, terms.observed, in_ms(took_s)
    result, within = write_result(header, n, outcome, reason, boards)
    verdicts = write_verdicts(
        inspections, header, answers, latency_ms, moment, within, challenge, observed
    )
    # After a pass's deadline, a controller may have the next board.
    left_s = terms.deadline_s - (took_s if outcome is _PASS else 0)
    event = ResultEvent(
        inspections[0].station, moment.at, moment.tick, left_s, result, observed, verdicts
    )
    return Ruling(event, outcome, reason, header.serial, challenge, bool(boards), latency_ms)


def for_sender(result: bytes, observed: bool) -> bytes:
    """A sender needs its answer, but must not act on what was only observed."""
    if not observed or (real := Result.model_validate_json(result)).reason == JOURNAL_UNAVAILABLE:
        return result
    return make_result(real.frame, real.serial, 0, Outcome.ERROR, "observing").to_json()
