"""Singles out one board of a taught photo, which may show a panel.

Each function gives the board's mask, and the poses that lead from it to every board of the photo.
A photo of one board has no poses.
"""

from contextlib import suppress

import cv2
import numpy as np

from linelens.sdk import LinelensError, PanelSearch, Picture
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.design import Design, Laying, lay_design
from linelens_plugins.assembly_detect.design.anchors import read_anchors
from linelens_plugins.assembly_detect.program.finding import find_parts
from linelens_plugins.assembly_detect.program.model import Mask
from linelens_plugins.assembly_detect.program.repeats import Repeats, find_repeats
from linelens_plugins.assembly_detect.training.options import TeachingOptions

_ROOM = 0.1
"""Round one board of a panel, as a share of its size."""
_MOST_OF_A_PANEL = 0.55
_AROUND_PARTS_MM, _STEP = 1.5, 4


def found_board(photo: Picture, mask: Mask, boards: int | None) -> tuple[Mask, list[Floats]]:
    """With no design, the parts in the photo decide whether its like pieces are boards."""
    parts = None
    for repeats in find_repeats(photo, mask, boards) if boards != 1 else ():
        parts = parts or find_parts(photo, mask)
        if boards or repeats.holds(parts):
            return repeats.cell, repeats.poses
    return mask, []


def designed_board(
    photo: Picture, mask: Mask, design: Design, options: TeachingOptions
) -> tuple[Laying, Mask, list[Floats]]:
    """`design` is of one board."""
    if options.boards == 1:
        return lay_design(design, photo, options.anchors), mask, []
    for repeats in find_repeats(photo, mask):
        with suppress(LinelensError):
            laying, mask = _laid_on_one(photo, repeats, design, options)
            expected = len(repeats.poses)
            break
    else:
        laying, expected = lay_design(design, photo, options.anchors), 1
    return laying, *_among_its_copies(photo, mask, laying, options.boards or expected)


def _laid_on_one(
    photo: Picture, repeats: Repeats, design: Design, options: TeachingOptions
) -> tuple[Laying, Mask]:
    anchors = read_anchors(options.anchors) if options.anchors else {}
    if anchors:
        repeats = repeats.around(np.mean([*anchors.values()], 0))
    window = _window(repeats.cell)
    x, y = window[1].start, window[0].start
    moved = {ref: (at[0] - x, at[1] - y) for ref, at in anchors.items()}
    laying = lay_design(design, photo[window], moved)
    if any(part.state == "out-of-view" for part in laying.parts):
        raise LinelensError("the design takes in more than one of these pieces")
    return laying.shifted(x, y), repeats.cell


def _among_its_copies(
    photo: Picture, mask: Mask, laying: Laying, expected: int
) -> tuple[Mask, list[Floats]]:
    """A board has what is nearer to its own parts than to those of any other."""
    parts = np.zeros(mask.shape, np.uint8)
    for each in laying.parts:
        cv2.fillConvexPoly(parts, each.extent.corners().astype(np.int32), (1,))
    spread = cv2.contourArea(cv2.convexHull(cv2.findNonZero(parts))) if parts.any() else np.inf
    if expected == 1 and spread > _MOST_OF_A_PANEL * mask.sum():
        return mask, []
    away = cv2.distanceTransform(1 - parts, cv2.DIST_L2, 3)
    window = _window(near := away < _AROUND_PARTS_MM * laying.px_per_mm)
    places = PanelSearch(photo[window], near[window], photo.shape[1::-1]).places(photo, expected)
    if sum(each.sighting.likeness > 0.4 for each in places) < 2:
        return mask, []
    to_window = np.array([(1, 0, -window[1].start), (0, 1, -window[0].start), (0, 0, 1)])
    poses = [each.sighting.pose @ to_window for each in places]
    coarse, reduced = 1 / (1 + away[::_STEP, ::_STEP]), np.diag((1 / _STEP, 1 / _STEP, 1))
    own, size = np.ones(coarse.shape, bool), coarse.shape[::-1]
    on_coarse = [reduced @ each @ np.linalg.inv(reduced) for each in poses]
    nearest = np.max([cv2.warpPerspective(coarse, each, size) for each in on_coarse], 0)
    for each in on_coarse:
        theirs = cv2.warpPerspective(nearest, each, size, flags=cv2.WARP_INVERSE_MAP)
        own &= coarse > 0.8 * theirs
    return mask & (cv2.resize(own.view(np.uint8), mask.shape[::-1]) > 0), poses


def _window(mask: Mask) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    room = round(_ROOM * (width * height) ** 0.5)
    return np.s_[
        max(top - room, 0) : top + height + room, max(left - room, 0) : left + width + room
    ]
