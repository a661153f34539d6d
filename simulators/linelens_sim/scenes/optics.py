"""What lamp, lens and sensor do to a scene."""

from functools import cache

import cv2
import numpy as np

from linelens.sdk import Picture

_MID = 128
_GRAIN_SIDE = 1024
_GRAIN_SIGMA = 24


def photograph(picture: Picture, rng: np.random.Generator) -> Picture:
    """`picture` under uneven, tinted light, slightly out of focus, with sensor noise."""
    height, width = picture.shape[:2]
    lit = cv2.multiply(picture, _lighting(width, height, rng), scale=1 / _MID)
    soft = cv2.GaussianBlur(lit, (5, 5), rng.uniform(0.4, 1.3))
    strength = rng.uniform(1, 5) / _GRAIN_SIGMA
    noise = grain(width, height, rng)
    return np.asarray(cv2.addWeighted(soft, 1, noise, strength, -_MID * strength), np.uint8)


def grain(width: int, height: int, rng: np.random.Generator) -> Picture:
    """White noise about mid grey: a read-only window on one sheet, as fresh noise is slow."""
    sheet = _grain_sheet(max(width, height) // _GRAIN_SIDE + 1)
    top, left = rng.integers(len(sheet) - height), rng.integers(len(sheet) - width)
    return sheet[top : top + height, left : left + width]


@cache
def _grain_sheet(tiles: int) -> Picture:
    side = tiles * _GRAIN_SIDE
    noise = np.random.default_rng(0).standard_normal((side, side, 3), np.float32)
    sheet = np.clip(noise * _GRAIN_SIGMA + _MID, 0, 255).astype(np.uint8)
    sheet.flags.writeable = False
    return sheet


def _lighting(width: int, height: int, rng: np.random.Generator) -> Picture:
    """The gain at each pixel, where mid grey is 1."""
    y, x = np.mgrid[-1:1:9j, -1:1:12j]
    slope_x, slope_y = rng.uniform(-0.16, 0.16, 2)
    falloff = 1 + slope_x * x + slope_y * y - rng.uniform(0, 0.12) * (x * x + y * y)
    gain = rng.uniform(0.62, 1.25) * falloff[..., None] * rng.uniform(0.94, 1.06, 3)
    coarse = np.clip(gain * _MID, 0, 255).astype(np.uint8)
    return np.asarray(cv2.resize(coarse, (width, height)), np.uint8)
