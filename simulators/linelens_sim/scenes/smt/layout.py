"""Invents a product: chooses its parts, and packs them on the board."""

import math
from collections import Counter
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from linelens_sim.scenes.smt import packages
from linelens_sim.scenes.smt.lettering import FONTS
from linelens_sim.scenes.smt.model import Bounds, Package, Pad, Part, Point, Pose, Product
from linelens_sim.scenes.smt.packages.chips import SIZES
from linelens_sim.scenes.smt.packages.pieces import steps

_CELL = 0.2
_RIM = 0.4
_PATIENCE = 8


def make_product(
    rng: np.random.Generator, width_mm: float, height_mm: float, parts: int | None = None
) -> Product:
    """With `parts`, that many places, or as many as there is room for. A few are not fitted."""
    dice = Random(int(rng.integers(1 << 62)))
    board, area = _Board(dice, width_mm, height_mm, parts), width_mm * height_mm
    holes = board.drill()
    leaded = dice.random() < 0.15 and (parts is None or area / parts > 60)
    roomy = 1 if parts is None else min(1, area / parts / 35)
    for _ in range(dice.choice((0, 1, 1, 2, 3)) + int(area / 3000)):
        board.add_at_edge(packages.pick(dice, packages.AT_EDGE))
    stages = (
        (packages.LARGE, 0.1 if leaded else dice.uniform(0.15, 0.4), 2),
        (packages.LEADED, 0.55 if leaded else dice.choice((0, 0, 0.1)), 3),
        (packages.SMALL, dice.uniform(0.04, 0.16), 3),
    )
    for families, share, most in stages:
        goal, misses = board.used + share * roomy, 0
        while board.used < goal and misses < _PATIENCE and board.wants(0.4):
            package = board.stock(packages.pick(dice, families))
            misses += not board.add_row([package] * dice.choice((1, 1, dice.randint(1, most))))
    sizes = list(SIZES)
    usual = dice.choices(range(5), (1, 5, 8, 5, 1))[0]
    usual = min(usual, 1 if roomy < 0.5 else 2 if roomy < 0.8 else 4)
    odd = [
        min(7, max(0, usual + dice.choice((-1, 1, 1, 2, 4)))) for _ in range(2 + int(area / 900))
    ]
    reels = [
        board.stock(packages.pick_chip(dice, sizes[each]))
        for each in [usual] * (3 * len(odd)) + odd
    ]
    weights = [1 / (2 + rank) for rank in range(len(reels))]
    goal, misses = 1 if parts else board.used + dice.uniform(0.12, 0.45) * (0.2 if leaded else 1), 0
    while board.used < goal and misses < 4 * _PATIENCE and board.wants(1):
        count = dice.randint(1, 7 if misses < _PATIENCE else 1)
        row = dice.choices(reels, weights, k=count)
        misses += not board.add_row(row[:1] * count if dice.random() < 0.3 else row)
    return Product(
        width_mm,
        height_mm,
        tuple(board.parts),
        holes,
        dice.getrandbits(48),
        dice.getrandbits(48),
        dice.random(),
    )


def bounds_of(points: list[Point]) -> Bounds:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


