"""A board as it was designed: in millimetres, seen from the top, with y down."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from linelens_plugins.assembly_detect.placements import Side

Point = tuple[float, float]
Points = NDArray[np.float64]
Kind = Literal["resistor", "capacitor", "led", "diode", "ic", "connector", "through-hole", "other"]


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

    def corners(self) -> Points:
        signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        return self.at(signs * np.array([self.length, self.width]) / 2)


@dataclass(frozen=True)
class Pad:
    name: str
    box: Box
    round: bool = False
    drill: float = 0.0
    """The width of its hole, or 0 for a pad on the surface."""


@dataclass(frozen=True)
class Part:
    ref: str
    side: Side
    body: Box
    extent: Box
    """The body with its leads and pads."""
    value: str = ""
    footprint: str = ""
    alternates: tuple[str, ...] = ()
    """Other values or part numbers that the BOM allows."""
    fit: bool = True
    polarised: bool = False
    """Whether a half turn is a fault."""
    kind: Kind = "other"
    through_hole: bool = False
    pads: tuple[Pad, ...] = ()
    pin1: Point | None = None
    sized_by: Literal["drawing", "name", "photo", "guess"] = "drawing"
    """Where the body's size comes from."""
    board: int = 1
    """Which board of a panel it is on. References repeat from board to board."""


@dataclass(frozen=True, eq=False)
class Stroke:
    """A line of silkscreen, or a filled shape."""

    points: Points
    width: float
    filled: bool = False


@dataclass(frozen=True, eq=False)
class Artwork:
    """What one side of the empty board shows."""

    pads: tuple[Pad, ...] = ()
    """All bare metal and holes: also of fiducials, and of parts on the other side."""
    silkscreen: tuple[Stroke, ...] = ()


@dataclass(frozen=True, eq=False)
class Design:
    name: str
    parts: tuple[Part, ...]
    side: Side | None = None
    """The side that was asked for. With None, `parts` holds those of both."""
    outline: Points | None = None
    artwork: Mapping[Side, Artwork] = field(default_factory=dict)
