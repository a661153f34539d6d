"""Moulded packages: transistors and integrated circuits."""

from dataclasses import replace
from random import Random

from linelens_sim.scenes.smt.model import MATT, SATIN, TIN, Package, Pad, Pose, Shape
from linelens_sim.scenes.smt.packages.pieces import (
    BLACK,
    EPOXIES,
    SILVER,
    body,
    holes,
    ink,
    laser,
    lead,
    legend,
    mix,
    near,
    steps,
    value_of,
)

_Row = tuple[int, list[float], float]
"""The direction in which leads leave the body, their places along that side, and their width."""


def _moulded(
    dice: Random, name: str, size: tuple[float, float], z: float, rows: list[_Row], reach: float
) -> Package:
    width, height = size
    colour, toe = near(dice, dice.choice(EPOXIES)), dice.uniform(0.15, 0.6)
    tone, shapes, pads = laser(dice, colour), [], []
    for angle, places, thick in rows:
        rim, side = size[angle % 180 // 90] / 2, Pose(0, 0, angle)
        span = reach * 0.75 + toe + 0.1
        box = (span, thick * 1.25) if angle % 180 == 0 else (thick * 1.25, span)
        for place in places:
            pads.append(Pad(*side.at(rim + reach + toe - span / 2, place), *box))
            if reach:
                shapes.append(
                    lead(*side.at(rim + reach / 2, place), reach + 0.1, thick, z / 3, angle)
                )
    finish = dice.choice((MATT, MATT, SATIN))
    shapes.append(body(width, height, colour, z, finish, bevel=min(0.3, z * 0.2)))
    texts = legend(dice, width * 0.92, height * 0.88, tone)
    small = min(size) < 2.5
    dot = min(1.2, min(size) * dice.uniform(0.13, 0.2))
    x, y = dot * 0.7 + 0.15 - width / 2, dot * 0.7 + 0.15 - height / 2
    style = dice.random()
    if style < 0.25 and not small and height > width:
        shapes.append(ink(0, y - dot * 0.2, width * 0.75, dot * 0.6, tone))
    elif style < 0.6 and not small:
        pit = mix(colour, dice.choice((BLACK, (110, 110, 110))), 0.6)
        shapes.append(Shape(x, y, dot, dot, pit, SATIN, z, "solid", dot / 2, dot / 3))
    elif len(pads) > 4:
        shapes.append(ink(x, y, dot, dot, tone, dot / 2))
    return Package(
        "U" if len(pads) > 4 or not pads else "Q", value_of(texts), name, "ic", size, tuple(pads),
        tuple(shapes), texts, polarised=True, shades=EPOXIES,
    )  # fmt: skip


def sot(dice: Random) -> Package:
    name, size, pitch = dice.choice(
        (("SOT-23", (1.4, 2.9), 0.95),) * 2 + (("SC-70", (1.25, 2.0), 0.65),)
    )
    left, right = dice.choice(((2, 1), (2, 1), (3, 2), (3, 3)))
    places = {1: [0.0], 2: steps(2, 2 * pitch), 3: steps(3, pitch)}
    rows = [(180, places[left][::-1], pitch * 0.42), (0, places[right], pitch * 0.42)]
    return _moulded(dice, name + (f"-{left + right}" if left > 2 else ""), size, 1, rows, 0.55)


def power(dice: Random) -> Package:
    name, size, pitch, count, tab, reach = dice.choice((
        ("SOT-223", (3.5, 6.5), 2.3, 3, 3.0, 1.75), ("SOT-89-3", (2.5, 4.5), 1.5, 3, 1.7, 0.9),
        ("TO-252-2", (6.1, 6.6), 4.57, 2, 5.3, 2.0),
    ))  # fmt: skip
    rows = [(180, steps(count, -pitch), 0.7), (0, [0.0], tab)]
    return _moulded(dice, name, size, 1.8, rows, reach)


def soic(dice: Random) -> Package:
    name, width, pitch, counts = dice.choice((
        ("SOIC", 3.9, 1.27, (4, 4, 4, 7, 8)), ("SOIC", 3.9, 1.27, (4,)), ("SOIC", 7.5, 1.27, (8,
        10)),
        ("TSSOP", 4.4, 0.65, (4, 7, 8, 10, 14)), ("MSOP", 3.0, 0.5, (4, 5)),
        ("SSOP", 5.3, 0.65, (10, 14)), ("TSOP", 10.2, 0.8, (22, 27)), ("SO", 4.4, 2.54, (2,)),
    ))  # fmt: skip
    count = dice.choice(counts)
    height = round(max(3, (count - 1) * pitch + 1.1), 1)
    rows = [(angle, steps(count, -pitch), min(0.45, pitch * 0.42)) for angle in (180, 0)]
    name = f"{name}-{2 * count}_{width}x{height}mm_P{pitch}mm"
    return _moulded(dice, name, (width, height), 1.5 if pitch > 1 else 1, rows, 1.0)


def quad(dice: Random) -> Package:
    name, side, count, pitch = dice.choice((
        ("LQFP", 7, 8, 0.8), ("LQFP", 7, 12, 0.5), ("LQFP", 10, 16, 0.5), ("LQFP", 14, 25, 0.5),
        ("QFN", 2, 2, 0.5), ("QFN", 3, 4, 0.5), ("QFN", 4, 6, 0.5), ("QFN", 5, 8, 0.5),
        ("QFN", 7, 12, 0.5), ("PLCC", 16.6, 11, 1.27),
    ))  # fmt: skip
    rows = [(angle, steps(count, -pitch), pitch * 0.46) for angle in (180, 90, 0, 270)]
    reach = {"LQFP": 1.0, "QFN": 0, "PLCC": 0.5}[name]
    return _moulded(
        dice, f"{name}-{4 * count}_{side}x{side}mm_P{pitch}mm", (side, side), 1.1, rows, reach
    )


def bga(dice: Random) -> Package:
    size = dice.choice(((4, 4), (6, 6), (8, 8), (8, 13), (12, 12), (17, 17), (23, 23)))
    pitch = 0.8 if size[0] < 12 else 1.27
    columns, rows = (steps(int(side / pitch) - 1, pitch) for side in size)
    pads = tuple(Pad(x, y, 0.42, 0.42) for x in columns for y in rows)
    made = _moulded(dice, f"BGA-{len(pads)}_{size[0]}x{size[1]}mm_P{pitch}mm", size, 1.2, [], 0)
    return replace(made, pads=pads)


def dip(dice: Random) -> Package:
    count = dice.choice((2, 3, 4, 4, 7, 8, 10, 14, 20))
    span = 15.24 if count > 12 else 7.62
    width, height, socket = span - 1.3, count * 2.54 - 0.4, dice.random() < 0.3
    made = _moulded(dice, f"DIP-{2 * count}_W{span}mm", (width, height), 4 + 3 * socket, [], 0)
    sites = [(x, y) for x in steps(2, span) for y in steps(count, 2.54)]
    shapes = [Shape(0, 0, span + 2.4, height + 0.5, BLACK, SATIN, 3)] * socket
    for x, y in sites:
        leg = Shape(x * (1 - 0.5 / span), y, 1.0, 1.3, SILVER, TIN, 3.2, "lead", 0.15, 0.2)
        shapes.append(leg._replace(angle=0 if x > 0 else 180, slope=(0, 0.2, 0.8)))
    notch = ink(0, 0.7 - height / 2, 1.5, 1.4, (14, 14, 14), 0.6)
    return replace(made, pads=holes(sites), shapes=(*shapes, *made.shapes, notch), play=0.1)
