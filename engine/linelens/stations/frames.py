"""A frame between its acceptance and its verdicts."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from linelens.inspection.expectations import split_keyed, without_nulls
from linelens.inspection.jobs import Answer, Payload
from linelens.inspection.plans import Plan
from linelens.inspection.verdicts import Inspection, WrittenAnswer, write_answer
from linelens.journal.events import ResultEvent
from linelens.plugin.inspector import Report
from linelens.stations.delivery import ReplyTo
from linelens_contracts import FrameHeader, Outcome, Verdict

# Starts above every key that an earlier run can have left in the journal.
_keys = count(time.time_ns())


class AcceptedFrame:
    __slots__ = (
        "accepted_tick", "alone", "due_tick", "fingerprints", "header", "journalled", "key",
        "marks", "plan", "reply_tos", "started_tick", "views",
    )  # fmt: skip

    def __init__(self, header: FrameHeader, plan: Plan, accepted_tick: float) -> None:
        self.header = header
        self.plan = plan
        self.accepted_tick = accepted_tick
        self.due_tick = accepted_tick + plan.due_s
        self.key = next(_keys)
        self.views: dict[str, Payload] = {}
        self.fingerprints: list[bytes] = []
        self.marks: Collection[bytes] = ()
        self.reply_tos: list[ReplyTo] = []
        self.journalled = False
        """Its acceptance is in the journal, or on the way there."""
        self.started_tick: float | None = None
        self.alone = False
        """It was in a batch that ended a worker, and may be the cause."""

    def will_answer(self, reply_to: ReplyTo) -> bool:
        return any(each.peer == reply_to.peer for each in self.reply_tos)


class Ruling(NamedTuple):
    """What was decided of a frame, with as much of its result as most followers need."""

    event: ResultEvent
    outcome: Outcome
    reason: str
    serial: str | None
    challenge: bool
    is_panel: bool
    latency_ms: float


@dataclass(eq=False, slots=True)
class Decided:
    """A frame whose verdicts are in the journal, and on their way out."""

    row: int | None
    """In the journal's `results`. None while the journal cannot be written."""
    header: FrameHeader
    plan: Plan
    views: Mapping[str, Payload]
    """As far as they came. Holding on to them holds their memory."""
    answers: Sequence[WrittenAnswer]
    ruling: Ruling
    _verdicts: Sequence[Verdict] = ()

    @property
    def verdicts(self) -> Sequence[Verdict]:
        """Parsing them takes longer than all else that a frame costs the loop."""
        self._verdicts = self._verdicts or self.ruling.event.verdicts
        return self._verdicts


def answer_all(
    inspections: Sequence[Inspection], header: FrameHeader, report: Report
) -> list[WrittenAnswer]:
    """One report of the engine's own, as the answer of every inspection."""
    plain, keyed = split_keyed(header.expect, {inspection.name for inspection in inspections})
    expects = (
        each.expect | without_nulls(plain | keyed.get(each.name, {})) for each in inspections
    )
    return [write_answer(Answer(expect, report)) for expect in expects]
