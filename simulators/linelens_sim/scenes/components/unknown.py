"""Things that are none of the parts, from which a classifier learns what it does not know."""

from itertools import pairwise, product

import cv2
import numpy as np

from linelens.sdk import Picture, Shot
from linelens_sim.scenes import smt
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
    part_number,
    polar,
    row,
)
from linelens_sim.scenes.optics import photograph
from linelens_sim.scenes.sprite import Colour, Sprite, tone
from linelens_sim.scenes.surfaces import surface

_BOARD_SHARE, _CLOSE_UP_SHARE = 0.15, 0.2


class UnknownScene:
    """A made-up thing on the belt, a whole board, or a close-up that fills the frame."""

    name = "unknown-parts"

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        if rng.random() < _BOARD_SHARE:
            return Shot({"": _assembled_board(rng)}, "_unknown", {}, good=False)
        picture = surface(WIDTH, HEIGHT, rng)
        if rng.random() < _CLOSE_UP_SHARE:
            picture = _close_up(picture, rng)
        else:
            thing = sprite_at_any_distance(rng)
            (_bare_board if rng.random() < 0.12 else _any_thing)(thing)
            thing.lay_on(picture)
        return Shot({"": photograph(picture, rng)}, "_unknown", {}, good=False)


def _colour(sprite: Sprite) -> Colour:
    if sprite.rng.random() < 0.6:
        return sprite.paint(BLACK, BLACK, STEEL, STEEL, IVORY, GOLD, COPPER, GREEN, BLUE, RED)
    red, green, blue = sprite.rng.uniform(15, 240, 3).tolist()
    return red, green, blue


def _any_thing(sprite: Sprite) -> None:
    sprite.pick(_made_up, _turned, _turned, _regular, _regular)(sprite)


def _turned(sprite: Sprite) -> None:
    """Lengths of rod or bar on one axis, perhaps with wires, bands or ridges."""
    rng = sprite.rng
    start, end = sprite.pick(-50, rng.uniform(-50, -15)), sprite.pick(50, rng.uniform(5, 50))
    girth, colour = rng.uniform(10, 44), _colour(sprite)
    _wires(sprite, girth)
    cuts = np.sort([start, end, *rng.uniform(start, end, rng.integers(4))])
    for left, right in pairwise(cuts):
        colour = sprite.pick(colour, _colour(sprite))
        x, length, across = (left + right) / 2, right - left + 1, girth * rng.uniform(0.35, 1)
        sprite.pick(sprite.rod, sprite.rod, sprite.block)(x, 0, length, across, colour)
        if length > 15:
            sprite.pick(_stripes, _stripes, _legend, _plain)(sprite, x, length, across, colour)
    if rng.random() < 0.4:
        _shape(sprite, sprite.pick(start + 8, end - 8), 0, 16, girth * rng.uniform(0.6, 1.6))


def _regular(sprite: Sprite) -> None:
    """A body with features that repeat, mirror each other or share its middle, as on real parts."""
    rng = sprite.rng
    width = rng.uniform(40, 92)
    height, colour = width * sprite.pick(1, rng.uniform(0.3, 1)), _colour(sprite)
    if rng.random() < 0.3:
        metal, (long, wide) = sprite.paint(STEEL, GOLD), rng.uniform((8, 3), (20, 12))
        for x, y in corners(width / 2, height * rng.uniform(0, 0.4)):
            sprite.rect(x, y, long, wide, metal)
    else:
        _wires(sprite, height)
    _shape(sprite, 0, 0, width, height, colour, sprite.pick(0, 0, int(rng.integers(6))))
    for _ in range(rng.integers(1, 4)):
        features = _stripes, _legend, _spots, _inset, _inset
        sprite.pick(*features)(sprite, 0, width, height, colour)


def _wires(sprite: Sprite, span: float) -> None:
    rng = sprite.rng
    metal, thickness = sprite.paint(STEEL, STEEL, STEEL, COPPER, GOLD), rng.uniform(1, 5)
    start = sprite.pick(-50, 0)
    for across in row(sprite.pick(0, 0, 1, 1, 2, 2, 3, 4), span):
        sprite.line([(start, across), (50, across * rng.uniform(0.8, 1.5))], thickness, metal)


def _stripes(sprite: Sprite, x: float, w: float, h: float, under: Colour) -> None:
    rng = sprite.rng
    count, slant = int(rng.integers(1, 17)), sprite.pick(0, 0, rng.uniform(-4, 4))
    ink = sprite.pick(tone(under, rng.uniform(0.4, 1.6)), _colour(sprite))
    thickness, mixed = min(w / count * rng.uniform(0.15, 0.6), 7), rng.random() < 0.25
    if count < 3 and rng.random() < 0.6:
        sprite.rect(x, h * rng.uniform(-0.35, 0.35), w, h * rng.uniform(0.1, 0.3), ink)
        return
    for at in x + row(count, w * 0.9):
        ends = [(at - slant, -h * 0.47), (at + slant, h * 0.47)]
        sprite.line(ends, thickness, _colour(sprite) if mixed else ink)


def _legend(sprite: Sprite, x: float, w: float, h: float, under: Colour) -> None:
    ink, lines = sprite.pick(IVORY, STEEL, tone(under, 0.4)), int(sprite.rng.integers(1, 5))
    for y in row(lines, h * 0.7):
        words = part_number(sprite, int(sprite.rng.integers(3, 10)))
        sprite.text(x, y, w * sprite.rng.uniform(0.4, 0.8), min(h * 0.5 / lines, 14), words, ink)


