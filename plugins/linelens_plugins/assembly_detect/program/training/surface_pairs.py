"""Pairs of tiles for the surface network, with what each cell of them shows."""

import math
from collections.abc import Sequence
from random import Random

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.comparing import CELL, SURFACE_CLASSES, as_input
from linelens_plugins.assembly_detect.program.crops import moved_by, window
from linelens_plugins.assembly_detect.program.training.colours import recoloured
from linelens_plugins.assembly_detect.program.training.dust import dusted
from linelens_plugins.assembly_detect.program.training.products import (
    GOOD_UNITS,
    Designed,
    Placed,
    Product,
)

Labels = NDArray[np.uint8]
"""0 where all is well, 1 + an index in SURFACE_CLASSES, or _EITHER."""

_TILE = 80
_EITHER = 255
_CLASSES = {"missing": "missing", "extra": "extra", "loose-part": "extra", "bridge": "bridge"}
_SWAPPED = np.array([0, 2, 1, 4, 4, *range(5, 256)], np.uint8)
_LEAST_PIXELS = 5
_LEAST_MM2 = 0.16
"""A smaller blemish cannot be told from dust."""
_FINEST_PX_PER_MM = 17


class SurfacePairs:
    def __init__(self, products: Sequence[Product], seed: int) -> None:
        self._dice = Random(seed)
        self._units: list[tuple[Product, int, Labels, Labels]] = []
        self._faults: dict[str, list[tuple[int, tuple[float, float]]]] = {}
        for product in products:
            _, assembly = product.maps(0)
            assembly = np.ascontiguousarray(assembly)
            for unit in range(len(product.truth.units)):
                labels = np.zeros((1, 1), np.uint8)
                if unit >= GOOD_UNITS:
                    faults, _ = product.maps(unit)
                    labels = _labels(product, unit, faults)
                    self._note(product, faults * (labels != _EITHER), assembly)
                self._units.append((product, unit, labels, assembly))

    def _note(self, product: Product, faults: Labels, assembly: Labels) -> None:
        """Tiles are drawn kind by kind, or the small faults would be rare."""
        _, _, stats, middles = cv2.connectedComponentsWithStats((faults > 0).astype(np.uint8))
        for (left, top, width, height, area), (x, y) in zip(stats[1:], middles[1:], strict=True):
            kind = product.truth.faults[faults[top : top + height, left : left + width].max() - 1]
            if area >= 2 * _LEAST_PIXELS:
                self._faults.setdefault(kind, []).append((len(self._units), (x, y)))
            if area >= 2 * _LEAST_PIXELS and kind in ("missing", "damaged"):
                around = assembly[
                    max(top - 8, 0) : top + height + 8, max(left - 8, 0) : left + width + 8
                ]
                if around.mean() < 0.6:
                    self._faults.setdefault("overhanging", []).append((len(self._units), (x, y)))

    def batch(self, count: int) -> tuple[Tensor, Tensor]:
        good, seen, labels = map(np.stack, zip(*(self.pair() for _ in range(count)), strict=True))
        cells = torch.from_numpy(labels)[:, None]
        kinds = [(cells == it + 1).float() for it in range(len(SURFACE_CLASSES))]
        areas = functional.avg_pool2d(torch.cat([(cells > 0).float(), *kinds], 1), CELL) * CELL**2
        return torch.from_numpy(as_input(good, seen)), areas

    def pair(self) -> tuple[Picture, Picture, Labels]:
        dice = self._dice
        if dice.random() < 0.42:
            kind = dice.choice([*self._faults, "missing", "bridge", "overhanging", "scratch"])
            number, (x, y) = dice.choice(self._faults[kind])
            x, y = x + dice.uniform(-24, 24), y + dice.uniform(-24, 24)
            product, unit, labels, assembly = self._units[number]
        else:
            product, unit, labels, assembly = dice.choice(self._units)
            x, y = (dice.uniform(0.08, 0.92) * side for side in assembly.shape[::-1])
            loose = [each for each in product.truth.parts if each.play > 0.2]
            if loose and dice.random() < 0.3:  # These vary the most on good boards.
                x, y = dice.choice(dice.choice(loose).body.corners().tolist())
        look = dice.choice([each for each in range(GOOD_UNITS) if each != unit])
        step = max(math.exp(dice.uniform(-0.4, 0.35)), product.truth.px_per_mm / _FINEST_PX_PER_MM)
        turn = 90 * dice.randrange(4) + (dice.uniform(0, 90) if dice.random() < 0.2 else 0)
        place, size = Box((x, y), 1, 1, turn + dice.gauss(0, 1)), (_TILE, _TILE)
        slip = dice.choice((0.4, 0.8, 1.6)) * step
        off = moved_by(place, [dice.gauss(0, slip), dice.gauss(0, slip), dice.gauss(0, 0.4 * slip)])
        steps = step * dice.choice((-1, 1)), step
        here = window(place, steps, size)
        good = product.pictures[look].cut(window(off, steps, size), size)
        seen = product.pictures[unit].cut(here, size)
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(labels, here, size, flags=flags)
        if product.truth.units[look].elsewhere or product.truth.units[unit].elsewhere:
            cut[cv2.warpAffine(assembly, here, size, flags=flags) == 0] = _EITHER
        cut = np.asarray(cut, np.uint8)
        if (chance := dice.random()) < 0.12:  # What the good board has and this one lacks.
            good, seen, cut = seen, good, _SWAPPED[cut]
        elif chance < 0.27:
            far = moved_by(place, [dice.uniform(-70, 70), dice.uniform(-70, 70), 0])
            _patch_up(seen, product.pictures[unit].cut(window(far, steps, size), size), cut, dice)
        good = dusted(good, dice) if dice.random() < 0.3 else good
        seen = dusted(seen, dice) if dice.random() < 0.6 else seen
        return *recoloured(good, seen, dice), cut


