"""Checks how many there are of each class."""

from collections.abc import Mapping, Sequence

from linelens.sdk import Finding, Outcome
from linelens_plugins.assembly_detect.detection.detector import Detection
from linelens_plugins.assembly_detect.reports import SURE, list_parts, part_finding


def check_counts(found: Sequence[Detection], counts: Mapping[str, int]) -> list[Finding]:
    """`found` has the likeliest first. Classes that are not counted are only listed."""
    findings = []
    for name, wanted in counts.items():
        seen = [each for each in found if each.kind.name == name]
        if len(seen) < wanted:
            text = f"missing {name}" + (f": {len(seen)} of {wanted} seen" if wanted > 1 else "")
            figures = {"expected": wanted, "seen": len(seen)}
            findings.append(
                Finding(label="missing", outcome=Outcome.FAIL, text=text, measurements={**figures})
            )
        findings += [
            extra_finding(each) if rank >= wanted else _counted(each)
            for rank, each in enumerate(seen)
        ]
    return findings + list_parts([each for each in found if each.kind.name not in counts])


def extra_finding(seen: Detection, ref: str | None = None) -> Finding:
    outcome = Outcome.FAIL if seen.confidence >= SURE else Outcome.REVIEW
    return part_finding(
        seen, label="extra", outcome=outcome, text=f"extra {seen.kind.name}", ref=ref
    )


def unsure_finding(seen: Detection, ref: str | None = None) -> Finding:
    text = f"perhaps {seen.kind.name}"
    return part_finding(seen, label="unsure", outcome=Outcome.REVIEW, text=text, ref=ref)


def _counted(seen: Detection) -> Finding:
    return (
        part_finding(seen, outcome=Outcome.PASS)
        if seen.confidence >= SURE
        else unsure_finding(seen)
    )
