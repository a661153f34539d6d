"""Average precision, by COCO's rules."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linelens_plugins.assembly_detect.annotations import Mark
from linelens_plugins.assembly_detect.boxes import Floats, areas, as_boxes, intersections, overlaps
from linelens_plugins.assembly_detect.detection.detector import Detection

OVERLAPS = np.linspace(0.5, 0.95, 10)

_RECALLS = np.linspace(0, 1, 101)
_MOST_IN_A_PICTURE = 100


class Tally(NamedTuple):
    """One class, over all pictures."""

    truths: int
    confidences: Floats
    hits: Floats
    """For each detection and each of `OVERLAPS`: 1 if right, 0 if wrong, NaN if ignored."""

    def precisions(self) -> Floats:
        """The average precision at each of `OVERLAPS`."""
        averages = []
        for hits in self.hits[np.argsort(-self.confidences, kind="stable")].T:
            right = np.cumsum(hits[~np.isnan(hits)])
            best = np.maximum.accumulate((right / np.arange(1, len(right) + 1))[::-1])[::-1]
            averages.append(
                np.append(best, 0)[np.searchsorted(right / self.truths, _RECALLS)].mean()
            )
        return np.array(averages)


def tally(
    pictures: Sequence[tuple[Sequence[Mark], Floats, Sequence[Detection]]],
) -> dict[str, Tally]:
    """Each picture is its marks, their boxes, and its detections with the likeliest first."""
    truths: dict[str, int] = defaultdict(int)
    confidences: dict[str, list[float]] = defaultdict(list)
    hits = defaultdict(list)
    for marks, boxes, detections in pictures:
        for label in {mark.label for mark in marks} | {each.kind.name for each in detections}:
            own = [index for index, mark in enumerate(marks) if mark.label == label]
            ignored = np.array([marks[index].ignored for index in own], bool)
            found = [each for each in detections if each.kind.name == label][:_MOST_IN_A_PICTURE]
            truths[label] += int((~ignored).sum())
            confidences[label] += [each.confidence for each in found]
            found_boxes = as_boxes([each.box for each in found])
            hits[label].append(_hits(found_boxes, boxes[own][~ignored], boxes[own][ignored]))
    return {
        label: Tally(truths[label], np.array(confidences[label]), np.vstack(hits[label]))
        for label in sorted(truths)
    }


def mean_precisions(tallies: dict[str, Tally]) -> Floats:
    """Over the classes that occur, at each of `OVERLAPS`."""
    rows = [each.precisions() for each in tallies.values() if each.truths]
    return np.asarray(np.mean(rows or [np.zeros(len(OVERLAPS))], axis=0))


def _hits(found: Floats, truths: Floats, crowds: Floats) -> Floats:
    in_crowd = intersections(found, crowds).max(1, initial=0) / np.maximum(areas(found), 1e-12)
    hits = np.where(in_crowd[:, None] >= OVERLAPS, np.nan, 0)
    taken = np.zeros((len(OVERLAPS), len(truths)), bool)
    for index, overlap in enumerate(overlaps(found, truths) if len(truths) else ()):
        free = np.where(taken, -1, overlap)
        right = free.max(1) >= OVERLAPS
        hits[index, right] = 1
        taken[right, free.argmax(1)[right]] = True
    return hits
