"""Texture, dirt, glare, exposure, focus, noise and compression."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Picture
from linelens_sim.scenes.markings.painter import Painter

_SHEET = 1536


def mottle(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> NDArray[np.float32]:
    """Noise of about unit strength, in blotches of `size` pixels."""
    rows, columns = (min(int(side / size) + 2, _SHEET - 1) for side in shape[:2])
    top, left = rng.integers(_SHEET - rows), rng.integers(_SHEET - columns)
    window = _noise_sheet()[top : top + rows, left : left + columns]
    return np.asarray(cv2.resize(window, shape[1::-1]), np.float32)


@cache
def _noise_sheet() -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((_SHEET, _SHEET), np.float32)


def soil(
    painter: Painter,
    size: tuple[float, float],
    body: float,
    ink: float,
    points: NDArray[np.float64],
    rng: np.random.Generator,
) -> None:
    """Specks, fibres and scratches. Some hide a piece of a stroke; none hides a character.

    No speck lies at `points`, where it would be a full stop.
    """
    dusty = rng.random() < 0.6
    for _ in range(rng.integers(4 + min(int(size[0] * size[1]), 30)) if dusty else 0):
        x, y = rng.uniform(-0.5, 0.5, 2) * size
        shade = np.full(3, body + (ink - body) * rng.uniform(-0.2, 1.4))
        if rng.random() < 0.8:
            width, height = rng.uniform(0.01, 0.085, 2)
            if not (abs(points - (x, y)) < (0.4, 0.2)).all(1).any():
                painter.oval((x, y), (width, height), shade)
        else:
            path = np.cumsum(rng.normal(0, 0.15, (4, 2)) + rng.normal(0, 0.25, 2), 0)
            painter.shape(np.add(path, (x, y)), (shade + body) / 2, 0.02)


def tinted(picture: Picture, rng: np.random.Generator, strongly: bool) -> Picture:
    """A poor white balance, or a coloured lamp."""
    gains = np.exp(rng.normal(0, 0.5 if strongly else 0.06, 3))
    gains /= gains.mean()
    return np.asarray(cv2.transform(picture, np.diag(gains)), np.uint8)


def expose(
    picture: Picture, cap: float, body: float, contrast: float, rng: np.random.Generator
) -> Picture:
    """Harm is in proportion to the marking's size and `contrast`, so that it stays legible."""
    shape = picture.shape
    relative = min(contrast / max(body, 20), 1)
    gain = 1 + mottle(shape, rng.uniform(0.7, 3) * cap, rng) * rng.uniform(0, 0.16) * relative
    gain += mottle(shape, max(shape), rng) * rng.uniform(0, 0.14)
    if rng.random() < 0.4:  # Solder and rough ceramic.
        gain += mottle(shape, rng.uniform(0.1, 0.4) * cap, rng) * rng.uniform(0, 0.13) * relative
    # Moulded plastic is grainy, and sometimes brushed.
    grain = mottle(shape, rng.uniform(1, max(1.5, cap / 11)), rng) * rng.uniform(0, 0.16)
    if rng.random() < 0.12:
        grain += mottle((shape[0], 2), 2, rng)[:, :1] * rng.uniform(0, 0.1)
    if rng.random() < 0.2:
        glare = np.maximum(mottle(shape, rng.uniform(2, 6) * cap, rng) - 0.4, 0)
        grain += glare * rng.uniform(0.1, 0.7)
    brightest = max(body + contrast, 1)
    gain *= rng.uniform(0.75, 1.25 if body > 110 else min(1.7, 420 / brightest))
    light = cv2.multiply(picture, cv2.merge([gain] * 3), dtype=cv2.CV_32F)
    light = cv2.add(light, cv2.merge([grain * min(contrast, 90)] * 3))
    if body < 110 and rng.random() < 0.3:  # Bare metal is far brighter than white, and blooms.
        light = light + np.maximum(light - 245, 0) * np.float32(rng.uniform(0.5, 3))
    light = cv2.GaussianBlur(light, (0, 0), max(0.4, rng.uniform(0.005, 0.055) * cap))
    noise = mottle(shape, 1, rng) * min(rng.uniform(0.3, 6), contrast / 9)
    taken = cv2.add(light, cv2.merge([noise] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.3:
        taken = cv2.cvtColor(cv2.cvtColor(taken, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.3:
        quality = int(rng.integers(35 if contrast > 50 else 70, 90))
        packed = cv2.imencode(".jpg", taken, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR), np.uint8)
    return np.asarray(taken, np.uint8)
