"""A matrix code's modules lie on a square lattice, which shows as peaks in a spectrum.

Square modules have their edges on it, and dots their middles.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from linelens.base.idle_cores import spread
from linelens.imaging.codes.decoding import cut
from linelens.imaging.locating.transforms import Array

_SIDE, _BATCH = 64, 16
_LEAST_PEAK, _CLEAR_PEAK, _LEAST_LIKENESS = 2.5, 4, 0.75
_MODULES, _PHASES = 8, 4
_LEAST_PITCH, _MOST_PITCH = 3.3, 10
_TAPER = np.outer(*[np.hanning(_SIDE)[1:-1] ** 0.5] * 2).astype(np.float32)
_YS, _XS = np.mgrid[0 : _SIDE // 2, 1 : _SIDE // 2]
_PITCHES = _SIDE / np.hypot(_XS, _YS)
_IN_BAND = np.clip(_PITCHES, _LEAST_PITCH, _MOST_PITCH) == _PITCHES
_X, _Y = _XS[_IN_BAND], _YS[_IN_BAND]
_RINGS = np.exp(-((np.hypot(_X, _Y) - np.hypot(_X, _Y)[:, None]) ** 2) / 8).astype(np.float32)
_RINGS /= _RINGS.sum(0)
_AROUND = np.mgrid[-1:2, -1:2].reshape(2, -1)


class Lattice(NamedTuple):
    centre: Array
    pitch: float
    angle: float
    """Clockwise, in radians."""
    likeness: float
    """How plainly its middle modules are dark or light. Up to 1."""
    is_random: bool = False
    """They follow each other as if by chance, unlike pads or letters."""


def code_lattices(grey: Array, points: Array) -> list[Lattice]:
    """Those around `points` that may be a code's, the likeliest first."""
    batches = [points[start : start + _BATCH] for start in range(0, len(points), _BATCH)]
    if not (found := [it for some in spread(partial(_lattices, grey), batches) for it in some]):
        return []
    modules = _middle_modules(grey, found)
    light = modules > 0
    share, variance = light.mean((1, 2)), modules.var((1, 2)) + 1
    two_toned = (modules * light).mean((1, 2)) ** 2 / (share * (1 - share) + 1e-6) / variance
    pairs = [(it[:, step:], it[:, :-step]) for step in (1, 2) for it in (light, light.mT)]
    changes = np.array([(one != other).mean((1, 2)) for one, other in pairs])
    is_mixed = (changes[:2].min(0) > 0.2) & (abs(share - 0.5) < 0.3)
    likeness = two_toned * is_mixed * [each.likeness for each in found]
    is_random = abs(changes - 0.5).max(0) < 0.15
    likeliest = np.argsort(-likeness)[: np.count_nonzero(likeness >= _LEAST_LIKENESS)]
    return [found[at]._replace(likeness=likeness[at], is_random=is_random[at]) for at in likeliest]


def _lattices(grey: Array, points: Array) -> list[Lattice]:
    """Their likeness says only how clear the peaks are."""
    pile = np.vstack([cv2.getRectSubPix(grey, (_SIDE, _SIDE), it) for it in points])
    slopes = (cv2.Sobel(pile, cv2.CV_32F, *way, ksize=1) for way in ((1, 0), (0, 1)))
    cuts = np.array([cv2.magnitude(*slopes), pile]).reshape(-1, _SIDE, _SIDE)[:, 1:-1, 1:-1]
    cuts -= cuts.mean((1, 2), keepdims=True)
    spectra = abs(fft.rfft2(cuts * _TAPER, (_SIDE, _SIDE)))
    one, other = spectra[:, _Y, _X], spectra[:, -_X, _Y]  # A quarter turn apart.
    peaks = np.minimum(one / (one @ _RINGS + 1), other / (other @ _RINGS + 1))
    which = np.flatnonzero(peaks.max(1) >= _LEAST_PEAK)
    at = peaks[which].argmax(1)
    x, y = _X[at], _Y[at]
    waves = (_peaks(spectra, which, x, y) + 1j * _peaks(spectra, which, y, -x)) / 2
    clear = 1 - 0.07 * np.maximum(_CLEAR_PEAK - peaks[which, at], 0)
    columns = (each.tolist() for each in (_SIDE / abs(waves), np.angle(waves), clear))
    return list(map(Lattice, points[which % len(points)], *columns))


def _peaks(spectra: Array, which: Array, x: Array, y: Array) -> Array:
    """Between the bins. A spectrum is of real values, so its other half is a mirror image."""
    ys, xs = _AROUND[0] + y[:, None], _AROUND[1] + x[:, None]
    weights = spectra[which[:, None], np.where(xs < 0, -ys, ys), abs(xs)] ** 2
    return np.asarray(((xs + 1j * ys) * weights).sum(1) / weights.sum(1))


def _middle_modules(grey: Array, found: Sequence[Lattice]) -> Array:
    """Their tones, less the mean, at the shift at which they differ most."""
    side = (_MODULES + 2) * _PHASES
    windows = [cut(grey, it.centre, it.angle, it.pitch / _PHASES, (side, side))[0] for it in found]
    means = np.array([cv2.blur(each, (3, 3)) for each in windows], np.float32)
    means = means[:, 4:-4, 4:-4].reshape(-1, _MODULES, _PHASES, _MODULES, _PHASES)
    means = means.transpose(0, 2, 4, 1, 3).reshape(len(found), _PHASES**2, _MODULES, _MODULES)
    modules = means[np.arange(len(found)), means.var((2, 3)).argmax(1)]
    return np.asarray(modules - modules.mean((1, 2), keepdims=True))
