"""Turns labelled pictures into what the networks learn from: strips of text, and whole frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import LabelledFile, LinelensError, Picture, read_picture
from linelens_plugins.char_ocr.alphabet import split_lines
from linelens_plugins.char_ocr.geometry import (
    Grey,
    Line,
    cut,
    strip_pitch,
    to_grey,
    to_planes,
    zoomed,
)

STORED_ROWS, STORED_SPAN, STORED_MARGIN = 48, 2.3, 3.4
"""A strip is stored with more around it than the reader sees, to be moved about in."""
ASPECTS = (1, 1.5, 2.1, 2.8, 3.6, 4.6, 5.8, 7.2, 9, 11, 13.5, 17, 22, 30)
"""Strips are stretched to the nearest of these shapes, so that they stack into batches."""
FRAME_SIDE = 256
MOST_LINES = 14

_EMPTY_STRIP_SHARE = 0.12


@dataclass(frozen=True)
class Strip:
    pixels: Grey
    text: str
    aspect: float
    underlined: bool | None
    """None where the labels do not say."""

    @classmethod
    def cut_from(cls, grey: Grey, line: Line, text: str, underlined: bool | None) -> "Strip":
        aspect = line.width / line.height
        nearest = min(ASPECTS, key=lambda each: abs(math.log((each + 2) / (aspect + 2))))
        columns = round((nearest + 2 * STORED_MARGIN) * strip_pitch(nearest) * 1.05)
        pixels = cut(grey, line, STORED_MARGIN, STORED_SPAN, (columns, STORED_ROWS))
        return cls(pixels, text, aspect, underlined)


@dataclass(frozen=True)
class Frame:
    pixels: Grey
    """FRAME_SIDE square, with the picture at the top left."""
    colour: NDArray[np.uint8]
    """Its Cr and Cb, at half the size."""
    size: tuple[int, int]
    lines: NDArray[np.float32]
    """MOST_LINES rows of x, y, width, height, angle, on a resistor, on the board; or of zeros."""


@dataclass
class Dataset:
    strips: list[Strip] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)


def from_geometry(rows: Sequence[LabelledFile], frames_wanted: bool, seed: int) -> Dataset:
    """From rows whose `lines` column says where each line lies."""
    dataset, rng = Dataset(), np.random.default_rng(seed)
    for row in rows:
        grey = to_grey(picture := read_picture(row.file))
        texts, places = split_lines(row.cells["text"]), split_lines(row.cells["lines"])
        if len(texts) != len(places):
            raise LinelensError(f"{row.place}: {len(texts)} lines of text, but {len(places)} boxes")
        lines = [parse_line(place, row.place) for place in places]
        for line, text, place in zip(lines, texts, places, strict=True):
            dataset.strips.append(Strip.cut_from(grey, line, text, "u" in place))
        if lines and rng.random() < _EMPTY_STRIP_SHARE and (spot := _empty_spot(grey, lines, rng)):
            dataset.strips.append(Strip.cut_from(grey, spot, "", None))
        if frames_wanted and len(lines) <= MOST_LINES:
            dataset.frames.append(_frame(picture, lines))
    return dataset


def parse_line(place: str, where: str) -> Line:
    words = place.split()
    try:
        x, y, width, height, degrees = map(float, words[:5])
        if not (width > 0 and height > 0 and math.isfinite(x + y + width + height + degrees)):
            raise ValueError
    except ValueError:
        raise LinelensError(f"{where}: {place!r} is not `x y width height degrees`") from None
    return Line(x, y, width, height, math.radians(degrees), "r" in words, "s" in words)


def _empty_spot(grey: Grey, lines: Sequence[Line], rng: np.random.Generator) -> Line | None:
    """Leads, pads, logos or bare plastic, which must read as nothing."""
    for _ in range(8):
        x, y = rng.random(2) * grey.shape[::-1]
        height = lines[0].height * rng.uniform(0.5, 1.3)
        angle = lines[0].angle + rng.integers(4) * math.pi / 2
        spot = Line(x, y, height * rng.uniform(1, 5), height, angle)
        seen = Line(x, y, spot.width + 2 * STORED_MARGIN * height, height, angle)
        outlines = [each.corners().astype(np.float32) for each in (seen, *lines)]
        if not any(cv2.intersectConvexConvex(outlines[0], other)[0] for other in outlines[1:]):
            return spot
    return None


def _frame(picture: Picture, lines: Sequence[Line]) -> Frame:
    zoom = min(1, FRAME_SIDE / max(picture.shape))
    small = to_planes(zoomed(picture, zoom))
    rows, columns = small.shape[:2]
    table = np.zeros((MOST_LINES, 7), np.float32)
    for index, line in enumerate(lines):
        table[index] = list(vars(line.placed(zoom)).values())
    padded = cv2.copyMakeBorder(
        small, 0, FRAME_SIDE - rows, 0, FRAME_SIDE - columns, cv2.BORDER_REPLICATE
    )
    planes = np.asarray(padded, np.uint8)
    colour = zoomed(planes, 0.5).transpose(2, 0, 1)[1:]
    return Frame(planes[..., 0].copy(), colour.copy(), (columns, rows), table)
