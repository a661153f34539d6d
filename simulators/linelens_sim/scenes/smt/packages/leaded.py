"""Parts that stand or lie on wires."""

from random import Random

from linelens_sim.scenes.smt.model import GLOSSY, MATT, SATIN, STEEL, TIN, Package, Shape, Text
from linelens_sim.scenes.smt.packages.pieces import (
    BLACK,
    EPOXIES,
    GOLD,
    PLASTICS,
    SILVER,
    WHITE,
    body,
    code,
    contrasting,
    disc,
    holes,
    ink,
    legend,
    mix,
    near,
    steps,
    value_of,
    wire,
)

_BANDS = (
    BLACK, (105, 60, 35), (195, 40, 35), (230, 120, 30), (230, 200, 50), (40, 130, 60),
    (40, 70, 170), (120, 60, 150), (130, 130, 130), WHITE,
)  # fmt: skip
_CLEAR = (205, 208, 205)
_LENSES = (
    _CLEAR,
    _CLEAR,
    _CLEAR,
    (14, 13, 18),
    (14, 13, 18),
    (205, 30, 30),
    (40, 170, 60),
    (230, 190, 40),
)
_THROUGH = "through-hole"


def axial(dice: Random) -> Package:
    length, width = dice.choice(((3.4, 1.8), (6.3, 2.4), (6.3, 2.4), (5.0, 2.7), (9.0, 3.4)))
    span, diode = length + dice.uniform(2.5, 5), dice.random() < 0.35
    coats = (
        (BLACK, (205, 95, 50))
        if diode
        else ((210, 180, 130), (90, 150, 200), (150, 155, 150), (90, 170, 130))
    )
    colour = near(dice, dice.choice(coats))
    shapes = [
        wire(side * span / 4, 0, span / 2 + 0.4, 0.55, width / 2, 90 - 90 * side)
        for side in (-1, 1)
    ]
    barrel = body(
        length,
        width * (1 if diode else 0.86),
        colour,
        width,
        dice.choice((SATIN, GLOSSY)),
        0.3,
        width / 2,
    )
    shapes.append(barrel)
    figures = [dice.randrange(10) for _ in range(3)]
    if diode:
        shapes.append(
            ink(
                -length * 0.33,
                0,
                length * 0.15,
                width,
                (190, 190, 190) if colour[0] < 99 else BLACK,
            )
        )
    else:
        bulge = barrel._replace(width=length * 0.3, height=width, corner=width * 0.35)
        shapes += [bulge._replace(x=x) for x in steps(2, length * 0.7)]
        tones = [*(_BANDS[figure] for figure in figures), GOLD]
        for x, tone in zip(steps(4, length * 0.2), tones, strict=True):
            shapes.append(ink(x, 0, length * 0.09, width * 0.88, tone))
    prefix = "D" if diode else "R"
    return Package(
        prefix, "".join(map(str, figures)), f"{prefix}_Axial_L{length}mm_D{width}mm_P{span:.2f}mm",
        _THROUGH, (length, width), holes([(x, 0) for x in steps(2, span)]), tuple(shapes),
        polarised=diode, turnable=not diode, play=0.4,
    )  # fmt: skip


def radial(dice: Random) -> Package:
    size = dice.choice((4.0, 5.0, 6.3, 8.0, 10.0, 13.0))
    sleeves = (
        BLACK,
        BLACK,
        (25, 45, 120),
        (25, 95, 70),
        (85, 50, 35),
        (70, 140, 200),
        (90, 40, 110),
    )
    z, top = size * 1.4, near(dice, SILVER)
    shapes = [body(size, size, near(dice, dice.choice(sleeves)), z, GLOSSY, size / 2, size * 0.14)]
    shapes.append(
        ink(
            size * 0.39,
            0,
            size * 0.19,
            size * 0.36,
            dice.choice(((195, 195, 195), GOLD)),
            size * 0.06,
        )
    )
    shapes.append(disc(0, 0, size * dice.uniform(0.58, 0.74), top, z, TIN, 0.1))
    for turn in (0, 90) if size > 5 else ():
        vent = ink(0, 0, size * 0.55, 0.22, mix(top, BLACK, 0.5))
        shapes.append(vent._replace(role="screw", angle=turn))
    return Package(
        "C", f"{dice.choice((10, 47, 100, 470))}uF", f"CP_Radial_D{size}mm_P{size * 0.4:.2f}mm",
        _THROUGH,
        (size, size), holes([(x, 0) for x in steps(2, size * 0.42)], 1.4), tuple(shapes),
        polarised=True, play=0.6,
    )  # fmt: skip


def dipped(dice: Random) -> Package:
    """A disc capacitor, a varistor or a fuse, seen edge on."""
    length = round(dice.uniform(3.5, 11), 1)
    width = round(dice.uniform(2, 2 + length * 0.25), 1)
    coats = ((40, 110, 210), (205, 130, 50), (225, 185, 60), (150, 55, 40), (40, 120, 80), BLACK)
    shape = body(
        length, width, near(dice, dice.choice(coats)), length, GLOSSY, width / 2, width / 2
    )
    return Package(
        "C", code(dice, 3), f"C_Disc_D{length}mm_W{width}mm", _THROUGH, (length, width),
        holes([(x, 0) for x in steps(2, length * 0.65)]), (shape,), turnable=True, play=0.9,
    )  # fmt: skip


