"""The copper of a bare board, close up: traces, pads and planes, and places on their edges."""

from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 256

Plane = NDArray[np.float32]
"""One value a pixel."""
Point = NDArray[np.float64]

_REACH = 200  # From the middle to beyond any corner.
_SUBPIXEL_BITS = 4
_NARROWEST_GAP, _WIDEST_GAP = 9, 34
_EVERY_NTH_EDGE = 7


def draw_copper(rng: np.random.Generator, without: int | None = None) -> Plane:
    """Lanes side by side, at any angle, that may all take one bend. 1 is copper.

    `without` is the number of a trace, pad or hole to leave out.
    """
    numbers = count()
    angle = rng.integers(8) * np.pi / 4 + rng.normal(0, 0.04)
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    mask = np.zeros((SIDE, SIDE), np.uint8)

    def fill(outline: Point, level: int = 255) -> None:
        if next(numbers) == without:
            return
        corners = ((outline @ axes + SIDE / 2) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(mask, [corners], level, cv2.LINE_AA, _SUBPIXEL_BITS)

    trace, bend, rise = rng.uniform(11, 24), rng.uniform(-110, 110), rng.choice((0, 0, 1))
    across = -2 * _REACH + rng.uniform(0, 40)

    def course(along: Point, offset: float) -> Point:
        """A lane turns by 45°, and keeps its distance from its neighbours."""
        knee = bend - offset * np.tan(np.pi / 8) * rise
        past = np.maximum(along - knee, 0) * rise
        return np.column_stack([along - past * (1 - 0.5**0.5), offset + past * 0.5**0.5])

    while across < _REACH:
        lane = rng.choice(("trace", "pads", "plane"), p=(0.68, 0.26, 0.06))
        width = {"trace": trace, "pads": trace * 2 + 16, "plane": rng.uniform(40, 90)}[lane]
        middle, half = across + width / 2, trace / 2 if lane == "pads" else width / 2
        pads = np.arange(rng.uniform(-_REACH, 0), _REACH, rng.uniform(110, 260))
        end = pads[-1] if lane == "pads" and rng.random() < 0.5 else 2 * _REACH
        along = np.linspace(-2 * _REACH, end, 200)
        fill(np.vstack([course(along, middle - half), course(along, middle + half)[::-1]]))
        for centre in course(pads, middle) if lane == "pads" else ():
            fill(centre + _ring(width / 2, int(rng.choice((8, 32)))))
            if rng.random() < 0.5:
                fill(centre + _ring(width * 0.2, 32), 0)
        across += width + rng.uniform(11, 26)
    return mask.astype(np.float32) / np.float32(255)


def _ring(radius: float, corners: int) -> Point:
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


@dataclass(frozen=True)
class Edge:
    """A place where copper ends, and faces more copper."""

    point: Point
    outward: Point
    gap: int
    """To the next copper."""
    depth: int
    """Through its own copper, or as far as was looked."""


def find_edges(copper: Plane) -> list[Edge]:
    """Some of those that lie well inside the patch."""
    inside = np.s_[_WIDEST_GAP:-_WIDEST_GAP, _WIDEST_GAP:-_WIDEST_GAP]
    outline = cv2.Canny((copper[inside] * 255).astype(np.uint8), 100, 200)
    points = np.argwhere(outline)[::_EVERY_NTH_EDGE, ::-1] + _WIDEST_GAP
    soft, (x, y) = cv2.GaussianBlur(copper, (9, 9), 2), points.T
    slopes = np.column_stack([soft[y, x - 1] - soft[y, x + 1], soft[y - 1, x] - soft[y + 1, x]])
    outward = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-9)
    steps = np.arange(2, _WIDEST_GAP)[:, None, None] * outward
    ahead, behind = (
        copper[tuple(np.round(points + way).astype(int).T[::-1])] > 0.5 for way in (steps, -steps)
    )
    behind[:, -1] = False
    edges = zip(points, outward, ahead.argmax(1) + 2, behind.argmin(1) + 2, strict=True)
    return [Edge(*edge) for edge in edges if edge[2] >= _NARROWEST_GAP]
