"""Surface-mount parts with two ends."""

from random import Random

from linelens_sim.scenes.smt.model import GLOSSY, MATT, SATIN, TIN, Package, Pad, Shape, Text
from linelens_sim.scenes.smt.packages.pieces import (
    BLACK,
    EPOXIES,
    GOLD,
    SILVER,
    WHITE,
    body,
    code,
    ends,
    ink,
    laser,
    legend,
    mix,
    near,
    steps,
    tabs,
    two_pads,
    value_of,
)

SIZES = {
    "0201": (0.6, 0.3, "0603"), "0402": (1.0, 0.5, "1005"), "0603": (1.6, 0.8, "1608"),
    "0805": (2.0, 1.25, "2012"), "1206": (3.2, 1.6, "3216"), "1210": (3.2, 2.5, "3225"),
    "2010": (5.0, 2.5, "5025"), "2512": (6.3, 3.2, "6332"),
}  # fmt: skip
_E12 = ("10", "10", "10", "12", "15", "18", "22", "27", "33", "39", "47", "56", "68", "82")
_BROWNS = (
    (128, 84, 60), (165, 115, 70), (190, 145, 95), (205, 175, 130), (215, 198, 165),
    (150, 120, 100), (170, 130, 60), (145, 125, 110), (105, 80, 62),
)  # fmt: skip
_GREYS = ((190, 185, 180), (160, 155, 155), (205, 195, 190), (150, 140, 150), (215, 212, 200))
_FERRITES = ((45, 45, 48), (62, 62, 66), (80, 78, 78), (36, 34, 34))


def _chip(
    dice: Random,
    prefix: str,
    size: str,
    kind: str,
    value: str,
    shapes: list[Shape],
    texts: tuple[Text, ...] = (),
    shades: tuple[tuple[float, float, float], ...] = (),
    polarised: bool = False,
) -> Package:
    length, width, metric = SIZES[size]
    footprint = f"{'LED' if kind == 'led' else prefix}_{size}_{metric}Metric"
    pads = two_pads(dice, length, min(length * 0.24, 0.7), width)
    return Package(
        prefix, value, footprint, kind, (length, width), pads, tuple(shapes), texts,
        polarised=polarised, turnable=kind != "led", shades=shades,
    )  # fmt: skip


def _resistance(dice: Random) -> str:
    pair = dice.choice(_E12)
    codes = (
        f"{pair}{dice.randrange(6)}",
        f"{pair}0{dice.randrange(4)}",
        f"{dice.randint(1, 96):02}{dice.choice('ABCDXY')}",
        f"{pair[0]}R{pair[1]}",
        "0",
    )
    return dice.choices(codes, (12, 3, 3, 1, 1))[0]


def resistor(dice: Random, size: str) -> Package:
    length, width, _ = SIZES[size]
    z, cap, value = (
        min(0.55, width * 0.6),
        min(length * dice.uniform(0.13, 0.21), 0.7),
        _resistance(dice),
    )
    coats = EPOXIES if dice.random() < 0.88 else (dice.choice(((30, 70, 130), (30, 95, 75))),)
    coat = body(length - 1.8 * cap, width * dice.uniform(0.84, 1), dice.choice(coats), z, SATIN)
    substrate = Shape(0, 0, length - 0.04, width, (205, 203, 195), MATT, z, bevel=0.03)
    shapes = [substrate, coat._replace(bevel=0.05), *ends(dice, length, width, cap, z)]
    texts: tuple[Text, ...] = ()
    if length > 1.5 and dice.random() < 0.85:
        span = (length - 2 * cap) * min(0.84, 0.28 * len(value))
        colour = near(dice, dice.choice((WHITE, (205, 200, 180), (180, 180, 180))))
        texts = (Text(value, 0, 0, span, width * dice.uniform(0.48, 0.7), colour, "value"),)
    return _chip(dice, "R", size, "resistor", value, shapes, texts, coats)


