"""A board as it was designed: in millimetres, seen from the top, with y down."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from linelens_plugins.assembly_detect.placements import Side
from linelens_plugins.assembly_detect.placements.geometry import (
    Box,
    Move,
    Pad,
    Point,
    Points,
    as_point,
)

Kind = Literal["resistor", "capacitor", "led", "diode", "ic", "connector", "through-hole", "other"]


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
    origin: Point = (0.0, 0.0)
    """Where the file places it."""

    def moved(self, move: Move) -> "Part":
        return replace(
            self,
            body=self.body.moved(move),
            extent=self.extent.moved(move),
            pads=tuple(pad.moved(move) for pad in self.pads),
            pin1=self.pin1 and as_point(move(np.array(self.pin1))),
            origin=as_point(move(np.array(self.origin))),
        )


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
    """Empty for a placement file, which draws nothing."""
    other_side: tuple[Part, ...] = ()
    """The parts that `side` leaves out. They tell when a photo shows the wrong side."""
