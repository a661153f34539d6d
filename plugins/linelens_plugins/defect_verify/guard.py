"""Is this a patch like those that were learnt? A network sees no defect in a wrong picture.

Each view is summed up in a few traits of light, colour and texture, and compared with the nearest
training patch. The views must also agree on where the edges are, as much as they did in training.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from linelens.sdk import Picture, resize

Floats = NDArray[np.float32]

GUARD = "guard.npz"

_SIDE = 64
_SLIP = 4
_BLACK, _WHITE = 20, 240
_UNCLIPPED = np.array([[8], [247]])
_DARK_LEVEL = 16
_GREY_AND_TWO_HUES = np.array([(1 / 3, 1 / 3, 1 / 3), (1, -1, 0), (0, -1, 1)], np.float32)
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# For each trait, a change that means nothing, however alike the training patches were.
_LEAST_SCALES = (0.12, 0.04, 0.04, 0.15, 0.15, 0.12, 0.12, 0.04)
# From the traits: fine detail against the slopes, and fine detail itself.
_SHARPNESS = np.array([(0, 0, 0, 0, 0, 0, 1, 0), (0, 0, 0, 1, 0, 1, 1, 0)]).T
_SHARPNESS_ROOM = 0.2
_MOST_REMEMBERED = 1500
_USUAL_PERCENT = 99
_LEAST_LIMIT = 1.9
_FAR = 1000
_ROOM = 1.3
_AGREEMENT_ROOM = 0.1


@dataclass(frozen=True)
class Look:
    traits: Floats
    """Views × traits."""
    greys: Sequence[MatLike]
    blank: list[str | None]
    """For each view: "black", "saturated" or None."""

    @classmethod
    def of(cls, views: Sequence[Picture]) -> "Look":
        greys = [cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in views]
        traits, blank = zip(*map(_measure, views, greys), strict=True)
        return cls(np.array(traits, np.float32), greys, list(blank))

    def agreement(self) -> Floats:
        """Of each later view with the first: 1 where their edges coincide, 0 where unrelated."""
        first, *later = map(_edges, self.greys)
        core = first[_SLIP:-_SLIP, _SLIP:-_SLIP]
        best = [cv2.matchTemplate(each, core, cv2.TM_CCOEFF_NORMED).max() for each in later]
        return np.array(best, np.float32)


@dataclass(frozen=True)
class Guard:
    memory: Floats
    """Patches × views × traits."""
    targets: NDArray[np.int64]
    scales: Floats
    limits: Floats
    """For each view, the furthest that a familiar one lies from the memory."""
    agreement: Floats
    """The least and the most, for each later view."""

    @classmethod
    def learn(
        cls, looks: Sequence[Look], targets: NDArray[np.int64], true: NDArray[np.bool_]
    ) -> "Guard":
        """`true` says which labels are true defects."""
        kept = slice(None, None, -(-len(looks) // _MOST_REMEMBERED))
        traits, passes = np.array([look.traits for look in looks])[kept], ~true[targets[kept]]
        scales = np.hypot(traits[passes].std(0), _LEAST_SCALES).astype(np.float32)
        memory = traits / scales
        # Patches come in near twins, which tomorrow's will not have: look past the nearest.
        rank = min(3, int(passes.sum()) - 1)
        passing = _patches_last(memory[passes])
        gaps = [np.sort(_distances(passing, each))[:, rank] for each in memory[passes]]
        limits = np.maximum(_ROOM * np.percentile(gaps, _USUAL_PERCENT, 0), _LEAST_LIMIT)
        agreements = np.array([look.agreement() for look in compress(looks, ~true[targets])])
        least, most = np.percentile(agreements, (100 - _USUAL_PERCENT, _USUAL_PERCENT), 0)
        agreement = np.array([least - _AGREEMENT_ROOM, (most + 1) / 2 + 1e-3], np.float32)
        return cls(memory, targets[kept], scales, limits.astype(np.float32), agreement)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Guard":
        return cls(**np.load(io.BytesIO(data)))

    def save(self, path: Path) -> None:
        np.savez(path, **asdict(self))

    def strangeness(self, look: Look, among: NDArray[np.bool_]) -> Floats:
        """For each view, its distance from the classes `among`. Over 1 is unfamiliar."""
        distances = _distances(self._remembered, look.traits / self.scales)
        nearest = np.where(among[self.targets], distances, _FAR).min(1)
        return np.asarray(nearest / self.limits, np.float32)

    def blurred(self, look: Look) -> NDArray[np.bool_]:
        """For each view: softer than any that was learnt, which would hide a small defect."""
        return np.asarray((look.traits @ _SHARPNESS < self._softest - _SHARPNESS_ROOM).any(1))

    @cached_property
    def _remembered(self) -> Floats:
        return _patches_last(self.memory)

    @cached_property
    def _softest(self) -> Floats:
        return np.asarray((self.memory * self.scales @ _SHARPNESS).min(0), np.float32)

    def views_agree(self, look: Look) -> bool:
        (least, most), agreement = self.agreement, look.agreement()
        return bool(((least <= agreement) & (agreement <= most)).all())


def _patches_last(memory: Floats) -> Floats:
    """numpy is quick only along a long last axis."""
    return np.ascontiguousarray(memory.transpose(1, 2, 0))


def _distances(remembered: Floats, traits: Floats) -> Floats:
    """Views × patches."""
    gaps = remembered - traits[..., None]
    return np.asarray(np.sqrt(np.einsum("vtp,vtp->vp", gaps, gaps)), np.float32)


def _edges(grey: MatLike) -> Floats:
    # At full size, since an edge may be a step under one lighting and a thin rim under another.
    edges = np.asarray(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEIGHBOURS), np.uint8)
    return resize(edges, _SIDE, _SIDE).astype(np.float32)


def _measure(view: Picture, full: MatLike) -> tuple[list[float], str | None]:
    """A view's traits, and whether it is blank. `full` is the view in grey."""
    small = resize(view, _SIDE, _SIDE)
    opposed = cv2.transform(small.astype(np.float32), _GREY_AND_TWO_HUES)
    grey, (spread, reddish, bluish) = cv2.extractChannel(opposed, 0), _spreads(opposed)
    across, down = (cv2.Sobel(grey, -1, *way, scale=1 / 8) for way in ((1, 0), (0, 1)))
    contrast, colourfulness = math.log1p(spread), math.log1p(reddish + bluish)
    slope = math.log1p(cv2.mean(cv2.magnitude(across, down))[0])
    detail = math.log1p(*_spreads(cv2.Laplacian(full, cv2.CV_16S)))
    red, green, blue = (math.log(level + _DARK_LEVEL) for level in cv2.mean(small)[:3])
    clipped = 1 - cv2.countNonZero(cv2.inRange(full, *_UNCLIPPED)) / full.size
    traits = [(red + green + blue) / 3, red - green, blue - green, contrast, colourfulness]
    traits += [slope - contrast, detail - slope, clipped]
    darkest, brightest, _, _ = cv2.minMaxLoc(grey)
    blank = "black" if brightest < _BLACK else "saturated" if darkest > _WHITE else None
    return traits, blank


def _spreads(channels: MatLike) -> list[float]:
    return [*cv2.meanStdDev(channels)[1].flat]