def box(dice: Random) -> Package:
    """A film capacitor, a relay or a taped transformer."""
    length = round(dice.uniform(7, 19), 1)
    width, colour = round(length * dice.uniform(0.3, 0.9), 1), near(dice, dice.choice(PLASTICS))
    z = min(14, width * 1.5)
    shapes = [body(length, width, colour, z, dice.choice((SATIN, GLOSSY)), 0.35, 0.35)]
    texts = legend(dice, length * 0.9, width * 0.9, mix(colour, contrasting(colour), 0.7))
    value = value_of(texts)
    if width > 9 and dice.random() < 0.6:
        tape = near(dice, dice.choice(PLASTICS[5:]))
        shapes.append(Shape(0, 0, length * 0.6, width * 0.94, tape, GLOSSY, z, corner=0.5, bevel=3))
        shapes.append(
            Shape(
                0, 0, length, width * 0.35, dice.choice((tape, EPOXIES[2])), SATIN, z + 1, bevel=0.5
            )
        )
        texts = ()
    return Package(
        "C", value, f"C_Rect_L{length}mm_W{width}mm", _THROUGH, (length, width),
        holes([(x, 0) for x in steps(2, length - 2.5)], 2), tuple(shapes), texts, turnable=True,
        play=0.35,
    )  # fmt: skip


def transistor(dice: Random) -> Package:
    colour, style = dice.choice(EPOXIES), dice.choice(("TO-92", "TO-92", "upright", "flat"))
    sites = [(x, 0.0) for x in steps(3, 2.54)]
    texts: tuple[Text, ...] = ()
    if style == "TO-92":
        size, sites = (4.7, 3.7), [(x, 2.6 * (colour[0] > 45)) for x, _ in sites]
        shapes = [wire(x * 0.8, y / 2, y + 0.6, 0.45, 2, 90) for x, y in sites]
        shapes.append(body(4.7, 3.7, colour, 6, SATIN, 1.85, 0.3))
        shapes.append(body(4.6, 1.9, colour, 6, SATIN, 0.2, 0.02)._replace(y=0.9))
    elif style == "upright":
        size = (10.0, 4.5)
        shapes = [
            body(10, 3.3, colour, 12)._replace(y=0.6),
            Shape(0, -1.6, 10, 1.3, SILVER, STEEL, 17),
        ]
    else:
        size, sites = (10.0, 15.0), [(x, 11.0) for x, _ in sites]
        shapes = [wire(x, 9.2, 4, 0.8, 2, 90) for x, _ in sites]
        shapes += [
            Shape(0, -4.3, 10, 6.4, SILVER, TIN, 1.3),
            ink(0, -4.6, 3.6, 3.6, (45, 45, 40), 2),
        ]
        shapes.append(body(10, 9, colour, 4.5, bevel=0.3)._replace(y=3))
        texts = tuple(t._replace(y=t.y + 3) for t in legend(dice, 9, 8, (150, 150, 145)))
    name = (
        "TO-92_Inline_Wide"
        if style == "TO-92"
        else f"TO-220-3_{'Horizontal' if texts else 'Vertical'}"
    )
    return Package(
        "Q", value_of(texts) if texts else code(dice, 6), name, _THROUGH, size, holes(sites),
        tuple(shapes), texts, polarised=style != "flat", shades=EPOXIES, play=0.3 if texts else 0.8,
    )  # fmt: skip


def led(dice: Random, lying: bool = False) -> Package:
    size, colour = dice.choice((3.0, 5.0, 5.0)), dice.choice(_LENSES)
    length, black = size * (1.7 if lying else 1), colour[0] < 20
    opacity = (
        1 if black else dice.uniform(0.35, 0.65) if colour == _CLEAR else dice.uniform(0.7, 0.95)
    )
    lens = body(length, size, colour, size + 1, GLOSSY, size / 2, size / 2)._replace(
        opacity=opacity
    )
    back, rows = -length / 2 - dice.uniform(2, 4.5), steps(2, 2.54)
    shapes = []
    if lying:
        shapes += [
            wire((back - length * 0.2) / 2, y, -back - length * 0.2 + 0.4, 0.5, 2, 180)
            for y in rows
        ]
        shapes.append(
            lens._replace(x=-length * 0.25, width=length / 2, corner=0.1, opacity=opacity**2)
        )
    shapes.append(lens)
    if lying:
        shapes.append(
            lens._replace(x=0.45 - length / 2, width=0.9, height=size * 1.14, corner=0.15)
        )
    for index in range(0 if black else 9):
        x, y = dice.uniform(-0.33, 0.2) * length, dice.uniform(-0.3, 0.3) * size
        tone = mix(
            colour, dice.choice((BLACK, (255, 255, 255), (255, 255, 255))), dice.uniform(0.4, 1)
        )
        across = size * (dice.uniform(0.15, 0.3) if index < 3 else dice.uniform(0.03, 0.09))
        glint = Shape(
            x, y, length * dice.uniform(0.15, 0.4), across, tone, MATT, role="loose", corner=0.1
        )
        shapes.append(
            glint._replace(angle=dice.choice((0, 0, 90, 40)), opacity=dice.uniform(0.5, 0.9))
        )
    pads = holes([(back, y) for y in rows] if lying else [(x, 0) for x in rows], 1.7)
    return Package(
        "D", "LED", f"LED_D{size}mm" + "_Horizontal" * lying, "led", (length, size), pads,
        tuple(shapes),
        play=1 if lying else 0.6, edge=dice.uniform(-0.5, 1) - length / 2 if lying else None,
    )  # fmt: skip
