"""The bare board: its copper, mask and silkscreen, drawn once for a product at each scale."""

from dataclasses import dataclass
from functools import lru_cache
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens_sim.scenes.smt.canvas import Grid, Plane
from linelens_sim.scenes.smt.layout import bounds_of
from linelens_sim.scenes.smt.lettering import FONTS
from linelens_sim.scenes.smt.model import Bounds, Colour, Pad, Part, Point, Pose, Product, Text
from linelens_sim.scenes.smt.packages.pieces import BLACK, GOLD, SILVER, code, mix, near, steps

_MASKS: dict[tuple[Colour, Colour], float] = {
    ((12, 75, 40), (25, 120, 62)): 4, ((20, 100, 75), (45, 150, 110)): 2,
    ((35, 85, 25), (70, 135, 45)): 1, ((8, 45, 105), (10, 85, 160)): 3,
    ((35, 75, 150), (55, 115, 195)): 1.5, ((135, 15, 28), (195, 28, 42)): 2,
    ((16, 16, 18), (30, 30, 33)): 2, ((190, 194, 188), (204, 198, 194)): 1.1,
    ((185, 150, 25), (220, 180, 40)): 0.6, ((50, 22, 80), (90, 42, 120)): 1,
    ((195, 160, 85), (185, 150, 80)): 0.5, ((140, 95, 55), (150, 105, 60)): 0.3,
}  # fmt: skip
"""Over bare laminate and over copper, and how common each is."""
_COPPER = (205, 125, 85)
_ORIGIN = Pose(0, 0)


@dataclass(frozen=True)
class Style:
    laminate: Colour
    copper: Colour
    silk: Colour
    plating: Colour
    gloss: float
    edge: Colour
    stripboard: bool


@dataclass(frozen=True)
class Artwork:
    """Each layer is a share of the pixel, on a grid that starts at the board's corner."""

    board: Plane
    copper: Plane
    pads: Plane
    silk: Plane
    vias: tuple[Pad, ...]


def style_of(product: Product) -> Style:
    dice = Random(product.seed)
    laminate, copper = dice.choices(list(_MASKS), list(_MASKS.values()))[0]
    leaded = sum(part.package.play > 0.3 for part in product.parts) > len(product.parts) / 3
    if leaded and dice.random() < 0.4:
        laminate, copper = dice.choice(list(_MASKS)[-2:])
    laminate, copper = (near(Random(product.seed), each, 0.28) for each in (laminate, copper))
    if stripboard := dice.random() < (0.25 if leaded else 0.01):
        laminate, copper = near(dice, (165, 115, 60), 0.25), near(dice, _COPPER)
    silk = BLACK if sum(laminate) > 400 else near(dice, (238, 238, 232), 0.07)
    edge = mix(
        laminate, dice.choice(((225, 220, 200), (190, 185, 130))), dice.choice((0.1, 0.5, 1))
    )
    plating = near(dice, dice.choice((SILVER, SILVER, GOLD, GOLD, (215, 165, 125))))
    copper = mix(laminate, copper, dice.uniform(0.5, 1.25))
    return Style(laminate, copper, silk, plating, dice.uniform(0.15, 1), edge, stripboard)


