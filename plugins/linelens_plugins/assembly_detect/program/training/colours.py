"""Other colours for both pictures of a pair, and another light for each."""

import math
from random import Random

import cv2
import numpy as np

from linelens.sdk import Picture


def recoloured(good: Picture, seen: Picture, dice: Random) -> tuple[Picture, Picture]:
    chance = dice.random()
    order = dice.sample(range(3), 3) if chance < 0.25 else [0, 1, 2]
    vividness = 0 if chance > 0.96 else math.exp(dice.uniform(-0.3, 0.2))
    level, haze = dice.uniform(-0.45, 0.3), dice.choice((0, 0, dice.uniform(-20, 60)))
    spread = dice.choice((0.2, 0.5, 0.8, 1.4))

    def relit(picture: Picture) -> Picture:
        if dice.random() < 0.15 * spread:
            picture = np.asarray(cv2.GaussianBlur(picture, (5, 5), dice.uniform(0.5, 1.3)))
        own_level, lift = dice.gauss(level, 0.12 * spread), dice.gauss(haze, 6 * spread)
        vivid = vividness * math.exp(dice.gauss(0, 0.14 * spread))
        rows = []
        for source in order:
            gain = math.exp(dice.gauss(own_level, 0.035 * spread)) * (1 - lift / 255)
            rows.append(
                [gain * (vivid * (it == source) + (1 - vivid) / 3) for it in range(3)] + [lift]
            )
        return np.asarray(cv2.transform(picture, np.array(rows)))

    return relit(good), relit(seen)
