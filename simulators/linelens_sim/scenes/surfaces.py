"""The belts, mats and trays that things lie on."""

from collections.abc import Callable

import cv2
import numpy as np
from cv2.typing import MatLike

from linelens.sdk import Picture
from linelens_sim.scenes.optics import grain

_MID = 128
# None is so dark that black plastic is lost on it, or so bright that it burns out.
_COLOURS = (
    (92, 94, 98), (120, 122, 126), (155, 158, 162), (182, 182, 180), (200, 197, 188),
    (62, 132, 100), (110, 165, 130), (70, 115, 175), (125, 165, 205), (186, 152, 110),
    (190, 177, 144), (160, 92, 80),
)  # fmt: skip


def surface(width: int, height: int, rng: np.random.Generator) -> Picture:
    """An empty surface of some colour, texture and wear."""
    shade = _texture(width, height, rng)
    _PATTERNS[rng.integers(len(_PATTERNS))](shade, rng)
    _wear(shade, rng)
    colour = rng.choice(_COLOURS) * rng.uniform(0.96, 1.04, 3)
    channels = [cv2.convertScaleAbs(shade, alpha=level / _MID) for level in colour]
    return np.asarray(cv2.merge(channels), np.uint8)


def _texture(width: int, height: int, rng: np.random.Generator) -> MatLike:
    """Blotches under a fine grain, which is brushed where it is stretched one way."""
    stretches = ((1, 1), (2, 2), (4, 4), (40, 1), (1, 40), (12, 2))
    across, down = stretches[rng.integers(len(stretches))]
    fine, blotches = (
        cv2.resize(cv2.extractChannel(grain(columns, rows, rng), 0), (width, height))
        for columns, rows in ((width // across, height // down), rng.integers(4, 16, 2))
    )
    rough, blotchy = rng.uniform(0.04, 0.28), rng.uniform(0.02, 0.15)
    return cv2.addWeighted(fine, rough, blotches, blotchy, _MID * (1 - rough - blotchy))


def _plain(shade: MatLike, rng: np.random.Generator) -> None:
    """A sheet with no pattern."""


def _ribs(shade: MatLike, rng: np.random.Generator) -> None:
    pitch = int(rng.integers(8, 48))
    _rule(shade if rng.random() < 0.5 else shade.T, pitch, pitch // 3, -rng.uniform(6, 20), rng)


def _grid(shade: MatLike, rng: np.random.Generator) -> None:
    pitch, contrast = int(rng.integers(10, 100)), rng.choice((-22, -12, 14, 26))
    for side in (shade, shade.T):
        _rule(side, pitch, 2, contrast, rng)


def _studs(shade: MatLike, rng: np.random.Generator) -> None:
    pitch, level = int(rng.integers(30, 64)), int(rng.integers(96, 118))
    left, top = rng.integers(pitch, size=2)
    for y in range(top, shade.shape[0], pitch):
        for x in range(left, shade.shape[1], pitch):
            cv2.circle(shade, (x, y), pitch // 8, level, cv2.FILLED)


def _rails(shade: MatLike, rng: np.random.Generator) -> None:
    """The guides of a feeder, or the rim of a tray."""
    sides = [shade, shade[::-1], shade.T, shade.T[::-1]]
    level = rng.uniform(70, 175)
    for side in (sides[:2], sides[2:], sides)[rng.integers(3)]:
        rail = int(rng.integers(12, 56))
        side[:rail] = np.linspace(level * 0.85, level * 1.1, rail)[:, None]
        side[rail : rail + 5] = side[rail : rail + 5] * 0.65


_PATTERNS: tuple[Callable[[MatLike, np.random.Generator], None], ...] = (
    _plain, _plain, _ribs, _grid, _studs, _rails,
)  # fmt: skip


def _rule(
    shade: MatLike, pitch: int, thickness: int, contrast: float, rng: np.random.Generator
) -> None:
    start = int(rng.integers(pitch))
    for row in range(start, start + thickness):
        shade[row::pitch] = shade[row::pitch].astype(np.int16) + contrast


def _wear(shade: MatLike, rng: np.random.Generator) -> None:
    """Scratches and specks of dust."""
    for reach in (90, 2):
        for _ in range(rng.integers(8)):
            start = rng.integers(shade.shape[::-1])
            end = start + rng.integers(-reach, reach + 1, 2)
            level = int(rng.integers(100, 160))
            cv2.line(shade, start.tolist(), end.tolist(), level, 1, cv2.LINE_AA)