class _Film:
    """One layer, drawn with whole pixels at a finer scale."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._fine = grid, min(6, max(2, round(44 / grid.scale)))
        self._scale = grid.scale * self._fine
        self.sheet = np.zeros((grid.height * self._fine, grid.width * self._fine), np.uint8)

    def line(
        self, points: list[Point], width: float, level: int = 255, closed: bool = False
    ) -> None:
        pen = max(1, round(width * self._scale - 0.5))
        cv2.polylines(self.sheet, [self._fixed(points)], closed, level, pen, cv2.LINE_8, 4)

    def fill(self, points: list[Point], level: int = 255) -> None:
        cv2.fillPoly(self.sheet, [self._fixed(points)], level, cv2.LINE_8, 4)

    def disc(self, at: Point, size: float, level: int = 255) -> None:
        centre = [round((each * self._scale - 0.5) * 16) for each in at]
        cv2.circle(self.sheet, centre, round(size * self._scale * 8), level, -1, cv2.LINE_8, 4)

    def pad(self, pose: Pose, pad: Pad, grow: float = 0, level: int = 255) -> None:
        if pad.width == pad.height and (pad.drill or pad.width < 0.5 or pose == _ORIGIN):
            self.disc(pose.at(pad.x, pad.y), pad.width + 2 * grow, level)
        else:
            wide, high = pad.width / 2 + grow, pad.height / 2 + grow
            box = pad.x - wide, pad.y - high, pad.x + wide, pad.y + high
            self.fill([pose.at(*each) for each in _rounded(box, 0.06 + grow)], level)

    def plane(self) -> Plane:
        size = self._grid.width, self._grid.height
        small = cv2.resize(self.sheet, size, interpolation=cv2.INTER_AREA)
        return np.multiply(small, 1 / 255, dtype=np.float32)

    def _fixed(self, points: list[Point]) -> NDArray[np.int32]:
        return np.asarray(np.array(points) * (self._scale * 16) - 8, np.int32)


@lru_cache(4)
def artwork(product: Product, px_per_mm: float) -> Artwork:
    dice, style = Random(product.seed + 1), style_of(product)
    bounds = 0, 0, product.width_mm, product.height_mm
    grid = Grid(bounds, px_per_mm)
    board, copper, pads = _Film(grid), _Film(grid), _Film(grid)
    board.fill(_rounded(bounds, min(dice.choice((0, 0, 0.5, 1.5, 3)), min(bounds[2:]) / 10)))
    lands = [(part.pose, pad) for part in product.parts for pad in part.pads]
    lands += [(_ORIGIN, hole) for hole in product.holes]
    vias: list[Pad] = []
    square_rings = product.seed % 3 == 0
    if style.stripboard:
        _strips(product, dice, board, copper)
    else:
        vias = _route(product, lands, dice, copper)
    for pose, pad in lands:
        squared = square_rings and pose is _ORIGIN and pad.width < 6 and dice.random() < 0.5
        pads.pad(pose, pad._replace(height=pad.height + 0.01 * squared))
        if pad.drill:
            board.disc(pose.at(pad.x, pad.y), pad.drill, 0)
    bare_vias = dice.random() < 0.25
    for via in vias:
        if bare_vias:
            pads.pad(_ORIGIN, via)
    open_pads = pads.plane()
    silk = np.zeros_like(open_pads) if style.stripboard else _silkscreen(product, dice, grid)
    return Artwork(board.plane(), copper.plane(), open_pads, silk, tuple(vias))


def _rounded(bounds: Bounds, radius: float) -> list[Point]:
    left, top, right, bottom = bounds
    radius = min(radius, (right - left) / 2, (bottom - top) / 2)
    arc = (
        ((1, 0), (0.7, 0.7), (0, 1))
        if radius < 0.4
        else ((1, 0), (0.92, 0.38), (0.7, 0.7), (0.38, 0.92), (0, 1))
    )
    points = []
    for x, y, across, down in (
        (right, bottom, 1, 1),
        (left, bottom, -1, 1),
        (left, top, -1, -1),
        (right, top, 1, -1),
    ):
        for u, v in arc[:: across * down]:
            points.append((x + across * radius * (u - 1), y + down * radius * (v - 1)))
    return points


def _strips(product: Product, dice: Random, board: _Film, copper: _Film) -> None:
    strips = dice.random() < 0.7
    for y in np.arange(1.27, product.height_mm, 2.54):
        if strips:
            copper.line([(0, y), (product.width_mm, y)], 2)
        for x in np.arange(1.27, product.width_mm, 2.54):
            copper.disc((x, y), 1.9)
            board.disc((x, y), 1, 0)


def _route(
    product: Product, lands: list[tuple[Pose, Pad]], dice: Random, copper: _Film
) -> list[Pad]:
    """Tracks that look routed. They join nothing in particular."""
    width, height = product.width_mm, product.height_mm
    thin, gap, via = dice.uniform(0.13, 0.35), dice.uniform(0.13, 0.4), dice.uniform(0.45, 0.9)
    if dice.random() < 0.7:
        copper.fill(_rounded((0.4, 0.4, width - 0.4, height - 0.4), 1))

    def wander(start: Pose, legs: int, longest: float) -> list[Point]:
        points = [(start.x, start.y)]
        for _ in range(legs):
            points.append(start.at(dice.uniform(0.6, longest), 0))
            start = Pose(*points[-1], start.angle + dice.choice((-45, 45)))
        return points

    def anywhere() -> Pose:
        return Pose(dice.uniform(0, width), dice.uniform(0, height), 90 * dice.randrange(4))

    tracks = []
    for _ in range(int(width * height / 250 * dice.random() + 1)):
        start = anywhere()
        path, wide = wander(start, 3, 14), thin * dice.choice((1, 1, 1, 3, 7))
        for offset in steps(dice.randint(1, 7 if wide == thin else 1), (wide + gap) * 1.2):
            x, y = Pose(0, 0, start.angle).at(0, offset)
            tracks.append(([(u + x, v + y) for u, v in path], wide))
    ends = [anywhere()[:2] for _ in range(int(width * height / 25 * dice.random() ** 2))]
    for pose, pad in lands:
        if dice.random() < 0.7 and pad.width > 0.43:
            outward = (
                (0 if pad.x > 0 else 180) if pad.width >= pad.height else (90 if pad.y > 0 else 270)
            )
            start = Pose(
                *pose.at(pad.x, pad.y), pose.angle + outward + dice.choice((0, 0, 0, 90, -90, 180))
            )
            tracks.append(
                (wander(start, dice.randint(1, 3), 3.5), thin * dice.choice((1, 1, 1, 2)))
            )
            ends += tracks[-1][0][-1:] * (dice.random() < 0.45)
    for pose, pad in lands:
        copper.pad(pose, pad, gap, 0)
    for path, wide in tracks:
        copper.line(path, wide + 2 * gap, 0)
        copper.line(path, wide)
    for end in ends:
        copper.disc(end, via + 2 * gap * (dice.random() < 0.7), 0)
        copper.disc(end, via)
    for pose, pad in lands:
        copper.pad(pose, pad, 0.1, 0)
    return [
        Pad(x, y, via, via, via * 0.45)
        for x, y in ends
        if 0.6 < x < width - 0.6 and 0.6 < y < height - 0.6
    ]


def _silkscreen(product: Product, dice: Random, grid: Grid) -> Plane:
    film, pen = _Film(grid), dice.uniform(0.11, 0.24)
    styles = dice.sample(("box", "box", "brackets", "round", "sides", "sides", "none", "none"), 2)
    spare = dice.uniform(0.12, 0.3)
    taken = np.zeros((int(product.height_mm * 4) + 1, int(product.width_mm * 4) + 1), np.bool_)

    def cells(bounds: Bounds) -> NDArray[np.bool_]:
        left, top, right, bottom = (max(0, round(each * 4)) for each in bounds)
        return taken[top:bottom, left:right]

    for part in product.parts:
        _outline(film, part, styles[part.kind == "capacitor"], spare, pen)
        cells(bounds_of(part.pose.corners(part.package.extent)))[:] = True
    if dice.random() < 0.2:
        film.line(
            _rounded((0.1, 0.1, product.width_mm - 0.1, product.height_mm - 0.1), 0),
            pen,
            closed=True,
        )
    for _ in range(int(product.width_mm * product.height_mm / 40 * dice.random() ** 2)):
        at = Pose(dice.uniform(0, product.width_mm), dice.uniform(0, product.height_mm))
        wide, high = dice.uniform(0.8, 4), dice.uniform(0.8, 2.5)
        room = cells(bounds_of(at.corners((-wide, -high, wide, high))))
        if not room.any():
            room[:] = True
            _emblem(film, at, wide, high, dice)
    silk, font, cap = film.plane(), dice.randrange(FONTS), dice.uniform(0.6, 1.3)

    def write(words: str, x: float, y: float, high: float, upright: bool) -> bool:
        text = Text(words, 0, 0, len(words) * high * (1.1 if "#" in words else 0.8), high)
        pose = Pose(x, y, dice.choice((0, 0, 0, 180)) - 90 * (not upright))
        room = cells(
            bounds_of(pose.corners((-text.width / 2, -high / 2, text.width / 2, high / 2)))
        )
        if not room.size or room.mean() > 0.05:
            return False
        room[:] = True
        if patch := grid.write(text, font, pose):
            np.maximum(silk[patch[0]], patch[1], out=silk[patch[0]])
        return True

    for part in product.parts if dice.random() < 0.65 else ():
        left, top, right, bottom = bounds_of(part.pose.corners(part.package.extent))
        off, long = cap / 2 + 0.45, len(part.ref) * cap * 0.4 + 0.45
        places = [
            (part.x, top - off, True), (part.x, bottom + off, True), (left - off, part.y, False),
            (right + off, part.y, False), (right + long, part.y, True), (left - long, part.y, True),
            (part.x, top - long, False), (part.x, bottom + long, False),
        ]  # fmt: skip
        any(write(part.ref, x, y, cap, upright) for x, y, upright in places)
    for _ in range(int(product.width_mm * product.height_mm / 15 * dice.random())):
        words = dice.choice(
            (code(dice, dice.randint(2, 9)),) * 3 + ("GND", "+", "VCC", "#", "####")
        )
        x, y = dice.uniform(0, product.width_mm), dice.uniform(0, product.height_mm)
        write(words, x, y, cap * dice.choice((1, 1, 1.4, 2.5)), dice.random() < 0.6)
    return silk


def _emblem(film: _Film, at: Pose, wide: float, high: float, dice: Random) -> None:
    """A field to write on, or a logo."""
    if dice.random() < 0.4:
        film.fill(at.corners((-wide, -high, wide, high)))
        return
    turns = range(0, 360, dice.choice((15, 30, 60)))
    star = [at._replace(angle=turn).at(high * dice.uniform(0.6, 1), 0) for turn in turns]
    if dice.random() < 0.5:
        film.line(star, 0.25, closed=True)
    else:
        film.fill(star)
        film.disc((at.x, at.y), high * dice.random(), 0)


def _outline(film: _Film, part: Part, style: str, spare: float, pen: float) -> None:
    package, pose, (wide, high) = part.package, part.pose, (each / 2 + spare for each in part.size)
    left, top, right, bottom = package.extent
    if package.polarised and style != "none":
        film.disc(pose.at(left - 0.45, top - 0.2), pen * 2.6)
    if max(part.size) > 3.6 or len(part.pads) > 2:
        round_off = next(shape.corner for shape in package.shapes if shape.role == "body")
        path = _rounded((-wide, -high, min(wide, package.edge or wide), high), round_off)
        film.line([pose.at(*each) for each in path], pen, closed=True)
        return
    box = left - spare, top - spare, right + spare, bottom + spare
    if style in ("box", "round"):
        path = _rounded(box, 0.5 * (style == "round"))
        film.line([pose.at(*each) for each in path], pen, closed=True)
    for side in (-1, 1):
        if style == "brackets":
            corners = (0.3, box[1]), (box[2], box[1]), (box[2], box[3]), (0.3, box[3])
            film.line([pose.at(side * x, y) for x, y in corners], pen)
        elif style == "sides" and wide > 0.8:
            film.line([pose.at(x * wide, side * box[3]) for x in (-0.3, 0.3)], pen)
