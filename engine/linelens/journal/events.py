"""The event log: all that the journal tells its followers, in the order in which it happened.

MQTT, sinks and adapters each keep a `Cursor`, and ask `Reader.events` for what lies after it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from linelens_contracts import Alarm, BoardSummary, Disposition, Result, Verdict
from linelens_contracts.verdict import Message, Timestamp


class Cursor(NamedTuple):
    """A place in the log: the rows of the last result and the last notice before it."""

    result: int = 0
    notice: int = 0

    def reached(self, other: "Cursor") -> bool:
        return self.result >= other.result and self.notice >= other.notice


class Changed(Message):
    """Someone changed how the line inspects."""

    at: Timestamp
    by: str
    command: str
    message: str


NoticeMessage = Disposition | BoardSummary | Alarm | Changed
KINDS: dict[str, type[NoticeMessage]] = {
    "disposition": Disposition,
    "summary": BoardSummary,
    "alarm": Alarm,
    "change": Changed,
}


class ResultEvent(NamedTuple):
    """A frame was decided. The bodies are the very bytes that are published."""

    station: str
    decided_at: float
    decided_tick: float
    deadline_s: float
    """How long after that the result is still in time."""
    body: bytes
    observed: bool
    verdict_bodies: Sequence[tuple[str, bytes]]
    """Each with its inspection."""

    @property
    def result(self) -> Result:
        return Result.model_validate_json(self.body)

    @property
    def verdicts(self) -> list[Verdict]:
        return [Verdict.model_validate_json(body) for _, body in self.verdict_bodies]

    def verdict(self, index: int) -> Verdict:
        return Verdict.model_validate_json(self.verdict_bodies[index][1])


class Notice(NamedTuple):
    """Any other event. It comes after the results that it is about."""

    kind: str
    station: str
    """Empty for a board's summary, and for a change."""
    row: int | None
    """Of the frame that a disposition is about."""
    observed: bool
    """Its station only observes, so nobody may act on it."""
    body: bytes

    @property
    def message(self) -> NoticeMessage:
        return KINDS[self.kind].model_validate_json(self.body)


Event = ResultEvent | Notice
