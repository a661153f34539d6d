"""Reads a barcode whose direction is known."""

import math
from collections import Counter

import cv2
import numpy as np
from zxingcpp import BarcodeFormat

from linelens.imaging.codes.code import Code
from linelens.imaging.codes.decoding import cut, decode
from linelens.imaging.codes.spots import Bars
from linelens.imaging.locating.transforms import Array, moved

_CHECKED = ("Code128", "Code93")
BARS = [
    BarcodeFormat[it] for it in (*_CHECKED, "Code39", "Codabar", "ITF", "EAN13", "EAN8", "UPCA")
]
_BANDS, _BAND = 5, 6
_MARGIN, _WINDOW, _FINER = 500, 65, 2
_LEAST_EDGES, _SHORTEST_UNCHECKED = 18, 4


def read_bars(grey: Array, bars: Bars) -> list[Code]:
    """For modules of 4 to 10 pixels. Several lines across the bars must read the same."""
    length = round(bars.length) + 2 * _MARGIN
    strip, pose = cut(grey, bars.centre, bars.angle, 1, (length, _BANDS * _BAND))
    lines = cv2.resize(strip.astype(np.float32), (length, _BANDS), interpolation=cv2.INTER_AREA)
    lines = _black_and_white(lines, bars.length)
    if np.count_nonzero(np.diff(lines[_BANDS // 2])) < _LEAST_EDGES:
        return []
    found = [
        code
        for line in (*lines, *(255 - lines))
        for code in decode(np.tile(line, (2, 1)), BARS, np.diag((1 / _FINER, 0, 1)))
    ]
    codes = []
    for (text, kind), count in Counter(code[:2] for code in found).items():
        sure = (
            count >= 2
            if kind in _CHECKED
            else count >= 4 and len(text or "") >= _SHORTEST_UNCHECKED
        )
        if sure:
            xs = [x for x, _ in next(it for it in found if it[:2] == (text, kind)).outline]
            ends = moved(np.array([(x, (len(strip) - 1) / 2) for x in (min(xs), max(xs))]), pose)
            codes.append(Code(text, kind, _outline(grey, ends, bars.angle)))
    if not (codes or bars.is_low) and _is_barcode(lines[:, _FINER * _MARGIN : -_FINER * _MARGIN]):
        ends = moved(np.array([(x, len(strip) / 2) for x in (_MARGIN, length - _MARGIN)]), pose)
        first, _, _, last = outline = _outline(grey, ends, bars.angle)
        if 1.5 < bars.length / math.dist(first, last) < 12:
            codes.append(Code(None, "", outline))
    return codes


def _is_barcode(lines: Array) -> bool:
    """Many straight bars and gaps, whose widths do not repeat as in a row of pins."""
    runs = np.diff(np.flatnonzero(np.diff(lines[_BANDS // 2])))
    if len(runs) < _LEAST_EDGES or (lines[0] != lines[-1]).mean() > 0.25:
        return False
    repeats = (np.median(abs(runs[lag:] - runs[:-lag])) for lag in range(2, 12, 2))
    return bool(min(repeats) > 0.25 * np.median(runs))


def _black_and_white(lines: Array, length: float) -> Array:
    """Halfway between the bars nearby. Where there are none, as in the middle."""
    lines = cv2.addWeighted(lines, 1.5, cv2.blur(lines, (5, 1)), -0.5, 0)
    kernel = np.ones((1, _WINDOW), np.uint8)
    high, low = cv2.dilate(lines, kernel), cv2.erode(lines, kernel)
    middle = np.s_[:, _MARGIN : _MARGIN + round(length)]
    level, contrast = (high + low) / 2, high - low
    barred = abs(contrast / (np.median(contrast[middle]) + 1) - 1) < 0.5
    level = np.where(barred, level, np.median(level[middle]))
    finer = cv2.resize(lines - level, None, None, _FINER, 1, cv2.INTER_CUBIC)
    return np.asarray(255 * (finer > 0), np.uint8)


def _outline(grey: Array, ends: Array, angle: float) -> tuple[tuple[float, float], ...]:
    """The bars reach as far as lines look like the one that was read."""
    length = max(round(float(np.hypot(*(ends[1] - ends[0])))), 8)
    window, pose = cut(grey, ends.mean(0), angle, 2, (length // 2, length // 4 * 2 + 1))
    rows, half = window - window.mean(1, keepdims=True), len(window) // 2
    unlike = np.flatnonzero(rows @ rows[half] < 0.4 * rows[half] @ rows[half])
    top, bottom = (
        max(unlike[unlike < half], default=0),
        min(unlike[unlike > half], default=2 * half),
    )
    corners = [(0, top), (length / 2, top), (length / 2, bottom), (0, bottom)]
    return tuple(map(tuple, moved(np.array(corners), pose).tolist()))
