"""Boxes and pads in a plane whose y runs down."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]
Points = NDArray[np.float64]
Move = Callable[[Points], Points]


@dataclass(frozen=True)
class Box:
    """A turned rectangle. `length` lies along `angle_deg`, which runs clockwise with y down.

    A part's angle is that of its footprint's x axis, from 0 to 360, so that equal parts cut out
    by their boxes lie the same way round. Its length may therefore be less than its width.
    """

    centre: Point
    length: float
    width: float
    angle_deg: float = 0.0

    def at(self, offsets: Points) -> Points:
        """Points given from the centre, along and across the box."""
        turn = math.radians(self.angle_deg)
        axes = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
        return np.asarray(offsets @ axes + self.centre)

    @property
    def sides(self) -> Point:
        return self.length, self.width

    def corners(self) -> Points:
        signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        return self.at(signs * np.array([self.length, self.width]) / 2)

    def holds(self, point: Point) -> bool:
        offset = Box((0, 0), 0, 0, -self.angle_deg).at(np.subtract(point, self.centre))
        return bool((2 * abs(offset) <= self.sides).all())

    def grown(self, margin: float) -> "Box":
        """By this much on every side."""
        return Box(self.centre, self.length + 2 * margin, self.width + 2 * margin, self.angle_deg)

    def moved(self, move: Move) -> "Box":
        half_length, half_width = max(self.length, 1e-3) / 2, max(self.width, 1e-3) / 2
        cross = [(0, 0), (-half_length, 0), (half_length, 0), (0, -half_width), (0, half_width)]
        centre, back, front, left, right = move(self.at(np.array(cross))).tolist()
        angle = math.degrees(math.atan2(front[1] - back[1], front[0] - back[0]))
        sides = math.dist(back, front), math.dist(left, right)
        return Box((centre[0], centre[1]), *sides, round(angle, 6) % 360)


def box_around(clouds: Iterable[Points]) -> Box:
    """The upright box that holds all the points."""
    points = np.vstack(list(clouds))
    low, high = points.min(0), points.max(0)
    return Box(as_point((low + high) / 2), *as_point(high - low))


def as_point(pair: Points) -> Point:
    return float(pair[0]), float(pair[1])


def placing(origin: Point, angle_deg: float, flipped: bool = False) -> Move:
    """From a footprint's own axes to the board's. A flip negates the footprint's y."""
    frame = Box(origin, 0, 0, angle_deg)
    return lambda points: frame.at(points * (1, -1) if flipped else points)


@dataclass(frozen=True)
class Pad:
    name: str
    box: Box
    round: bool = False
    drill: float = 0.0
    """The width of its hole, or 0 for a pad on the surface."""

    def moved(self, move: Move) -> "Pad":
        box = self.box.moved(move)
        drill = self.drill * box.length / max(self.box.length, 1e-3)
        return Pad(self.name, box, self.round, drill)
