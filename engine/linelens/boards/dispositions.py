"""Journals what an operator decides, and tells the controller and the board of it."""

import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime

from linelens.base.commands import Refused
from linelens.base.errors import suggest
from linelens.boards.panel_decisions import decided_boards, rejection_overruled
from linelens.data.labels import find_label
from linelens.journal.counters import FIRST_REVISION, FIRST_ROW
from linelens.journal.pending import PendingWrites
from linelens.journal.reviews import (
    CallAnswer,
    Case,
    Decide,
    Review,
    after_review,
    call_indexes,
    decision_stacks,
    in_force,
)
from linelens.journal.store import Journal
from linelens.stations.decisions import JOURNAL_UNAVAILABLE
from linelens_contracts import Disposition, Outcome, Verdict


class Dispositions:
    def __init__(
        self,
        journal: Journal,
        writes: PendingWrites,
        tell_board: Callable[[Disposition, str], None],
    ) -> None:
        self._journal = journal
        self._writes = writes
        self._tell_board = tell_board
        self._unwritten: set[int] = set()

    def decide(self, told: Decide, by: str) -> str:
        """The review, its event and the board's summary go into one commit. Raises `Refused`."""
        case = self._case(told)
        verdict = _verdict_to_decide(case, told)
        stack = decision_stacks(case.reviews).get((told.result, told.inspection), [])
        boards = decided_boards(verdict, told, stack)
        _check_overruling(told, by, stack, boards)
        before = stack[-2].outcome if len(stack) > 1 else verdict.outcome
        outcomes = {"accept": Outcome.PASS, "reject": Outcome.FAIL, "undo": before}
        stated = {"label": told.label, "text": told.text, "calls": _calls(verdict, told)}
        outcome = outcomes[told.action]
        if boards is not None:
            outcome = after_review(verdict, outcome, boards).outcome
        review = Review(
            **{key: getattr(told, key) for key in ("result", "inspection", "action")},
            **({"reinstates": len(stack) > 1} if told.action == "undo" else stated),
            station=verdict.station,
            outcome=outcome,
            board=told.board,
            boards=boards,
            skips=max(0, self._highest_lost(told.result) - case.revision),
            by=by,
            at=datetime.now(UTC),
        )
        disposition = case._replace(reviews=[*case.reviews, review]).disposition
        self._writes.add_review(review, verdict)
        self._writes.announce(disposition, verdict.station, told.result, verdict.observed)
        if not verdict.observed:
            self._tell_board(disposition, verdict.station)
        self._unwritten.add(told.result)
        self._writes.once_written(lambda: self._unwritten.remove(told.result))
        return f"the frame stands at {disposition.outcome}"

    def _highest_lost(self, row: int) -> int:
        """A reject under the revision of a lost accept would be taken for a repeat of that."""
        restored = row <= (self._writes.counter(FIRST_ROW) or 0)
        return (self._writes.counter(FIRST_REVISION) or 0) if restored else 0

    def _case(self, told: Decide) -> Case:
        try:
            case = self._journal.case(told.result)
        except sqlite3.Error as error:
            raise Refused(JOURNAL_UNAVAILABLE, f"the journal cannot be read: {error}") from None
        if case is None:
            raise Refused("not-found", "the journal has no such frame")
        if told.result in self._unwritten or told.revision != len(case.reviews):
            who = case.reviews[-1].by if case.reviews else "someone"
            raise Refused("conflict", f"{who} decided on this frame meanwhile; look at it again")
        return case


def _check_overruling(
    told: Decide, by: str, stack: list[Review], boards: dict[int, Outcome] | None
) -> None:
    """To stop a board needs no second thought. To release one that someone stopped does."""
    if boards is not None:
        last = rejection_overruled(stack, boards, by)
    else:
        last = stack[-1] if stack and stack[-1].action == "reject" != told.action else None
    if last and last.by != by and not told.overrule:
        raise Refused(
            "needs-overruling", f"{last.by} rejected this; to overrule that, add `overrule`"
        )


def _calls(verdict: Verdict, told: Decide) -> list[CallAnswer] | None:
    if told.calls is None or told.action == "undo":
        return None
    answers, indexes = {it.finding: it.confirmed for it in told.calls}, set(call_indexes(verdict))
    if len(answers) < len(told.calls) or answers.keys() - indexes:
        raise Refused("bad-request", "calls: name only findings that did not pass, and each once")
    if told.action == "accept" and (any(answers.values()) or indexes - answers.keys()):
        raise Refused("calls-open", "a frame is accepted only if every call is a false one")
    findings = verdict.findings
    return [
        CallAnswer(finding=n, confirmed=answers[n], ref=findings[n].ref, label=findings[n].label)
        for n in sorted(answers)
    ]


def _verdict_to_decide(case: Case, told: Decide) -> Verdict:
    verdicts = {each.inspection: each for each in case.verdicts}
    if (verdict := verdicts.get(told.inspection)) is None:
        hint = suggest(told.inspection, verdicts)
        raise Refused("not-found", f"the frame has no inspection {told.inspection!r}; {hint}")
    decided = (each.inspection for each in in_force(case.reviews))
    if told.action == "undo" and told.inspection not in decided:
        raise Refused("nothing-to-undo", "there is no decision to undo")
    if told.action == "accept":
        if verdict.outcome is Outcome.ERROR and told.board is None:
            problem = "an inspection that ended in an error cannot be accepted; inspect it again"
            raise Refused("not-inspected", problem)
        if verdict.challenge:
            raise Refused("known-bad", "a known-bad board cannot be accepted")
        expected = verdict.expect.get("label")
        if told.label and expected and not find_label(told.label, [str(expected)]):
            raise Refused("wrong-part", f"{expected} is expected, so {told.label} cannot pass")
    return verdict
