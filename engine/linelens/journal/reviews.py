"""What operators decided. Each decision is a row beside the verdict, and so is its undoing."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from pydantic import Field

from linelens.base.commands import InnerCommand
from linelens.base.roles import Role
from linelens.inspection.boards import at_least, changed, panel_of, severity
from linelens_contracts import Disposition, Outcome, Result, Verdict
from linelens_contracts.verdict import Message, Timestamp

Action = Literal["accept", "reject", "undo"]
_REASONS = {Outcome.PASS: "accepted", Outcome.FAIL: "rejected"}


class CallAnswer(Message):
    """An operator's word on one finding that did not pass."""

    finding: int = Field(description="Its index among the verdict's findings.")
    confirmed: bool = Field(description="True for a defect, false for a false call.")
    ref: str | None = Field(default=None, description="The finding's. The engine fills it in.")
    label: str | None = Field(default=None, description="The finding's. The engine fills it in.")


def call_indexes(verdict: Verdict) -> list[int]:
    """Of the findings that an operator is to decide on."""
    stopped = Outcome.FAIL, Outcome.REVIEW
    return [index for index, each in enumerate(verdict.findings) if each.outcome in stopped]


class Decide(InnerCommand, frozen=True):
    """The command by which an operator decides."""

    needs = Role.OPERATOR

    command: str = "decide"
    result: int
    inspection: str
    action: Action
    label: str | None = None
    text: str | None = None
    revision: int = 0
    """How many decisions on the frame the operator has seen."""
    calls: list[CallAnswer] | None = None
    board: int | None = None
    overrule: bool = False


class Review(Message):
    """One operator's word on one inspection of one frame."""

    result: int
    """The frame's row in `results`."""
    station: str
    inspection: str
    action: Action
    outcome: Outcome
    """How the inspection then stands: pass if all is accepted, and fail if any is rejected."""
    label: str | None = None
    """What the part or patch truly is, if the operator said so."""
    text: str | None = None
    """What the marking truly reads, with `|` between lines, if the operator said so."""
    by: str
    at: Timestamp
    calls: list[CallAnswer] | None = Field(default=None, exclude_if=lambda calls: calls is None)
    """None unless the operator went through the calls one by one."""
    reinstates: bool = Field(default=False, exclude_if=lambda so: not so)
    """This undo puts the decision before the last back in force."""
    board: int | None = Field(default=None, exclude_if=lambda number: number is None)
    """The one board of a panel that this is about."""
    boards: dict[int, Outcome] | None = Field(default=None, exclude_if=lambda said: said is None)
    """Of a panel: every board that this decision or one before it has settled."""
    skips: int = Field(default=0, exclude_if=lambda count: not count)
    """How many revisions its disposition passes over, as a restore may have lost some."""

    @property
    def of_the_whole(self) -> "Review | None":
        """What it says of the whole picture. Nothing, while a stopped board is undecided."""
        if self.board is None:
            return self
        if Outcome.FAIL in (self.boards or {}).values():
            return self.model_copy(update={"action": "reject"})
        return self if self.outcome is Outcome.PASS else None


def after_review(
    verdict: Verdict, outcome: Outcome, boards: Mapping[int, Outcome] | None
) -> Verdict:
    """A decision on some of a panel's boards leaves the others as they are."""
    if boards is None:
        return verdict.model_copy(update={"outcome": outcome, "reason": _REASONS[outcome]})
    now = [
        changed(each, said, _REASONS[said]) if (said := boards.get(each.board)) else each
        for each in verdict.boards
    ]
    judged = (each for each in now if not each.skipped)
    worst = max(judged, key=lambda each: (severity(each), each.board in boards))
    return verdict.model_copy(
        update={"outcome": worst.outcome, "reason": worst.reason, "boards": now}
    )


def decision_stacks(history: Iterable[Review]) -> dict[tuple[int, str], list[Review]]:
    """For each inspection of each frame, the decisions that are not undone. The last holds."""
    stacks: dict[tuple[int, str], list[Review]] = {}
    for review in history:
        stack = stacks.setdefault((review.result, review.inspection), [])
        if review.action != "undo":
            stack.append(review)
        else:
            del stack[-1 if review.reinstates else 0 :]
    return stacks


def in_force(history: Iterable[Review]) -> list[Review]:
    return [stack[-1] for stack in decision_stacks(history).values() if stack]


class Case(NamedTuple):
    """A frame's result and verdicts, and all that operators have said of them, oldest first."""

    result: Result
    verdicts: list[Verdict]
    reviews: list[Review]

    @property
    def standing(self) -> tuple[Outcome, str]:
        """The frame's outcome and reason now. A decision replaces only its own inspection's."""
        if not (decided := {each.inspection for each in in_force(self.reviews)}):
            return self.result.outcome, self.result.reason
        worst = max(self._decided, key=lambda it: (it.outcome.severity, it.inspection in decided))
        return worst.outcome, worst.reason

    @property
    def result_now(self) -> Result:
        outcome, reason = self.standing
        update = {"code": outcome.code, "outcome": outcome, "reason": reason}
        result = self.result.model_copy(update=update)
        if not (result.boards and in_force(self.reviews)):
            return result
        given = self.result.panel
        skipped = {each.board for each in given if each.skipped}
        boards = panel_of(self._decided, [each.serial for each in given], skipped)
        if self.verdicts[0].challenge:
            boards = [at_least(each, outcome, reason) for each in boards]
        return result.with_panel(boards)

    @property
    def verdicts_now(self) -> list[Verdict]:
        """Each with the outcome of the decision in force on it, and the frame's as it stands."""
        now = {"result": self.result_now}
        return [each.model_copy(update=now) for each in self._decided]

    @property
    def _decided(self) -> list[Verdict]:
        reviews = {each.inspection: each for each in in_force(self.reviews)}
        return [
            after_review(it, said.outcome, said.boards)
            if (said := reviews.get(it.inspection))
            else it
            for it in self.verdicts
        ]

    @property
    def revision(self) -> int:
        """Of its last disposition."""
        return sum(1 + each.skips for each in self.reviews)

    @property
    def disposition(self) -> Disposition:
        """What the last of its reviews makes of it."""
        return Disposition(
            **dict(self.result_now),
            site=self.verdicts[0].site or "",
            attempt=self.verdicts[0].attempt or 0,
            revision=self.revision,
            by=self.reviews[-1].by,
        )

    @property
    def dispositions(self) -> list[Disposition]:
        return [each.disposition for each in self._after_each_review()]

    def up_to(self, revision: int) -> "Case":
        count = sum(each.revision <= revision for each in self._after_each_review())
        return self._replace(reviews=self.reviews[:count])

    def _after_each_review(self) -> list["Case"]:
        return [self._replace(reviews=self.reviews[: n + 1]) for n in range(len(self.reviews))]
