"""One inspection's reports on the same region of each board, as one report of the panel."""

from collections.abc import Sequence

from linelens.imaging.locating.region_boards import RegionBoard
from linelens.inspection.boards import at_least
from linelens.inspection.panels import BOARD_COUNT
from linelens.plugin.inspector import Report
from linelens_contracts import BoardResult, Outcome

_NAMED_BOARDS = 4


def panel_report(
    boards: Sequence[RegionBoard], reports: Sequence[Report | str], expected: int
) -> Report:
    """In place of a report, a board that is skipped has the reason why."""
    reports = list(map(_unless_marked, boards, reports))
    results = [
        BoardResult(board=number, outcome="skipped", reason=it, box=board.box)
        if isinstance(it, str)
        else BoardResult(board=number, outcome=it.outcome, reason=it.reason, box=board.box)
        for number, (board, it) in enumerate(zip(boards, reports, strict=True), 1)
    ]
    judged = {number: it for number, it in enumerate(reports, 1) if isinstance(it, Report)}
    ranked = sorted(judged, key=lambda number: -judged[number].outcome.severity)
    stopped = [number for number in ranked if judged[number].outcome is not Outcome.PASS]
    told = [f"board {n}: {judged[n].summary or judged[n].reason}" for n in stopped[:_NAMED_BOARDS]]
    if len(stopped) > _NAMED_BOARDS:
        told.append(f"and {len(stopped) - _NAMED_BOARDS} more")
    first = judged[stopped[0]] if stopped else Report(outcome=Outcome.PASS)
    outcome, reason = first.outcome, first.reason
    if len(boards) != expected:
        counted = "1 board is" if len(boards) == 1 else f"{len(boards)} boards are"
        told.insert(0, f"{counted} in view, not {expected}")
        results = [at_least(each, Outcome.REVIEW, BOARD_COUNT) for each in results]
        outcome, reason = outcome if stopped else Outcome.REVIEW, BOARD_COUNT
    return Report(
        outcome=outcome,
        reason=reason,
        summary="; ".join(told) or f"{len(judged)} of {len(boards)} boards pass",
        findings=[
            each.model_copy(update={"measurements": {**each.measurements, "board": number}})
            for number in ranked
            for each in judged[number].findings
        ],
        measurements={"boards": len(boards)},
        boards=results,
    )


def _unless_marked(board: RegionBoard, report: Report | str) -> Report | str:
    """Someone struck this board out, though its regions may well look good."""
    if isinstance(report, str) or report.outcome is not Outcome.PASS:
        return report
    if not (mark := board.place and board.place.mark):
        return report
    return Report(outcome=Outcome.REVIEW, reason=mark, summary="it is marked as bad")