def capacitor(dice: Random, size: str) -> Package:
    length, width, _ = SIZES[size]
    z, cap = min(width, 1.8) * dice.uniform(0.7, 1), min(length * dice.uniform(0.18, 0.28), 0.75)
    shades = _BROWNS if dice.random() < 0.8 else _GREYS
    colour = near(dice, dice.choice(shades))
    shapes = [body(length - cap, width * 0.95, colour, z, bevel=width * 0.14)]
    shapes += ends(dice, length, width, cap, z)
    value = dice.choice(_E12) + dice.choice(("pF", "nF", "0nF", "uF"))
    return _chip(dice, "C", size, "capacitor", value, shapes, shades=shades)


def inductor(dice: Random, size: str) -> Package:
    length, width, _ = SIZES[size]
    shades = _FERRITES if dice.random() < 0.75 else (dice.choice((WHITE, (60, 110, 190))),)
    shapes = [body(length * 0.8, width * 0.96, dice.choice(shades), width * 0.8)]
    shapes += ends(dice, length, width, min(length * 0.2, 0.7), width * 0.8)
    return _chip(dice, "L", size, "other", f"{dice.choice(_E12)}uH", shapes, shades=shades)


def chip_led(dice: Random, size: str) -> Package:
    length, width, _ = SIZES[size]
    tints = (WHITE, WHITE, (225, 225, 205), (235, 215, 90), (200, 205, 200), (225, 170, 150))
    colour, green = near(dice, dice.choice(tints), 0.06), (30, 150, 110)
    plating = dice.choice((GOLD, SILVER, SILVER))
    shapes = [Shape(0, 0, length, width, plating, TIN, 0.25)]
    lens = body(length * dice.uniform(0.58, 0.75), width, colour, 0.7, GLOSSY, bevel=width * 0.2)
    shapes.append(lens)
    for _ in range(3):
        spot = [dice.uniform(-0.15, 0.15) * length, dice.uniform(-0.2, 0.2) * width]
        tone = mix(colour, dice.choice((GOLD, (90, 80, 70), WHITE)), dice.uniform(0.2, 0.7))
        side = width * dice.uniform(0.15, 0.4)
        shapes.append(ink(spot[0], spot[1], side * 1.3, side, tone, 0.05)._replace(role="loose"))
    clear = length > 1.5 and dice.random() < 0.4
    mark = mix(colour, green, dice.uniform(0.7, 1) if clear else dice.uniform(0.1, 0.45))
    for y in (0,) if clear else steps(2, width * 0.7):
        shapes.append(
            ink(-lens.width * 0.4, y, length * 0.12, width * (0.9 if clear else 0.2), mark)
        )
    value = dice.choice(("RED", "GREEN", "BLUE", "YELLOW", "WHITE"))
    return _chip(dice, "D", size, "led", value, shapes, polarised=clear)


def top_led(dice: Random) -> Package:
    length, width = dice.choice(((3.2, 2.8), (5.0, 5.0), (2.0, 2.0)))
    window = near(dice, dice.choice(((225, 195, 70), (190, 190, 175), (205, 205, 200))))
    shapes = [*tabs(length, 0.2, width * 0.75), body(length, width, near(dice, WHITE), 1.7)]
    shapes.append(Shape(0, 0, width * 0.82, width * 0.82, window, GLOSSY, 1.7, corner=9, bevel=0.2))
    for x, y in ((0, 0), (-0.2, 0.12), (0.2, 0.1)) if window[2] > 120 else ():
        die = ink(x * width, y * width, width * 0.14, width * 0.18, (110, 95, 80), 0.1)
        shapes.append(die._replace(role="loose"))
    notch = ink(-length * 0.42, -width * 0.42, width * 0.25, 0.1, (170, 170, 160))
    return Package(
        "D", "LED", f"LED_PLCC_{length}x{width}mm", "led", (length, width),
        two_pads(dice, length + 0.4, 0.8, width * 0.75), (*shapes, notch._replace(angle=-45)),
    )  # fmt: skip


