"""The figures of an attribute agreement study.

Showings of one board are not independent: a board that fools a station once is likely to again.
So every bound counts boards, and a board counts as wrong if any of its showings was.
"""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from linelens_contracts import Outcome

Truth = Literal["good", "bad"]
Conclusion = Literal["qualified", "not-proven", "failed"]


class Limits(BaseModel):
    escapes: float = Field(default=0.05, ge=0.0001, lt=1)
    false_calls: float = Field(default=0.1, ge=0.0001, lt=1)
    unrepeatable: float = Field(default=0.1, ge=0.0001, lt=1)
    confidence: float = Field(default=0.95, ge=0.5, lt=1)


class Showing(BaseModel):
    name: str
    outcome: Outcome
    summary: str = ""
    digest: str | None = Field(default=None, description="Of its bytes, if they are known.")


class Board(BaseModel):
    name: str
    truth: Truth
    showings: list[Showing]

    @property
    def passes(self) -> list[bool]:
        """Of the showings that were inspected. An error neither finds a defect nor misses one."""
        return [it.outcome is Outcome.PASS for it in self.showings if it.outcome != Outcome.ERROR]

    @property
    def is_wrong(self) -> bool:
        if self.truth == "bad":
            return any(self.passes)
        return any(each.outcome is not Outcome.PASS for each in self.showings)


class Rate(BaseModel):
    count: int
    of: int
    lower: float
    upper: float
    """Clopper-Pearson. Each bound holds by itself with the study's confidence."""
    limit: float
    needed: int
    """How many boards would prove the limit, if no further one went wrong."""

    @classmethod
    def counted(cls, count: int, of: int, limit: float, confidence: float) -> "Rate":
        lower, upper = 1 - _upper(of - count, of, confidence), _upper(count, of, confidence)
        needed = max(count + 1, math.floor(math.log(1 - confidence) / math.log(1 - limit)))
        while _upper(count, needed, confidence) > limit:
            needed += 1 + needed // 1000
        return cls(count=count, of=of, lower=lower, upper=upper, limit=limit, needed=needed)

    @property
    def is_proven(self) -> bool:
        return self.upper <= self.limit

    @property
    def is_exceeded(self) -> bool:
        return self.count > self.limit * self.of


class Figures(BaseModel):
    conclusion: Conclusion
    reasons: list[str]
    escapes: Rate = Field(description="Bad boards that passed at least once.")
    false_calls: Rate = Field(description="Good boards that were stopped at least once.")
    unrepeatable: Rate = Field(description="Boards that both passed and were stopped.")
    showings: dict[Truth, dict[Outcome, int]]
    kappa: float | None = Field(description="Cohen's, of passing against the truth, by showings.")


def figures(boards: Sequence[Board], limits: Limits, doubts: Sequence[str] = ()) -> Figures:
    """With any of `doubts`, it is not proven."""

    def rate(wrong: list[bool], limit: float) -> Rate:
        return Rate.counted(sum(wrong), len(wrong), limit, limits.confidence)

    escapes = rate(
        [it.is_wrong for it in boards if it.truth == "bad" and it.passes], limits.escapes
    )
    false_calls = rate([it.is_wrong for it in boards if it.truth == "good"], limits.false_calls)
    repeated = (it.passes for it in boards if len(it.passes) > 1)
    unrepeatable = rate([len({*it}) > 1 for it in repeated], limits.unrepeatable)
    counts: dict[Truth, dict[Outcome, int]] = {
        "good": dict.fromkeys(Outcome, 0),
        "bad": dict.fromkeys(Outcome, 0),
    }
    for board in boards:
        for showing in board.showings:
            counts[board.truth][showing.outcome] += 1

    faults, lacks = [], list(doubts)
    for it, over, which, deed in (
        (escapes, escapes.count > 0, "bad boards", "passed at least once"),
        (false_calls, false_calls.is_exceeded, "good boards", "were stopped at least once"),
        (unrepeatable, unrepeatable.is_exceeded, "repeated boards", "both passed and were stopped"),
    ):
        if over:
            faults.append(f"{it.count} of {it.of} {which} {deed}.")
        elif not it.is_proven:
            lacks.append(
                f"Too few {which}: with {it.count} wrong of {it.of}, the true share may be "
                f"{percent(it.upper)}. To show that it is within {percent(it.limit)} takes "
                f"{it.needed} boards."
            )
    if errors := sum(each[Outcome.ERROR] for each in counts.values()):
        lacks.append(
            f"{errors} of the showings could not be inspected. Mend that, and run it again."
        )
    return Figures(
        conclusion="failed" if faults else "not-proven" if lacks else "qualified",
        reasons=faults + lacks,
        escapes=escapes,
        false_calls=false_calls,
        unrepeatable=unrepeatable,
        showings=counts,
        kappa=_kappa(counts),
    )


def percent(share: float) -> str:
    """Never 100% for less than all."""
    return f"{100 * share:.{3 if share < 0.9995 else 7}g}%"


def _upper(count: int, of: int, confidence: float) -> float:
    from scipy.special import betaincinv

    return float(betaincinv(count + 1, of - count, confidence)) if count < of else 1.0


def _kappa(counts: dict[Truth, dict[Outcome, int]]) -> float | None:
    right, escaped = counts["good"][Outcome.PASS], counts["bad"][Outcome.PASS]
    good, bad = (sum(it.values()) - it[Outcome.ERROR] for it in (counts["good"], counts["bad"]))
    if not (good and bad):
        return None
    total, passed = good + bad, right + escaped
    by_chance = (good * passed + bad * (total - passed)) / total**2
    return ((right + bad - escaped) / total - by_chance) / (1 - by_chance)
