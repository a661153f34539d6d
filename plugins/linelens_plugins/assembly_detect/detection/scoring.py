"""Scores detections against true boxes, with COCO's own evaluation."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from linelens_plugins.assembly_detect.annotations import Mark
from linelens_plugins.assembly_detect.boxes import Floats, sides
from linelens_plugins.assembly_detect.detection.detector import Detection


class Scores(NamedTuple):
    map50: float
    map50_95: float
    ap50: dict[str, float]
    """Of each class that occurs."""
    confidences: Floats
    hits: Floats
    """For each of `confidences`: 1 if that detection overlaps a true box by half, else 0."""


def score(pictures: Sequence[tuple[Sequence[Mark], Floats, Sequence[Detection]]]) -> Scores:
    """Each picture is its marks, their boxes, and its detections."""
    truths, found = [], []
    for image, (marks, boxes, detections) in enumerate(pictures):
        for mark, box in zip(marks, boxes, strict=True):
            truths.append(_row(image, mark.label, box) | {"iscrowd": int(mark.ignored)})
        found += [_row(image, it.kind.name, it.box) | {"score": it.confidence} for it in detections]
    labels = sorted({row["category_id"] for row in truths + found})
    with redirect_stdout(io.StringIO()):  # It prints its progress.
        evaluation = COCOeval(*(_coco(it, len(pictures), labels) for it in (truths, found)), "bbox")
        evaluation.params.areaRng, evaluation.params.maxDets = [[-np.inf, np.inf]], [100]
        evaluation.evaluate()
        evaluation.accumulate()
    by_class = evaluation.eval["precision"][..., 0, 0].mean(1).T  # -1 for one with no true box.
    occurring = {label: row for label, row in zip(labels, by_class, strict=True) if row[0] >= 0}
    means = np.mean(list(occurring.values()) or [[0]], axis=0)
    judged = [
        (confidence, float(match > 0))
        for each in filter(None, evaluation.evalImgs)
        for confidence, match, ignored in zip(
            each["dtScores"], each["dtMatches"][0], each["dtIgnore"][0], strict=True
        )
        if not ignored
    ]
    confidences, hits = np.reshape(judged, (-1, 2)).T
    ap50 = {label: float(row[0]) for label, row in occurring.items()}
    return Scores(float(means[0]), float(means.mean()), ap50, confidences, hits)


def _row(image: int, label: str, box: Floats) -> dict[str, Any]:
    return {"image_id": image, "category_id": label, "bbox": [*box[:2], *sides(box)], "area": 0}


def _coco(rows: list[dict[str, Any]], images: int, labels: list[str]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(images)],
        "categories": [{"id": label} for label in labels],
        "annotations": [row | {"id": number} for number, row in enumerate(rows, 1)],
    }
    coco.createIndex()
    return coco
