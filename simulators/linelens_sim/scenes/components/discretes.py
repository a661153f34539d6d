"""Integrated circuits, fans and coils."""

import numpy as np

from linelens_sim.scenes.components.details import (
    BLACK,
    COPPER,
    IVORY,
    RED,
    STEEL,
    around,
    chip,
    corners,
    part_number,
    polar,
    row,
)
from linelens_sim.scenes.sprite import Sprite, tone


def integrated_circuit(sprite: Sprite) -> None:
    """A quad flat, small outline or dual in-line package."""
    height, leads = sprite.pick(
        (100, sprite.pick(8, 11, 12, 16)),
        (sprite.rng.uniform(60, 85), sprite.pick(4, 7, 8, 10)),
        (sprite.rng.uniform(34, 48), sprite.pick(7, 8, 10, 14)),
    )
    chip(sprite, 0, 0, 100, height, leads, quad=height == 100)


def fan(sprite: Sprite) -> None:
    """Swept blades about a labelled hub, in a square frame."""
    frame = sprite.paint(BLACK, BLACK, (58, 58, 62))
    blade = sprite.paint(tone(frame, 1.4), tone(frame, 1.4), (120, 122, 128), (140, 76, 52))
    for colour, at in ((RED, 24), (BLACK, 27)):
        sprite.line([(44, at), (50, at + 3), (51, at + 12), (49, at + 22)], 1.6, colour)
    for x, y in corners(39, 39):
        sprite.disc(x, y, 8, frame)
    sprite.rect(0, 0, 94, 78, frame)
    sprite.rect(0, 0, 78, 94, frame)
    sprite.dome(0, 0, 46, tone(frame, 1.7))
    sprite.hole(0, 0, 43.5)
    for x, y in corners(39, 39):
        sprite.disc(x, y, 5, tone(frame, 1.6))
        sprite.hole(x, y, 3.2)
        sprite.line([(0, 0), (x * 0.8, y * 0.8)], 2.5, tone(frame, 0.6))
    count, sweep = sprite.pick(5, 7, 7, 9, 11), sprite.rng.uniform(0.3, 0.7) * sprite.pick(-1, 1)
    radii = np.linspace(15, 42, 6)
    spine = sweep * np.linspace(0, 1, 6) ** 1.5
    strip = 2 * np.pi / count * sprite.rng.uniform(0.6, 0.8) / 3
    for start in around(count) + sprite.rng.uniform(0, np.pi):
        for step, gain in enumerate((0.75, 1, 1.35)):
            edge = spine + start + step * strip
            outline = np.vstack([polar(radii, edge), polar(radii, edge + strip)[::-1]])
            sprite.polygon(outline, tone(blade, gain * (1 + 0.15 * np.cos(start))))
    hub = sprite.rng.uniform(17, 22)
    sprite.dome(0, 0, hub, blade)
    sticker, ink = sprite.pick(
        (IVORY, BLACK), (STEEL, BLACK), ((40, 120, 70), IVORY), (BLACK, IVORY)
    )
    sprite.disc(0, 0, hub - 3, sticker)
    sprite.text(0, -4, 20, 6, part_number(sprite, 5), ink)
    sprite.text(0, 4, 20, 4, sprite.pick("DC 5V", "DC 12V", "DC 24V"), ink)


def coil(sprite: Sprite) -> None:
    """Enamelled wire, wound on a ring or on a bobbin."""
    sprite.pick(_toroid, _bobbin)(sprite)


def _toroid(sprite: Sprite) -> None:
    wire = sprite.paint(COPPER, (170, 70, 40), (204, 136, 60))
    core = sprite.paint((214, 190, 60), (70, 150, 80), BLACK, IVORY, (60, 100, 170))
    outer, inner = 42, sprite.rng.uniform(16, 24)
    for side in (-1, 1):
        sprite.line([(30, side * 16), (51, side * sprite.rng.uniform(12, 24))], 2.6, STEEL)
    for inset, gain in ((0, 0.6), (2, 0.8), (5, 1)):
        sprite.disc(-5, 0, outer - inset, tone(core, gain))
    sprite.disc(-5, 0, inner + 3, tone(core, 0.7))
    sprite.hole(-5, 0, inner)
    turns = int(sprite.rng.integers(18, 36))
    gauge = min(4.6, 115 / turns)
    for angle in around(turns) + sprite.rng.normal(0, 0.02, turns):
        path = polar(np.linspace(inner - 1, outer + 1, 6), angle + np.linspace(0, 0.16, 6)) - (5, 0)
        sprite.line(path[::5], gauge, tone(wire, 0.8))
        sprite.line(path[1::3], gauge * 0.3, tone(wire, 1.3 + 0.2 * np.cos(angle)))


def _bobbin(sprite: Sprite) -> None:
    wire, core = sprite.paint(COPPER, (170, 70, 40), (204, 136, 60)), sprite.paint((56, 56, 60))
    length, girth = sprite.rng.uniform(54, 70), sprite.rng.uniform(32, 54)
    sprite.rod(0, 0, 100, 3, STEEL)
    sprite.rod(0, 0, length + 4, girth * 0.8, core)
    turns = int(sprite.rng.integers(9, 20))
    for x in row(turns, length):
        sprite.rod(x, 0, length / turns, girth - 2, tone(wire, 0.45))
        sprite.rod(x, 0, length / turns * 0.7, girth, tone(wire, sprite.rng.uniform(1, 1.15)))
    flange = girth * sprite.pick(0.8, 1.2)
    for side in (-1, 1):
        sprite.rod(side * (length / 2 + 4), 0, 8, flange, core)
