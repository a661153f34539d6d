"""Everyday things that the shipped classifier has never seen, not even as unknown parts."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from linelens.sdk import Picture
from linelens_sim.scenes.components import HEIGHT, WIDTH, sprite_at_any_distance
from linelens_sim.scenes.components.details import (
    BLACK,
    BLUE,
    COPPER,
    GOLD,
    GREEN,
    IVORY,
    RED,
    STEEL,
    around,
    corners,
    polar,
    row,
)
from linelens_sim.scenes.optics import photograph
from linelens_sim.scenes.sprite import Sprite
from linelens_sim.scenes.surfaces import surface


def unknown_parts(
    drawings: Sequence[Callable[[Sprite], None]], count: int
) -> Iterator[tuple[str, Picture]]:
    for index in range(count):
        rng, draw = np.random.default_rng([77, index]), drawings[index % len(drawings)]
        picture = surface(WIDTH, HEIGHT, rng)
        draw(part := sprite_at_any_distance(rng))
        part.lay_on(picture)
        yield draw.__name__[1:], photograph(picture, rng)


def _resistor(part: Sprite) -> None:
    part.line([(-50, 0), (50, 0)], 2, STEEL)
    part.rod(0, 0, 48, 17, part.paint((205, 175, 120), (90, 150, 200)))
    for x in row(4, 36):
        part.rod(x, 0, 4, 17, part.pick(RED, BLACK, GOLD, GREEN))


def _can(part: Sprite) -> None:
    for y in (-7, 7):
        part.line([(0, y), (50, y)], 2, STEEL)
    part.rod(-15, 0, 62, 36, part.paint(BLACK, BLUE))
    part.rect(-15, 11, 62, 7, (190, 190, 190))
    part.text(-15, -4, 40, 9, "470uF", IVORY)


def _transistor(part: Sprite) -> None:
    for y in row(3, 33):
        part.rect(26, y, 48, 4, STEEL)
    part.block(-38, 0, 24, 40, STEEL, 0.2)
    part.hole(-39, 0, 6)
    part.block(-10, 0, 34, 40, BLACK)
    part.text(-10, 0, 24, 7, "7805", (160, 160, 160))


def _screw(part: Sprite) -> None:
    part.rod(5, 0, 84, 16, STEEL)
    for x in row(14, 78):
        part.line([(x + 6, -9), (x + 9, 9)], 1.5, (100, 100, 104))
    part.rod(-42, 0, 12, 34, STEEL)


def _nut(part: Sprite) -> None:
    part.polygon(polar(42, around(6)), part.paint(STEEL, GOLD))
    part.disc(0, 0, 23, (110, 110, 114))
    part.hole(0, 0, 19)


def _relay(part: Sprite) -> None:
    part.block(0, 0, 90, 70, part.paint((30, 110, 200), BLACK, (220, 130, 40)))
    for y in row(4, 50):
        part.text(0, y, 66, 7, "10A 250VAC", IVORY)


def _button(part: Sprite) -> None:
    for x, y in corners(42, 22):
        part.rect(x, y, 16, 8, STEEL)
    part.block(0, 0, 72, 72, STEEL, 0.2)
    for x, y in corners(27, 27):
        part.disc(x, y, 5, BLACK)
    part.dome(0, 0, 20, part.paint(BLACK, RED))


def _battery(part: Sprite) -> None:
    part.dome(0, 0, 44, part.paint(STEEL))
    part.text(0, 0, 52, 12, "CR2032", (90, 90, 94))


def _led(part: Sprite) -> None:
    for y, end in ((-5, 50), (5, 42)):
        part.line([(-20, y), (end, y)], 2, STEEL)
    colour = part.paint(RED, (40, 180, 70), (230, 200, 40))
    part.dome(-38, 0, 11, colour)
    part.rod(-27, 0, 22, 22, colour)


def _sink(part: Sprite) -> None:
    colour = part.paint(BLACK, STEEL, COPPER)
    part.block(0, 0, 84, 70, colour)
    for x in row(8, 84):
        part.block(x, 0, 4, 70, colour, 0.25)


def _fuse(part: Sprite) -> None:
    part.rod(0, 0, 80, 22, (205, 215, 220))
    part.line([(-30, 0), (30, 2)], 1, BLACK)
    for x in (-38, 38):
        part.rod(x, 0, 22, 25, STEEL)


def _crystal(part: Sprite) -> None:
    metal = part.paint(STEEL)
    for x in (-28, 28):
        part.disc(x, 0, 18, metal)
    part.block(0, 0, 56, 36, metal, 0.2)
    part.text(0, 0, 50, 12, "16.000", (80, 80, 84))


def _trimmer(part: Sprite) -> None:
    part.block(0, 0, 76, 76, part.paint((30, 100, 200), GREEN))
    part.dome(0, 0, 27, part.paint(IVORY, (230, 200, 40)))
    for w, h in ((32, 5), (5, 32)):
        part.rect(0, 0, w, h, (70, 70, 70))


def _spring(part: Sprite) -> None:
    part.line([(x, 16 if at % 2 else -16) for at, x in enumerate(row(20, 96))], 2.5, STEEL)


def _clip(part: Sprite) -> None:
    bends = [(20, -6), (-36, -6), (-36, 8), (46, 8), (46, -14), (-46, -14), (-46, 15), (24, 15)]
    part.line(bends, 2.5, part.paint(STEEL, GOLD))


def _buzzer(part: Sprite) -> None:
    part.dome(0, 0, 44, part.paint(BLACK))
    part.disc(0, 0, 7, (8, 8, 8))
    part.text(24, -14, 12, 12, "+", IVORY)


def _switch(part: Sprite) -> None:
    part.block(0, 0, 92, 50, part.paint(RED, BLUE))
    for x in row(4, 80):
        part.rect(x, 2, 10, 28, BLACK)
        part.block(x, part.pick(-5, 9), 9, 12, IVORY)


def _card(part: Sprite) -> None:
    part.polygon([(-48, -34), (30, -34), (48, -18), (48, 34), (-48, 34)], part.paint(BLACK, BLUE))
    for y in row(7, 46):
        part.rect(37, y + 8, 16, 4, GOLD)


def _ceramic(part: Sprite) -> None:
    for y in (-12, 12):
        part.line([(-20, y), (50, y)], 2, STEEL)
    part.dome(-24, 0, 25, part.paint((215, 140, 50), BLUE))
    part.text(-24, 0, 24, 10, "104", BLACK)


def _gear(part: Sprite) -> None:
    part.polygon(
        polar(np.resize([46.0, 46, 36, 36], 48), around(48)), part.paint(IVORY, STEEL, BLACK)
    )
    part.hole(0, 0, 9)


FAMILIAR = (_resistor, _can, _transistor, _screw, _nut, _relay, _button, _battery, _led, _sink)
"""Never trained on, but the failures on these shaped the scene `unknown-parts`."""
FRESH = (_fuse, _crystal, _trimmer, _spring, _clip, _buzzer, _switch, _card, _ceramic, _gear)
"""These shaped nothing."""