def _spots(sprite: Sprite, x: float, w: float, h: float, under: Colour) -> None:
    rng = sprite.rng
    radius, ink = min(w, h) * rng.uniform(0.04, 0.12), sprite.pick(BLACK, _colour(sprite))
    places = sprite.pick(
        corners(*rng.uniform(0.2, 0.42) * np.array([w, h])),
        polar(min(w, h) * rng.uniform(0.2, 0.42), around(int(rng.integers(2, 10)))).tolist(),
        list(product(row(int(rng.integers(1, 6)), w * 0.9), row(int(rng.integers(1, 4)), h * 0.9))),
    )
    for across, down in places:
        sprite.disc(x + across, down, radius, ink)


def _inset(sprite: Sprite, x: float, w: float, h: float, under: Colour) -> None:
    share, off = sprite.rng.uniform(0.25, 0.8), sprite.pick(0, 0, sprite.rng.uniform(-0.5, 0.5))
    _shape(sprite, x + off * w * (1 - share), 0, w * share, h * share)


def _plain(sprite: Sprite, x: float, w: float, h: float, under: Colour) -> None:
    """Nothing is drawn on it."""


def _made_up(sprite: Sprite) -> None:
    """A body of any shape, perhaps with wires, and with smaller shapes on and around it."""
    rng = sprite.rng
    width = rng.uniform(22, 95)
    height = max(width * rng.uniform(0.15, 1), 12)
    _wires(sprite, height)
    _shape(sprite, 0, 0, width, height)
    for _ in range(rng.integers(6)):
        x, y = rng.uniform(-0.4, 0.4, 2) * (width, height) * (rng.random() < 0.7)
        w, h = np.maximum(rng.uniform(0.08, 0.8, 2) * (width, height), 3)
        _shape(sprite, x, y, w, h)
    if rng.random() < 0.3:
        sprite.text(0, 0, width * 0.5, height * 0.25, part_number(sprite, 4), _colour(sprite))


def _shape(
    sprite: Sprite,
    x: float,
    y: float,
    w: float,
    h: float,
    colour: Colour | None = None,
    form: int | None = None,
) -> None:
    colour, rng, radius = colour or _colour(sprite), sprite.rng, (w + h) / 4
    match rng.integers(6) if form is None else form:
        case 0:
            sprite.block(x, y, w, h, colour, rng.uniform(0.05, 0.25))
        case 1:
            sprite.rod(x, y, w, h, colour)
        case 2:
            sprite.dome(x, y, radius, colour)
        case 3:
            sprite.disc(x, y, radius, colour)
            if rng.random() < 0.4:
                sprite.hole(x, y, radius * rng.uniform(0.2, 0.6))
        case 4:
            count = int(rng.integers(3, 14))
            reach = rng.uniform(sprite.pick(0.4, 1), 1, count)
            sprite.polygon(polar(reach, around(count)) * (w / 2, h / 2) + (x, y), colour)
        case _:
            sprite.rect(x, y, w, h, colour)


def _assembled_board(rng: np.random.Generator) -> Picture:
    """At half the frame's size, which is quicker and more than a classifier looks at."""
    width_mm = rng.uniform(20, 55)
    product = smt.make_product(rng, width_mm, width_mm * rng.uniform(0.5, 1))
    size, px_per_mm = (WIDTH // 2, HEIGHT // 2), rng.uniform(0.15, 0.42) * WIDTH / width_mm
    unit, light = smt.build(product, rng), smt.Light.random(rng)
    picture = smt.photograph(unit, rng, light, px_per_mm, size, rng.uniform(0, 360)).picture
    return np.asarray(cv2.resize(picture, (WIDTH, HEIGHT)), np.uint8)


def _bare_board(sprite: Sprite) -> None:
    """Tracks and pads, with nothing fitted."""
    rng = sprite.rng
    half = np.array([48, rng.uniform(22, 48)])
    mask = sprite.paint(GREEN, GREEN, GREEN, BLUE, RED, BLACK, (90, 50, 120), (150, 110, 50))
    sprite.rect(0, 0, 2 * half[0], 2 * half[1], mask)
    track, metal = tone(mask, rng.uniform(1.15, 1.7)), sprite.paint(STEEL, GOLD, COPPER)
    for _ in range(rng.integers(8, 50)):
        start, end = rng.uniform(-0.9, 0.9, (2, 2)) * half
        sprite.line([start, (end[0], start[1]), end], rng.uniform(0.4, 1.6), track)
    for _ in range(rng.integers(4, 22)):
        (x, y), size = rng.uniform(-0.75, 0.75, 2) * half, rng.uniform(0.6, 1.8)
        count = int(rng.integers(1, 6))
        for along in row(count, count * size * 2.6):
            sprite.disc(x + along, y, size, metal)
        if rng.random() < 0.3:
            sprite.text(x, y + 4, 7, 2.5, part_number(sprite, 3), IVORY)


def _close_up(picture: Picture, rng: np.random.Generator) -> Picture:
    if rng.random() < 0.5:
        picture[:] = rng.uniform(0, 255, 3) * rng.uniform(0.3, 1)
    if has_board := rng.random() < 0.75:
        _bare_board(board := Sprite(400, rng))
        board.lay_on(picture)
    for _ in range(rng.integers(5) + 2 * (not has_board)):
        _any_thing(thing := Sprite(rng.uniform(80, 260), rng))
        thing.lay_on(picture)
    zoom = rng.uniform(1.3, 5)
    size = round(WIDTH / zoom), round(HEIGHT / zoom)
    middle = WIDTH * rng.uniform(0.4, 0.6), HEIGHT * rng.uniform(0.4, 0.6)
    return np.asarray(
        cv2.resize(cv2.getRectSubPix(picture, size, middle), (WIDTH, HEIGHT)), np.uint8
    )
