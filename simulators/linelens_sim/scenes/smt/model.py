"""Products, the units built of them, and their faults.

Lengths are in mm from the board's top left corner, x to the right and y down. Angles are in
degrees, clockwise in the picture: (u, v) of a part lies at x + u cos - v sin, y + u sin + v cos.
Colours are RGB, from 0 to 255.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

Colour = tuple[float, float, float]
Point = tuple[float, float]
Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom."""

KINDS = ("resistor", "capacitor", "led", "diode", "ic", "connector", "through-hole", "other")
PART_FAULTS = {
    "missing": ("reflowed", "bare", "glue", "stubs"),
    "wrong-part": ("kind", "size", "colour", "marking"),
    "reversed": ("",),
    "shifted": ("",),
    "rotated": ("",),
    "tombstone": ("standing", "billboard", "upside-down"),
    "bridge": ("leads", "neighbour"),
    "extra": ("",),
    "damaged": ("cracked", "chipped", "lead-missing", "lead-bent"),
}
"""The kinds of fault at a part, each with its variants."""
SURFACE_FAULTS = {
    "solder": ("blob", "splash"),
    "scratch": ("",),
    "stain": ("burn", "residue"),
    "debris": ("crumb", "wire"),
    "loose-part": ("",),
}
FAULTS = (*PART_FAULTS, *SURFACE_FAULTS)
"""A fault map holds 1 + the index in this, and 0 where all is well."""


class Finish(NamedTuple):
    metal: float
    gloss: float


MATT, SATIN, GLOSSY = Finish(0, 0.15), Finish(0, 0.45), Finish(0, 1)
TIN, STEEL, SOLDER = Finish(0.75, 0.35), Finish(0.9, 0.55), Finish(1, 1)


class Shape(NamedTuple):
    """A rounded box, seen from above.

    Its role is `body` (has the package's colour), `solid`, `lead`, `print` (lies flat on what is
    under it), `loose` (print that differs between good parts) or `screw` (print that turns).
    """

    x: float
    y: float
    width: float
    height: float
    colour: Colour
    finish: Finish = MATT
    z: float = 0
    role: str = "solid"
    corner: float = 0.04
    bevel: float = 0.08
    """How far in from the rim it curves: half its width makes a dome."""
    angle: float = 0
    opacity: float = 1
    slope: tuple[float, ...] = ()
    """How steeply it falls along its x, at even steps from end to end."""


class Text(NamedTuple):
    """A line that fills its box. Its role is `value`, `lot` (differs by unit) or `fixed`."""

    text: str
    x: float
    y: float
    width: float
    height: float
    colour: Colour = (255, 255, 255)
    role: str = "fixed"
    angle: float = 0


class Pad(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    drill: float = 0


@dataclass(frozen=True)
class Package:
    """A part as it comes off the reel, about the centre of its body."""

    prefix: str
    value: str
    footprint: str
    kind: str
    size: Point
    """The body along its own x and y."""
    pads: tuple[Pad, ...]
    shapes: tuple[Shape, ...]
    texts: tuple[Text, ...] = ()
    polarised: bool = False
    """A half turn is a fault, and shows."""
    turnable: bool = False
    """Good units have it either way round."""
    shades: tuple[Colour, ...] = ()
    """The body's colours from other suppliers."""
    play: float = 0
    """From 0 for a part that is placed flat, to 1 for one that stands on long wires."""
    edge: float | None = None
    """If it overhangs towards its +x, the x at which the board ends."""
    font: int = 0

    @property
    def tall(self) -> float:
        return max(shape.z for shape in self.shapes)

    @property
    def extent(self) -> Bounds:
        """Round the body, its leads and its pads."""
        boxes = [(0.0, 0.0, *self.size), *(pad[:4] for pad in self.pads)]
        for each in self.shapes:
            if each.role == "lead":
                across = each.angle % 180 == 90
                boxes.append((each.x, each.y, each.height, each.width) if across else each[:4])
        return (
            min(x - width / 2 for x, _, width, _ in boxes),
            min(y - height / 2 for _, y, _, height in boxes),
            max(x + width / 2 for x, _, width, _ in boxes),
            max(y + height / 2 for _, y, _, height in boxes),
        )


class Pose(NamedTuple):
    x: float
    y: float
    angle: float = 0

    def at(self, u: float, v: float) -> Point:
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return self.x + u * cos - v * sin, self.y + u * sin + v * cos

    def corners(self, bounds: Bounds) -> list[Point]:
        left, top, right, bottom = bounds
        ends = (left, top), (right, top), (right, bottom), (left, bottom)
        return [self.at(*end) for end in ends]


@dataclass(frozen=True)
class Part:
    """A place in the design: the centre of the body, and what belongs there."""

    ref: str
    package: Package
    x: float
    y: float
    angle: float
    fit: bool = True

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, self.angle)

    @property
    def value(self) -> str:
        return self.package.value

    @property
    def footprint(self) -> str:
        return self.package.footprint

    @property
    def kind(self) -> str:
        return self.package.kind

    @property
    def size(self) -> Point:
        return self.package.size

    @property
    def pads(self) -> tuple[Pad, ...]:
        return self.package.pads

    @property
    def polarised(self) -> bool:
        return self.package.polarised


@dataclass(frozen=True, eq=False)
class Product:
    width_mm: float
    height_mm: float
    parts: tuple[Part, ...]
    holes: tuple[Pad, ...]
    """Mounting holes, test points and contacts that belong to no part."""
    seed: int
    """Of its artwork and colours."""
    ground: int
    """The seed of what it lies on."""
    roughness: float
    """From 0 for a careful maker to 1 for a cheap one, whose good units differ more."""


@dataclass(frozen=True)
class Fault:
    kind: str
    ref: str | None = None
    """None for one of SURFACE_FAULTS."""
    variant: str = ""
    amount: float = 0
    """The mm of `shifted`, the signed degrees of `rotated`, the mm across a surface fault."""
    at: Point | None = None
    """Where a surface fault is."""


@dataclass(frozen=True)
class Placed:
    """What is at a part's place on one unit, and where it truly lies."""

    part: Part
    package: Package | None
    """None where the place is empty."""
    x: float
    y: float
    angle: float
    fault: Fault | None
    seed: int

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, self.angle)

    @property
    def marking(self) -> str:
        """The code or part number that is printed on it, if any."""
        texts = self.package.texts if self.package else ()
        return next((text.text for text in texts if text.role == "value"), "")


@dataclass(frozen=True, eq=False)
class Unit:
    """One physical board."""

    product: Product
    parts: tuple[Placed, ...]
    """In the order of the product's parts."""
    faults: tuple[Fault, ...]
    variation: float
    seed: int