def _patch_up(seen: Picture, other: Picture, labels: Labels, dice: Random) -> None:
    """Any change of shape, for the products and the faults that the simulator does not know."""
    width, length = dice.uniform(7, 26), dice.uniform(12, 60)
    centre = dice.uniform(16, _TILE - 16), dice.uniform(16, _TILE - 16)
    box = Box(centre, length, width, dice.choice((0, 90, dice.uniform(0, 180))))
    inside = np.zeros(labels.shape, np.float32)
    cv2.fillConvexPoly(inside, box.corners().astype(np.int32), (1,))
    if erased := dice.random() < 0.5:
        other = np.full_like(seen, np.median(seen[::4, ::4], axis=(0, 1)))
    cover = cv2.GaussianBlur(inside, (0, 0), dice.uniform(0.5, 2))
    patched = cv2.blendLinear(other, seen, cover, 1 - cover)
    change = cv2.blur(cv2.absdiff(patched, seen), (3, 3)).max(2)
    labels[(inside > 0) | (change > 15)] = _EITHER
    if (plain := change > 55).sum() > 60:
        labels[plain] = 1 + SURFACE_CLASSES.index("missing" if erased else "differs")
    seen[:] = patched


def surface_loss(logits: Tensor, areas: Tensor) -> Tensor:
    """A fault must show at its cell or the next: parts of it may look just like the good board."""
    odds, kinds = logits[:, :1].float(), logits[:, 1:].float()
    faulty = areas[:, 1:].sum(1, keepdim=True) >= _LEAST_PIXELS
    clean = functional.max_pool2d(areas[:, :1], 3, 1, 1) == 0
    # Each cell of a small fault counts for more than each of a large one.
    crowd = functional.avg_pool2d(faulty.float(), 5, 1, 2) * 25
    weights = faulty / crowd.clamp(min=1)
    nearby = functional.max_pool2d(odds, 3, 1, 1)
    missed = (functional.softplus(-nearby) + 0.15 * functional.softplus(-odds)) * weights
    false = functional.softplus(odds) * clean
    beside = functional.softplus(odds) * (areas[:, :1] == 0) * 0.03
    named = -(kinds.log_softmax(1) * functional.normalize(areas[:, 1:], 1, 1)).sum(1, keepdim=True)
    return (missed + 0.3 * false + 0.3 * beside + 0.3 * named * weights).sum() / len(logits)


def _labels(product: Product, unit: int, faults: Labels) -> Labels:
    truth = product.truth
    classes = [1 + SURFACE_CLASSES.index(_CLASSES.get(kind, "differs")) for kind in truth.faults]
    labels = np.array([0, *classes], np.uint8)[faults]
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((faults > 0).astype(np.uint8))
    specks = stats[:, cv2.CC_STAT_AREA] < _LEAST_MM2 * max(truth.px_per_mm, 11) ** 2
    labels[specks[pieces.astype(np.intp)] & (labels == len(SURFACE_CLASSES))] = _EITHER
    for part, placed in zip(truth.parts, truth.units[unit].parts, strict=True):
        if _left_to_the_part_network(part, placed, truth.px_per_mm):
            near = np.zeros_like(faults)
            reach = 6 * truth.px_per_mm
            around = Box(part.centre, part.size[0] + reach, part.size[1] + reach, part.angle)
            cv2.fillConvexPoly(near, around.corners().astype(np.int32), (1,))
            labels[(near > 0) & (faults == 1 + truth.faults.index(placed.fault))] = _EITHER
    return np.asarray(labels, np.uint8)


def _left_to_the_part_network(part: Designed, placed: Placed, px_per_mm: float) -> bool:
    if placed.fault == "shifted":
        return placed.amount * px_per_mm < 0.7 * min(part.size)
    if placed.fault == "rotated":
        return abs(placed.amount) < 28
    return placed.fault == "reversed" or placed.variant == "marking"
