"""Which faults a part can have, and random ones for a product."""

import math
from itertools import pairwise
from random import Random

import numpy as np

from linelens_sim.scenes.smt.model import PART_FAULTS, SURFACE_FAULTS, Fault, Part, Point, Product

_WEIGHTS = {"missing": 3, "wrong-part": 3, "reversed": 2.5, "bridge": 1.5, "damaged": 1.2}
_LONGEST_BRIDGE = 2.6
_SIZES = {
    "solder": (0.4, 2.5),
    "scratch": (1.5, 12),
    "stain": (1.2, 6),
    "debris": (0.6, 3),
    "loose-part": (1, 3),
}


def possible(product: Product, part: Part) -> dict[str, tuple[str, ...]]:
    """The kinds of fault that would show at this part, each with its variants."""
    if not part.fit:
        return {"extra": ("",)}
    package = part.package
    chip = package.footprint.endswith("Metric")
    leads = any(
        shape.role == "lead" and min(shape.width, shape.height) > 0.2 for shape in package.shapes
    )
    square = len({*package.size}) == 1 and package.play > 0
    barred = {
        "stubs": chip and package.size[0] < 1.5,
        "glue": package.play > 0,
        "kind": not chip and package.edge is not None,
        "marking": not any(text.role == "value" for text in package.texts),
        "reversed": not package.polarised,
        "rotated": square and package.kind in ("led", "through-hole"),
        "tombstone": not chip,
        "billboard": package.kind == "capacitor" or package.prefix == "L",
        "upside-down": package.kind == "capacitor" or package.prefix == "L",
        "leads": not bridges(product, part, "leads"),
        "neighbour": not bridges(product, part, "neighbour"),
        "cracked": min(package.size) < 0.7,
        "chipped": min(package.size) < 0.7,
        "lead-missing": not leads or len(package.pads) < 3,
        "lead-bent": not leads or len(package.pads) < 3,
    }
    kinds = {
        kind: tuple(v for v in variants if not barred.get(v))
        for kind, variants in PART_FAULTS.items()
    }
    return {
        kind: left
        for kind, left in kinds.items()
        if left and not barred.get(kind) and kind != "extra"
    }


def bridges(product: Product, part: Part, variant: str) -> list[tuple[Point, Point, float]]:
    """Pairs of pads in view that solder could join, each with the width that it could have."""
    own = _open_pads(part)
    if variant == "leads":
        pairs = list(pairwise(own)) if len(own) > 2 or part.package.play else []
    else:
        near = [
            other
            for other in product.parts
            if other is not part
            and len(other.pads) < 9
            and abs(other.x - part.x) + abs(other.y - part.y) < 6
        ]
        pairs = [(a, b) for other in near for b in _open_pads(other) for a in own[:8]]
    reach = _LONGEST_BRIDGE if variant == "leads" else 0.7
    return [
        (a, b, min(wide, other))
        for (a, wide), (b, other) in pairs
        if math.dist(a, b) < reach + (wide + other) / 2 * (variant != "leads")
    ]


def _open_pads(part: Part) -> list[tuple[Point, float]]:
    width, height = part.size
    return [
        (part.pose.at(pad.x, pad.y), max(pad.width, pad.height))
        for pad in part.pads
        if abs(pad.x) + pad.width / 4 > width / 2 - 0.1 or abs(pad.y) + pad.height / 4 > height / 2
    ]


def random_faults(
    product: Product, rng: np.random.Generator, share: float = 0.5, surface: int = 3
) -> list[Fault]:
    """A fault at about `share` of the parts, and `surface` more anywhere."""
    chosen = [part for part in product.parts if rng.random() < share]
    faults = [random_fault(product, part, rng) for part in chosen]
    return faults + [random_fault(product, None, rng) for _ in range(surface)]


def random_fault(
    product: Product, part: Part | None, rng: np.random.Generator, kind: str | None = None
) -> Fault:
    """At `part`, or anywhere. A shift or a turn is well beyond what good units have."""
    dice = Random(int(rng.integers(1 << 62)))
    if part is None:
        kind = kind or dice.choices(list(SURFACE_FAULTS), (3, 3, 2, 1.5, 1))[0]
        at = (
            dice.uniform(0.05, 0.95) * product.width_mm,
            dice.uniform(0.05, 0.95) * product.height_mm,
        )
        least, most = _SIZES[kind]
        return Fault(
            kind,
            None,
            dice.choice(SURFACE_FAULTS[kind]),
            least * (most / least) ** dice.random(),
            at,
        )
    kinds = possible(product, part)
    kind = kind or dice.choices(list(kinds), [_WEIGHTS.get(each, 1) for each in kinds])[0]
    variant = dice.choices(
        kinds[kind], [2.5 if v in ("reflowed", "marking") else 1 for v in kinds[kind]]
    )[0]
    amount, play = 0.0, part.package.play
    if kind == "shifted":
        amount = (min(0.6, max(0.25, min(part.size) * 0.5)) + 2.2 * play) * dice.uniform(1, 2)
    elif kind == "rotated":
        least = (14 if max(part.size) < 4 else 8) + 14 * play
        turn = (
            90
            if dice.random() < 0.15 and part.package.edge is None
            else least * dice.uniform(1, 2.6)
        )
        amount = dice.choice((-1, 1)) * turn
    return Fault(kind, part.ref, variant, amount)
