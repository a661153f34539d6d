"""Where a candidate's verdicts differ from those that were given, and which were right."""

from typing import Literal

from pydantic import BaseModel, Field

from linelens.data.labels import find_label
from linelens.journal.reviews import Review
from linelens.learning.evidence import is_escape
from linelens_contracts import Outcome, Verdict

Right = Literal["active", "candidate", "both", "neither"]
_WHO: dict[tuple[bool, bool], Right] = {
    (True, False): "active",
    (False, True): "candidate",
    (True, True): "both",
    (False, False): "neither",
}


class Difference(BaseModel):
    result: int
    """The frame's row in the journal."""
    before: Verdict
    after: Verdict
    review: Review | None
    right: Right | None
    escape: bool

    @classmethod
    def of(cls, row: int, before: Verdict, after: Verdict, review: Review | None) -> "Difference":
        return cls(
            result=row,
            before=before,
            after=after,
            review=review,
            right=review and _WHO[_is_right(before, review), _is_right(after, review)],
            escape=after.outcome is Outcome.PASS and is_escape(before.outcome, review),
        )


class Comparison(BaseModel):
    candidate: str
    active: str | None = None
    """The version that a shadow is compared with."""
    frames: int = 0
    """Each inspection of a frame counts."""
    differing: int = 0
    escapes: int = 0
    reviewed: int = 0
    active_right: int = 0
    candidate_right: int = 0
    differences: list[Difference] = Field(default_factory=list)
    """Escapes first, then the newest."""

    def count_reviewed(self, pair: Difference) -> None:
        self.reviewed += pair.right is not None
        self.active_right += pair.right in ("active", "both")
        self.candidate_right += pair.right in ("candidate", "both")


def differ(before: Verdict, after: Verdict) -> bool:
    """In outcome, or in what they firmly say that they saw."""
    if before.outcome is not after.outcome:
        return True
    return before.outcome in (Outcome.PASS, Outcome.FAIL) and _seen(before) != _seen(after)


def _seen(verdict: Verdict) -> list[str]:
    """Its lines of text; else its likeliest class."""
    lines = [finding.text for finding in verdict.findings if finding.text]
    return lines or [finding.label for finding in verdict.findings[:1]]


def _is_right(verdict: Verdict, review: Review) -> bool:
    """A review or an error decides nothing, so it is not right."""
    named = not review.label or find_label(review.label, _seen(verdict)) is not None
    return verdict.outcome is review.outcome and named
