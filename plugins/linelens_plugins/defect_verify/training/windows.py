"""Cuts a window from a training patch, in a random pose and light."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Picture

Point = NDArray[np.float64]

_EXACT_SHARE = 0.3
_ZOOM = 0.25
_STRETCH = 0.06
_DEGREES = 5
_OUT_OF_REGISTER_SHARE = 0.5
_OUT_OF_REGISTER_PIXELS = 4
_BRIGHTNESS = 0.2
_CONTRAST = 0.3
_TINT = 0.04
_LEVELS = np.arange(256, dtype=np.float32).reshape(256, 1, 1)


def cut_window(
    patch: Picture,
    centre: Point,
    size: tuple[int, int],
    rng: np.random.Generator,
    degrees: float = _DEGREES,
) -> Picture:
    """`size` (width, height) about `centre` (x, y), from views that lie side by side in `patch`."""
    linear = np.diag(rng.choice((-1.0, 1.0), 2))
    if size[0] == size[1] and rng.random() < 0.5:
        linear = linear[::-1]
    # Resampling softens a picture, so some are left as sharp as they will be on the line.
    if rng.random() > _EXACT_SHARE:
        linear = _distortion(degrees, rng) @ linear
    corner = np.round(centre - linear @ (np.array(size) - 1) / 2)
    slip = _OUT_OF_REGISTER_PIXELS * (rng.random() < _OUT_OF_REGISTER_SHARE)
    patch, corner = _within_reach(patch, corner, linear * size)
    views = []
    for first in range(0, patch.shape[2], 3):
        offset = rng.integers(-slip, slip + 1, 2) if first else 0
        view = cv2.warpAffine(
            _channels(patch, first),
            np.column_stack([linear, corner + offset]),
            size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        views.append(cv2.LUT(view, _tones(np.array(cv2.mean(view)[:3]), rng)))
    return np.asarray(cv2.merge(views), np.uint8)


def _within_reach(patch: Picture, corner: Point, sides: Point) -> tuple[Picture, Point]:
    """The part of `patch` that a window can touch, and where the window's corner lies in it."""
    margin = _OUT_OF_REGISTER_PIXELS + 2
    first = np.maximum(corner + np.minimum(sides, 0).sum(1) - margin, 0).astype(int)
    last = (corner + np.maximum(sides, 0).sum(1) + margin).astype(int)
    return patch[first[1] : last[1], first[0] : last[0]], corner - first


def _channels(patch: Picture, first: int) -> Picture:
    view = np.empty((*patch.shape[:2], 3), np.uint8)
    cv2.mixChannels([patch], [view], [first, 0, first + 1, 1, first + 2, 2])
    return view


def _distortion(degrees: float, rng: np.random.Generator) -> NDArray[np.float64]:
    angle = math.radians(rng.uniform(-degrees, degrees))
    cos, sin = math.cos(angle), math.sin(angle)
    scales = np.exp(rng.uniform(-_ZOOM, _ZOOM) + rng.uniform(-_STRETCH, _STRETCH, 2))
    return np.asarray(np.array([[cos, -sin], [sin, cos]]) * scales, np.float64)


def _tones(mean: NDArray[np.float64], rng: np.random.Generator) -> Picture:
    """A look-up table for another brightness, contrast and tint."""
    contrast = math.exp(rng.uniform(-_CONTRAST, _CONTRAST))
    gain = np.exp(rng.uniform(-_BRIGHTNESS, _BRIGHTNESS) + rng.uniform(-_TINT, _TINT, 3))
    return np.asarray((((_LEVELS - mean) * contrast + mean) * gain + 0.5).clip(0, 255), np.uint8)
