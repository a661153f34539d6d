"""One code in a picture."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from linelens.imaging.regions import Box

Point = tuple[float, float]


class Code(NamedTuple):
    text: str | None
    """None if it is plainly a code, but cannot be read."""
    format: str
    """Such as `DataMatrix`, `QRCode` or `Code128`. Empty if not even that is known."""
    outline: tuple[Point, ...]
    """Its four corners, in the picture's pixels, without the quiet zone."""

    @property
    def centre(self) -> Point:
        xs, ys = zip(*self.outline, strict=True)
        return sum(xs) / len(xs), sum(ys) / len(ys)

    @property
    def box(self) -> Box:
        xs, ys = zip(*self.outline, strict=True)
        return round(min(xs)), round(min(ys)), round(max(xs) - min(xs)), round(max(ys) - min(ys))

    def lies_in(self, box: Box) -> bool:
        (x, y), (left, top, width, height) = self.centre, box
        return left <= x <= left + width and top <= y <= top + height

    def covers(self, point: Iterable[float]) -> bool:
        import cv2  # The engine's own process needs this class, and otherwise no OpenCV.

        return cv2.pointPolygonTest(np.array(self.outline, np.float32), tuple(point), False) >= 0

    def scaled(self, scale: float, left: float = 0, top: float = 0) -> "Code":
        outline = ((left + x * scale, top + y * scale) for x, y in self.outline)
        return self._replace(outline=tuple(outline))

    def overlaps(self, other: "Code") -> bool:
        ours, theirs = (np.array(each.outline) for each in (self, other))
        return bool(((ours.min(0) <= theirs.max(0)) & (theirs.min(0) <= ours.max(0))).all())
