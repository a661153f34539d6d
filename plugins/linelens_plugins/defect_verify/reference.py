"""Compares a patch with the same spot on a good board, or in the artwork.

A missing pad or a cleanly added trace is valid layout to a network that sees only the patch.
The reference may have any colours, since each picture is first expressed in the other's.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Picture
from linelens_plugins.defect_verify.evidence import Box

REFERENCE = "reference"

Floats = NDArray[np.float32]

_MOST_SLIP = 10
_COST_OF_A_PIXEL = 0.004
"""Along a straight trace every shift fits, and the least is the likeliest."""
_ETCHING = np.ones((5, 5), np.uint8)
"""An edge may lie two pixels either side of the reference's."""
_THINNEST = np.ones((3, 3), np.uint8)
_LEAST_AREA = 20
_OF_THE_CONTRAST, _LEAST_LEVELS = 0.5, 24
_MOST_MISFIT, _GRAIN = 0.4, 6
_SAMPLED = np.s_[::4, ::4]


def differences(views: Sequence[Picture], reference: Picture) -> list[Box]:
    """Largest first, as the view that is most like the reference shows them. All have one size."""
    shared = [_shared_part(view, reference) for view in views]
    view, good, (left, top) = min(shared, key=lambda each: _misfit(*each[:2]))
    # Both ways, or a bare patch would be a fine likeness of any layout.
    if max(_misfit(view, good), _misfit(good, view)) > _MOST_MISFIT:
        return [(0, 0, 1, 1)]
    differs = _unexplained(view, good) | _unexplained(good, view)
    solid = cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_OPEN, _THINNEST)
    blobs = sorted(cv2.connectedComponentsWithStats(solid)[2][1:].tolist(), key=lambda it: -it[4])
    height, width, _ = reference.shape
    return [
        (
            (left + x) / width,
            (top + y) / height,
            (left + x + wide) / width,
            (top + y + high) / height,
        )
        for x, y, wide, high, area in blobs
        if area >= _LEAST_AREA
    ]


def _shared_part(view: Picture, reference: Picture) -> tuple[Floats, Floats, tuple[int, int]]:
    """Of each, once they are in register; and where that begins in the view."""
    slip = min(_MOST_SLIP, min(view.shape[:2]) // 6)
    core = _edges(view)[slip:-slip, slip:-slip]
    fits = cv2.matchTemplate(_edges(reference), core, cv2.TM_CCOEFF_NORMED)
    shifts = np.indices(fits.shape).reshape(2, -1).T - slip
    down, right = shifts[(fits.ravel() - _COST_OF_A_PIXEL * np.hypot(*shifts.T)).argmax()]
    left, top = max(-int(right), 0), max(-int(down), 0)
    height, width = len(view) - abs(down), view.shape[1] - abs(right)
    ours, theirs = view[top:, left:], reference[top + down :, left + right :]
    return _soft(ours[:height, :width]), _soft(theirs[:height, :width]), (left, top)


def _edges(picture: Picture) -> Floats:
    steps = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _THINNEST)
    return np.asarray(cv2.blur(cv2.cvtColor(steps, cv2.COLOR_RGB2GRAY), (3, 3)), np.float32)


def _soft(picture: Picture) -> Floats:
    return np.asarray(cv2.blur(picture.astype(np.float32), (3, 3)), np.float32)


def _recoloured(source: Floats, like: Floats) -> Floats:
    """The nearest that `source` comes to `like`, by a mix of its colours under a sloping light."""
    height, width, _ = source.shape
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    grey, ones = source @ np.full(3, 1 / 3, np.float32), np.full((height, width), 128, np.float32)
    slopes = [it * way.astype(np.float32) for it in (grey, ones) for way in (x, y)]
    terms = np.dstack([source, ones, *slopes])
    some = terms[_SAMPLED].reshape(-1, terms.shape[2]).astype(np.float64)
    steadied = some.T @ some + len(some) * 4 * np.eye(some.shape[1])
    mix = np.linalg.solve(steadied, some.T @ like[_SAMPLED].reshape(-1, 3))
    return np.asarray(terms @ mix.astype(np.float32))


def _misfit(picture: Floats, other: Floats) -> float:
    """The share of the variance of `picture` that `other` does not explain."""
    picture, other = picture[::2, ::2], other[::2, ::2]
    left = picture - _recoloured(other, picture)
    return float(np.square(left).mean() / (picture.var((0, 1)).mean() + _GRAIN**2))


def _unexplained(picture: Floats, other: Floats) -> NDArray[np.bool_]:
    """Where `picture` has a colour that `other` does not give it anywhere near."""
    expected = _recoloured(other, picture)
    low, high = cv2.erode(expected, _ETCHING), cv2.dilate(expected, _ETCHING)
    beyond = np.maximum(low - picture, picture - high)
    darkest, brightest = np.percentile(picture[_SAMPLED], (2, 98), (0, 1))
    limit = max(_OF_THE_CONTRAST * (brightest - darkest).max(), _LEAST_LEVELS)
    return np.asarray(np.maximum.reduce(cv2.split(beyond)) > limit)
