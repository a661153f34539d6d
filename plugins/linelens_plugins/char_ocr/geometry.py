"""Where a line of text lies, and how it is cut out for reading."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import resize

Grey = NDArray[np.uint8]

STRIP_ROWS = 32
STRIP_SPAN = 1.78
"""The height of a strip, in capital heights: room for descenders and an underline."""
STRIP_MARGIN = 0.9
"""Capital heights beyond each end, so that a character which the search missed is still read."""


@dataclass(frozen=True)
class Line:
    """The box of a line's capitals: its centre, its size, and the direction of reading."""

    x: float
    y: float
    width: float
    height: float
    angle: float
    """In radians, clockwise from the right."""
    on_resistor: bool = False
    on_board: bool = False
    """Silkscreen, and so no part's marking."""

    @property
    def centre(self) -> NDArray[np.float64]:
        return np.array([self.x, self.y])

    @property
    def axes(self) -> NDArray[np.float64]:
        """Unit vectors along the line, and down from it."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]])

    def corners(self, margin: float = 0) -> NDArray[np.float64]:
        half = np.array([self.width, self.height]) / 2 + margin * self.height
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half @ self.axes + self.centre
        return np.asarray(corners, np.float64)

    def turned(self) -> "Line":
        return replace(self, angle=self.angle + math.pi)

    def placed(self, zoom: float, left: float = 0, top: float = 0) -> "Line":
        x, y = self.x * zoom + left, self.y * zoom + top
        return replace(self, x=x, y=y, width=self.width * zoom, height=self.height * zoom)

    def reaching(self, start: float, end: float) -> "Line":
        """Lengthened as need be, to hold these distances along it from its centre."""
        start, end = min(start, -self.width / 2), max(end, self.width / 2)
        x, y = self.centre + self.axes[0] * (start + end) / 2
        return replace(self, x=x, y=y, width=end - start)

    def raised(self, share: float) -> "Line":
        """Taller by that share, on the same baseline."""
        x, y = self.centre - self.axes[1] * share * self.height / 2
        return replace(self, x=x, y=y, height=self.height * (1 + share))

    def offset_of(self, other: "Line") -> tuple[float, float]:
        along, down = self.axes @ (other.centre - self.centre)
        return along, down


def to_grey(picture: NDArray[np.uint8]) -> Grey:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)


def to_planes(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Grey, and two differences of colour around 128, as the finder takes them."""
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb), np.uint8)


def zoomed(grey: Grey, zoom: float) -> Grey:
    rows, columns = (max(1, round(side * zoom)) for side in grey.shape[:2])
    return resize(grey, columns, rows)


def strip_pitch(aspect: float) -> float:
    """Columns for each capital height. Short codes are set narrow, and cost little to widen."""
    return float(np.interp(aspect, (2.2, 4.5), (27, 20)))


def strip_columns(aspect: float, margin: float = STRIP_MARGIN) -> int:
    return 8 * round((aspect + 2 * margin) * strip_pitch(aspect) / 8)


def cut(grey: Grey, line: Line, margin: float, span: float, size: tuple[int, int]) -> Grey:
    """The line upright, `margin` capital heights longer at each end and `span` of them high."""
    extent = np.array([line.width + 2 * margin * line.height, span * line.height])
    finer = min(max(1, round(extent[1] / size[1] + 0.2)), 8)  # Or thin strokes would alias.
    fine_size = np.multiply(size, finer)
    steps = line.axes * (extent / fine_size)[:, None]
    origin = line.centre - 0.5 - (fine_size - 1) / 2 @ steps
    strip = cv2.warpAffine(
        grey,
        np.column_stack([steps.T, origin]),
        fine_size.tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(cv2.resize(strip, size, interpolation=cv2.INTER_AREA), np.uint8)
