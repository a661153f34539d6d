"""What lies on a board and is not of it: harmless dust, and faults anywhere."""

from random import Random

import numpy as np

from linelens_sim.scenes.smt import packages
from linelens_sim.scenes.smt.canvas import GLOSS, Canvas
from linelens_sim.scenes.smt.model import MATT, SOLDER, Fault, Point, Pose, Shape, Unit
from linelens_sim.scenes.smt.packages.pieces import PLASTICS, SILVER, WHITE, near, wire

_ORIGIN = Pose(0, 0)
_DUST_REACH = 12


def scatter_dust(canvas: Canvas, unit: Unit, dice: Random) -> None:
    """Specks under 0.15 mm and faint lint, on the board and round it."""
    width, height = (
        each + 2 * _DUST_REACH for each in (unit.product.width_mm, unit.product.height_mm)
    )
    count = int(width * height * 0.25 * dice.random() ** 3 * unit.variation)
    for _ in range(count):
        x, y = dice.uniform(0, width) - _DUST_REACH, dice.uniform(0, height) - _DUST_REACH
        colour, size = dice.choice((WHITE, WHITE, WHITE, (60, 50, 40))), dice.uniform(0.04, 0.13)
        if dice.random() < 0.07:
            path = _wander((x, y), dice.uniform(0.3, 1.3), 40, dice)
            canvas.tint(canvas.stroke(path, 0.035), colour, dice.uniform(0.2, 0.55))
        else:
            speck = Shape(
                x, y, size, size, colour, role="print", corner=1, opacity=dice.uniform(0.3, 0.9)
            )
            canvas.draw(speck, _ORIGIN)


def spoil(canvas: Canvas, fault: Fault, at: Point, dice: Random) -> None:
    size, pose = fault.amount, Pose(*at, dice.uniform(0, 360))
    if fault.kind == "scratch":
        _scratch(canvas, at, size, dice)
        return
    if fault.kind == "stain":
        _stain(canvas, fault, pose, dice)
        return
    if fault.kind == "loose-part":
        shapes = packages.pick_chip(
            dice, "0402" if size < 1.3 else "0603" if size < 2 else "0805"
        ).shapes
    elif fault.variant == "wire":
        shapes = (wire(0, 0, size * 1.8, dice.uniform(0.15, 0.5), 0.5),)
    elif fault.kind == "debris":
        crumb = Shape(
            0, 0, size, size, near(dice, dice.choice(PLASTICS), 0.3), MATT, 0.5, corner=0.1
        )
        shapes = _lumps(crumb, 3, 0.2, dice)
    else:
        drop = Shape(
            0,
            0,
            size,
            size,
            SILVER,
            SOLDER._replace(gloss=dice.uniform(0.4, 1)),
            size / 2,
            corner=9,
            bevel=9,
        )
        shapes = _lumps(drop, dice.randint(1, 3), 0.2, dice)
        if fault.variant == "splash":
            shapes += _lumps(
                drop._replace(width=size * 0.4, height=size * 0.4), dice.randint(2, 7), 1.3, dice
            )
    for shape in shapes:
        canvas.blame(canvas.draw(shape, pose, 0.7), fault.kind)


def _lumps(shape: Shape, count: int, spread: float, dice: Random) -> tuple[Shape, ...]:
    return tuple(
        shape._replace(
            x=dice.gauss(0, spread * shape.width),
            y=dice.gauss(0, spread * shape.width),
            width=shape.width * dice.uniform(0.7, 1.1),
            height=shape.height * dice.uniform(0.45, 1),
            angle=dice.uniform(0, 180),
        )
        for _ in range(count)
    )


def _wander(middle: Point, length: float, bend: float, dice: Random) -> list[Point]:
    heading = dice.uniform(0, 360)
    points = [Pose(*middle, heading).at(-length / 2, 0)]
    for _ in range(8):
        heading += dice.gauss(0, bend)
        points.append(Pose(*points[-1], heading).at(length / 8, 0))
    return points


def _scratch(canvas: Canvas, at: Point, length: float, dice: Random) -> None:
    colour = dice.choice((WHITE, (200, 210, 205), (220, 160, 115), (205, 195, 150)))
    for _ in range(dice.choice((1, 1, 2, 4))):
        path = _wander(
            (at[0] + dice.gauss(0, 0.4), at[1] + dice.gauss(0, 0.4)),
            length,
            dice.uniform(1, 12),
            dice,
        )
        width, strength, seed = dice.uniform(0.06, 0.3), dice.uniform(0.4, 1), dice.getrandbits(32)
        if patch := canvas.stroke(path, width):
            window, cover = patch
            cover *= canvas.assembly[window]
            canvas.blame(patch, "scratch")
            ragged = np.random.default_rng(seed).uniform(0.55, 1, cover.shape).astype(np.float32)
            pale = canvas.planes[:3, window[0], window[1]].mean() > 190
            canvas.tint((window, cover * ragged), (120, 85, 60) if pale else colour, strength)


def _stain(canvas: Canvas, fault: Fault, pose: Pose, dice: Random) -> None:
    burn = fault.variant == "burn"
    colour = near(
        dice, (28, 18, 10) if burn else dice.choice(((215, 212, 200), (135, 85, 25))), 0.2
    )
    halo, strength = near(dice, (95, 60, 25)) if burn else colour, dice.uniform(0.55, 1)
    window = canvas.window(pose.x, pose.y, fault.amount, fault.amount)
    seed, squash = dice.getrandbits(32), dice.uniform(1, 1.8)
    if window is None:
        return
    column, row = canvas.pixel(pose.x, pose.y)
    ys, xs = np.ogrid[window]
    u, v = Pose(0, 0, pose.angle).at(1, 0)
    radius = np.hypot(
        (xs - column) * u + (ys - row) * v, ((ys - row) * u - (xs - column) * v) * squash
    )
    radius = (
        radius
        / (fault.amount * canvas.scale / 2)
        * (1 + 0.16 * canvas.noise(Random(seed), fault.amount / 5)[window])
    )
    for reach, tone in ((1.25, halo), (0.9, colour)):
        cover = (np.clip((reach - radius) * 2.2, 0, 1) * canvas.assembly[window]).astype(np.float32)
        canvas.tint((window, cover), tone, strength * (0.6 if reach > 1 else 1))
        canvas.planes[GLOSS][window] *= 1 - cover * 0.7
        canvas.blame((window, cover), "stain", 0.4)
