"""Changes to a part's crop, for looks that real boards have and the simulator's seldom do."""

from random import Random

import cv2
import numpy as np

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.crops import SIDE, body_masks, crop_steps

_MIDDLE = SIDE // 2


def painted_over(picture: Picture, body: Box, dice: Random) -> Picture:
    """An empty place need not show pads: a part may have stood on wires, or beside the board."""
    inside = body_masks([body])[0] > 0.01
    around = picture[~inside]
    colour = np.median(around[:: 7 if dice.random() < 0.6 else len(around) // 3], axis=0)
    side = 2 * dice.randint(1, 5) + 1
    cover = cv2.dilate(inside.astype(np.float32), np.ones((side, side), np.uint8))
    return np.asarray(picture + cv2.blur(cover, (3, 3))[..., None] * (colour - picture), np.uint8)


def turned_in_place(picture: Picture, body: Box) -> Picture:
    cover = cv2.blur(body_masks([body])[0], (3, 3))
    return np.asarray(cv2.blendLinear(cv2.flip(picture, -1), picture, cover, 1 - cover), np.uint8)


def resoldered(picture: Picture, chip: Box, fault: str, dice: Random) -> Picture:
    """With large pads of rough solder: beside the chip, or nearly meeting where it is gone."""
    long, wide = (round(it) for it in np.divide((chip.length, chip.width), crop_steps(chip)) / 2)
    high, end = min(wide + dice.randint(1, 6), _MIDDLE), min(long + dice.randint(3, 12), _MIDDLE)
    rows, edited = slice(_MIDDLE - high, _MIDDLE + high), picture.copy()
    gap = dice.randint(2, max(2, long // 2)) if fault else min(long, end - 1)
    if fault:
        beside = np.concatenate(
            [picture[:5, _MIDDLE - 4 :][:, :8], picture[-5:, _MIDDLE - 4 :][:, :8]]
        )
        colours = sorted(beside.reshape(-1, 3).tolist(), key=sum)
        edited[rows, _MIDDLE - end : _MIDDLE + end] = colours[dice.randrange(50)]
        if dice.random() < 0.25:  # Some footprints have a line of silkscreen between the pads.
            edited[rows, _MIDDLE - 1 : _MIDDLE + dice.randint(0, 2)] = dice.randint(190, 255)
    level, roughness = dice.uniform(90, 215), dice.choice((3, 25, 45, 70))
    for start in (_MIDDLE - end, _MIDDLE + gap):
        edited[rows, start : start + end - gap] = _solder(
            end - gap, 2 * high, level, roughness, dice
        )
    if fault == "tombstone":
        start, thick = _MIDDLE - long - dice.randint(0, 6), dice.randint(wide, 2 * wide)
        top = edited[max(_MIDDLE - wide - 1, 0) : _MIDDLE + wide + 1, max(start, 0) :]
        top[:, : thick + dice.randint(2, 6)] = dice.randint(15, 60)
        top[:, :thick] = dice.randint(170, 250)
    changed = cv2.blur((edited != picture).any(2).astype(np.float32), (3, 3))
    soft = cv2.GaussianBlur(edited, (5, 5), dice.uniform(0.4, 1.2))
    return np.asarray(cv2.blendLinear(soft, picture, changed, 1 - changed), np.uint8)


def _solder(width: int, height: int, level: float, roughness: float, dice: Random) -> Picture:
    rng, grains = np.random.default_rng(dice.getrandbits(32)), dice.randint(3, 10)
    coarse = rng.normal(0, roughness, (grains, grains, 1)) + rng.normal(
        0, 0.15 * roughness, (grains, grains, 3)
    )
    colours = (level + dice.gauss(0, 0.3 * roughness) + coarse).clip(10, 255).astype(np.uint8)
    return np.asarray(cv2.resize(colours, (width, height), interpolation=cv2.INTER_CUBIC))
