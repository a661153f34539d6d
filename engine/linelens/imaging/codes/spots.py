"""Places where a code may be: dense in edges that run two ways, or all one way."""

from typing import NamedTuple

import cv2
import numpy as np

from linelens.imaging.locating.transforms import Array

_CELL = 4
_NOISE = 12
"""Added to the strength of a place's edges, so that a sensor's noise is no pattern."""
_LEAST_DENSITY, _HIGH_BARS, _LOW_BARS = 0.4, 0.3, 0.4
_LEAST_BAR_CELLS, _LEAST_BAR_LENGTH = 24, 12
_SQUARE, _AROUND = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


class Bars(NamedTuple):
    centre: Array
    angle: float
    """Across the bars, clockwise, in radians."""
    length: float
    is_low: bool


class Edges:
    """Of a grey picture in which a module takes 2 to 5 pixels."""

    def __init__(self, grey: Array) -> None:
        rows, columns = (side // _CELL for side in grey.shape)
        grey = grey[: rows * _CELL, : columns * _CELL]
        self._light, (dx, dy) = _pooled(grey), cv2.spatialGradient(grey)
        xx, yy, xy = (
            cv2.blur(_pooled(cv2.multiply(one, other, dtype=cv2.CV_32F)), (3, 3))
            for one, other in ((dx, dx), (dy, dy), (dx, dy))
        )
        self._cosine, self._sine = (xx - yy) / 2, xy
        mean, spread = (xx + yy) / 2, cv2.magnitude(self._cosine, self._sine)
        self._along, self._across = np.sqrt(np.maximum(mean - spread, 0)), np.sqrt(mean + spread)
        self._strongest = cv2.dilate(self._across, _SQUARE) + _NOISE

    def matrices(self, most: int) -> Array:
        """Points, the likeliest first."""
        uneven = cv2.morphologyEx(cv2.blur(self._light, (3, 3)), cv2.MORPH_GRADIENT, _SQUARE)
        density = cv2.erode(self._along, _SQUARE) / (self._strongest + uneven)
        peaks = (density > _LEAST_DENSITY) & (density == cv2.dilate(density, _AROUND))
        likeliest = np.argsort(-density[peaks], kind="stable")[:most]
        return np.asarray((np.argwhere(peaks)[likeliest, ::-1] + 0.5) * _CELL - 0.5)

    def bars(self, most: int) -> list[Bars]:
        """The largest first. Low bars are looked for apart, since that takes in much else."""
        high = cv2.erode(self._across - 2 * self._along, _SQUARE) / self._strongest
        low = cv2.erode((self._across - 1.5 * self._along) / self._strongest, _SQUARE[:2, :2])
        return [
            *self._barred(high > _HIGH_BARS, most, False),
            *self._barred(low > _LOW_BARS, most, True),
        ]

    def _barred(self, dense: Array, most: int, is_low: bool) -> list[Bars]:
        barred = cv2.morphologyEx(dense.astype(np.uint8), cv2.MORPH_CLOSE, _SQUARE)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(barred)
        areas, found = stats[1:, cv2.CC_STAT_AREA], []
        for label in 1 + np.argsort(-areas)[: min(most, (areas >= _LEAST_BAR_CELLS).sum())]:
            left, top, width, height = stats[label, :4]
            ys, xs = np.nonzero(labels[top : top + height, left : left + width] == label)
            cells = ys + top, xs + left
            angle = np.arctan2(self._sine[cells].sum(), self._cosine[cells].sum()) / 2
            if (length := np.ptp(xs * np.cos(angle) + ys * np.sin(angle))) >= _LEAST_BAR_LENGTH:
                centre = (np.mean(cells, 1)[::-1] + 0.5) * _CELL - 0.5
                found.append(Bars(centre, float(angle), float(length * _CELL), is_low))
        return found


def _pooled(values: Array) -> Array:
    return cv2.resize(values, None, None, 1 / _CELL, 1 / _CELL, cv2.INTER_AREA)
