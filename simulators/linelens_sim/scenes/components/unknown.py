"""Things that are none of the parts, from which a classifier learns what it does not know."""

import cv2
import numpy as np

from linelens.sdk import Picture, Shot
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
    part_number,
    polar,
    row,
)
from linelens_sim.scenes.optics import photograph
from linelens_sim.scenes.sprite import Colour, Sprite, tone
from linelens_sim.scenes.surfaces import surface

_CLOSE_UP_SHARE = 0.2


class UnknownScene:
    """A made-up thing on the belt, or a close-up of something else that fills the frame."""

    name = "unknown-parts"

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        picture = surface(WIDTH, HEIGHT, rng)
        if rng.random() < _CLOSE_UP_SHARE:
            picture = _close_up(picture, rng)
        else:
            thing = sprite_at_any_distance(rng)
            (_bare_board if rng.random() < 0.15 else _made_up)(thing)
            thing.lay_on(picture)
        return Shot({"": photograph(picture, rng)}, "_unknown", {}, good=False)


def _colour(sprite: Sprite) -> Colour:
    if sprite.rng.random() < 0.6:
        return sprite.paint(BLACK, BLACK, STEEL, STEEL, IVORY, GOLD, COPPER, GREEN, BLUE, RED)
    red, green, blue = sprite.rng.uniform(15, 240, 3).tolist()
    return red, green, blue


def _made_up(sprite: Sprite) -> None:
    """A body of any shape, perhaps with wires, and with smaller shapes on and around it."""
    rng = sprite.rng
    width = rng.uniform(22, 95)
    height = max(width * rng.uniform(0.15, 1), 12)
    if rng.random() < 0.5:
        metal, thickness = sprite.paint(STEEL, STEEL, COPPER, GOLD), rng.uniform(1, 5)
        start = sprite.pick(-50, 0)
        for across in row(int(rng.integers(1, 5)), height):
            sprite.line([(start, across), (50, across * rng.uniform(0.8, 1.5))], thickness, metal)
    _shape(sprite, 0, 0, width, height)
    for _ in range(rng.integers(6)):
        x, y = rng.uniform(-0.4, 0.4, 2) * (width, height) * (rng.random() < 0.7)
        w, h = np.maximum(rng.uniform(0.08, 0.8, 2) * (width, height), 3)
        _shape(sprite, x, y, w, h)
    if rng.random() < 0.3:
        sprite.text(0, 0, width * 0.5, height * 0.25, part_number(sprite, 4), _colour(sprite))


def _shape(sprite: Sprite, x: float, y: float, w: float, h: float) -> None:
    colour, rng, radius = _colour(sprite), sprite.rng, (w + h) / 4
    match rng.integers(6):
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
        _made_up(thing := Sprite(rng.uniform(80, 260), rng))
        thing.lay_on(picture)
    zoom = rng.uniform(1.3, 5)
    size = round(WIDTH / zoom), round(HEIGHT / zoom)
    middle = WIDTH * rng.uniform(0.4, 0.6), HEIGHT * rng.uniform(0.4, 0.6)
    return np.asarray(
        cv2.resize(cv2.getRectSubPix(picture, size, middle), (WIDTH, HEIGHT)), np.uint8
    )
