"""The materials and small features that several parts have."""

import numpy as np
from numpy.typing import NDArray

from linelens_sim.scenes.sprite import Sprite

STEEL = (186, 189, 194)
NICKEL = (192, 186, 170)
GOLD = (208, 170, 78)
COPPER = (190, 104, 52)
BLACK = (36, 36, 39)
CAVITY = (12, 12, 14)
IVORY = (226, 222, 208)
GREEN = (28, 112, 62)
BLUE = (26, 72, 156)
RED = (168, 36, 36)
METAL_SHINE = 0.22


def row(count: int, length: float) -> NDArray[np.float64]:
    """The centres of `count` equal cells that share a `length` about zero."""
    return (np.arange(count, dtype=np.float64) - (count - 1) / 2) * length / count


def polar(radius: float | NDArray[np.float64], angle: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def around(count: int) -> NDArray[np.float64]:
    """`count` angles, evenly spaced."""
    return np.arange(count, dtype=np.float64) * 2 * np.pi / count


def corners(x: float, y: float) -> list[tuple[float, float]]:
    return [(-x, -y), (x, -y), (x, y), (-x, y)]


def part_number(sprite: Sprite, length: int) -> str:
    return "".join(sprite.rng.choice(list("ACEFHLMNPSTX0123456789"), length))


def chip(sprite: Sprite, x: float, y: float, w: float, h: float, leads: int, quad: bool) -> None:
    """A moulded package with `leads` on each long side, or on all four if `quad`."""
    reach, metal = min(w, h) * sprite.rng.uniform(0.13, 0.19), sprite.paint(STEEL)
    body_w, body_h = w - 2 * reach * quad, h - 2 * reach
    width = body_w * 0.45 / leads
    for along in row(leads, body_w * 0.92):
        for length, shade in ((h, metal), (h - reach, (120, 122, 128))):
            sprite.rect(x + along, y, width, length, shade)
            if quad:
                sprite.rect(x, y + along, length, width, shade)
    sprite.block(x, y, body_w, body_h, sprite.paint(BLACK, (48, 46, 46)), 0.18)
    sprite.disc(x - body_w / 2 + reach * 0.7, y + body_h * 0.36, reach * 0.3, (72, 72, 75))
    ink = sprite.paint((150, 150, 148), (190, 186, 170))
    for line in row(2, body_h * 0.46):
        length = body_w * sprite.rng.uniform(0.45, 0.7)
        sprite.text(x, y + line, length, body_h * 0.18, part_number(sprite, 7), ink)


def header(sprite: Sprite, x: float, y: float, length: float, pins: int) -> None:
    """A strip of contacts along x, seen from above."""
    pitch = length / pins
    sprite.block(x, y, length, pitch, BLACK)
    contact = sprite.pick(GOLD, STEEL)
    for along in row(pins, length):
        sprite.rect(x + along, y, pitch * 0.4, pitch * 0.4, contact)
