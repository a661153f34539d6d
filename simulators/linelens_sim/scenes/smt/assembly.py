"""Builds one unit of a product: what good units differ in, and what faults do to a part."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from linelens_sim.scenes.smt import packages
from linelens_sim.scenes.smt.lettering import FONTS
from linelens_sim.scenes.smt.model import (
    MATT,
    TIN,
    Fault,
    Package,
    Part,
    Placed,
    Pose,
    Product,
    Shape,
    Unit,
)
from linelens_sim.scenes.smt.packages.chips import SIZES
from linelens_sim.scenes.smt.packages.pieces import (
    PLASTICS,
    SILVER,
    WHITE,
    code,
    ends,
    ink,
    mix,
    near,
)

_CLEARLY_OTHER = 85
"""The least distance in RGB between a wrong colour and any that a supplier has."""


def build(
    product: Product, rng: np.random.Generator, faults: Sequence[Fault] = (), variation: float = 1
) -> Unit:
    """With `variation` 0, every part lies as designed and is from the usual supplier.

    The same state of `rng` gives the same unit with other faults.
    """
    dice = Random(int(rng.integers(1 << 62)))
    by_ref = {fault.ref: fault for fault in faults if fault.ref}
    if unknown := by_ref.keys() - {part.ref for part in product.parts}:
        raise ValueError(f"the product has no part {min(unknown)}")
    reels: dict[int, Package] = {}
    placed = []
    for part in product.parts:
        if id(part.package) not in reels or dice.random() < 0.15:
            reels[id(part.package)] = _supplied(part.package, dice, variation)
        seed = dice.getrandbits(48)
        placed.append(
            _place(
                part,
                reels[id(part.package)],
                by_ref.get(part.ref),
                seed,
                variation,
                product.roughness,
            )
        )
    return Unit(product, tuple(placed), tuple(faults), variation, dice.getrandbits(48))


def _supplied(package: Package, dice: Random, variation: float) -> Package:
    """From another lot, and perhaps from another maker."""
    other = dice.random() < 0.35 * variation
    colour = _colour(package)
    if other and package.shades:
        colour = mix(colour, dice.choice(package.shades), dice.uniform(0.4, 1))
    package = _painted(package, near(dice, colour, (0.14 if other else 0.05) * variation))
    size = dice.uniform(0.82, 1.12) if other else 1
    fade = dice.uniform(-0.1, 0.45 if other else 0.15) * variation
    new_lot, slip = dice.random() < 0.7 * variation, min(package.size) * 0.02 * variation
    x, y = dice.gauss(0, slip), dice.gauss(0, slip)
    texts = tuple(
        text._replace(
            text=code(dice, len(text.text)) if new_lot and text.role == "lot" else text.text,
            x=text.x + x,
            y=text.y + y,
            width=text.width * size,
            height=text.height * size,
            colour=mix(text.colour, colour, fade),
        )
        for text in package.texts
    )
    package = replace(package, texts=texts)
    if not other:
        return package
    package = replace(package, font=dice.randrange(FONTS))
    if package.footprint.endswith("Metric"):
        plating, gloss = dice.uniform(0.8, 1.25), dice.uniform(0.15, 0.7)
        shapes = tuple(
            each._replace(
                x=each.x - math.copysign(each.width * (plating - 1) / 2, each.x),
                width=each.width * plating,
                finish=each.finish._replace(gloss=gloss),
            )
            if each.finish.metal and each.x
            else each
            for each in package.shapes
        )
        return _scaled(
            replace(package, shapes=shapes), dice.uniform(0.96, 1.04), dice.uniform(0.93, 1.07)
        )
    return package


def _place(
    part: Part, package: Package, fault: Fault | None, seed: int, variation: float, roughness: float
) -> Placed:
    dice, play = Random(seed), package.play

    def jitter(most: float) -> float:
        return dice.triangular(-most, most) * variation

    slip = min(0.14, 0.04 + min(part.size) * 0.1) * (0.7 + 1.3 * roughness)
    turn = jitter(
        min(4.5, 7 / max(part.size)) * (0.6 + 0.6 * roughness)
        + 9 * play * min(1, 9 / max(part.size))
    )
    u, v = jitter(slip + 1.1 * play), jitter(slip + (0.7 if package.edge is None else 0.2) * play)
    if package.edge is not None:  # It swings about its holes.
        v -= package.pads[0].x * math.sin(math.radians(turn))
    if package.turnable and dice.random() < 0.5 * min(1, variation):
        turn += 180
    kind = fault.kind if fault else ""
    fitted = (part.fit or kind == "extra") and kind != "missing"
    if fault and kind == "shifted":
        heading = dice.choice((0, 90, 90, 180, 270, 270, dice.uniform(0, 360))) + dice.gauss(0, 10)
        u, v = Pose(0, 0, heading).at(fault.amount, 0)
    elif fault and kind == "rotated":
        turn = fault.amount + 180 * (turn > 90)
        pivot = (
            package.pads[0].x
            if package.edge is not None
            else dice.uniform(-0.3, 0.3) * part.size[0]
        )
        u, v = Pose(pivot, 0, fault.amount).at(-pivot, 0)
    elif kind == "reversed":
        turn += 180
    elif fault and kind == "wrong-part":
        package = _wrong(part.package, package, fault.variant, dice)
    elif fault and kind == "tombstone":
        package = _toppled(package, fault.variant, dice)
        if fault.variant == "standing":
            u = dice.choice((-1, 1)) * (part.size[0] - package.size[0]) * 0.55
            turn += dice.gauss(0, 6)
    x, y = part.pose.at(u, v)
    return Placed(part, package if fitted else None, x, y, (part.angle + turn) % 360, fault, seed)


def _colour(package: Package) -> tuple[float, float, float]:
    return next(shape.colour for shape in package.shapes if shape.role == "body")


def _painted(package: Package, colour: tuple[float, float, float]) -> Package:
    shapes = (
        each._replace(colour=colour) if each.role == "body" else each for each in package.shapes
    )
    return replace(package, shapes=tuple(shapes))


def _scaled(package: Package, along: float, across: float) -> Package:
    def scale(each: Shape) -> Shape:
        wide, high = (across, along) if each.angle % 180 == 90 else (along, across)
        return each._replace(
            x=each.x * along, y=each.y * across, width=each.width * wide, height=each.height * high,
            corner=each.corner * along,
        )  # fmt: skip

    least = min(along, across)
    texts = tuple(
        t._replace(x=t.x * along, y=t.y * across, width=t.width * least, height=t.height * least)
        for t in package.texts
    )
    size = package.size[0] * along, package.size[1] * across
    return replace(package, size=size, shapes=tuple(map(scale, package.shapes)), texts=texts)


def _wrong(designed: Package, package: Package, variant: str, dice: Random) -> Package:
    def unlike(colour: tuple[float, float, float]) -> bool:
        usual = (_colour(designed), *designed.shades)
        return all(math.dist(colour, each) > _CLEARLY_OTHER for each in usual)

    if variant == "marking":
        texts = (
            t._replace(text=_misprint(t.text, dice)) if t.role == "value" else t
            for t in package.texts
        )
        return replace(package, texts=tuple(texts))
    if variant == "size":
        factor = dice.choice((dice.uniform(0.58, 0.75), dice.uniform(1.28, 1.55)))
        return _scaled(package, factor, factor)
    size = next((name for name in SIZES if f"_{name}_" in designed.footprint), None)
    families = packages.LEADED if designed.play > 0.3 else packages.SMALL | packages.LARGE
    for _ in range(60 * (variant == "kind")):
        other = packages.pick_chip(dice, size) if size else packages.pick(dice, families)
        along, across = (a / b for a, b in zip(designed.size, other.size, strict=True))
        if (
            size
            and other.kind != designed.kind
            and (unlike(_colour(other)) or other.texts != designed.texts)
        ):
            return other
        if (
            not size
            and other.kind != designed.kind
            and 0.6 < min(along, across) <= max(along, across) < 1.6
        ):
            return _scaled(other, along, along)
    colours = (*PLASTICS, (170, 125, 80), (60, 60, 62))
    return _painted(package, near(dice, dice.choice([each for each in colours if unlike(each)])))


def _misprint(text: str, dice: Random) -> str:
    """Another value, which often differs in one figure only."""
    chars = list(text)
    count = 1 if dice.random() < 0.45 else dice.randint(1, len(text))
    for at in dice.sample(range(len(text)), count):
        alike = next(
            (group for group in ("0ODQ", "1IJLT", "8B", "5S", "2Z", "6G") if text[at] in group),
            text[at],
        )
        chars[at] = dice.choice([figure for figure in "0123456789" if figure not in alike])
    return "".join(chars)


def _toppled(package: Package, variant: str, dice: Random) -> Package:
    (length, width), thick = package.size, package.tall
    if variant == "standing":
        seen = min(length * 0.62, thick + length * dice.uniform(0, 0.3))
        cap = Shape(
            0, 0, min(seen, thick), width, SILVER, TIN, length, corner=0.08, bevel=thick / 3
        )
        side = Shape(
            0, 0, seen, width, mix(_colour(package), (0, 0, 0), 0.3), MATT, length * 0.8, "body"
        )
        shapes = (side, cap._replace(x=dice.choice((-1, 1)) * (seen - cap.width) / 2))
        return replace(package, size=(seen, width), shapes=shapes, texts=())
    if variant == "billboard":
        width, thick = min(thick, width * 0.55), width
    underside = [Shape(0, 0, length * 0.9, width, near(dice, WHITE), MATT, thick, "body")]
    if variant == "billboard":
        underside.append(ink(0, width * 0.42, length * 0.65, width * 0.18, _colour(package)))
    elif package.kind == "led":
        underside.append(ink(0, 0, length * 0.35, width * 0.7, (30, 130, 90)))
    underside += ends(dice, length, width, length * 0.2, thick)
    return replace(package, size=(length, width), shapes=tuple(underside), texts=())
