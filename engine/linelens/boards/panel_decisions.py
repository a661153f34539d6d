"""What an operator's decision on a panel means for each of its boards."""

from collections.abc import Mapping, Sequence

from linelens.base.commands import Refused
from linelens.inspection.boards import board_of
from linelens.journal.reviews import CallAnswer, Decide, Review, call_indexes
from linelens_contracts import BoardResult, Outcome, Verdict


def decided_boards(
    verdict: Verdict, told: Decide, stack: Sequence[Review]
) -> dict[int, Outcome] | None:
    """With those that earlier decisions settled. None unless the verdict tells boards apart."""
    if told.board is not None:
        _check_board(verdict, told, told.board)
    judged = [each for each in verdict.boards if not each.skipped]
    if not judged or told.action == "undo":
        return None
    earlier = (stack[-1].boards or {}) if stack else {}
    if told.board is not None:
        return earlier | {told.board: Outcome.PASS if told.action == "accept" else Outcome.FAIL}
    if told.action == "accept":
        stopped = (it for it in judged if it.outcome is not Outcome.PASS or it.board in earlier)
        inspected = (each for each in stopped if each.outcome is not Outcome.ERROR)
        return earlier | {each.board: Outcome.PASS for each in inspected}
    return earlier | _rejected(verdict, judged, told.calls or ())


def rejection_overruled(
    stack: Sequence[Review], after: Mapping[int, Outcome], by: str
) -> Review | None:
    """Another person's reject of a board that would now pass."""
    for number, outcome in ((stack[-1].boards or {}) if stack else {}).items():
        if outcome is Outcome.FAIL and after[number] is Outcome.PASS:
            rejects = (it for it in reversed(stack) if it.action == "reject")
            last = next(it for it in rejects if it.board in (None, number))
            if last.by != by:
                return last
    return None


def _check_board(verdict: Verdict, told: Decide, number: int) -> None:
    if told.calls is not None or told.action == "undo":
        raise Refused("bad-request", "board: give it only with a plain accept or reject")
    if not 1 <= number <= len(verdict.boards):
        raise Refused("not-found", f"{verdict.inspection} has no board {number}")
    board = verdict.boards[number - 1]
    if board.skipped:
        raise Refused("not-inspected", f"board {number} was skipped")
    if told.action == "accept" and board.outcome is Outcome.ERROR:
        raise Refused("not-inspected", f"board {number} ended in an error; inspect it again")


def _rejected(
    verdict: Verdict, judged: Sequence[BoardResult], calls: Sequence[CallAnswer]
) -> dict[int, Outcome]:
    """Every board that was stopped fails, unless it was stopped only for calls that are false."""
    answers = {each.finding: each.confirmed for each in calls}
    by_board: dict[int, list[int]] = {}
    for index in call_indexes(verdict):
        by_board.setdefault(board_of(verdict.findings[index]), []).append(index)

    def is_cleared(board: BoardResult) -> bool:
        if board.outcome is Outcome.ERROR:
            return False
        own = [*by_board.get(board.board, ()), *by_board.get(0, ())]
        explained = any(verdict.findings[index].label == board.reason for index in own)
        is_false = all(answers.get(index) is False for index in own)
        return explained and is_false and any(answers.values())

    stopped = [each for each in judged if each.outcome is not Outcome.PASS] or judged
    return {each.board: Outcome.PASS if is_cleared(each) else Outcome.FAIL for each in stopped}
