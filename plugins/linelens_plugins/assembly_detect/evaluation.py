"""`linelens eval`: a detector on boxes, or a taught model on good and bad boards."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from linelens import sdk
from linelens.sdk import Example, LinelensError, Outcome, Verdict
from linelens_plugins.assembly_detect.annotations import Marked, read_boxes
from linelens_plugins.assembly_detect.boxes import Floats, as_boxes, overlaps
from linelens_plugins.assembly_detect.checking.boards import DetectedBoards
from linelens_plugins.assembly_detect.classes import is_good, plain
from linelens_plugins.assembly_detect.detection.detector import Detection
from linelens_plugins.assembly_detect.detection.scoring import score
from linelens_plugins.assembly_detect.reports import POSSIBLE, SURE


class DetectorEvaluation(sdk.Evaluation):
    """Classes are scored box by box; `count`, escapes and false calls are of pictures."""

    map50: float
    map50_95: float
    ap50: dict[str, float]
    faults_found: float | None = Field(description="Of those that the set names, by reference.")


class TaughtEvaluation(sdk.Evaluation):
    auroc: float | None


def evaluate_detector(boards: DetectedBoards, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
    boxes = read_boxes(dataset, "test")
    if boxes is None or not boxes.classes():
        raise LinelensError(
            f"{dataset}: found no boxes in COCO, CVAT, Label Studio, VOC or YOLO format"
        )
    if not (names := {kind.name for kind in boxes.classes()}) & set(boards.labels):
        raise LinelensError(
            f"the model knows none of the classes in {dataset}; choose one with --model"
        )
    sdk.name_left_out(
        dataset, "scored as never found, since the model lacks them", names - set(boards.labels)
    )
    pictures = boxes.pictures
    examples = [Example(each.file.stem, {"": each.file}) for each in pictures]
    verdicts = judge(examples, [_expectation(each, boards.labels) for each in pictures])
    seen = []
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    unsure: Counter[str] = Counter()
    for each in pictures:
        picture = sdk.read_picture(each.file, boards.enough_pixels)
        truths, found = each.boxes(*picture.shape[1::-1]), boards.find(picture)
        seen.append((each.marks, truths, found))
        for mark, named in zip(each.marks, _named(truths, found), strict=True):
            if not mark.ignored:
                confusion[mark.label][named.kind.name if named else "(nothing)"] += 1
                unsure[mark.label] += bool(named and named.confidence < SURE)
    per_class = {
        name: sdk.ClassScore(
            count=named.total(),
            right=named[name],
            recall=named[name] / named.total(),
            review=unsure[name],
        )
        for name, named in sorted(confusion.items())
    }
    scores = score(seen)
    pairs = list(zip(pictures, verdicts, strict=True))
    faults = [
        any((found.ref, found.label) == fault for found in verdict.findings)
        for each, verdict in pairs
        for fault in each.facts.get("faults", {}).items()
    ]
    return DetectorEvaluation(
        model=verdicts[0].model,
        count=len(verdicts),
        accuracy=sum(s.right for s in per_class.values())
        / sum(s.count for s in per_class.values()),
        escapes=sum(_escapes(each, verdict) for each, verdict in pairs),
        false_calls=sum(
            v.outcome is Outcome.FAIL and not each.facts.get("faults") for each, v in pairs
        ),
        good_stopped=sum(
            v.outcome is not Outcome.PASS and not each.facts.get("faults") for each, v in pairs
        ),
        review_rate=sum(v.outcome is Outcome.REVIEW for v in verdicts) / len(verdicts),
        errors=sum(v.outcome is Outcome.ERROR for v in verdicts),
        per_class=per_class,
        confusion={name: dict(named) for name, named in confusion.items()},
        map50=scores.map50,
        map50_95=scores.map50_95,
        ap50=scores.ap50,
        faults_found=sum(faults) / len(faults) if faults else None,
    )


def evaluate_taught(dataset: Path, judge: sdk.Judge, views: Sequence[str]) -> sdk.Evaluation:
    """Every folder but the good one holds bad boards."""
    examples = [
        it for it in sdk.read_classes(dataset, "test", views) if plain(str(it.label)) != "bare"
    ]
    verdicts = judge(examples, [{}] * len(examples))
    # anomalib keeps good pictures to test on in `normal_test`.
    good = np.array([is_good(plain(str(it.label)).removesuffix("test")) for it in examples])
    outcomes = np.array([str(each.outcome) for each in verdicts])
    scores = np.array([each.measurements.get("score", np.inf) for each in verdicts])
    right = good == (outcomes == Outcome.PASS)
    labels = np.array([str(each.label) for each in examples])
    per_class = {
        label: sdk.ClassScore(
            count=int((own := labels == label).sum()),
            right=int(right[own].sum()),
            recall=right[own].mean(),
            review=int((outcomes[own] == Outcome.REVIEW).sum()),
        )
        for label in sorted(set(labels.tolist()))
    }
    return TaughtEvaluation(
        model=verdicts[0].model,
        count=len(verdicts),
        accuracy=right.mean(),
        escapes=int((~good & ~right).sum()),
        false_calls=int((good & (outcomes == Outcome.FAIL)).sum()),
        good_stopped=int((good & ~right).sum()),
        review_rate=(outcomes == Outcome.REVIEW).mean(),
        errors=int((outcomes == Outcome.ERROR).sum()),
        per_class=per_class,
        confusion={label: dict(Counter(outcomes[labels == label].tolist())) for label in per_class},
        auroc=auroc(scores[good], scores[~good]),
    )


def auroc(good: Floats, bad: Floats) -> float | None:
    """The chance that a bad board scores above a good one."""
    wins = (bad[:, None] > good) + (bad[:, None] == good) / 2
    return float(wins.mean()) if wins.size else None


def _expectation(marked: Marked, labels: Sequence[str]) -> dict[str, Any]:
    """The placement file that a COCO image names, or else just what is boxed in it."""
    if file := marked.facts.get("placements"):
        return {"placements": str(marked.source.parent / file)}
    counts = Counter(mark.label for mark in marked.marks)
    return {label: counts[label] for label in labels}


def _named(truths: Floats, found: Sequence[Detection]) -> list[Detection | None]:
    likely = [each for each in found if each.confidence >= POSSIBLE]
    fits = overlaps(truths, as_boxes([each.box for each in likely])) >= 0.5
    return [likely[row.argmax()] if row.any() else None for row in fits]


def _escapes(marked: Marked, verdict: Verdict) -> bool:
    """With counts, a part that is firmly seen where there is none would pass for a missing one."""
    if "placements" in marked.facts:
        return bool(marked.facts.get("faults")) and verdict.outcome is Outcome.PASS
    return any(each.label == "extra" and each.outcome is Outcome.FAIL for each in verdict.findings)
