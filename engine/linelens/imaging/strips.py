"""Works through a large picture in strips, which stay in the cache and can use idle cores."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.base.idle_cores import spread

Levels = NDArray[np.uint8]

_STRIP_PIXELS, _STRIPS_AT_A_TIME = 200_000, 8
LARGE_PIXELS = 2_000_000


def in_strips(strip: Callable[[int, int], Levels], shape: tuple[int, ...], factor: int) -> Levels:
    """An RGB picture that is smaller than `shape` by `factor`, from `strip(top, bottom)`."""
    rows, columns = shape[:2]
    if rows * columns < LARGE_PIXELS:
        return strip(0, rows)
    height = max(1, _STRIP_PIXELS // columns // (2 * factor)) * 2 * factor
    whole = np.empty((rows // factor, columns // factor, 3), np.uint8)

    def fill(tops: range) -> None:
        for top in tops:
            bottom = min(top + height, rows)
            whole[top // factor : bottom // factor] = strip(top, bottom)

    tops = range(0, rows, height)
    spread(fill, (tops[at:][:_STRIPS_AT_A_TIME] for at in range(0, len(tops), _STRIPS_AT_A_TIME)))
    return whole


def exact_factor(shape: tuple[int, ...], least_rows: int, least_columns: int, most: int) -> int:
    """The largest power of two that divides both sides, and leaves them so long."""
    (rows, columns), factor = shape[:2], most
    while factor > 1 and (
        rows % factor
        or columns % factor
        or rows // factor < least_rows
        or columns // factor < least_columns
    ):
        factor //= 2
    return factor


def reduced(pixels: Levels, factor: int) -> Levels:
    """By halves, each of which is the mean of four pixels."""
    for _ in range(factor.bit_length() - 1):
        half = pixels.shape[1] // 2, pixels.shape[0] // 2
        pixels = np.asarray(cv2.resize(pixels, half), np.uint8)
    return pixels
