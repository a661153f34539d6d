"""A label with a code differs from board to board, and lies a little differently on each.

Where a board has one, the reference's own is shown to the networks in its place. A label that is
missing or cannot be read stays in sight, and so is called.
"""

from dataclasses import replace

import cv2
import numpy as np

from linelens import sdk
from linelens.sdk import Picture
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.crops import moved_by, pose_from
from linelens_plugins.assembly_detect.program.model import Label, Mask, Part, Plan, Program

_REACH_MM, _PLAY_MM, _RIM_MM, _GAP_MM = 14, 4, 0.5, 1.2
_MOST_AREA = 10
"""Of a label, in areas of its code."""
_SAME_COLOUR = 40


def learn_labels(program: Program, board: Picture) -> bool:
    """Whether `board` has any that are new. What the finder took for parts on them is dropped."""
    plan = program.plan
    labels = [
        Label(code=code, extent=_extent(board, code, plan.px_per_mm))
        for code in (_box(each) for each in sdk.read_codes(board) if each.text is not None)
        if program.mask[int(code.centre[1]), int(code.centre[0])]
        and not any(_is_like(code, known.code, plan.px_per_mm) for known in plan.labels)
    ]
    plan.labels += labels
    if not plan.designed:
        plan.parts[:] = [
            part
            for part in plan.parts
            if not any(_holds(it.extent, part.body) and not _carries(part, it) for it in labels)
        ]
    return bool(labels)


def with_taught_labels(board: Picture, reference: Picture, plan: Plan) -> Picture:
    for label in plan.labels:
        reach = max(label.extent.length, label.extent.width) / 2 + _PLAY_MM * plan.px_per_mm
        window, corner = _window(label.extent.centre, 1.2 * reach, board.shape)
        codes = (_box(it, corner) for it in sdk.read_codes(board[window]) if it.text is not None)
        if seen := next((it for it in codes if _is_like(it, label.code, plan.px_per_mm)), None):
            hidden = np.zeros(board[window].shape[:2], np.uint8)
            for box in (label.extent, _extent(board, seen, plan.px_per_mm, label)):
                _paint(hidden, box, corner, 1, _RIM_MM * plan.px_per_mm)
            for part in plan.parts:  # A label that covers a part is a fault.
                if not _carries(part, label):
                    _paint(hidden, part.extent, corner, 0)
            cv2.copyTo(reference[window], hidden, board[window])
    return board


def _extent(picture: Picture, code: Box, px_per_mm: float, taught: Label | None = None) -> Box:
    """The sticker that the code is on, or else the code with the print beside it."""
    reach = max(code.length, code.width) / 2 + _REACH_MM * px_per_mm
    window, corner = _window(code.centre, reach, picture.shape)
    colours = cv2.blur(picture[window], (3, 3)).astype(np.int16)
    inside, around = np.zeros((2, *colours.shape[:2]), np.uint8)
    _paint(inside, code, corner, 1)
    _paint(around, code, corner, 1, 0.25 * px_per_mm)
    paper = np.median(colours[around > inside], 0)
    unlike = abs(colours - paper).max(2)
    ink = np.median(colours[(inside > 0) & (unlike >= np.quantile(unlike[inside > 0], 0.7))], 0)
    gap = np.ones((round(_GAP_MM * px_per_mm) | 1,) * 2, np.uint8)
    inked = (abs(colours - ink).max(2) < _SAME_COLOUR).astype(np.uint8) | inside
    printed = cv2.morphologyEx(inked, cv2.MORPH_CLOSE, gap) > 0
    most = _MOST_AREA * code.length * code.width
    if taught:
        most = 1.4 * taught.extent.length * taught.extent.width
    for region in (unlike < _SAME_COLOUR, printed):
        box = _around(region | (around > 0), inside > 0, code, corner)
        if box.length * box.width <= most:
            return box
    return moved_by(code, pose_from(taught.code, taught.extent)) if taught else code


def _around(region: Mask, seed: Mask, code: Box, corner: Floats) -> Box:
    """The piece of `region` that holds `seed`, in a box that lies square to the code."""
    pieces = cv2.connectedComponents(region.astype(np.uint8), connectivity=4)[1]
    points = np.argwhere(pieces == pieces[seed][0])[:, ::-1] + corner - code.centre
    square = points @ (1, 1j) / 1j ** (code.angle_deg / 90)
    low, high = (complex(end(square.real), end(square.imag)) for end in (np.min, np.max))
    middle, sides = (low + high) / 2, high - low
    return replace(
        moved_by(code, (middle.real, middle.imag, 0)), length=sides.real, width=sides.imag
    )


def _box(code: sdk.Code, corner: Floats | float = 0) -> Box:
    outline = np.add(code.outline, corner).astype(np.float32)
    centre, (length, width), degrees = cv2.minAreaRect(outline)
    return Box((centre[0], centre[1]), max(length, 2), max(width, 2), degrees)


def _is_like(seen: Box, taught: Box, px_per_mm: float) -> bool:
    sizes = max(seen.length, seen.width) / max(taught.length, taught.width)
    apart = np.hypot(*np.subtract(seen.centre, taught.centre))
    return bool(0.6 < sizes < 1.5 and apart < _PLAY_MM * px_per_mm)


def _holds(outer: Box, inner: Box) -> bool:
    return bool((abs(pose_from(outer, inner)[:2]) < (outer.length / 2, outer.width / 2)).all())


def _carries(part: Part, label: Label) -> bool:
    larger = part.body.length * part.body.width > 1.5 * label.extent.length * label.extent.width
    return larger and _holds(part.body, label.code)


def _window(
    middle: tuple[float, float], reach: float, shape: tuple[int, ...]
) -> tuple[tuple[slice, slice], Floats]:
    low = np.maximum(np.subtract(middle, reach), 0).astype(int)
    high = np.minimum(np.add(middle, reach), shape[1::-1]).astype(int)
    return (slice(low[1], high[1]), slice(low[0], high[0])), low.astype(float)


def _paint(sheet: np.ndarray, box: Box, corner: Floats, value: int, rim: float = 0) -> None:
    grown = replace(box, length=box.length + 2 * rim, width=box.width + 2 * rim)
    cv2.fillConvexPoly(sheet, np.rint(grown.corners() - corner).astype(np.int32), (value,))
