"""From the answers on a frame to its verdicts and its result."""

import time
from collections.abc import Sequence
from typing import Protocol

from pydantic import BaseModel

from linelens.config import Challenge
from linelens.jobs import Answer
from linelens.journal.reads import Entry
from linelens.runtime.frames import Frame
from linelens.verdicts import Inspection, make_result, make_verdict
from linelens_contracts import FrameHeader, Outcome, Result, Verdict

CHALLENGE_MISSED = "challenge-missed"
JOURNAL_UNAVAILABLE = "journal-unavailable"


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
    def of(cls, frame: Frame) -> bytes:
        acceptance = cls(
            header=frame.header,
            inspections=frame.plan.inspections,
            deadline_s=frame.plan.deadline_s,
            observed=frame.plan.observed,
            challenges=challenges_of(frame.header, frame.plan),
            accepted_at=time.time(),
            fingerprints=[fingerprint.hex() for fingerprint in frame.fingerprints],
        )
        return acceptance.model_dump_json(exclude_defaults=True).encode()


def challenges_of(header: FrameHeader, terms: Terms) -> list[Challenge]:
    """What is known to be bad about this frame's board."""
    if header.challenge:
        return [Challenge(serial=header.serial or "")]
    return [each for each in terms.challenges if each.serial == header.serial]


def counter_of(terms: Terms) -> str:
    """Observed results are counted apart, or a controller would see gaps in `n`."""
    return f"{'observed' if terms.observed else 'results'}/{terms.inspections[0].station}"


def make_verdicts(
    terms: Terms, header: FrameHeader, answers: Sequence[Answer], took_s: float, n: int
) -> list[Verdict]:
    """The result has the outcome and reason of the first of the worst answers."""
    deciding = max((each.report for each in answers), key=lambda report: report.outcome.severity)
    outcome, reason = deciding.outcome, deciding.reason
    challenges = challenges_of(header, terms)
    must_fail = any(each.site in (None, header.site) for each in challenges)
    if must_fail and outcome is not Outcome.FAIL and reason != JOURNAL_UNAVAILABLE:
        outcome, reason = Outcome.ERROR, CHALLENGE_MISSED
    result = make_result(header.id, header.serial, n, outcome, reason)
    return [
        make_verdict(inspection, header, answer, took_s, result, bool(challenges), terms.observed)
        for inspection, answer in zip(terms.inspections, answers, strict=True)
    ]


def make_entry(verdicts: Sequence[Verdict], deadline_s: float) -> Entry:
    first = verdicts[0]
    assert first.result is not None
    bodies = [(verdict.inspection, verdict.to_json()) for verdict in verdicts]
    now = time.time(), time.monotonic()
    return Entry(first.station, *now, deadline_s, first.result.to_json(), first.observed, bodies)


def for_sender(result: bytes, observed: bool) -> bytes:
    """A sender needs its answer, but must not act on what was only observed."""
    if not observed or (real := Result.model_validate_json(result)).reason == JOURNAL_UNAVAILABLE:
        return result
    return make_result(real.frame, real.serial, 0, Outcome.ERROR, "observing").to_json()
