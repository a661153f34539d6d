"""Tells a board that someone has struck out from one that merely looks wrong.

Both pictures show the same window, square to the board.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from linelens.imaging.locating.transforms import Array
from linelens.imaging.pictures import Picture

AREA = 200 * 140
"""The pixels of a window in which crosses are looked for."""

_LEAST_CONTRAST, _SAME_INK = 22, 45
_SLANTS_DEG = (10, 80)
_LEAST_ARM = 0.16
"""Of the side of a square as large as the board."""
_LEAST_INKED, _LEAST_STANDING_OUT, _LEAST_NEW = 0.85, 0.55, 0.35
_ACROSS, _SAMPLES = 13, 32
_PATHS = _ACROSS + np.array(
    [np.linspace(near, far, _SAMPLES) for near in range(-4, 4) for far in range(-7, 7)]
).round().astype(int)
"""The lanes that a freehand arm may keep to."""
_MOST_STROKES = 6
_LEAST_BOARD, _SAME_COLOUR = 0.2, 0.6
_MARK_CONTRAST, _LEAST_COVERED = 60, 0.5


class _Stroke(NamedTuple):
    start: complex
    end: complex


def is_crossed_out(good: Picture, seen: Picture) -> bool:
    """Two slanting strokes of one ink, wider than a scratch, cross over much of the board."""
    side = (seen.shape[0] * seen.shape[1]) ** 0.5
    pen = cv2.getStructuringElement(cv2.MORPH_RECT, (2 * round(side / 20) + 1,) * 2)
    for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT):
        ours, theirs = (_strongest(cv2.morphologyEx(it, kind, pen)) for it in (good, seen))
        new = cv2.subtract(theirs, cv2.dilate(ours, np.ones((3, 3), np.uint8)))
        for one, other in product(
            *_strokes(new > _LEAST_CONTRAST // 2, theirs > _LEAST_CONTRAST, _LEAST_ARM * side)
        ):
            if _is_a_cross(seen, good, one, other, _LEAST_ARM * side):
                return True
    return False


def commonest_colour(pixels: Array) -> Array:
    bins = (np.sqrt(pixels + np.float32(10)) // 2).astype(int) @ (81, 9, 1)
    return np.asarray(np.median(pixels[bins == np.bincount(bins).argmax()], 0))


def has_much_of(colour: Array, pixels: Array) -> bool:
    """In a light that may be somewhat brighter or dimmer."""
    ratios = np.log((pixels + np.float32(10)) / (colour + 10))
    alike = (np.ptp(ratios, axis=1) < _SAME_COLOUR) & (abs(ratios.mean(1)) < _SAME_COLOUR)
    return bool(alike.mean() > _LEAST_BOARD)


def is_covered(good: Picture, seen: Picture) -> bool:
    """Whether one ink or one sticker hides most of what a good board has in this window."""
    ours, theirs = (each.reshape(-1, 3).astype(np.float32) for each in (good, seen))
    changed = abs(ours - theirs).max(1) > _MARK_CONTRAST
    if changed.mean() < _LEAST_COVERED / 2:
        return False
    inked = abs(theirs - np.median(theirs[changed], 0)).max(1) < _SAME_INK
    return bool(inked.mean() > _LEAST_COVERED and (inked & changed).sum() > 0.8 * changed.sum())


def _strongest(colours: Array) -> Array:
    red, green, blue = cv2.split(colours)
    return np.asarray(cv2.max(red, cv2.max(green, blue)))


def _strokes(new: Array, lines: Array, arm: float) -> tuple[list[_Stroke], list[_Stroke]]:
    """Those that rise and those that fall, the longest first. Tracks and pads run square."""
    ink = (new & lines).astype(np.uint8)
    found = cv2.HoughLinesP(ink, 1, np.pi / 120, round(1.2 * arm), None, 2 * arm, 0.6 * arm)
    ends = np.zeros((0, 4)) if found is None else found.reshape(-1, 4)
    strokes = [_Stroke(complex(a, b), complex(c, d)) for a, b, c, d in ends.tolist()]
    strokes.sort(key=lambda it: -abs(it.end - it.start))
    ways = [(np.angle(it.end - it.start, deg=True) % 180, it) for it in strokes]
    low, high = _SLANTS_DEG
    falling = [it for degrees, it in ways if low < degrees < high]
    rising = [it for degrees, it in ways if low < 180 - degrees < high]
    return rising[:_MOST_STROKES], falling[:_MOST_STROKES]


def _is_a_cross(seen: Picture, good: Picture, one: _Stroke, other: _Stroke, arm: float) -> bool:
    ways = [(it.end - it.start) / abs(it.end - it.start) for it in (one, other)]
    along = ((other.start - one.start) / ways[1]).imag / (ways[0] / ways[1]).imag
    middle = one.start + along * ways[0]
    if any(abs(it.start + it.end - 2 * middle) > 2 * abs(it.end - it.start) for it in (one, other)):
        return False
    lanes = np.arange(-_ACROSS, _ACROSS + 1)
    steps = np.linspace(0.35 * arm, 1.6 * arm, _SAMPLES)[:, None] + 1j * lanes
    points = np.concatenate([middle + sign * way * steps for way in ways for sign in (1, -1)])
    x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
    colours, before = (
        cv2.remap(it, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE).astype(np.int16)
        for it in (seen, good)
    )
    ink, beside = np.median(colours[:, _ACROSS], 0), np.median(colours[:, [0, -1]], (0, 1))
    if (contrast := abs(ink - beside).max()) < _LEAST_CONTRAST:
        return False
    inked, was_inked = (
        (abs(it - ink).max(2) < min(_SAME_INK, contrast / 2)).reshape(4, _SAMPLES, -1)
        for it in (colours, before)
    )
    wide = inked[..., 1:] & inked[..., :-1]
    on_each = wide[:, np.arange(_SAMPLES), _PATHS].mean(2).max(1)
    return bool(
        on_each.min() >= _LEAST_INKED
        and on_each.mean() - inked[..., [0, 1, -2, -1]].mean() >= _LEAST_STANDING_OUT
        and on_each.mean() - was_inked[..., _ACROSS].mean() >= _LEAST_NEW
    )
