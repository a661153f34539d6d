"""A kind of part that the simulator's scene lacks, so that no shipped model knows it."""

import numpy as np

from linelens.sdk import Shot
from linelens_sim.scenes.components.details import BLACK, IVORY, STEEL, part_number
from linelens_sim.scenes.optics import photograph
from linelens_sim.scenes.sprite import Sprite
from linelens_sim.scenes.surfaces import surface

NEW_PART = "capacitor"


def new_part(seed: int, index: int) -> Shot:
    """An electrolytic capacitor, on the scene's surfaces and at its poses, sizes and lights."""
    rng = np.random.default_rng([seed, index])
    picture = surface(808, 608, rng)
    sprite = Sprite(rng.uniform(185, 285) * 100 / rng.uniform(60, 100), rng)
    sleeve = sprite.paint((30, 60, 150), (20, 90, 70), (90, 40, 30))
    length, girth = rng.uniform(48, 60), rng.uniform(26, 36)
    for side in (-1, 1):
        sprite.line([(0, side * 6), (44 + 5 * side, side * rng.uniform(6, 12))], 1.8, STEEL)
    x = length / 2 - 48
    sprite.rod(x, 0, length, girth, sleeve)
    sprite.rod(x + length / 2 - 7, 0, 2, girth - 2, BLACK)
    sprite.rect(x, girth / 4, length, 5, IVORY)
    sprite.text(x - 3, -4, length * 0.6, 7, part_number(sprite, 5), IVORY)
    sprite.lay_on(picture)
    return Shot({"": photograph(picture, rng)}, NEW_PART, {}, good=True)
