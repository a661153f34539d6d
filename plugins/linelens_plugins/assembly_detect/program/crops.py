"""How a part is cut out for the network, in training and on the line alike."""

import math
import threading
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.placements.geometry import Box

SIDE = 48
_BODY = 31
"""The pixels of a crop that the longer side of a body takes."""
_MOST_ASPECT = 3
_SKIPS_PIXELS = 1.45


class Pyramid:
    """A picture and its halves, so that a large part is cut out with no pixel skipped."""

    def __init__(self, picture: Picture) -> None:
        self._levels, self._halving = [picture], threading.Lock()

    def cut(self, to_picture: Floats, size: tuple[int, int] = (SIDE, SIDE)) -> Picture:
        """`to_picture` is 2 × 3, from the pixels of the result."""
        (a, b, _), (c, d, _) = to_picture.tolist()
        step = math.sqrt(abs(a * d - b * c))
        level = max(0, math.ceil(math.log2(step / _SKIPS_PIXELS)))
        if len(self._levels) <= level:
            self._halve(level)
        matrix = to_picture
        if level:
            matrix = to_picture / 2**level + (0, 0, 0.5 / 2**level - 0.5)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(self._levels[level], matrix, size, None, flags, cv2.BORDER_REPLICATE)
        return np.asarray(cut, np.uint8)

    def _halve(self, level: int) -> None:
        with self._halving:
            while len(self._levels) <= level:
                last = self._levels[-1]
                halved = cv2.resize(last, None, None, 0.5, 0.5) if min(last.shape[:2]) > 2 else last
                self._levels.append(np.asarray(halved, np.uint8))


def crop_steps(body: Box) -> tuple[float, float]:
    """Pixels of the picture for each of the crop, along and across. A thin part is widened."""
    return _steps(body.length, body.width)


@lru_cache(4096)
def _steps(length: float, width: float) -> tuple[float, float]:
    along, across = (
        min(max(length, width, 1), _MOST_ASPECT * max(it, 1)) for it in (length, width)
    )
    return along / _BODY, across / _BODY


def window(body: Box, steps: tuple[float, float], size: tuple[int, int] = (SIDE, SIDE)) -> Floats:
    """From the pixels of a picture that lies square to `body`, and has it in the middle."""
    way = 1j ** (body.angle_deg / 90)
    along, across = way * steps[0], 1j * way * steps[1]
    first = complex(*body.centre) - (along * (size[0] - 1) + across * (size[1] - 1)) / 2
    return np.array([(along.real, across.real, first.real), (along.imag, across.imag, first.imag)])


def crop(picture: Pyramid, body: Box) -> Picture:
    return picture.cut(window(body, crop_steps(body)))


def body_masks(bodies: Sequence[Box]) -> NDArray[np.float32]:
    """Where each body lies in its crop. It tells the network which part is meant."""
    halves = np.divide([(it.length, it.width) for it in bodies], [*map(crop_steps, bodies)]) / 2
    distances = abs(np.arange(SIDE) - (SIDE - 1) / 2)
    inside = (halves.reshape(-1, 2, 1) - distances + 0.5).clip(0, 1).astype(np.float32)
    return np.asarray(inside[:, 1, :, None] * inside[:, 0, None, :])


def moved_by(body: Box, pose: Sequence[float] | Floats) -> Box:
    """`pose` is along and across the body in pixels, and a turn in degrees."""
    along, across, degrees = map(float, pose)
    there = complex(*body.centre) + complex(along, across) * 1j ** (body.angle_deg / 90)
    return Box((there.real, there.imag), body.length, body.width, body.angle_deg + degrees)


def pose_from(body: Box, other: Box) -> Floats:
    """The pose that takes `body` to `other`. Half a turn counts as none."""
    gap = (complex(*other.centre) - complex(*body.centre)) / 1j ** (body.angle_deg / 90)
    return np.array([gap.real, gap.imag, (other.angle_deg - body.angle_deg + 90) % 180 - 90])
