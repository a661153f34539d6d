"""Bodies, leads and solder. Each package is drawn about the origin, with no marking."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linelens_sim.scenes.markings.painter import Colour, Painter, hsv

Size = tuple[float, float]


@dataclass(frozen=True)
class Body:
    size: Size
    """Of the face that takes the marking."""
    clear: Size
    """Of the middle of that face, which is kept free for it."""
    colour: Colour


def metal(rng: np.random.Generator) -> Colour:
    value = rng.choice([1, rng.uniform(0.75, 1), rng.uniform(0.3, 0.9)])
    return hsv(rng.uniform(0, 0.17), rng.uniform(0, 0.7) ** 3, value)


def chip(painter: Painter, body: Body, rng: np.random.Generator) -> None:
    """DIP, SOIC, SOT, QFP and their kin."""
    width, height = body.size
    sides = [(0, 2), (0, 2), (0, 2), (1, 3), (0, 1, 2, 3), (0, 1, 2, 3), ()][rng.integers(7)]
    pitch, reach = rng.choice([0.35, 0.8, 1.5, 2]) * rng.uniform(0.8, 1.2), rng.uniform(0.15, 1.4)
    lead, bend, share = metal(rng), metal(rng) * rng.uniform(0.1, 1), rng.uniform(0.3, 0.65)
    for side in sides:
        along, across = (height, width) if side % 2 else (width, height)
        edge, count = painter.moved(0, 0, side * math.pi / 2), max(1, int(along / pitch))
        for x in (np.arange(count) - (count - 1) / 2) * pitch:
            edge.box((x, across / 2), (pitch * share, 2 * reach), lead)
            if pitch > 0.6:
                edge.box((x, across / 2 + reach * 0.7), (pitch * share, reach * 0.4), bend)
    bevel, radius = rng.uniform(0, 0.3), rng.uniform(0, 0.3)
    rim = body.colour * rng.uniform(0.3, 2.2)
    painter.box((0, 0), (width + bevel, height + bevel), rim, radius)
    painter.box((0, 0), body.size, body.colour, radius)
    if rng.random() < 0.4:
        painter.box((0, 0), body.size, body.colour * rng.uniform(0.2, 1.8), radius, 0.06)
    _dimples(painter, body, rng)


def _dimples(painter: Painter, body: Body, rng: np.random.Generator) -> None:
    """Pin-1 dots, notches and the marks of ejector pins, wherever the text leaves room."""
    spare_x, spare_y = np.subtract(body.size, body.clear) / 2
    for _ in range(rng.integers(4)):
        across = min(max(spare_x, spare_y) * 0.75, min(body.size) * 0.6, rng.uniform(0.4, 1.9))
        x, y = (np.array(body.size) - across * 1.2) / 2 * rng.choice([-1, 1], 2)
        if spare_x > spare_y and rng.random() < 0.6:
            y *= rng.choice([0, rng.random()])
            x += np.sign(x) * across * 0.6 * (rng.random() < 0.3)
            if rng.random() < 0.5:  # Right at the end of a line, where it looks most like an O.
                x = np.sign(x) * min(abs(x), (body.clear[0] + across) / 2 + rng.uniform(0.1, 0.7))
        dimple(painter.moved(x, y), across, body.colour, rng)


def dimple(painter: Painter, across: float, colour: Colour, rng: np.random.Generator) -> None:
    """A round hollow at the origin, in a body of this colour."""
    painter.oval((0, 0), (across, across), colour * rng.uniform(0.2, 1.7))
    if rng.random() < 0.3:  # A polished one mirrors the lamp.
        glint = np.full(2, across * rng.uniform(0.3, 0.7))
        x, y = rng.uniform(-0.15, 0.15, 2) * across
        painter.oval((x, y), tuple(glint), colour * rng.uniform(1.3, 3))
        painter.oval((x / 3, y / 3), tuple(glint * rng.uniform(0, 1)), colour * rng.uniform(0.3, 1))
    if rng.random() < 0.6:
        ring = colour * rng.choice([0.3, 0.5, 1.5, 2.2])
        painter.oval((0, 0), (across, across), ring, rng.uniform(0.03, 0.14))
        if rng.random() < 0.25:  # The mould's cavity mark.
            painter.shape(rng.uniform(-0.3, 0.3, (2, 2)) * across, ring, 0.06)


def resistor(painter: Painter, body: Body, rng: np.random.Generator) -> None:
    """A chip between two end caps, mostly soldered to its pads."""
    width, height = body.size
    cap, tin = height * rng.uniform(0.15, 0.5), metal(rng)
    pad = (height * rng.uniform(0.6, 1.3), height * rng.uniform(0.95, 1.45))
    soldered, solder = rng.random() < 0.85, np.maximum(tin, metal(rng))
    for turn in (0, math.pi) if soldered else ():
        end = painter.moved(0, rng.normal(0, 0.1), turn + rng.normal(0, 0.03))
        middle = width / 2 + pad[0] / 2 + rng.uniform(-0.1, 0.2)
        end.box((middle, 0), pad, solder, rng.uniform(0, 0.5))
        fillet = (pad[0] * rng.uniform(0.3, 1.4), height * rng.uniform(0.75, 1.15))
        end.oval((width / 2 + cap, 0), fillet, solder * rng.uniform(0.12, 0.7))
        for _ in range(rng.integers(7)):
            x, y = rng.uniform(-0.5, 0.5, 2) * pad
            glint = (rng.uniform(0.05, 0.5), rng.uniform(0.05, 0.5))
            end.oval((middle + x, y), glint, solder * rng.uniform(0.2, 1.3))
    shadow = rng.uniform(0, 0.5)
    painter.box((0, 0), (width + cap, height + shadow), body.colour * rng.uniform(0.3, 1))
    painter.box((0, 0), (width + cap, height), body.colour)
    if rng.random() < 0.4:  # The ceramic shows along the edges.
        painter.box((0, 0), (width + cap, height), body.colour + rng.uniform(10, 160), pen=0.04)
    elif rng.random() < 0.3:  # The coat is a dark window in it.
        rim = rng.uniform(0.08, 0.25)
        painter.box((0, 0), (width + cap, height + rim), tin * rng.uniform(0.7, 1), pen=rim)
    for side in (-1, 1):
        at = (side * (width + cap) / 2, rng.normal(0, 0.02))
        painter.box(at, (cap, height * rng.uniform(0.8, 1.05)), tin, rng.uniform(0, 0.25))
        if rng.random() < 0.4:
            corner = (at[0], rng.choice([-0.55, 0.55]) * height)
            painter.oval(corner, (cap, rng.uniform(0.1, 0.3)), tin)


def moulded(painter: Painter, body: Body, rng: np.random.Generator) -> None:
    """A tantalum capacitor, a diode or an inductor: two tabs, and often a polarity band."""
    width, height = body.size
    painter.box((0, 0), (width + rng.uniform(0.4, 2.5), height * rng.uniform(0.4, 0.9)), metal(rng))
    painter.box((0, 0), body.size, body.colour, rng.uniform(0, 0.5))
    band = body.colour * 0.45 if body.colour.mean() > 100 else body.colour + rng.uniform(20, 150)
    side, (spare_x, spare_y) = rng.choice([-1, 1]), np.subtract(body.size, body.clear) / 2
    if spare_x > 0.6:
        painter.box((side * (width / 2 - spare_x / 4), 0), (spare_x / 3, height * 0.95), band)
    elif spare_y > 0.5:
        painter.box((0, side * (height / 2 - spare_y / 4)), (width * 0.95, spare_y / 3), band)


def can(painter: Painter, body: Body, rng: np.random.Generator) -> None:
    """A crystal or an electrolytic capacitor, on its base."""
    outer = (body.size[0] + 0.9, body.size[1] + 0.9)
    painter.box((0, 0), outer, hsv(0, 0, rng.uniform(0.05, 0.6)), rng.uniform(0, 1))
    radius = min(np.subtract(body.size, body.clear)) * rng.uniform(0.3, 1.5)
    painter.box((0, 0), body.size, body.colour, radius)
    painter.box((0, 0), body.size, metal(rng), radius, rng.uniform(0.05, 0.25))


def bare(painter: Painter, body: Body, rng: np.random.Generator) -> None:
    """So close that the frame shows nothing but the face."""
    painter.flood(body.colour)


PACKAGES: dict[str, Callable[[Painter, Body, np.random.Generator], None]] = {
    "chip": chip,
    "resistor": resistor,
    "moulded": moulded,
    "can": can,
    "close-up": bare,
}
