"""What a part lies on: a backlight, a mat, or a board with tracks, pads and neighbours."""

import math
from dataclasses import replace

import numpy as np

from linelens_sim.scenes.markings.packages import PACKAGES, Body, metal
from linelens_sim.scenes.markings.painter import Colour, Painter, hsv
from linelens_sim.scenes.surfaces import surface


def mat(painter: Painter, rng: np.random.Generator) -> None:
    rows, columns = painter.picture.shape[:2]
    if rng.random() < 0.25:
        painter.picture[:] = surface(max(columns, 64), max(rows, 64), rng)[:rows, :columns]
        return
    value = rng.choice([1, 1, rng.uniform(0.6, 1), rng.uniform(0.03, 0.7)])
    painter.flood(hsv(rng.random(), rng.random() ** 4 * (value < 1), value))


def board(painter: Painter, rng: np.random.Generator) -> Colour:
    """Gives the colour of the solder mask."""
    hue = rng.choice([0.33, 0.38, 0.42, 0.58, 0.6, 0.0, rng.random()])
    colour = hsv(hue + rng.normal(0, 0.02), rng.uniform(0.5, 1), rng.uniform(0.1, 0.8))
    if rng.random() < 0.2:
        colour = hsv(hue, 0.05, rng.choice([rng.uniform(0.05, 0.2), rng.uniform(0.7, 0.95)]))
    painter.flood(colour)
    if np.ptp(colour) > 40 and rng.random() < 0.2:  # Over a plane of copper.
        return colour
    reach = max(painter.picture.shape) / painter.scale / 2
    track, tin = colour * rng.uniform(0.6, 1.9), metal(rng)
    for _ in range(rng.integers(2, 12)):
        headings = (rng.integers(4) * 2 + np.cumsum(rng.integers(-1, 2, 4))) * math.pi / 4
        steps = np.stack([np.cos(headings), np.sin(headings)], 1) * rng.uniform(0, reach, (4, 1))
        path = np.cumsum(steps, 0) - steps[0] + rng.uniform(-reach, reach, 2)
        painter.shape(path, track, rng.uniform(0.1, 0.8))
    for _ in range(rng.integers(7)):  # Rows of vias or pads, which a careless reader takes for 0s.
        x, y = rng.uniform(-reach, reach, 2)
        row, across = painter.moved(x, y, rng.integers(2) * math.pi / 2), rng.uniform(0.3, 1.2)
        length, radius = across * rng.choice([1, 1, 2]), rng.choice([0, 9])
        drilled = rng.random() < 0.6
        for step in range(rng.choice([1, 1, 2, 5])):
            row.box((step * across * 1.5, 0), (across, length), tin, radius)
            if drilled:
                row.oval((step * across * 1.5, 0), (across / 2, across / 2), colour * 0.3)
    return colour


def silk(rng: np.random.Generator) -> Colour:
    return hsv(0.15, rng.uniform(0, 0.2), rng.uniform(0.7, 1))


def neighbours(painter: Painter, kind: str, body: Body, rng: np.random.Generator) -> None:
    """Unmarked parts, so that a package alone is no sign of text."""
    for side in (-1, 1):
        y = side * (body.size[1] + rng.uniform(0.7, 2) + (kind == "chip") * 1.5)
        if rng.random() < 0.65:
            colour = body.colour if rng.random() < 0.6 else hsv(0.08, 0.4, rng.uniform(0.2, 0.8))
            PACKAGES[kind](painter.moved(rng.normal(), y), replace(body, colour=colour), rng)
        else:
            leaded(painter.moved(rng.normal(), side * (body.size[1] / 2 + 2.2)), rng)


def leaded(painter: Painter, rng: np.random.Generator) -> None:
    """Bent wires, colour bands and highlights: strokes that are not characters."""
    length, across = rng.uniform(1.5, 5), rng.uniform(0.8, 2.4)
    for _ in range(rng.integers(1, 4)):
        wire = np.stack([np.linspace(-6, 6, 7), rng.normal(0, 0.4, 7)], 1)
        painter.shape(wire, metal(rng), rng.uniform(0.06, 0.3))
    painter.box((0, 0), (length, across), hsv(*rng.random(3)), rng.random())
    for x in np.linspace(-0.32, 0.32, rng.integers(6)) * length:
        painter.box((x, 0), (length * rng.uniform(0.04, 0.12), across), hsv(*rng.random(3)))
    for _ in range(rng.integers(5)):
        x, y = rng.uniform(-0.35, 0.35, 2) * (length, across)
        painter.oval((x, y), (rng.uniform(0.1, 1), rng.uniform(0.05, 0.4)), metal(rng))
