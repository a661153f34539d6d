"""One report of a frame, from those of its boards."""

from collections.abc import Sequence
from typing import NamedTuple

from linelens.sdk import BoardResult, Finding, Outcome, Report
from linelens_plugins.assembly_detect.reports import Doubt, miscounted, sum_up

Box = tuple[int, int, int, int]

_MARKS = {"crossed-out": "is crossed out", "bad-mark": "bears a bad mark"}
_DOUBTS_IN_SUMMARY = 3
_STRANGER = Doubt("board-count", "a board of another product, or a bare one, is also in view")


class BoardReport(NamedTuple):
    box: Box
    report: Report | str
    """Or why the board is skipped."""


def unusable(number: int, box: Box, mark: str | None) -> Report:
    """A place whose board is marked but may not be skipped, or that shows no such board."""
    finding = Finding(
        label=mark or "board-count",
        outcome=Outcome.FAIL if mark else Outcome.REVIEW,
        text=f"board {number} " + (_MARKS[mark] if mark else "is missing, or is another product"),
        box=box,
        measurements={"board": number},
    )
    return sum_up([finding], None, "", boards=int(bool(mark)))


def sum_up_panel(boards: Sequence[BoardReport], expected: int, stranger: Box | None) -> Report:
    judged = {n: it.report for n, it in enumerate(boards, 1) if isinstance(it.report, Report)}
    if len(boards) == len(judged) == expected == 1:
        whole = judged[1]
    else:
        whole = _together(judged, len(boards), expected)
    if stranger:
        text = _STRANGER.summary
        call = Finding(label=_STRANGER.reason, outcome=Outcome.REVIEW, text=text, box=stranger)
        doubted = sum_up([call, *whole.findings], _STRANGER, "")
        whole = doubted.model_copy(update={"measurements": whole.measurements})
    results = []
    for number, (box, report) in enumerate(boards, 1):
        if isinstance(report, str):
            results.append(BoardResult(board=number, outcome="skipped", reason=report, box=box))
        else:
            own = report if len(boards) == expected and not stranger else whole
            results.append(
                BoardResult(board=number, outcome=own.outcome, reason=own.reason, box=box)
            )
    return whole.model_copy(update={"boards": results})


def _together(judged: dict[int, Report], count: int, expected: int) -> Report:
    findings = [finding for report in judged.values() for finding in report.findings]
    findings.sort(key=lambda each: -(each.measurements.get("score") or 0))

    def of_each(key: str) -> list[float]:
        return [value for it in judged.values() if (value := it.measurements.get(key)) is not None]

    parts, skipped = sum(of_each("parts")), count - len(judged)
    whole = sum_up(
        findings,
        None if count == expected else miscounted(count, expected),
        f"{len(judged)} of {count} boards are as taught, and the rest were skipped"
        if skipped
        else f"all {count} boards are as taught",
        score=max(of_each("score"), default=0),
        likeness=min(of_each("likeness"), default=0),
        boards=sum(of_each("boards")) + skipped,
        parts=parts,
        parts_passed=sum(of_each("parts_passed")),
    )
    doubts = {
        number: report
        for number, report in judged.items()
        if report.outcome is not Outcome.PASS
        and report.reason not in {each.label for each in report.findings}
    }
    if not doubts or count != expected:
        return whole
    told = [f"board {number}: {it.summary}" for number, it in doubts.items()][:_DOUBTS_IN_SUMMARY]
    if whole.outcome is Outcome.FAIL:
        return whole.model_copy(update={"summary": "; ".join([whole.summary, *told])})
    reason = next(iter(doubts.values())).reason
    summary = "; ".join(told + [whole.summary] * (whole.outcome is Outcome.REVIEW))
    return whole.model_copy(
        update={"outcome": Outcome.REVIEW, "reason": reason, "summary": summary}
    )