class _Board:
    def __init__(self, dice: Random, width: float, height: float, most: int | None) -> None:
        self._dice, self._size, self._most = dice, (width, height), most or math.inf
        self._free = np.zeros((int(height / _CELL), int(width / _CELL)), np.uint8)
        rim = round(_RIM / _CELL)
        self._free[rim:-rim, rim:-rim] = 1
        self._gap = dice.uniform(0.15, 0.5 if most else 1.1)
        self._unfitted = dice.choice((0, 0.04, 0.08, 0.15))
        self._numbers: Counter[str] = Counter()
        self._stock: dict[tuple[str, str], Package] = {}
        self._lands: dict[str, tuple[Pad, ...]] = {}
        self.parts: list[Part] = []
        self.used = 0.0

    def wants(self, share: float) -> bool:
        return len(self.parts) < self._most * share

    def stock(self, package: Package) -> Package:
        """Parts of one value and footprint are alike, and chips of one footprint share pads."""
        pads = package.pads
        if package.footprint.endswith("Metric"):
            pads = self._lands.setdefault(package.footprint, pads)
        package = replace(package, pads=pads, font=self._dice.randrange(FONTS))
        return self._stock.setdefault((package.value, package.footprint), package)

    def drill(self) -> tuple[Pad, ...]:
        dice, (width, height) = self._dice, self._size
        holes = []
        if min(width, height) > 25 and dice.random() < 0.5:
            drill, ring = dice.uniform(2, 3.2), dice.choice((0.2, 1.5, 2.5))
            for x in steps(2, width - 6.5):
                for y in steps(2, height - 6.5):
                    holes.append(
                        Pad(x + width / 2, y + height / 2, drill + ring, drill + ring, drill)
                    )
                    self._take((holes[-1].x - 3, holes[-1].y - 3, holes[-1].x + 3, holes[-1].y + 3))
        if min(width, height) > 18 and dice.random() < 0.2:
            finger = dice.random() < 0.4
            for x in steps(int((width - 14) / 2.54), 2.54):
                pad = Pad(0, height - 2, 1.7, 3.8) if finger else Pad(0, height - 1.5, 1.7, 1.7, 1)
                holes.append(pad._replace(x=x + width / 2))
            self._take((6, height - (4.2 if finger else 2.8), width - 6, height))
        for _ in range(dice.randint(0, 2 + int(width * height / 500))):
            size, drill, count = dice.choice(
                ((1, 0, 1), (1.5, 0, 2), (1.7, 1, dice.randint(2, 10)), (3.3, 3, 1))
            )
            pitch = dice.choice(((2.54, 0), (0, 2.54)))
            span = [size + 0.4 + step * (count - 1) for step in pitch]
            if spot := self._find(span[0], span[1]):
                x, y = spot
                holes += [
                    Pad(x + at * pitch[0], y + at * pitch[1], size, size, drill)
                    for at in steps(count, 1)
                ]
        return tuple(holes)

    def add_at_edge(self, package: Package) -> None:
        dice, (width, height), package = self._dice, self._size, self.stock(package)
        if package.edge is None:
            self.add_row([package])
            return
        angle = dice.choice((0, 90, 180, 270))
        out, along = (width, height) if angle % 180 == 0 else (height, width)
        left, top, _, bottom = package.extent
        side, pitch = Pose(width / 2, height / 2, angle), bottom - top + 1.2
        start = dice.uniform(-0.5, 0.5) * max(0, along - pitch - 1)
        for place in (start, start - math.copysign(pitch, start))[: 1 + (package.kind == "led")]:
            assert package.edge is not None
            pose = Pose(*side.at(out / 2 - package.edge, place), angle)
            taken = bounds_of(
                pose.corners((left - 0.3, top - 0.3, package.edge - 0.7, bottom + 0.3))
            )
            inside = min(taken) >= 0 and taken[2] <= width and taken[3] <= height
            if inside and self._cells(taken).all() and self.wants(1):
                self._take(
                    bounds_of(pose.corners((left - 0.3, top - 0.3, package.edge, bottom + 0.3)))
                )
                self._add(package, pose)
            if package.kind == "led":
                package = self.stock(packages.leaded.led(dice, lying=True))
                left, top, _, bottom = package.extent

    def add_row(self, row: list[Package]) -> bool:
        """Side by side, each across the row."""
        dice = self._dice
        row = row[: int(min(len(row), self._most - len(self.parts)))]
        if not row:
            return False
        angle = dice.choice((0, 90, 180, 270)) + 45 * (dice.random() < 0.03)
        extents, gap = [package.extent for package in row], self._gap * dice.uniform(0.7, 1.4)
        places, reach = [], 0.0
        for package, (_, top, _, bottom) in zip(row, extents, strict=True):
            half = max(-top, bottom) + gap / 2 + package.play * 0.5
            places.append(reach + half)
            reach += 2 * half
        half = max(max(-left, right) for left, _, right, _ in extents) + gap / 2
        left, top, right, bottom = bounds_of(Pose(0, 0, angle).corners((-half, 0, half, reach)))
        if not (spot := self._find(right - left, bottom - top)):
            return False
        for package, place in zip(row, places, strict=True):
            x, y = Pose(*spot, angle).at(0, place - reach / 2)
            self._add(package, Pose(x, y, (angle + dice.choice((0, 0, 180))) % 360))
        return True

    def _add(self, package: Package, pose: Pose) -> None:
        self._numbers[package.prefix] += 1
        ref = f"{package.prefix}{self._numbers[package.prefix]}"
        fit = self._dice.random() >= self._unfitted
        self.parts.append(Part(ref, package, round(pose.x, 3), round(pose.y, 3), pose.angle, fit))

    def _find(self, width: float, height: float) -> Point | None:
        """Takes a free place, most often one that touches what is there already."""
        columns, rows = math.ceil(width / _CELL), math.ceil(height / _CELL)
        room = cv2.erode(self._free, np.ones((rows, columns), np.uint8), anchor=(0, 0))
        if self._dice.random() < 0.75:
            room = cv2.subtract(room, cv2.erode(room, np.ones((3, 3), np.uint8)))
        spots = np.flatnonzero(room.view(np.bool_))
        if not len(spots):
            return None
        top, left = divmod(int(spots[self._dice.randrange(len(spots))]), room.shape[1])
        self._free[top : top + rows, left : left + columns] = 0
        self.used += rows * columns / self._free.size
        return (left + columns / 2) * _CELL, (top + rows / 2) * _CELL

    def _cells(self, bounds: Bounds) -> np.typing.NDArray[np.uint8]:
        left, top, right, bottom = (max(0, round(each / _CELL)) for each in bounds)
        return self._free[top:bottom, left:right]

    def _take(self, bounds: Bounds) -> None:
        self._cells(bounds)[:] = 0
