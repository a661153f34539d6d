"""Reads a Data Matrix or QR code whose lattice is known."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from zxingcpp import BarcodeFormat

from linelens.imaging.codes.code import Code
from linelens.imaging.codes.decoding import cut, decode
from linelens.imaging.codes.lattice import Lattice
from linelens.imaging.locating.transforms import Array

MATRICES = [BarcodeFormat.DataMatrix, BarcodeFormat.QRCode, BarcodeFormat.Aztec]
_LIKELY, _PLAIN, _PLAINEST = 0.88, 0.93, 0.97
_PLAIN_SIDE = 280
_MODULE = 5
"""Pixels, in the upright window."""
_MIDDLE, _REACHES = 4, (24, 50)
"""Modules from the window's middle."""


def read_matrix(grey: Array, lattice: Lattice, thorough: bool) -> list[Code]:
    """With the codes beside it that are read on the way."""
    found: list[Code] = []
    for reach in _REACHES[: 1 + thorough]:
        size = (2 * reach * _MODULE,) * 2
        window, pose = cut(grey, lattice.centre, lattice.angle, lattice.pitch / _MODULE, size)
        for picture in _renderings(window, thorough and reach == _REACHES[0]):
            for code in decode(picture, MATRICES, pose):
                if code.text and code.covers(lattice.centre):
                    return [code, *(each for each in found if each.text)]
                if code.text or (code.covers(lattice.centre) and _lies_on(lattice, code)):
                    found.append(code)
    return found


def read_plainly(grey: Array, point: Array) -> list[Code]:
    """For a code that is seen at a slant, or too blurred for its lattice to show."""
    window, pose = cut(grey, point, 0, 0.8, (_PLAIN_SIDE, _PLAIN_SIDE))
    sharp = cv2.addWeighted(window, 2, cv2.blur(window, (7, 7)), -1, 0)
    return [each for each in decode(sharp, MATRICES, pose) if each.text]


def damaged(unread: Sequence[Lattice]) -> Iterator[Code]:
    """Codes that zxing does not even find: random modules, or plain ones in several places."""
    plain = [each for each in unread if each.likeness >= _PLAINEST]
    for lattice in unread:
        agreeing = {
            tuple(each.centre)
            for each in plain
            if abs(each.pitch / lattice.pitch - 1) < 0.03
            and math.dist(each.centre, lattice.centre) < _REACHES[0] * lattice.pitch
        }
        if len(agreeing) >= 4 or (lattice.is_random and lattice.likeness >= _PLAIN):
            corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * _MIDDLE * lattice.pitch
            yield Code(None, "", tuple(map(tuple, (lattice.centre + corners).tolist())))


def _lies_on(lattice: Lattice, code: Code) -> bool:
    """zxing takes many a corner for a code that it cannot read."""
    corners = np.array(code.outline) @ (1, 1j)
    sides = (corners - np.roll(corners, 1)) * np.exp(-1j * lattice.angle) / lattice.pitch
    fits = (abs(sides) > 7) & (abs(sides) < 50) & (abs(np.angle(sides**4)) < 0.3)
    return bool(fits.all()) and lattice.likeness >= _LIKELY


def _renderings(window: Array, thorough: bool) -> Iterator[Array]:
    """The mean over one module makes dots and squares alike."""
    smooth = cv2.blur(window, (_MODULE, _MODULE))
    yield _black_and_white(smooth, 0.5)
    yield window
    if thorough:
        squared = _squared(smooth)
        yield from (_black_and_white(squared, share) for share in (0.5, 0.35, 0.65))
        yield from (_black_and_white(smooth, share) for share in (0.38, 0.62))
        for joining in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN):  # For light dots, and for dark ones.
            joined = cv2.morphologyEx(window, joining, np.ones((_MODULE, _MODULE), np.uint8))
            yield _black_and_white(cv2.blur(joined, (3, 3)), 0.5)


def _squared(smooth: Array) -> Array:
    """Each pixel gets the tone of the nearest module's middle, so that all edges are straight.

    The middles are where tones are most decided, which follows a lattice that is a little bent.
    """
    low, high = _tones(smooth)
    decided = np.minimum(abs(smooth.astype(np.float32) - (low + high) / 2), (high - low) / 2)
    decided -= cv2.blur(decided, (_MODULE, _MODULE))
    around, maps = (11 * _MODULE,) * 2, []
    for place in np.indices(smooth.shape, np.float32)[::-1]:
        phase = place * np.float32(2 * np.pi / _MODULE)
        sine, cosine = (cv2.blur(decided * wave(phase), around) for wave in (np.sin, np.cos))
        middle = np.arctan2(sine, cosine) * np.float32(_MODULE / (2 * np.pi))
        maps.append(middle + _MODULE * np.rint((place - middle) / _MODULE))
    return cv2.remap(smooth, maps[0], maps[1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _black_and_white(window: Array, share: float) -> Array:
    low, high = _tones(window)
    return cv2.threshold(window, low + share * (high - low), 255, cv2.THRESH_BINARY)[1]


def _tones(window: Array) -> tuple[float, float]:
    """Dark and light in its middle, since its surroundings may be far darker or lighter."""
    middle = slice(len(window) // 2 - _MIDDLE * _MODULE, len(window) // 2 + _MIDDLE * _MODULE)
    tones = np.sort(window[middle, middle], None, "stable")
    return float(tones[len(tones) // 12]), float(tones[-len(tones) // 12])
