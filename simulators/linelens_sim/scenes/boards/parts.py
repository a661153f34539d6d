"""The ten parts, and how each looks: fitted, lying loose, and as its bare place on the board."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from linelens_sim.scenes.boards.pen import Pen, arc
from linelens_sim.scenes.components.details import (
    BLACK,
    CAVITY,
    COPPER,
    IVORY,
    STEEL,
    corners,
    polar,
    row,
)
from linelens_sim.scenes.sprite import Colour, tone

Outline = NDArray[np.float64]

_PAD_MM = 1.5


def varied(rng: np.random.Generator, *colours: Colour) -> Colour:
    return tone(colours[rng.integers(len(colours))], rng.uniform(0.85, 1.15))


def oblong(length: float, width: float, x: float = 0) -> Outline:
    return np.add(corners(length / 2, width / 2), (x, 0.0))


@dataclass(frozen=True)
class Part(ABC):
    """At no rotation, pin 1 is on the left."""

    value: str
    footprint: str
    length: float
    width: float

    prefix: ClassVar[str]
    polarised: ClassVar[bool] = True

    @property
    def fitted_class(self) -> str:
        return self.value

    @property
    def outline(self) -> Outline:
        return oblong(self.length, self.width)

    @property
    def reach(self) -> float:
        return float(np.linalg.norm(self.outline, axis=1).max())

    @abstractmethod
    def draw(self, pen: Pen, rng: np.random.Generator) -> None:
        """As it looks when fitted."""

    @abstractmethod
    def draw_place(self, pen: Pen, metal: Colour, silk: Colour) -> None:
        """Its pads, and what is printed round them."""


@dataclass(frozen=True)
class Leaded(Part):
    """A through-hole part, which also occurs loose and as two empty holes."""

    pitch: float
    loose_class: str
    short_name: str

    @property
    def fitted_class(self) -> str:
        return f"Inserted{self.short_name}"

    @property
    def empty_class(self) -> str:
        return f"Pin{self.short_name}"

    @property
    def holes(self) -> Outline:
        return oblong(self.pitch + _PAD_MM, _PAD_MM)

    @property
    @abstractmethod
    def loose_outline(self) -> Outline:
        """Of the body, without its leads."""

    @abstractmethod
    def draw_loose(self, pen: Pen, rng: np.random.Generator) -> None:
        """As it lies on its side."""

    def draw_place(self, pen: Pen, metal: Colour, silk: Colour) -> None:
        pen.line(self.outline * 1.02, 0.18, silk, closed=True)
        if self.polarised:
            pen.polygon(arc(self.length / 2, -65, 65), silk)
            pen.rect(-self.pitch / 2, 0, _PAD_MM, _PAD_MM, metal)
        for x in (-self.pitch / 2, self.pitch / 2):
            pen.disc(x, 0, _PAD_MM / 2, metal)
            pen.disc(x, 0, 0.4, CAVITY)

    def _draw_leads(self, pen: Pen, rng: np.random.Generator, start: float) -> None:
        for side in (-1, 1):
            root = np.array([start, side * self.pitch / 2])
            tip = root + np.array([rng.uniform(4, 10), side * rng.uniform(-0.5, 1.5)])
            pen.line([root, tip], 0.5, varied(rng, STEEL, (130, 132, 138)))


@dataclass(frozen=True)
class Capacitor(Leaded):
    height: float
    vents: int
    sleeves: tuple[Colour, ...]

    prefix = "C"

    @property
    def outline(self) -> Outline:
        return arc(self.length / 2)

    @property
    def loose_outline(self) -> Outline:
        return oblong(self.height, self.width)

    def draw(self, pen: Pen, rng: np.random.Generator) -> None:
        radius, sleeve, lid = self.length / 2, varied(rng, *self.sleeves), varied(rng, STEEL)
        stripe, half_angle = varied(rng, IVORY, (190, 192, 198)), rng.uniform(28, 40)
        for share, gain in ((1, 0.7), (0.92, 1.1)):
            pen.disc(0, 0, radius * share, tone(sleeve, gain))
            sector = np.vstack([arc(radius * share, -half_angle, half_angle), (0, 0)])
            pen.polygon(sector, tone(stripe, gain))
        bare = radius * rng.uniform(0.58, 0.68)
        pen.disc(0, 0, bare + 0.12, tone(sleeve, 0.5))
        pen.disc(0, 0, bare, lid)
        glint = rng.uniform(0, 360)
        for start in (glint, glint + 180):
            pen.polygon(np.vstack([arc(bare, start, start + 50), (0, 0)]), tone(lid, 1.18))
        bearings = rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, self.vents, endpoint=False)
        for tip in polar(bare * 0.9, bearings):
            pen.line([(0, 0), tip], 0.25, tone(lid, 0.5))

    def draw_loose(self, pen: Pen, rng: np.random.Generator) -> None:
        sleeve, ink = varied(rng, *self.sleeves), varied(rng, IVORY)
        self._draw_leads(pen, rng, self.height / 2)
        pen.rod(0, 0, self.height, self.width, sleeve)
        pen.rect(self.height * 0.36, 0, 0.5, self.width, tone(sleeve, 0.5))
        pen.rect(-self.height / 2, 0, 0.3, self.width * 0.6, STEEL)
        if abs(roll := rng.uniform(-0.7, 0.7)) < 0.4:
            pen.rect(0, roll * self.width, self.height, self.width * 0.2, ink)
        across = -np.sign(roll) * self.width * 0.2
        pen.text(-0.6, across, self.height * 0.6, self.width * 0.22, self.value, ink)


@dataclass(frozen=True)
class Toroid(Leaded):
    prefix = "L"
    polarised = False

    @property
    def loose_outline(self) -> Outline:
        return arc(self.length / 2)

    def draw(self, pen: Pen, rng: np.random.Generator) -> None:
        wire, core = self._materials(rng)
        pen.rod(0, 0, self.length - 0.6, self.width - 0.9, core)
        for x in np.sin(row(int(rng.integers(9, 14)), 2.5)) * self.length / 2:
            ends = np.array([(x - 0.2, 0.3 - self.width / 2), (x + 0.2, self.width / 2 - 0.3)])
            pen.line(ends, 0.55, tone(wire, 0.8))
            pen.line(ends * (1, 0.5), 0.2, tone(wire, 1.35))

    def draw_loose(self, pen: Pen, rng: np.random.Generator) -> None:
        (wire, core), radius = self._materials(rng), self.length / 2
        self._draw_leads(pen, rng, radius * 0.7)
        pen.line(arc(radius * 0.68), radius * 0.5, core)
        for bearing in np.linspace(0, 360, rng.integers(14, 22), endpoint=False):
            pen.moved(0, bearing).rod(radius * 0.68, 0, radius * 0.64, 0.6, wire)

    def _materials(self, rng: np.random.Generator) -> tuple[Colour, Colour]:
        return varied(rng, COPPER, (170, 70, 40)), varied(rng, (214, 190, 60), BLACK, (70, 150, 80))


@dataclass(frozen=True)
class PowerPackage(Part):
    """Legs on the left, and a metal tab on the right."""

    legs: int

    prefix = "Q"

    def draw(self, pen: Pen, rng: np.random.Generator) -> None:
        metal, long, wide = varied(rng, STEEL), self.length, self.width
        pen.rect(long * 0.4, 0, long * 0.2, wide * 0.86, metal)
        for leg in (-1, 0, 1):
            reach = long * (0.1 if leg == 0 and self.legs == 2 else 0.3)
            pen.rod(-long * 0.2 - reach / 2, leg * wide * 0.28, reach, wide * 0.12, metal)
        _draw_body(pen.moved(long * 0.09, 90), rng, wide, long * 0.6, self.value)

    def draw_place(self, pen: Pen, metal: Colour, silk: Colour) -> None:
        pen.rect(self.length * 0.2, 0, self.length * 0.64, self.width, metal)
        for y in row(3, self.width * 0.84)[:: 4 - self.legs]:
            pen.rect(-self.length * 0.42, y, self.length * 0.22, self.width * 0.15, metal)


@dataclass(frozen=True)
class SmallOutline(Part):
    """A row of legs on either side, with a bevel and a dot by pin 1."""

    prefix = "U"

    def draw(self, pen: Pen, rng: np.random.Generator) -> None:
        self._draw_legs(pen, self.length, 0.42, varied(rng, STEEL))
        body = _draw_body(pen.moved(0, 90), rng, self.width, self.length * 0.66, self.value)
        pen.rect(-self.length * 0.28, 0, 0.55, self.width, tone(body, rng.uniform(2.2, 3)))
        pen.disc(-self.length * 0.13, self.width / 2 - 0.75, 0.42, varied(rng, (170, 170, 168)))

    def draw_place(self, pen: Pen, metal: Colour, silk: Colour) -> None:
        for side in (-1, 1):
            self._draw_legs(pen.moved(side * self.length * 0.43), 1.5, 0.6, metal)
        pen.line(oblong(self.length * 0.5, self.width + 0.4), 0.15, silk, closed=True)

    def _draw_legs(self, pen: Pen, length: float, width: float, metal: Colour) -> None:
        for y in row(round(self.width / 1.27), self.width):
            pen.rect(0, y, length, width, metal)


def _draw_body(pen: Pen, rng: np.random.Generator, w: float, h: float, marking: str) -> Colour:
    body, ink = varied(rng, BLACK, (48, 46, 46)), varied(rng, (130, 130, 128), (150, 146, 130))
    pen.rect(0, 0, w, h, tone(body, 0.7))
    pen.rect(0, 0, w - 0.5, h - 0.5, body)
    pen.text(0, 0, w * 0.72, h * 0.17, marking, ink)
    pen.text(0, -h * 0.26, w * 0.45, h * 0.13, str(rng.integers(2601, 2653)), ink)
    return body


def _capacitor(
    value: str, diameter: float, pitch: float, height: float, vents: int, *sleeves: Colour
) -> Capacitor:
    footprint = f"CP_Radial_D{diameter:.1f}mm_P{pitch:.2f}mm"
    names = f"Cap{value}", value
    return Capacitor(value, footprint, diameter, diameter, pitch, *names, height, vents, sleeves)


_BLUE, _BROWN, _GREEN = (30, 62, 140), (84, 48, 36), (24, 88, 62)

LEADED: tuple[Leaded, ...] = (
    _capacitor("22uF", 5, 2, 11, 0, BLACK, _BLUE),
    _capacitor("100uF", 6.3, 2.5, 11, 3, BLACK, _GREEN),
    _capacitor("220uF", 8, 3.5, 11.5, 4, _BLUE, _BROWN),
    _capacitor("470uF", 10, 5, 14, 3, BLACK, _BROWN),
    Toroid("47uH", "L_Toroid_Vertical_L11.0mm_W5.5mm", 11, 5.5, 6.5, "Inductance", "Ind"),
)
CHIPS: tuple[Part, ...] = (
    PowerPackage("30CTQ", "TO-263-3", 14, 9.5, 3),
    PowerPackage("BUK7608", "TO-263-2", 14, 9.5, 2),
    PowerPackage("AUIRFR", "TO-252-2", 9.8, 6.5, 2),
    SmallOutline("GK835", "SOIC-14", 6, 8.7),
    SmallOutline("SSG8", "SOIC-8", 6, 4.9),
)
