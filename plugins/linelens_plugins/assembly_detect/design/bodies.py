"""Sets each part's box on its real body, where the design tells too little or is a little off."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from linelens_plugins.assembly_detect.design.features import (
    Maps,
    photo_maps,
    shade_of,
    sketch_maps,
)
from linelens_plugins.assembly_detect.design.laying import View
from linelens_plugins.assembly_detect.design.model import Artwork, Part
from linelens_plugins.assembly_detect.design.photo import Photo
from linelens_plugins.assembly_detect.design.sketch import Face, Sheet, is_sure, sketch
from linelens_plugins.assembly_detect.placements.geometry import Box, Points, box_around

_EXAMPLES = 6
_BETTER_POSE = 0.08
_LEAST_LIKENESS, _COST_OF_A_STEP = 0.25, 0.12
_MOST_STEP_MM = 1.5


class Closeups:
    """Compares single parts with the photo."""

    def __init__(self, photo: Photo, view: View, mask_colour: Maps) -> None:
        self._photo, self._view, self._colour = photo, view, mask_colour

    def turned(self, parts: Sequence[Part]) -> list[Part]:
        """Libraries differ in a footprint's zero angle and origin. Its parts vote on them."""
        groups: dict[str, list[int]] = defaultdict(list)
        for at, part in enumerate(parts):
            if part.sized_by == "name":
                groups[part.footprint].append(at)
        posed = list(parts)
        for members in groups.values():
            if not (voters := [parts[at] for at in members if parts[at].fit][:_EXAMPLES]):
                continue
            votes = np.mean(
                [[self._likeness(pose, 0.5).max() for pose in _poses(each)] for each in voters], 0
            )
            if votes.max() > max(votes[0] + _BETTER_POSE, _LEAST_LIKENESS):
                for at in members:
                    posed[at] = list(_poses(parts[at]))[votes.argmax()]
        return posed

    def nudged(self, parts: Sequence[Part]) -> list[Part]:
        """Lists are rounded, and a tall body leans away from the lens. None reaches a neighbour."""
        centres = np.array([part.body.centre for part in parts])
        room = KDTree(centres).query(centres, [2])[0][:, 0]
        return [
            self._nudged(part, min(0.35 * gap, _MOST_STEP_MM)) if part.sized_by != "guess" else part
            for part, gap in zip(parts, room.tolist(), strict=True)
        ]

    def _nudged(self, part: Part, reach: float) -> Part:
        likeness = self._likeness(part, reach)
        middle = len(likeness) // 2
        ticks = (np.arange(len(likeness)) - middle) / _px_per_mm(part)
        steps = np.dstack(np.meshgrid(ticks, ticks)).reshape(-1, 2)
        gains = likeness.ravel() - _COST_OF_A_STEP * np.linalg.norm(steps, axis=1)
        step = steps[gains.argmax()]
        clear = gains.max() > max(_LEAST_LIKENESS, likeness[middle, middle] + 0.05)
        return part.moved(lambda points: points + step) if clear else part

    def _likeness(self, part: Part, reach: float) -> Points:
        """Of the part with the photo, at each step up to `reach` millimetres."""
        scale = _px_per_mm(part)
        steps = max(round(reach * scale), 1)
        region = box_around([part.extent.corners()]).grown((steps + 3) / scale)
        sheet = Sheet(region, 2 * scale)
        alone = sketch(Face(part.side, False, (part,), Artwork(), None), sheet)
        drawn = sketch_maps(alone, shade_of(self._colour))[steps:-steps, steps:-steps]
        seen = photo_maps(self._photo.flatten(self._view, sheet), self._colour)
        return np.asarray(cv2.matchTemplate(seen, drawn, cv2.TM_CCORR_NORMED), np.float64)


def _px_per_mm(part: Part) -> float:
    return float(np.clip(30 / max(part.extent.sides), 2.5, 7))


def _poses(part: Part) -> Iterator[Part]:
    """As it is, first. Then at each quarter turn, and with its origin on its first hole."""
    origin = np.array(part.origin)
    shifts = [np.zeros(2)]
    if part.through_hole and part.pads:
        shifts.append(origin - part.pads[0].box.centre)
    for shift in shifts:
        for turn in (0, 90) if is_sure(part) and len(part.pads) % 2 == 0 else (0, 90, 180, 270):
            yield _posed(part, origin - shift, Box(part.origin, 0, 0, turn))


def _posed(part: Part, pivot: Points, frame: Box) -> Part:
    return replace(part.moved(lambda points: frame.at(points - pivot)), origin=part.origin)
