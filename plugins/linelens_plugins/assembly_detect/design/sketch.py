"""Draws one side of a design roughly as a camera would see it from straight above."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens_plugins.assembly_detect.design.model import Artwork, Part
from linelens_plugins.assembly_detect.placements import Side
from linelens_plugins.assembly_detect.placements.geometry import Box, Pad, Points, box_around

Bytes = NDArray[np.uint8]

# What a place shows.
BEYOND, MASK, METAL, SILK, HOLE, DARK, CERAMIC, PALE, UNKNOWN = range(9)

_BITS = 4
_RIM_MM = 1.3
_NEAR_MM = 6
_DOUBTFUL = 35
_SMALL_MM = 3.5


@dataclass(frozen=True, eq=False)
class Face:
    """One side of a design, and one way in which it may lie in a photo."""

    side: Side
    mirrored: bool
    parts: tuple[Part, ...]
    artwork: Artwork
    outline: Points | None

    @cached_property
    def bounds(self) -> Box:
        if self.outline is not None:
            return box_around([self.outline])
        near = [
            part.extent.corners().clip(*np.add.outer((-_NEAR_MM, _NEAR_MM), part.origin))
            for part in self.parts
            if not is_sure(part)
        ]
        return box_around([*near, *(part.extent.corners() for part in self.parts if is_sure(part))])


@dataclass(frozen=True)
class Sheet:
    """A grid of pixels over a region of the design."""

    region: Box
    px_per_mm: float

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height, which are even."""
        width, height = (2 * round(side * self.px_per_mm / 2) + 2 for side in self.region.sides)
        return width, height

    def to_pixels(self, points: Points) -> Points:
        return np.asarray((points - self.region.centre) * self.px_per_mm + self._middle)

    def to_mm(self, pixels: Points) -> Points:
        return np.asarray((pixels - self._middle) / self.px_per_mm + self.region.centre)

    @property
    def _middle(self) -> Points:
        return np.asarray((np.array(self.size) - 1) / 2)


def sketch(face: Face, sheet: Sheet, fitted: bool = True) -> Bytes:
    """What each pixel shows. Without `fitted`, on the empty board."""
    canvas = np.full(sheet.size[::-1], MASK if face.outline is None else BEYOND, np.uint8)
    if face.outline is not None:
        fill(canvas, sheet, face.outline, MASK)
    for stroke in face.artwork.silkscreen:
        if stroke.filled:
            fill(canvas, sheet, stroke.points, SILK)
        elif (width := stroke.width * sheet.px_per_mm) > 0.4:
            line = _fixed(sheet, stroke.points)
            cv2.polylines(canvas, [line], False, SILK, min(max(round(width), 1), 99), shift=_BITS)
    _pads(canvas, sheet, face.artwork.pads or [pad for part in face.parts for pad in part.pads])
    for part in sorted(face.parts, key=lambda part: -part.body.length * part.body.width):
        if part.fit and fitted:
            _body(canvas, sheet, part)
    return canvas


def trust(face: Face, sheet: Sheet) -> NDArray[np.float32]:
    """How far each pixel of the sketch can be relied on, from 0 to 1."""
    canvas = np.full(sheet.size[::-1], 100, np.uint8)
    doubtful = [part for part in face.parts if not is_sure(part)]
    for part in doubtful:
        paint(canvas, sheet, part.extent.grown(6 / sheet.px_per_mm), _DOUBTFUL)
    for part in face.parts if doubtful else ():
        if is_sure(part):
            paint(canvas, sheet, part.extent.grown(0.5), 100)
    return np.asarray(cv2.blur(canvas, (5, 5)) / 100, np.float32)


def is_sure(part: Part) -> bool:
    """A name does not tell where the origin of a connector or a through-hole part lies."""
    plain = part.kind != "connector" and not part.through_hole and (part.pads or part.kind == "ic")
    return part.sized_by == "drawing" or (part.sized_by == "name" and bool(plain))


def fill(canvas: Bytes, sheet: Sheet, points: Points, value: int) -> None:
    cv2.fillPoly(canvas, [_fixed(sheet, points)], value, shift=_BITS)


def _fixed(sheet: Sheet, points: Points) -> NDArray[np.int32]:
    return np.asarray(np.rint(sheet.to_pixels(points) * 2**_BITS), np.int32)


def paint(canvas: Bytes, sheet: Sheet, box: Box, value: int, oval: bool = False) -> None:
    # OpenCV fills a shape's border too, which would fatten it by a pixel.
    sides = np.maximum(np.array(box.sides) - 0.8 / sheet.px_per_mm, 0)
    fill(canvas, sheet, box.at((_OVAL if oval else _SQUARE) * sides / 2), value)


def _pads(canvas: Bytes, sheet: Sheet, pads: Sequence[Pad]) -> None:
    for pad in pads:
        paint(canvas, sheet, pad.box, METAL, pad.round)
        if pad.drill:
            paint(canvas, sheet, Box(pad.box.centre, pad.drill, pad.drill), HOLE, oval=True)


def _body(canvas: Bytes, sheet: Sheet, part: Part) -> None:
    body, is_chip = part.body, len(part.pads) == 2 and max(part.body.sides) < _SMALL_MM
    if is_chip and part.kind != "diode":
        tone = {"resistor": DARK, "led": PALE}.get(part.kind, CERAMIC)
        paint(canvas, sheet, body, METAL)
        paint(canvas, sheet, Box(body.centre, 0.62 * body.length, body.width, body.angle_deg), tone)
        return
    is_dark = part.kind in ("ic", "diode", "resistor") and part.sized_by != "guess"
    if not part.through_hole:
        paint(canvas, sheet, body, DARK if is_dark else UNKNOWN)
    elif part.kind != "connector":  # Whose pins look like its holes, and which is often left off.
        # The print round a leaded body stays in view, and so do the leads at its rim.
        paint(canvas, sheet, body.grown(-0.3), DARK if is_dark else UNKNOWN)
        hidden = body.grown(-_RIM_MM)
        for pad in part.pads:
            if not hidden.holds(pad.box.centre):
                paint(canvas, sheet, pad.box.grown(-0.15), METAL, oval=True)


_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_OVAL = np.array([(np.cos(turn), np.sin(turn)) for turn in np.arange(16) * np.pi / 8])
