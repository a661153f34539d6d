"""What a report says was seen: the likeliest class, then each other mark."""

from collections.abc import Sequence

import numpy as np

from linelens.sdk import Finding, Outcome
from linelens_plugins.defect_verify.evidence import Box, Evidence, Mark
from linelens_plugins.defect_verify.kinds import Scores, any_of

DIFFERS = "differs"

_MOST_DIFFERENCES = 5
_FALSE_CALL_CELLS = 2
"""How far dust may reach beyond its box, which marks only its likeliest spot."""


def likeliest(evidence: Evidence, temperature: float) -> Finding:
    kinds, scores = evidence.kinds, evidence.scores
    named = int(kinds.likeliest(scores))
    odds = kinds.risk(scores) * (1 if kinds.true[named] else -1)
    rivals = np.where(kinds.true == kinds.true[named], scores, -np.inf)
    confidence = _confidence(float(odds), rivals, temperature)
    return Finding(label=kinds.labels[named], confidence=confidence)


def list_findings(
    evidence: Evidence, temperature: float, outcome: Outcome, width: int, height: int
) -> list[Finding]:
    """A patch that does not pass always shows the spot that is most like a true defect."""
    kinds, first = evidence.kinds, likeliest(evidence, temperature)
    named = kinds.labels.index(first.label)
    true = evidence.marks(True, 1) if outcome is not Outcome.PASS else []
    pseudo = evidence.marks(False, int(kinds.visible[named] and not kinds.true[named]))
    marks: list[Mark] = []
    for mark in true + pseudo if kinds.true[named] else pseudo + true:
        if mark is next(iter(true), None) or not any(_overlap(mark.box, m.box) for m in marks):
            marks.append(mark)

    box = None
    if kinds.visible[named]:
        own = max(marks, key=lambda mark: mark.scores[named])
        box, marks = _pixels(own.box, width, height), [mark for mark in marks if mark is not own]
    findings = [first.model_copy(update={"outcome": outcome, "box": box})]
    for mark in marks:
        kind, odds = int(mark.scores.argmax()), float(any_of(mark.scores, 0))
        findings.append(
            Finding(
                label=kinds.labels[kind],
                confidence=_confidence(odds, mark.scores, temperature),
                outcome=outcome if kinds.true[kind] else Outcome.PASS,
                box=_pixels(mark.box, width, height),
            )
        )
    return findings


def list_differences(
    boxes: Sequence[Box], evidence: Evidence, width: int, height: int
) -> list[Finding]:
    """Those that are not just a false call, which the reference lacks as well."""
    geometry = evidence.geometry
    reach = _FALSE_CALL_CELLS * geometry.cell / np.array([geometry.width, geometry.height])
    false_calls = [mark.box for mark in evidence.marks(False, 0)]

    def covers(mark: Box, box: Box) -> bool:
        return bool(((mark[:2] - reach <= box[:2]) & (box[2:] <= mark[2:] + reach)).all())

    return [
        Finding(label=DIFFERS, outcome=Outcome.REVIEW, box=_pixels(box, width, height))
        for box in boxes
        if not any(covers(each, box) for each in false_calls)
    ][:_MOST_DIFFERENCES]


def _confidence(odds: float, rivals: Scores, temperature: float) -> float:
    """The chance that the log `odds` give, times the share of the best of `rivals`."""
    share = rivals.max() / temperature - any_of(rivals / temperature, 0)
    return round(float(np.exp(share - np.logaddexp(0, -odds / temperature))), 4)


def _overlap(one: Box, other: Box) -> bool:
    return all(one[axis] < other[axis + 2] and other[axis] < one[axis + 2] for axis in (0, 1))


def _pixels(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    left, top = min(int(box[0] * width), width - 1), min(int(box[1] * height), height - 1)
    return left, top, max(round(box[2] * width) - left, 1), max(round(box[3] * height) - top, 1)
