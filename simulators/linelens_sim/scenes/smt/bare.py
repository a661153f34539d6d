"""Paints one unit's bare board, and the ground that it lies on."""

from functools import lru_cache
from random import Random

import cv2
import numpy as np

from linelens_sim.scenes.smt.artwork import artwork, style_of
from linelens_sim.scenes.smt.canvas import GLOSS, HEIGHT, METAL, NORMAL_X, NORMAL_Y, Canvas, Plane
from linelens_sim.scenes.smt.model import Pose, Shape, Unit
from linelens_sim.scenes.smt.packages.pieces import BLACK, GOLD, mix, near
from linelens_sim.scenes.surfaces import surface

_TILE = 384
_GROUNDS = (
    (240, 240, 238), (225, 225, 222), (200, 198, 192), (18, 18, 20), (45, 45, 48), (110, 112, 116),
    (35, 125, 60), (40, 110, 95), (55, 100, 170), (125, 165, 205), (175, 140, 95),
)  # fmt: skip


def paint_ground(canvas: Canvas, unit: Unit, dice: Random) -> None:
    """Each unit lies on another place of its product's ground."""
    own = Random(unit.product.ground)
    wild = own.uniform(20, 230), own.uniform(20, 230), own.uniform(20, 230)
    colour, step = near(own, own.choice((*_GROUNDS, wild, wild))), own.uniform(4, 25) / canvas.scale
    x, y = (dice.uniform(0, _TILE) + edge * step for edge in (canvas.left, canvas.top))
    shade = cv2.warpAffine(
        _weave(unit.product.ground),
        np.array([[step, 0, x], [0, step, y]]),
        (canvas.width, canvas.height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    lift = max(0, 70 - max(colour))  # A dark mat shows its texture by its sheen.
    for plane, level in zip(canvas.planes, colour, strict=False):
        np.multiply(shade, level + lift, out=plane)
        plane += level
    canvas.planes[GLOSS], canvas.planes[HEIGHT] = own.uniform(0, 0.4), -own.uniform(1.6, 5)


@lru_cache(4)
def _weave(seed: int) -> Plane:
    """How much lighter or darker the ground is from place to place."""
    rng = np.random.default_rng(seed)
    grey = cv2.cvtColor(surface(_TILE, _TILE, rng), cv2.COLOR_RGB2GRAY).astype(np.float32)
    shade = (grey / grey.mean() - 1) * rng.choice((0.1, 0.3, 0.6, 1))
    if rng.random() < 0.3:
        wave = np.cos(np.arange(_TILE) * np.pi / rng.choice((4, 6, 8, 12)))
        shade += np.outer(wave, wave) * rng.uniform(0.02, 0.12)
    elif rng.random() < 0.3:
        leather = cv2.GaussianBlur(rng.standard_normal(shade.shape), (0, 0), rng.uniform(1, 3))
        shade += (np.abs(leather / leather.std()) - 0.8) * rng.uniform(0.1, 0.45)
    return np.asarray(shade, np.float32)


def paint_board(canvas: Canvas, unit: Unit, dice: Random) -> None:
    art, style, vary = artwork(unit.product, canvas.scale), style_of(unit.product), unit.variation
    size = canvas.width, canvas.height

    def laid(layer: Plane, slip: float = 0) -> Plane:
        x, y = (dice.triangular(-slip, slip) * vary * canvas.scale for _ in range(2))
        move = np.array([[1, 0, x - canvas.left], [0, 1, y - canvas.top]])
        return np.asarray(cv2.warpAffine(layer, move, size), np.float32)

    board, copper, pads, silk = (
        laid(art.board, 0.06 + 0.16 * unit.product.roughness),
        laid(art.copper),
        laid(art.pads),
        laid(art.silk, 0.08 + 0.27 * unit.product.roughness),
    )
    rough, cloud = canvas.noise(dice, 0.13), canvas.noise(dice, 3)
    spread = cv2.GaussianBlur(silk, (0, 0), max(0.3, 0.03 * canvas.scale))
    weight = 1.35 + dice.uniform(-0.35, 0.6) * vary
    silk = np.clip(
        spread * (weight + rough * dice.uniform(0.05, 0.22)) - 0.12, 0, dice.uniform(0.88, 1)
    )
    silk *= 1 - pads
    reach = 1 + 2 * round(canvas.scale * dice.uniform(0.05, 0.16))
    rim = np.clip((1 - cv2.blur(board, (reach, reach))) * (2.5 + rough), 0, 1)
    tint, shade = near(dice, (100, 100, 100), 0.12 * vary), 1 + cloud * (0.03 * vary)
    planes = canvas.planes
    for index in range(3):
        low, high = (each[index] * tint[index] / 100 for each in (style.laminate, style.copper))
        level = (copper * (high - low) + low) * shade
        for cover, colour in ((silk, style.silk), (rim, style.edge), (pads, style.plating)):
            level += (colour[index] - level) * cover
        planes[index] += (level - planes[index]) * board
    planes[METAL] = (pads * 0.85 + copper * (1 - pads) * (0.5 * style.stripboard)) * board
    planes[GLOSS] += (
        (1 - silk * 0.8) * style.gloss * (1 - pads) + pads * 0.5 - planes[GLOSS]
    ) * board
    planes[HEIGHT] *= 1 - board
    relief = (copper + silk * 0.4) * board
    for index, (right, down) in ((NORMAL_X, (1, 0)), (NORMAL_Y, (0, 1))):
        planes[index] = cv2.Sobel(relief, -1, right, down, scale=-0.002 * min(20, canvas.scale))
    corners = (0, 0), (unit.product.width_mm, unit.product.height_mm)
    (left, top), (right, bottom) = (
        (max(0, round(v + 0.5)) for v in canvas.pixel(*c)) for c in corners
    )
    canvas.assembly[top:bottom, left:right] = True
    dimple = mix(style.laminate, BLACK, Random(unit.product.seed).uniform(0.1, 0.9))
    for via in art.vias:
        colour = mix(dimple, GOLD, dice.random()) if dice.random() < 0.12 * vary else dimple
        hole = Shape(via.x, via.y, via.drill, via.drill, colour, role="print", corner=1)
        canvas.draw(hole, Pose(0, 0))
