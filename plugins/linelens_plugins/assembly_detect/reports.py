"""Findings, and the report that they add up to."""

from collections.abc import Sequence
from typing import NamedTuple

from linelens.sdk import Finding, Outcome, Report
from linelens_plugins.assembly_detect.boxes import as_finding_box
from linelens_plugins.assembly_detect.detection.detector import Detection

POSSIBLE, SURE = 0.3, 0.85
"""Below the first a detection counts for nothing; between the two it is a doubt."""

_FAULTS_IN_SUMMARY = 6


class Doubt(NamedTuple):
    """Why a whole picture cannot pass."""

    reason: str
    summary: str


NOT_FOUND = Doubt("unknown-board", "the taught board is not in the picture")
NO_BOARD = Doubt("no-board", "there is no board in the picture")
CUT_OFF = Doubt("cut-off", "the board is partly out of the picture")
UNCOVERED = Doubt("unchecked", "some parts are in none of the views")


def miscounted(found: int, expected: int) -> Doubt:
    counted = "1 board is" if found == 1 else f"{found} boards are"
    return Doubt("board-count", f"{counted} in view, not {expected}")


def part_finding(seen: Detection, **more: object) -> Finding:
    turn = {"rotation_deg": round(seen.degrees, 1)} if seen.kind.turned else {}
    fields = {
        "label": seen.kind.name,
        "confidence": round(seen.confidence, 4),
        "measurements": turn,
    }
    return Finding.model_validate({**fields, "box": as_finding_box(seen.box), **more})


def list_parts(found: Sequence[Detection]) -> list[Finding]:
    """From left to right."""
    kept = [each for each in found if each.confidence >= POSSIBLE]
    return [part_finding(each) for each in sorted(kept, key=lambda each: each.place.real)]


def sum_up(
    findings: Sequence[Finding], doubt: Doubt | None, passed: str, **measurements: float
) -> Report:
    """Faults come first. What seems wrong in a doubtful picture may not be, so it is a review."""
    if doubt:
        unproven = {"outcome": Outcome.REVIEW}
        findings = [
            each.model_copy(update=unproven) if _is_fault(each) else each for each in findings
        ]
    ranked = sorted(findings, key=lambda each: -each.outcome.severity if each.outcome else 0)
    outcome, reason, summary = Outcome.PASS, "ok", passed
    if doubt:
        outcome, (reason, summary) = Outcome.REVIEW, doubt
    elif faults := list(filter(_is_fault, ranked)):
        outcome, reason = faults[0].outcome or outcome, faults[0].label
        told = [" ".join(filter(None, (each.ref, each.text))) for each in faults]
        rest = len(told) - _FAULTS_IN_SUMMARY
        summary = "; ".join(told[:_FAULTS_IN_SUMMARY]) + (f"; and {rest} more" if rest > 0 else "")
    return Report(
        outcome=outcome,
        reason=reason,
        summary=summary,
        findings=ranked,
        measurements={**measurements},
    )


def _is_fault(finding: Finding) -> bool:
    return finding.outcome in (Outcome.FAIL, Outcome.REVIEW)
