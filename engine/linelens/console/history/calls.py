"""What a frame was stopped for, call by call, and what operators made of each."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from linelens.inspection.boards import board_of
from linelens.journal.reviews import Case, Review, call_indexes, in_force
from linelens_contracts import Outcome, Verdict
from linelens_contracts.spelling import canonical

Decision = Literal["open", "false-call", "confirmed"]
_LONGEST_NAME = 64


class Call(NamedTuple):
    kind: str
    part: str
    decision: Decision


def calls_of(case: Case) -> Iterator[Call]:
    """An error makes no call. A pass that an operator rejected is a confirmed `escape`."""
    reviews = {review.inspection: review for review in in_force(case.reviews)}
    for verdict in case.verdicts:
        review = reviews.get(verdict.inspection)
        if verdict.outcome in (Outcome.FAIL, Outcome.REVIEW):
            yield from _calls(verdict, review)
        elif verdict.outcome is Outcome.PASS and review and review.action == "reject":
            yield Call("escape", _part(verdict), "confirmed")


def _calls(verdict: Verdict, review: Review | None) -> Iterator[Call]:
    """A finding's label is a kind of defect, unless it only says which part or text was seen."""
    findings = {index: verdict.findings[index] for index in call_indexes(verdict)}
    placed = {n: it for n, it in findings.items() if it.box or it.ref or it.text}
    on_parts = any(finding.ref for finding in placed.values())
    names_defects = not verdict.expect and any(finding.box for finding in placed.values())
    if names_defects and not on_parts and review and review.label:
        yield Call(review.label, _part(verdict), _decision(review))
    elif on_parts or names_defects:
        for index, finding in placed.items():
            part = canonical(finding.ref)[:_LONGEST_NAME] or _part(verdict)
            decision = _decision(review, index, board_of(finding))
            yield Call(finding.label[:_LONGEST_NAME], part, decision)
    elif stopped := [it for it in verdict.boards if it.outcome in (Outcome.FAIL, Outcome.REVIEW)]:
        for board in stopped:
            yield Call(board.reason, _part(verdict), _decision(review, board=board.board))
    else:
        yield Call(verdict.reason, _part(verdict), _decision(review))


def _part(verdict: Verdict) -> str:
    if verdict.region:
        return verdict.inspection
    return (canonical(verdict.site) or str(verdict.expect.get("label") or ""))[:_LONGEST_NAME]


def _decision(review: Review | None, finding: int | None = None, board: int = 0) -> Decision:
    if review is None:
        return "open"
    said = review.boards.get(board) if review.boards and board else review.outcome
    if said not in (Outcome.PASS, Outcome.FAIL):
        return "open"
    if said is Outcome.PASS:
        return "false-call"
    if review.calls is None or finding is None:
        return "confirmed"
    confirmed = {call.finding: call.confirmed for call in review.calls}.get(finding)
    return "open" if confirmed is None else "confirmed" if confirmed else "false-call"
