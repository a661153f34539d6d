"""Small assembled boards: a radio, a display and a processor."""

import numpy as np

from linelens_sim.scenes.components.details import (
    BLACK,
    BLUE,
    CAVITY,
    GOLD,
    GREEN,
    IVORY,
    METAL_SHINE,
    NICKEL,
    RED,
    STEEL,
    chip,
    corners,
    header,
    part_number,
    row,
)
from linelens_sim.scenes.sprite import Colour, Sprite, tone


def radio(sprite: Sprite) -> None:
    """A shield can beside a meandering printed antenna, with pads along both edges."""
    height, mask = sprite.rng.uniform(54, 72), sprite.paint(BLUE, GREEN, BLACK, RED)
    sprite.block(0, 0, 100, height, mask)
    for x in row(sprite.pick(8, 11, 14), 70):
        for side in (-1, 1):
            sprite.rect(x + 13, side * (height / 2 - 2.5), 3, 5, GOLD)
            sprite.hole(x + 13, side * height / 2, 0.9)
    bends = row(sprite.pick(6, 8, 10), height - 6)
    ends = [(-45, -30) if turn % 2 else (-30, -45) for turn in range(len(bends))]
    meander = [(x, y) for y, pair in zip(bends, ends, strict=True) for x in pair]
    sprite.line([*meander, (-20, bends[-1])], 2, sprite.paint(GOLD, GOLD, STEEL))
    length, metal = sprite.rng.uniform(50, 64), sprite.paint(STEEL, NICKEL)
    _passives(sprite, (length - 17, 46), (-height * 0.3, height * 0.3), 5)
    x = length / 2 - 21
    sprite.block(x, 0, length, height - 15, metal, METAL_SHINE)
    name, ink = sprite.pick("WiFi", "BLE 5", "LoRa", "RF 2.4G"), tone(metal, 0.4)
    sprite.text(x, -height * 0.16, length * 0.5, 10, name, ink)
    for y in (3, 11):
        sprite.text(x, y, length * 0.72, 4.5, part_number(sprite, 12), ink)


def display(sprite: Sprite) -> None:
    """A character LCD or an OLED on its carrier board."""
    sprite.pick(_character_lcd, _oled)(sprite)


def _character_lcd(sprite: Sprite) -> None:
    lines, columns = sprite.pick((2, 16), (2, 12), (4, 16))
    height = 30 + 8 * lines
    _board(sprite, height, sprite.paint(GREEN, GREEN, BLUE))
    for x in row(16, 54):
        sprite.disc(x - 14, 3 - height / 2, 1.2, GOLD)
    sprite.block(0, 0.5, 92, height - 14, BLACK, 0.2)
    glass = sprite.paint((142, 168, 56), (40, 78, 206), (122, 142, 112))
    sprite.block(0, 0.5, 82, height - 24, glass, 0.14)
    for y in row(lines, height - 28):
        for x in row(columns, 78):
            sprite.rect(x, y + 0.5, 62 / columns, (height - 28) * 0.82 / lines, tone(glass, 0.8))


def _oled(sprite: Sprite) -> None:
    height = sprite.rng.uniform(76, 98)
    _board(sprite, height, sprite.paint(BLUE, BLUE, RED, GREEN))
    pins = sprite.pick(4, 7)
    header(sprite, 0, 5 - height / 2, 7 * pins, pins)
    sprite.block(0, height / 2 - 9, 40, 16, sprite.paint((190, 124, 40)), 0.2)
    panel, glass = height - 26, sprite.paint((22, 25, 34))
    sprite.block(0, 0, 95, panel, (58, 60, 68), 0.2)
    sprite.block(0, -3, 88, panel - 13, glass, 0.4)
    top, bottom, x = 4 - panel / 2, panel / 2 - 10, sprite.rng.uniform(-20, 20)
    glare = [(x, top), (x + 20, top), (x - 4, bottom), (x - 20, bottom)]
    sprite.polygon(glare, tone(glass, sprite.rng.uniform(1.2, 2.6)))


def processor_board(sprite: Sprite) -> None:
    """A processor among small parts, between two headers, with a port at one end."""
    height, mask = sprite.rng.uniform(48, 74), sprite.paint(GREEN, BLUE, (16, 112, 132), RED)
    _board(sprite, height, mask)
    inner = height / 2 - 10
    for x, y, run in sprite.rng.uniform((-36, -inner, -8), (24, inner, 8), (12, 3)):
        sprite.line([(x, y), (x + 12, y), (x + 12 + abs(run), y + run)], 0.4, tone(mask, 1.4))
    _passives(sprite, (-32, 44), (-inner, inner), 26)
    for edge in (-1, 1):
        header(sprite, 0, edge * (height / 2 - 4), 78, sprite.pick(14, 16, 20))
    side = min(2 * inner, sprite.rng.uniform(28, 38))
    chip(sprite, sprite.rng.uniform(2, 14), 0, side, side, 10, quad=True)
    sprite.block(-42, sprite.rng.uniform(-4, 4), 18, 15, STEEL, METAL_SHINE)
    sprite.block(-23, inner * 0.55, 10, 8, BLACK)
    sprite.rod(-22, -inner * 0.55, 12, 5, STEEL)
    y = sprite.rng.uniform(-inner, inner) * 0.6
    sprite.block(41, y, 8, 8, STEEL, METAL_SHINE)
    sprite.disc(41, y, 2.4, sprite.pick(RED, CAVITY, IVORY))


def _board(sprite: Sprite, height: float, mask: Colour) -> None:
    sprite.block(0, 0, 100, height, mask, 0.12)
    for x, y in corners(45.5, height / 2 - 4.5):
        sprite.disc(x, y, 3.2, GOLD)
        sprite.hole(x, y, 2)


def _passives(sprite: Sprite, xs: tuple[float, float], ys: tuple[float, float], count: int) -> None:
    """Chip resistors and capacitors, scattered between these bounds."""
    for x, y in zip(np.linspace(*xs, count), sprite.rng.uniform(*ys, count), strict=True):
        w, h = sprite.pick((4, 2), (2, 4))
        sprite.rect(x, y, w, h, STEEL)
        sprite.rect(x, y, 2, 2, sprite.pick(BLACK, (168, 128, 80)))