def array(dice: Random) -> Package:
    width, pitch = dice.choice(((1.6, 0.8), (1.0, 0.5)))
    value, rows = _resistance(dice), steps(4, pitch)
    shapes = [body(width * 0.7, pitch * 4, dice.choice(EPOXIES), 0.5, SATIN)]
    sites = [(x, y) for x in steps(2, width * 0.8) for y in rows]
    shapes += [Shape(x, y, width * 0.22, pitch * 0.62, SILVER, TIN, 0.5) for x, y in sites]
    pads = tuple(Pad(x * 1.25, y, width * 0.5, pitch * 0.6) for x, y in sites)
    texts = (Text(value, 0, 0, pitch * 0.65 * len(value), width * 0.42, WHITE, "value", 90),)
    footprint = f"R_Array_Convex_4x{'0603' if pitch > 0.6 else '0402'}"
    return Package(
        "RN", value, footprint, "resistor", (width, pitch * 4), pads, tuple(shapes), texts,
        turnable=True, shades=EPOXIES,
    )  # fmt: skip


def diode(dice: Random) -> Package:
    name, length, width, reach, tab = dice.choice((
        ("SOD-523", 1.2, 0.8, 0.2, 0.3), ("SOD-323", 1.7, 1.25, 0.4, 0.3),
        ("SOD-123", 2.7, 1.6, 0.5, 0.6), ("SMA", 4.3, 2.6, 0.45, 1.5), ("SMB", 4.3, 3.6, 0.5, 2.0),
    ))  # fmt: skip
    colour = dice.choice(EPOXIES)
    tone = mix(laser(dice, colour), WHITE, 0.2)
    shapes = [*tabs(length, reach, tab), body(length, width, colour, width * 0.7, bevel=0.2)]
    shapes.append(ink(-length * 0.33, 0, length * dice.uniform(0.07, 0.16), width * 0.8, tone))
    texts = tuple(
        t._replace(x=t.x + length * 0.1)
        for t in legend(dice, length * 0.7, min(width, length * 0.7), tone)
    )
    pads = two_pads(dice, length + 2 * reach, reach + 0.3, tab + 0.25)
    return Package(
        "D", value_of(texts), f"D_{name}", "diode", (length, width), pads, tuple(shapes), texts,
        polarised=True, shades=EPOXIES,
    )  # fmt: skip


def melf(dice: Random) -> Package:
    name, length, width = dice.choice((("MiniMELF", 3.5, 1.45), ("MELF", 5.0, 2.4)))
    colour = near(dice, dice.choice(((205, 85, 40), (190, 60, 35), (215, 125, 70))))
    shapes = [body(length - 0.3, width * 0.95, colour, width, GLOSSY, 0.1, width / 2)]
    shapes.append(
        ink(0, 0, length * 0.08, width * 0.7, mix(colour, BLACK, 0.5))._replace(role="loose")
    )
    shapes.append(
        ink(-length * 0.25, 0, length * 0.17, width * 0.95, dice.choice((BLACK, (30, 60, 150))))
    )
    shapes += [end._replace(bevel=0.2) for end in ends(dice, length, width, 0.42, width)]
    pads = two_pads(dice, length, 0.7, width)
    return Package(
        "D",
        code(dice, 6),
        f"D_{name}",
        "diode",
        (length, width),
        pads,
        tuple(shapes),
        polarised=True,
    )


def tantalum(dice: Random) -> Package:
    length, width = dice.choice(((3.2, 1.6), (3.5, 2.8), (6.0, 3.2), (7.3, 4.3)))
    yellow = dice.random() < 0.65
    colour = near(dice, dice.choice(((225, 175, 60), (225, 150, 55))) if yellow else EPOXIES[1])
    tone = near(dice, (150, 75, 30) if yellow else (185, 185, 180))
    shapes = [*tabs(length, 0.15, width * 0.6), body(length, width, colour, width * 0.7, bevel=0.2)]
    shapes.append(ink(-length * 0.37, 0, length * 0.15, width * 0.88, tone))
    texts = tuple(
        t._replace(x=t.x + length * 0.08) for t in legend(dice, length * 0.8, width, tone)
    )
    footprint = f"CP_EIA-{length * 10:.0f}{width * 10:.0f}-{width * 7:.0f}"
    pads = two_pads(dice, length + 0.4, length * 0.25, width * 0.7)
    return Package(
        "C", value_of(texts), footprint, "capacitor", (length, width), pads, tuple(shapes), texts,
        polarised=True,
    )  # fmt: skip
