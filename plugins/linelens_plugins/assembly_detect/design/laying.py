"""A design as it lies on one photo, in pixels whose centres are whole numbers."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from linelens_plugins.assembly_detect.design.model import Part
from linelens_plugins.assembly_detect.placements import Side
from linelens_plugins.assembly_detect.placements.geometry import Box, Pad, Point, Points

State = Literal["fitted", "absent", "unsure", "out-of-view"]


@dataclass(frozen=True, eq=False)
class View:
    """Takes a board's millimetres to a photo's pixels: a perspective, then the lens's bend."""

    homography: Points
    bend: float = 0.0
    """A point `reach` pixels from `middle` moves outwards by this share of that."""
    middle: Point = (0.0, 0.0)
    reach: float = 1.0

    def to_pixels(self, points_mm: ArrayLike) -> Points:
        points = np.asarray(points_mm, np.float64)
        projected = points @ self.homography[:, :2].T + self.homography[:, 2]
        offsets = projected[..., :2] / projected[..., 2:] - self.middle
        squares = (offsets**2).sum(-1, keepdims=True) / self.reach**2
        return np.asarray(self.middle + offsets * (1 + self.bend * squares))

    def px_per_mm(self, at: Point) -> float:
        return math.sqrt(math.prod(Box(at, 1, 1).moved(self.to_pixels).sides))

    def steps(self, points_mm: Points, pixels: Points) -> Points:
        """The short way, in millimetres, from each point to where its pixel lies."""
        here = self.to_pixels(points_mm)
        slopes = np.stack([self.to_pixels(points_mm + step) - here for step in np.eye(2)], -1)
        return np.asarray((np.linalg.pinv(slopes) @ (pixels - here)[..., None])[..., 0])


@dataclass(frozen=True)
class LaidPart:
    part: Part
    body: Box
    extent: Box
    pads: tuple[Pad, ...]
    pin1: Point | None
    state: State
    """What the photo seems to show there."""

    @classmethod
    def of(cls, part: Part, view: View, state: State) -> "LaidPart":
        seen = part.moved(view.to_pixels)
        return cls(part, seen.body, seen.extent, seen.pads, seen.pin1, state)


@dataclass(frozen=True, eq=False)
class Laying:
    view: View
    side: Side
    px_per_mm: float
    outline: Points | None
    parts: tuple[LaidPart, ...]
    """Those of `side`, with the places that are to stay empty."""

    def to_pixels(self, points_mm: ArrayLike) -> Points:
        return self.view.to_pixels(points_mm)

    def shifted(self, x: int, y: int) -> "Laying":
        """From a window with its corner at this pixel, to the whole photo."""
        homography = np.array([(1, 0, x), (0, 1, y), (0, 0, 1)]) @ self.view.homography
        middle = self.view.middle[0] + x, self.view.middle[1] + y
        view = replace(self.view, homography=homography, middle=middle)
        parts = tuple(LaidPart.of(each.part, view, each.state) for each in self.parts)
        outline = None if self.outline is None else self.outline + np.array([x, y])
        return replace(self, view=view, outline=outline, parts=parts)

    @property
    def disagreements(self) -> tuple[LaidPart, ...]:
        """Designed parts that are absent or out of view, and empty places that are filled."""
        odd = {True: ("absent", "out-of-view"), False: ("fitted",)}
        return tuple(laid for laid in self.parts if laid.state in odd[laid.part.fit])
