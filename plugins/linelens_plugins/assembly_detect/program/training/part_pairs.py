"""Pairs of crops for the part network, as a program will meet them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.comparing import PART_CLASSES, POSE_UNIT, as_input
from linelens_plugins.assembly_detect.program.crops import (
    body_masks,
    crop,
    crop_steps,
    moved_by,
    pose_from,
)
from linelens_plugins.assembly_detect.program.training import edits
from linelens_plugins.assembly_detect.program.training.colours import recoloured
from linelens_plugins.assembly_detect.program.training.products import (
    GOOD_UNITS,
    Designed,
    Placed,
    Product,
)

_SAME = ("same",)
_ANY_FAULT = PART_CLASSES[2:]
_CLASSES = {
    "missing": ("missing",),
    "wrong-part": ("wrong-part",),
    "reversed": ("reversed",),
    "tombstone": ("tombstone",),
    "extra": ("extra",),
    "damaged": ("differs",),
}
_LEFT_TO_OTHERS = ("marking", "lead-missing", "lead-bent")
"""The reader and the surface network see these far better."""
_RARE = {"reversed": 5, "rotated": 3, "shifted": 2, "tombstone": 2}
_FAULTY_SHARE = 0.52
_POSE_WEIGHTS = (1, 1, 2, 0.6)
_FARTHEST = 1.9
"""In POSE_UNITs. A part that lies farther off may be called anything."""


class Pair(NamedTuple):
    good: Picture
    seen: Picture
    body: Box
    allowed: Sequence[str]
    pose: tuple[float, float, float] | None


class PartPairs:
    def __init__(self, products: Sequence[Product], seed: int) -> None:
        self._dice = Random(seed)
        self._places: dict[bool, list[tuple[Product, int, int]]] = {False: [], True: []}
        for product in products:
            for number, unit in enumerate(product.truth.units):
                for index, placed in enumerate(unit.parts):
                    if placed.variant not in _LEFT_TO_OTHERS and placed.fault != "bridge":
                        weight = _weight(product.truth.parts[index]) * _RARE.get(placed.fault, 1)
                        self._places[bool(placed.fault)] += [(product, number, index)] * weight

    def batch(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """The input, the classes that count as right, and the pose with a weight."""
        pairs = [self.pair() for _ in range(count)]
        good, seen, bodies, allowed, poses = zip(*pairs, strict=True)
        inputs = as_input(np.stack(good), np.stack(seen), body_masks(bodies))
        right = [[name in each for name in PART_CLASSES] for each in allowed]
        targets = [
            (it[0], it[1], math.sin(2 * it[2]), math.cos(2 * it[2]), 1) if it else (0, 0, 0, 1, 0.1)
            for it in poses
        ]
        return torch.from_numpy(inputs), torch.tensor(right), torch.tensor(targets).float()

    def pair(self) -> Pair:
        dice = self._dice
        product, unit, index = dice.choice(self._places[dice.random() < _FAULTY_SHARE])
        parts, placed = product.truth.parts, product.truth.units[unit].parts[index]
        part = parts[index]
        look = dice.choice([each for each in range(GOOD_UNITS) if each != unit])
        looks, model = product.truth.units[look].parts, index
        allowed: Sequence[str] = _CLASSES.get(placed.fault, _SAME)
        moved = placed.fault in ("shifted", "rotated")
        if (chance := dice.random()) < (0.05 if moved or placed.fault == "reversed" else 0.35):
            others = (it for it in range(len(parts)) if looks[it].fitted == looks[index].fitted)
            if chance < 0.06 and placed.fitted and not placed.fault:
                unlike = [it for it in others if _mistakable(part, parts[it])]
                model, allowed = (
                    (dice.choice(unlike), ("wrong-part",)) if unlike else (index, _SAME)
                )
            else:
                model = dice.choice([it for it in others if parts[it].twins == part.twins])
        if allowed == _SAME and placed.fitted and not part.polarised:
            allowed = ("same", "reversed")

        error, stretch = self._laying_error(part)
        size = part.size[0] * stretch[0], part.size[1] * stretch[1]
        meant, found = (
            moved_by(Box(it.centre, *size, _upright(it, designed)), error)
            for it, designed in ((looks[model], parts[model]), (placed, part))
        )
        if model != index or dice.random() < 0.25:  # A second look, at where the part was found.
            looked = moved_by(found, self._slip(found, 1))
        elif not placed.fault and dice.random() < 0.3:
            looked = moved_by(meant, [*self._slip(meant, 2.5)[:2], dice.gauss(0, 14)])
        else:
            looked = moved_by(meant, self._slip(meant, 1 + 1.5 * (dice.random() < 0.2)))
        pose = _in_crop(looked, found) if placed.fitted and allowed[0] in PART_CLASSES[:2] else None
        if pose and (max(abs(pose[0]), abs(pose[1])) > _FARTHEST):
            allowed, pose = _ANY_FAULT, None
        elif pose and abs(pose[2]) > 0.9:  # It must not pass for one that lies as it should.
            allowed = ("differs",)
        crops = crop(product.pictures[look], meant), crop(product.pictures[unit], looked)
        pair = Pair(*crops, meant, allowed, pose)
        if pose and not placed.fault and max(map(abs, pose)) < 0.3:
            pair = self._edited(pair, part, pose)
        good, seen = recoloured(pair.good, pair.seen, dice)
        return self._flipped(pair._replace(good=good, seen=seen))

    def _edited(self, pair: Pair, part: Designed, pose: tuple[float, float, float]) -> Pair:
        """Now and then, a good part that lies in its place is given a look that is rarely drawn."""
        dice, seen, body = self._dice, pair.seen, pair.body
        if dice.random() < 0.05:
            seen = edits.painted_over(seen, body, dice)
            return pair._replace(seen=seen, allowed=("missing",), pose=None)
        if part.polarised and max(map(abs, pose)) < 0.2 and dice.random() < 0.15:
            seen, pose = edits.turned_in_place(seen, body), (-pose[0], -pose[1], pose[2])
            return pair._replace(seen=seen, allowed=("reversed",), pose=pose)
        if _is_chip(part) and (chance := dice.random()) < 0.3:
            fault = "missing" if chance < 0.17 else "tombstone" if chance < 0.21 else ""
            length, width = np.maximum((body.length, body.width), part.size).tolist()
            seen = edits.resoldered(seen, replace(body, length=length, width=width), fault, dice)
            pair = pair._replace(seen=seen)
            return pair._replace(allowed=(fault,), pose=None) if fault else pair
        return pair

    def _laying_error(self, part: Designed) -> tuple[list[float], list[float]]:
        """A box never sits quite on its part."""
        dice, spread = self._dice, self._dice.choice((0.4, 1, 1.8))
        shifts = [dice.gauss(0, spread * (0.03 * max(part.size) + 0.03 * it)) for it in part.size]
        zoom = dice.gauss(0.02, 0.08 * spread) - 0.22 * (dice.random() < 0.15)
        stretch = [math.exp(zoom + dice.gauss(0, 0.07 * spread)) for _ in part.size]
        return [*shifts, dice.gauss(0, 2 * spread)], stretch

    def _slip(self, body: Box, spread: float) -> list[float]:
        shifts = [self._dice.gauss(0, spread * step) for step in crop_steps(body)]
        return [*shifts, self._dice.gauss(0, 1.5 * spread)]

    def _flipped(self, pair: Pair) -> Pair:
        good, seen, body, allowed, pose = pair
        x, y, turn = pose or (0, 0, 0)
        if self._dice.random() < 0.5:
            good, seen, x, turn = good[:, ::-1], seen[:, ::-1], -x, -turn
        if self._dice.random() < 0.5:
            good, seen, y, turn = good[::-1], seen[::-1], -y, -turn
        if self._dice.random() < 0.35:
            good, seen, x, y, turn = good.swapaxes(0, 1), seen.swapaxes(0, 1), y, x, -turn
            body = replace(body, length=body.width, width=body.length)
        return Pair(good, seen, body, allowed, pose and (x, y, turn))


def part_loss(logits: Tensor, poses: Tensor, right: Tensor, targets: Tensor) -> Tensor:
    chances = logits.float().log_softmax(1)
    named = -chances.masked_fill(~right, -1e4).logsumexp(1)
    # Smoothing keeps the odds of what was never met within reach of a limit.
    misses = functional.smooth_l1_loss(poses.float(), targets[:, :4], reduction="none", beta=0.05)
    return (
        named.mean()
        - 0.002 * chances.mean()
        + (misses @ misses.new_tensor(_POSE_WEIGHTS) * targets[:, 4]).mean()
    )


def _weight(part: Designed) -> int:
    """Chips are so many that the other parts would hardly be learnt, and specks teach nothing."""
    pixels = sum(max(part.size) > each for each in (9, 14, 20))
    return pixels * (1 if part.kind in ("resistor", "capacitor") else 2)


def _is_chip(part: Designed) -> bool:
    return (
        part.kind in ("resistor", "capacitor", "led")
        and part.size[0] > 1.4 * part.size[1]
        and not part.play
    )


def _upright(placed: Placed, part: Designed) -> float:
    """The angle of the part's box, which does not follow a half turn."""
    return part.angle + (placed.angle - part.angle + 90) % 180 - 90


def _in_crop(looked: Box, found: Box) -> tuple[float, float, float]:
    along, across, degrees = pose_from(looked, found).tolist()
    steps = crop_steps(looked)
    widening = max(steps) / min(steps) if abs(degrees) < 45 else 1
    turn = math.atan(math.tan(math.radians(degrees)) * widening)
    return along / steps[0] / POSE_UNIT, across / steps[1] / POSE_UNIT, turn


def _mistakable(part: Designed, other: Designed) -> bool:
    """Of about its size, but plainly another kind of part."""
    kinds = {part.kind, other.kind}
    plain = len(kinds) == 2 and not kinds & {"other", "through-hole"} and kinds != {"ic", "diode"}
    return plain and all(0.6 < a / b < 1.6 for a, b in zip(part.size, other.size, strict=True))
