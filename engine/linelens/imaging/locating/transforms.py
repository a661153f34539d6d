"""Shifts, turns, scalings and perspectives, as 3 × 3 matrices on the centres of pixels."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def warp(pixels: Array, to_source: Array, size: tuple[int, ...], interpolation: int) -> Array:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    if to_source[2, :2].any():
        return cv2.warpPerspective(pixels, to_source, size, None, flags, cv2.BORDER_REPLICATE)
    return cv2.warpAffine(pixels, to_source[:2], size, None, flags, cv2.BORDER_REPLICATE)


def moved(points: Array, transform: Array) -> Array:
    projected = points @ transform[:, :2].T + transform[:, 2]
    return np.asarray(projected[..., :2] / projected[..., 2:])


def scale_of(transform: Array) -> float:
    return math.hypot(transform[0, 0], transform[1, 0])


def shift(x: float, y: float) -> Array:
    return np.array([(1, 0, x), (0, 1, y), (0, 0, 1)], float)


def zoom(factor: float) -> Array:
    """As `cv2.resize` moves the centres of pixels."""
    return np.asarray(shift(-0.5, -0.5) @ np.diag((factor, factor, 1)) @ shift(0.5, 0.5))
