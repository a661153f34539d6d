"""How each board of a panel stands, by one inspection and by all of them."""

from collections.abc import Collection, Sequence
from typing import Protocol

from linelens_contracts import BoardResult, Finding, Outcome

LISTED = "listed"
_BEFORE_A_PASS = 0.5


class Judged(Protocol):
    """A report or a verdict."""

    @property
    def outcome(self) -> Outcome: ...
    @property
    def reason(self) -> str: ...
    @property
    def boards(self) -> Sequence[BoardResult]: ...


def board_of(finding: Finding) -> int:
    """0 if it names none."""
    return int(finding.measurements.get("board") or 0)


def severity(board: BoardResult) -> float:
    """A board that one inspection skipped is not good, whatever the others passed."""
    return board.outcome.severity if isinstance(board.outcome, Outcome) else _BEFORE_A_PASS


def changed(board: BoardResult, outcome: Outcome | str, reason: str) -> BoardResult:
    return board.model_copy(update={"outcome": outcome, "reason": reason})


def at_least(board: BoardResult, outcome: Outcome, reason: str) -> BoardResult:
    """No better than `outcome`. A skipped board stays so."""
    is_better = not board.skipped and severity(board) < outcome.severity
    return changed(board, outcome, reason) if is_better else board


def panel_of(
    inspections: Sequence[Judged], serials: Sequence[str] = (), skip: Collection[int] = ()
) -> list[BoardResult]:
    """Over all inspections. One that tells no boards apart speaks for each.

    If none does, the header's `serials` and `skip` still say which boards were there.
    """
    if told_apart := [each.boards for each in inspections if each.boards]:
        boards = [max(same, key=severity) for same in zip(*told_apart, strict=True)]
    else:
        boards = [
            BoardResult(board=number, serial=serial, outcome="skipped", reason=LISTED)
            if number in skip
            else BoardResult(board=number, serial=serial, outcome=Outcome.PASS, reason="ok")
            for number, serial in enumerate(serials, 1)
        ]
    for each in inspections:
        if not each.boards and each.outcome is not Outcome.PASS:
            boards = [at_least(board, each.outcome, each.reason) for board in boards]
    return boards
