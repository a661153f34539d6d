"""One board in a frame, with the perspective and the bend of the lens under which it shows."""

from dataclasses import dataclass, field
from itertools import product

import cv2
import numpy as np

from linelens.base.idle_cores import spread
from linelens.imaging.locating.transforms import Array, moved, scale_of, shift, warp, zoom
from linelens.imaging.pictures import Picture

_POWERS = np.array([each for each in product(range(4), repeat=2) if sum(each) <= 3])
_GRID, _STRIP_PIXELS = 16, 500_000
_SKIPS_PIXELS = 1.5


@dataclass(frozen=True, eq=False)
class Sighting:
    size: tuple[int, int]
    """The reference's width and height."""
    pose: Array
    """3 × 3, from pixels of the reference to pixels of the frame."""
    likeness: float
    """The share of the reference's corners in view that look the same."""
    bend: Array | None = field(default=None, repr=False)
    """What the pose leaves over, as weights of `bend_terms`."""

    @property
    def scale(self) -> float:
        """Pixels of the frame for each of the reference, at its middle."""
        return abs(self._step)

    @property
    def turn_deg(self) -> float:
        """How far clockwise the frame has it, from -180 to 180."""
        return float(np.angle(self._step, deg=True))

    @property
    def _step(self) -> complex:
        here, right = self.to_frame(np.array([(0, 0), (1, 0)]) + np.divide(self.size, 2))
        return complex(*(right - here))

    def to_frame(self, points: Array) -> Array:
        if self.bend is not None:
            points = points + bend_terms(points, self.size) @ self.bend
        return moved(points, self.pose)

    def straighten(self, picture: Picture) -> Picture:
        """The frame's board as the reference shows it."""
        to_source = np.eye(3)
        if (scale := self.scale) > _SKIPS_PIXELS:
            picture, to_source = self._reduced(picture, scale)
        width, height = self.size
        straight = np.empty((height, width, *picture.shape[2:]), np.uint8)
        step = _GRID * max(1, _STRIP_PIXELS // (width * _GRID))
        nodes = (np.indices([-(-side // _GRID) + 2 for side in self.size]).T - 0.5) * _GRID - 0.5
        coarse = None if self.bend is None else moved(self.to_frame(nodes), to_source)

        def lay(top: int) -> None:
            strip = straight[top : top + step]
            if coarse is None:
                pose = to_source @ self.pose @ shift(0, top)
                strip[:] = warp(picture, pose, strip.shape[1::-1], cv2.INTER_LINEAR)
                return
            rows = coarse[top // _GRID : (top + step) // _GRID + 2].astype(np.float32)
            within = np.s_[_GRID : _GRID + len(strip), _GRID : _GRID + width]
            x, y = (cv2.resize(rows[..., at], None, fx=_GRID, fy=_GRID)[within] for at in (0, 1))
            cv2.remap(picture, x, y, cv2.INTER_LINEAR, strip, cv2.BORDER_REPLICATE)

        spread(lay, range(0, height, step))
        return straight

    def _reduced(self, picture: Picture, scale: float) -> tuple[Picture, Array]:
        corners = self.to_frame(np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * self.size)
        low = np.clip(corners.min(0) - _GRID, 0, np.subtract(picture.shape[1::-1], 1)).astype(int)
        high = np.maximum(corners.max(0).astype(int) + _GRID, low + 1)
        picture, to_source = picture[low[1] : high[1], low[0] : high[0]], shift(*-low)
        while scale * scale_of(to_source) > _SKIPS_PIXELS and min(picture.shape[:2]) > 1:
            picture = np.asarray(cv2.resize(picture, None, None, 0.5, 0.5, cv2.INTER_AREA))
            to_source = zoom(0.5) @ to_source
        return picture, to_source


def bend_terms(points: Array, size: tuple[int, int]) -> Array:
    """The products of x and y up to the third power, which take in a lens's distortion."""
    within = 2 * points / size - 1
    powers = np.stack([np.ones_like(within), within, within**2, within**2 * within], -1)
    return np.asarray(powers[..., 0, _POWERS[:, 0]] * powers[..., 1, _POWERS[:, 1]])
