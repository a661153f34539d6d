"""The board before its parts go on: mask, tracks, print, and an earlier stage's small chips."""

import numpy as np

from linelens_sim.scenes.boards.design import Design
from linelens_sim.scenes.boards.parts import oblong, varied
from linelens_sim.scenes.boards.pen import Pen
from linelens_sim.scenes.components.details import (
    BLACK,
    BLUE,
    CAVITY,
    GOLD,
    GREEN,
    IVORY,
    RED,
    STEEL,
    corners,
)
from linelens_sim.scenes.sprite import Colour, tone

_MASKS = (GREEN, GREEN, (20, 84, 50), (50, 140, 80), BLUE, RED, (176, 136, 70), (90, 50, 130))
_CLUTTER = 70


def draw_bare_board(pen: Pen, design: Design) -> None:
    rng = np.random.default_rng(design.artwork)
    mask, metal, silk = varied(rng, *_MASKS), varied(rng, STEEL, GOLD), varied(rng, IVORY)
    pen.polygon(oblong(design.length, design.width), tone(mask, 0.75))
    pen.polygon(oblong(design.length - 1, design.width - 1), mask)
    half = np.array([design.length, design.width]) / 2 - 2.5
    copper = tone(mask, rng.uniform(1.15, 1.45))
    for start, end in rng.uniform(-half, half, (30, 2, 2)):
        bend = start + np.sign(end - start) * np.abs(end - start).min()
        pen.line([start, bend, end], rng.choice((0.25, 0.25, 0.5, 1.4)), copper)
    for x, y in corners(*half):
        pen.disc(x, y, 1.7, metal)
        pen.disc(x, y, 1.1, CAVITY)
    for site in design.sites:
        site.part.draw_place(pen.moved(site.place, site.degrees), metal, silk)
        above = site.place + 1j * (site.part.reach + 0.9)
        pen.text(above.real, above.imag, 0.9 * len(site.ref), 1.1, site.ref, silk)
    taken = [(site.place, site.part.reach + 2) for site in design.sites]
    for place in rng.uniform(-half, half, (_CLUTTER, 2)) @ np.array([1, 1j]):
        if all(abs(place - other) > reach for other, reach in taken):
            taken.append((place, 3.5))
            _draw_clutter(pen.moved(place, 90 * int(rng.integers(4))), rng, metal, silk)


def _draw_clutter(pen: Pen, rng: np.random.Generator, metal: Colour, silk: Colour) -> None:
    kind = rng.integers(4)
    if kind == 0:
        pen.disc(0, 0, rng.uniform(0.4, 0.8), metal)
        pen.disc(0, 0, 0.25, CAVITY)
    elif kind == 1:
        pen.text(0, 0, 3, 1.1, f"R{rng.integers(10, 40)}", silk)
    else:
        length = rng.choice((1.6, 2, 3.2))
        pen.rect(0, 0, length + 0.6, length * 0.55, STEEL)
        pen.rect(0, 0, length * 0.7, length * 0.55, varied(rng, BLACK, (170, 130, 90)))
