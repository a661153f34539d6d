"""What a panel's frame says of each of its boards that has a serial of its own."""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from linelens_contracts import BoardResult, Disposition, Outcome, Result, Verdict

Told = TypeVar("Told", bound=Result)
_NO_PANEL = {"boards": "", "reasons": "", "serials": ""}


class PanelPlace(NamedTuple):
    panel: str
    """The panel's serial."""
    board: int


def each_serial(
    news: Verdict | Disposition,
) -> Iterator[tuple[Verdict | Disposition, PanelPlace | None]]:
    """As it is, if it has a serial, and then as if each board had come alone."""
    result = news.result if isinstance(news, Verdict) else news
    if news.serial:
        yield news, None
    for board in result.panel if result and result.serials else ():
        place = PanelPlace(news.serial or "", board.board)
        if not board.serial:
            continue
        if isinstance(news, Disposition):
            by = news.by if board.reason in ("accepted", "rejected") else ""
            yield _of_board(news, board).model_copy(update={"by": by}), place
        elif result:
            own = {"serial": board.serial, "result": _of_board(result, board)}
            yield news.model_copy(update=own), place


def _of_board(told: Told, board: BoardResult) -> Told:
    """A summary has no word for a skipped board but an error, since it must not pass."""
    outcome, reason = Outcome.ERROR, "skipped"
    if isinstance(board.outcome, Outcome):
        outcome, reason = board.outcome, board.reason
    own = {"serial": board.serial, "code": outcome.code, "outcome": outcome, "reason": reason}
    return told.model_copy(update=own | _NO_PANEL)
