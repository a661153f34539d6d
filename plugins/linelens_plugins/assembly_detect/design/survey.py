"""Reads from the flattened photo what covers the mask: which parts are there, and how large."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from linelens_plugins.assembly_detect.design.features import Maps, shade_of, unlike_mask
from linelens_plugins.assembly_detect.design.laying import State, View
from linelens_plugins.assembly_detect.design.model import Part
from linelens_plugins.assembly_detect.design.photo import Photo
from linelens_plugins.assembly_detect.design.sketch import (
    MASK,
    METAL,
    SILK,
    Face,
    Sheet,
    fill,
    paint,
    sketch,
)
from linelens_plugins.assembly_detect.placements.geometry import Box, Points, box_around

_MOST_PX_PER_MM, _MOST_PIXELS = 16, 6e6
_ABSENT, _ABSENT_IF_LEADED, _FITTED = 0.6, 0.9, 0.3  # Shares of a body's place that show mask.
_SAME_COLOUR = 11
_LARGEST_MM, _SIZING_PX_PER_MM = 50, 4


class Survey:
    def __init__(self, face: Face, photo: Photo, view: View, mask_colour: Maps) -> None:
        self._face, self._photo, self._view, self._colour = face, photo, view, mask_colour
        region = face.bounds.grown(3)
        scale = min(_MOST_PX_PER_MM, (_MOST_PIXELS / region.length / region.width) ** 0.5)
        self._sheet = Sheet(region, scale)
        self._lab = photo.flatten(view, self._sheet)
        self._empty = sketch(face, self._sheet, fitted=False)
        bare = cv2.erode((self._empty == MASK).astype(np.uint8), np.ones((3, 3), np.uint8))
        # How many bodies lie over each pixel: a display or a shield may lie over other parts.
        self._bodies = np.zeros(bare.shape, np.uint8)
        for part in face.parts:
            window, inside = self._inside(part.body.grown(0.15))
            self._bodies[window] += inside
        self._bare = bare > 0
        self._masklike = self._bare & (unlike_mask(self._lab, mask_colour) < 0.45)

    def state(self, part: Part) -> State:
        core = replace(part.body, length=0.8 * part.body.length, width=0.8 * part.body.width)
        in_view = self._photo.holds(self._view.to_pixels(core.corners())).all()
        share = self._share_of_mask(core)
        # A leaded body is often smaller than its drawing, and leans.
        limit = _ABSENT_IF_LEADED if part.kind == "through-hole" else _ABSENT
        if share is not None and share > limit and self._shows_pads(part):
            return "unsure" if self._may_hide(part) else "absent"
        if not in_view:
            return "out-of-view"
        covered = share is not None and share < _FITTED
        return "fitted" if covered and (part.fit or not self._has_gap(part)) else "unsure"

    def _has_gap(self, part: Part) -> bool:
        """Whether mask shows between a chip's pads, even a little off where it should."""
        strip = replace(part.body, width=0.4 * part.body.width)
        window, inside = self._inside(strip)
        unlike = unlike_mask(self._lab[window], self._colour)[inside]
        return bool((unlike < 0.7).mean() > 0.1)

    def _inside(self, box: Box, margin: float = 0) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
        """A window of the sheet about the box, and which of its pixels are in the box."""
        corners = self._sheet.to_pixels(box.grown(margin).corners())
        left, top = corners.min(0).clip(0, self._sheet.size).astype(int)
        right, bottom = (corners.max(0) + 2).clip(0, self._sheet.size).astype(int)
        inside = np.zeros((bottom - top, right - left), np.uint8)
        if inside.size:
            outline = np.rint(self._sheet.to_pixels(box.corners()) - (left, top))
            cv2.fillPoly(inside, [outline.astype(np.int32)], 1)
        return np.s_[top:bottom, left:right], inside > 0

    def _share_of_mask(self, core: Box) -> float | None:
        """How much of what the body would cover has a colour that the mask has close by."""
        window, inside = self._inside(core, 2.5 + 0.1 * max(core.sides))
        under = inside & self._bare[window]
        if under.sum() < 4:
            return None
        bodies, lab = self._bodies[window], self._lab[window]
        own = max(bodies[under].min(), 1)
        beneath, around = lab[under & (bodies <= own)], lab[self._masklike[window] & (bodies < own)]
        if len(around) < 20:
            return None
        samples = (each[:: len(each) // 200 + 1] * (0.4, 1, 1) for each in (beneath, around))
        return float(((cdist(*samples) < _SAME_COLOUR).mean(1) > 0.1).mean())

    def _shows_pads(self, part: Part) -> bool:
        """A blue body on a blue board looks like mask, but hides the pads and print under it."""
        window, inside = self._inside(part.body)
        drawn = np.isin(self._empty[window], (METAL, SILK)) & inside
        if part.sized_by != "drawing" or drawn.sum() < 0.05 * inside.sum():
            return True
        unlike = unlike_mask(self._lab[window], self._colour)
        return bool(np.median(unlike[drawn]) > np.median(unlike[inside & self._bare[window]]) + 0.3)

    def _may_hide(self, part: Part) -> bool:
        """Whether a body of its kind could have the mask's own colour."""
        if np.hypot(*(self._colour[1:] - 128)) > 12:
            return False
        if shade_of(self._colour) == "pale":
            return part.kind not in ("resistor", "capacitor", "diode", "ic")
        return part.kind not in ("capacitor", "led")

    def sized(self, parts: Sequence[Part]) -> list[Part]:
        """Gives each footprint whose name tells no size that of what covers the mask there."""
        boxes: dict[str, list[Box]] = defaultdict(list)
        for part in parts:
            if part.sized_by == "guess" and part.fit and (box := self._cover(part, parts)):
                boxes[part.footprint or part.ref].append(box)
        return [_resized(part, boxes.get(part.footprint or part.ref, [])) for part in parts]

    def _cover(self, part: Part, parts: Sequence[Part]) -> Box | None:
        """In the part's own axes: the box on its origin that holds most cover and least mask."""
        sheet = Sheet(Box((0, 0), _LARGEST_MM, _LARGEST_MM), _SIZING_PX_PER_MM)
        lab = self._photo.sample(
            lambda pixels: self._view.to_pixels(part.body.at(sheet.to_mm(pixels))), sheet.size
        )
        covered = (unlike_mask(lab, self._colour) > 0.8).astype(np.uint8)
        # Print and lone pads are thin, and a body is not.
        solid = cv2.morphologyEx(covered, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
        worth = np.where(solid, 1.0, np.where(covered, -0.2, -2.0))
        inverse = Box((0, 0), 0, 0, -part.body.angle_deg)
        on_board, taken = np.zeros((2, *worth.shape), np.uint8)
        fill(on_board, sheet, inverse.at(self._board - part.body.centre), 1)
        worth[on_board == 0] = -0.3
        for other in parts:
            offset = np.subtract(other.body.centre, part.body.centre)
            if other is not part and 0.5 < np.hypot(*offset) < _LARGEST_MM:
                box = other.extent.moved(lambda points: inverse.at(points - part.body.centre))
                paint(taken, sheet, box, 1)
        worth[taken > 0] = -6
        if part.kind != "connector":  # Only a connector's origin is often off its middle.
            worth = np.minimum(worth, worth[::-1, ::-1])
        corners = sheet.to_mm(_best_box(worth) - 0.5)
        box = box_around([corners])
        return box if min(box.sides) >= 0.5 else None

    @cached_property
    def _board(self) -> Points:
        """The outline, or else the hull of the mask's colour."""
        if self._face.outline is not None:
            return self._face.outline
        sheet = Sheet(self._face.bounds.grown(_LARGEST_MM / 2), 2)
        is_mask = unlike_mask(self._photo.flatten(self._view, sheet), self._colour) < 0.4
        wide = cv2.morphologyEx(is_mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        origins = sheet.to_pixels(np.array([part.origin for part in self._face.parts]))
        spots = np.vstack([np.argwhere(wide)[:, ::-1], origins]).astype(np.float32)
        return sheet.to_mm(np.asarray(cv2.convexHull(spots)[:, 0], np.float64))


def _best_box(worth: Points) -> Points:
    """The corners of the box over the middle pixel whose sum is greatest."""
    middle, table = len(worth) // 2, np.pad(worth.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    bands = table[None, middle + 1 :] - table[:middle, None]
    lefts, rights = bands[..., :middle], bands[..., middle + 1 :]
    sums = rights.max(2) - lefts.min(2)
    top, bottom = np.unravel_index(sums.argmax(), sums.shape)
    left, right = lefts[top, bottom].argmin(), rights[top, bottom].argmax()
    return np.array([[left, top], [right + middle + 1, bottom + middle + 1]], np.float64)


def _resized(part: Part, boxes: Sequence[Box]) -> Part:
    if not boxes or part.sized_by != "guess":
        return part
    # A box is likelier to take in a neighbour than to stop short.
    box = sorted(boxes, key=lambda each: each.length * each.width)[(len(boxes) - 1) // 2]
    body = box.moved(part.body.at)
    return replace(part, body=body, extent=body, sized_by="photo")
