"""Is a picture fit to judge? Checks for a capped lens, a blown-out frame, noise and blur."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from linelens.imaging.pictures import Picture
from linelens.imaging.strips import LARGE_PIXELS, exact_factor, in_strips, reduced

# Everything is measured at one size, so that limits hold for any camera and file format.
_SIDE = 96
_BLACK, _WHITE = 20, 240
_FLAT_DETAIL = 0.2
# White noise has a grain of 4.5; photos seldom have more than 2.
_NOISE_GRAIN = 3.0
_ODD_PERCENT = 10
_ROWS_MEASURED, _FAR = 32, 4


@dataclass(frozen=True)
class Quality:
    darkest: float
    brightest: float
    detail: float
    """The strength of the finest structure, in grey levels."""
    grain: float
    """That structure, against the contrast of the whole picture."""
    sharpness: float
    """How abrupt the strongest edges are in the worst direction: 0.11 for a smooth picture."""

    @classmethod
    def of(cls, picture: Picture) -> Quality:
        grey = cv2.cvtColor(resize(picture, _SIDE, _SIDE), cv2.COLOR_RGB2GRAY)
        fine = grey.astype(np.float32)
        # Sensor noise makes a defocused picture look sharp; at half the size it hides less.
        coarse = np.asarray(cv2.resize(fine, (_SIDE // 2, _SIDE // 2)), np.float32)
        darkest, brightest, _, _ = cv2.minMaxLoc(grey)
        detail = _detail(fine)
        # Enlarging smooths noise away, so a small picture's grain is measured as it came.
        small = min(picture.shape[:2]) < _SIDE
        other = picture.mean(axis=2, dtype=np.float32) if small else coarse
        grain = max(detail / (_spread(fine) + 1e-3), _detail(other) / (_spread(other) + 1e-3))
        sharpness = min(_abruptness(each) for scale in (fine, coarse) for each in (scale, scale.T))
        return cls(darkest, brightest, detail, grain, sharpness)


class QualityLimits(BaseModel):
    """The defaults suit ordinary photos; `allowing` loosens them for a plain or soft subject."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    min_detail: float = 2.2
    min_sharpness: float = 0.23
    max_noise: float = 0
    """The detail allowed in a picture of nothing but noise, such as a clean, evenly lit belt."""

    @classmethod
    def allowing(cls, good: Sequence[Quality]) -> QualityLimits:
        """Limits that `good` pictures meet with room to spare. The odd bad one has no say."""
        usual = cls()
        detail, sharpness = np.percentile([(q.detail, q.sharpness) for q in good], _ODD_PERCENT, 0)
        noise = [q.detail if q.grain > 0.8 * _NOISE_GRAIN else 0 for q in good]
        return cls(
            min_detail=min(usual.min_detail, 0.7 * detail),
            min_sharpness=min(usual.min_sharpness, 0.8 * sharpness),
            max_noise=1.5 * np.percentile(noise, 100 - _ODD_PERCENT),
        )

    def fault(self, quality: Quality) -> str | None:
        """What is wrong with a picture, to follow "the picture is"; None if nothing is."""
        if quality.brightest < _BLACK:
            return "black"
        if quality.darkest > _WHITE:
            return "white"
        if quality.detail < _FLAT_DETAIL:
            return "blank"
        if quality.grain > _NOISE_GRAIN and quality.detail > self.max_noise:
            return "only noise"
        if quality.detail < self.min_detail or quality.sharpness < self.min_sharpness:
            return "blurred"
        return None


def light_and_focus(picture: Picture) -> tuple[float, float]:
    """The mean level, and the change over one pixel against that over four, from a few rows."""
    height, width, _ = picture.shape
    step = max(1, height // _ROWS_MEASURED)
    light = sum(cv2.mean(picture[::step])) / 3
    if min(height, width) <= _FAR:
        return light, 1
    here = picture[:-_FAR:step, :-_FAR]
    near, far = (
        cv2.norm(here, picture[:-_FAR:step, gap : width - _FAR + gap])
        + cv2.norm(here, picture[gap : height - _FAR + gap : step, :-_FAR])
        for gap in (1, _FAR)
    )
    return light, (near + 1) / (far + 1)


def halve(picture: Picture, enough_pixels: int) -> Picture:
    """Halve while no side falls below `enough_pixels`, as the JPEG decoder does for free."""
    picture = _halve_large(picture, enough_pixels, enough_pixels)
    while min(picture.shape[:2]) // 2 >= enough_pixels:
        picture = _interpolate(picture, -(-picture.shape[1] // 2), -(-picture.shape[0] // 2))
    return picture


def resize(picture: Picture, width: int, height: int) -> Picture:
    """Stretch to a size. Halving first keeps aliasing out, at a fifth of INTER_AREA's cost."""
    picture = _halve_large(picture, width, height)
    while picture.shape[:2] != (height, width):
        rows, columns = picture.shape[:2]
        picture = _interpolate(picture, max(width, -(-columns // 2)), max(height, -(-rows // 2)))
    return picture


def _halve_large(picture: Picture, least_width: int, least_height: int) -> Picture:
    """The first steps of `halve` and `resize`, with the same result."""
    if picture.size < 3 * LARGE_PIXELS or picture.shape[2:] != (3,):
        return picture
    if (factor := exact_factor(picture.shape, least_height, least_width, 8)) == 1:
        return picture
    return in_strips(lambda top, end: reduced(picture[top:end], factor), picture.shape, factor)


def _interpolate(picture: Picture, width: int, height: int) -> Picture:
    return np.asarray(cv2.resize(picture, (width, height)), np.uint8)


def _detail(grey: NDArray[np.float32]) -> float:
    return _spread(cv2.Laplacian(grey, cv2.CV_32F))


def _spread(values: NDArray[np.generic]) -> float:
    return float(cv2.meanStdDev(np.asarray(values, np.float32))[1].item())


def _abruptness(grey: NDArray[np.float32]) -> float:
    """Curvature down the columns over one pixel, against that over three."""
    near, far = (grey[: -2 * gap] + grey[2 * gap :] - 2 * grey[gap:-gap] for gap in (1, 3))
    # Fourth powers, so that the edges count and not the plain ground between them.
    return float(np.sqrt(np.linalg.norm(near * near) / (np.linalg.norm(far * far) + 1e-6)))
