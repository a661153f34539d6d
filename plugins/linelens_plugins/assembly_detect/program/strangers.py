"""Finds a board of another product, or a bare one, beside those that were recognised."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from linelens.sdk import Picture, Sighting
from linelens_plugins.assembly_detect.program.finding import board_likelihood

_SIDE, _MOST_SIDE = 128, 1536
"""Pixels for a board, and for the whole frame."""
_MARGIN, _GRAIN, _NARROWEST = 0.04, 0.15, 0.33
"""Shares of a board's size. Rails and tabs are narrower than a board."""
_LEAST_DETAIL = 0.2
"""As a share of that of the recognised boards."""
LEAST_AREA = 0.4
"""In boards, beyond what lay beside them when they were taught."""


class Stranger(NamedTuple):
    area: float
    """In recognised boards."""
    box: tuple[int, int, int, int]


def largest_stranger(picture: Picture, known: Sequence[Sighting], least: float) -> Stranger | None:
    """None if it covers less than `least` boards."""
    size, frame = np.array(known[0].size), np.array(picture.shape[1::-1])
    zoom = min(_SIDE / math.sqrt(size.prod()) / known[0].scale, _MOST_SIDE / frame.max(), 1)
    width, height = np.maximum(frame * zoom, 1).astype(int).tolist()
    side = math.sqrt(size.prod()) * known[0].scale * zoom
    taken = np.zeros((height, width), np.uint8)
    for each in known:
        corners = each.to_frame(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size) * zoom
        cv2.fillConvexPoly(taken, corners.round().astype(np.int32), (1,))
    free = cv2.dilate(taken, _square(2 * _MARGIN * side)) == 0
    narrowest = _NARROWEST * side * math.sqrt(size.min() / size.max())

    def largest(mask: np.ndarray) -> Stranger | None:
        wide = cv2.morphologyEx(
            mask.astype(np.uint8), cv2.MORPH_OPEN, _square(narrowest), borderValue=(0,)
        )
        blobs = cv2.connectedComponentsWithStats(wide)[2][1:]
        *box, area = max(blobs.tolist(), key=lambda it: it[4], default=[0] * 5)
        x, y, across, down = (round(each / zoom) for each in box)
        return Stranger(area / side**2, (x, y, across, down)) if area > least * side**2 else None

    # Each step costs more than the one before, and most frames end at the first or second.
    if not taken.any() or not largest(free):
        return None
    doubled = cv2.resize(picture, (2 * width, 2 * height))
    small = np.asarray(cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    grey = cv2.blur(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), (2, 2))
    detail = cv2.blur(abs(cv2.Laplacian(grey, cv2.CV_32F)), _square(_GRAIN * side).shape)
    free &= detail > _LEAST_DETAIL * detail[taken > 0].mean()
    return largest(free) and largest(free & (board_likelihood(small) > 0.5))


def _square(side: float) -> np.ndarray:
    return np.ones((round(side) | 1,) * 2, np.uint8)
