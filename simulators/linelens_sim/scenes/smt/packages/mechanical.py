"""Connectors, switches, cans and the like."""

from dataclasses import replace
from random import Random

from linelens_sim.scenes.smt.model import (
    GLOSSY,
    MATT,
    SATIN,
    STEEL,
    TIN,
    Package,
    Pad,
    Pose,
    Shape,
    Text,
)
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
    lead,
    legend,
    mix,
    near,
    steps,
    tabs,
    two_pads,
    value_of,
    wire,
)


def crystal(dice: Random) -> Package:
    length, width = dice.choice(((2.5, 2.0), (3.2, 2.5), (5.0, 3.2), (7.0, 5.0), (11.4, 4.7)))
    can, lid = length > 10, near(dice, dice.choice((SILVER, SILVER, (205, 190, 150))))
    base = BLACK if can else dice.choice((GOLD, (120, 100, 80), (70, 60, 60)))
    top = body(
        length * 0.88,
        width * 0.84,
        lid,
        3.5 if can else 0.9,
        TIN,
        width * (0.42 if can else 0.1),
        0.4 if can else 0.1,
    )
    texts = legend(dice, length * 0.8, width * 0.8, mix(lid, BLACK, dice.uniform(0.3, 0.7)))
    corners = [(x, y) for x in steps(2, length * 0.7) for y in steps(2, width * 0.7)]
    pads = tuple(Pad(x, y, length * 0.42, width * 0.45) for x, y in corners)
    shapes = (Shape(0, 0, length, width, base, SATIN, 0.6, corner=0.15), top)
    return Package(
        "Y", value_of(texts), f"Crystal_SMD_{length}x{width}mm", "other", (length, width),
        two_pads(dice, length + 1, 3, 1.6) if can else pads, shapes, texts, turnable=True,
    )  # fmt: skip


def can(dice: Random) -> Package:
    size = dice.choice((4.0, 5.0, 6.3, 8.0, 10.0))
    paint, z = dice.choice((BLACK, BLACK, (190, 30, 50), (30, 60, 160), (110, 40, 130))), size
    shapes = [
        *tabs(size + 0.3, 0.5, 0.7),
        Shape(0, 0, size + 0.3, size + 0.3, BLACK, SATIN, 1.5, corner=size * 0.1),
    ]
    shapes.append(body(size, size, near(dice, SILVER), z, TIN, size / 2, size * 0.09))
    for x, span in ((0.27, 0.72), (0.34, 0.6), (0.41, 0.4)):
        shapes.append(ink(x * size, 0, size * 0.11, span * size, paint, size * 0.04))
    texts = tuple(
        t._replace(x=t.x - size * 0.1) for t in legend(dice, size * 0.6, size * 0.62, paint)
    )
    return Package(
        "C", value_of(texts), f"CP_Elec_{size:g}x{z:g}", "capacitor", (size + 0.3, size + 0.3),
        two_pads(dice, size + 1.5, size * 0.4, 1.3), tuple(shapes), texts, polarised=True, play=0.1,
    )  # fmt: skip


def choke(dice: Random) -> Package:
    size = dice.choice((2.5, 3.0, 4.0, 5.0, 6.0, 7.3, 10.0, 12.0))
    colour = near(dice, dice.choice(((60, 60, 62), (90, 90, 92), (125, 125, 125), (40, 40, 42))))
    corner = size * dice.choice((0.05, 0.15, 0.3, 0.5))
    shapes = [
        *tabs(size, 0.15, size * 0.5),
        body(size, size, colour, size * 0.55, MATT, corner, 0.25),
    ]
    if dice.random() < 0.4:
        shapes.append(ink(0, 0, size * 0.84, size * 0.84, mix(colour, BLACK, 0.6), size))
        shapes.append(ink(0, 0, size * 0.74, size * 0.74, colour, size))
    value = dice.choice(("100", "220", "4R7", "2R2", "101", "470", "1R0"))
    tone = dice.choice((BLACK, (200, 200, 200))) if colour[0] > 80 else (190, 190, 190)
    texts = (Text(value, 0, 0, size * 0.6, size * 0.28, tone, "value", 90),) * (
        dice.random() < 0.75
    )
    return Package(
        "L", value, f"L_{size}x{size}mm", "other", (size, size),
        two_pads(dice, size + 0.3, size * 0.28, size * 0.7), tuple(shapes), texts, turnable=True,
    )  # fmt: skip


def switch(dice: Random) -> Package:
    length, width = dice.choice(((6.0, 6.0), (4.5, 4.5), (4.2, 3.2), (6.0, 3.6)))
    sites = [(x, y) for x in steps(2, length + 1) for y in steps(2, width * 0.68)]
    shapes = [lead(x, y, 1.2, 0.65, 0.6, 0 if x > 0 else 180) for x, y in sites]
    shapes.append(Shape(0, 0, length, width, dice.choice((BLACK, WHITE)), SATIN, 2, corner=0.2))
    shapes.append(body(length * 0.96, width * 0.94, near(dice, SILVER, 0.2), 2.2, STEEL, 0.3))
    if length == width:
        shapes += [disc(x * 0.6, y, width * 0.16, BLACK, 2.5, SATIN, 0.3) for x, y in sites]
    shapes.append(
        disc(0, 0, width * 0.57, dice.choice((*PLASTICS[:5], GOLD, PLASTICS[8])), 3.5, SATIN, 0.35)
    )
    pads = tuple(Pad(x * 1.06, y, 1.7, 1.1) for x, y in sites)
    return Package(
        "SW", "SW_Push", f"SW_Push_{length}x{width}mm", "other", (length, width), pads,
        tuple(shapes), turnable=True,
    )  # fmt: skip


def trimmer(dice: Random) -> Package:
    length, width = dice.choice(((6.8, 6.8), (6.5, 7.0), (9.5, 9.5), (9.5, 4.8), (3.8, 3.6)))
    colour = near(
        dice,
        dice.choice(((70, 125, 235), (40, 85, 190), (90, 150, 240), *PLASTICS[2:5], PLASTICS[10])),
    )
    long, z = length > width * 1.5, min(width, 5)
    size, dark = width * dice.uniform(0.38, 0.55), mix(colour, BLACK, dice.uniform(0.15, 0.4))
    x, y = (length * 0.33, width * 0.15) if long else (0, -width * dice.uniform(0, 0.08))
    shapes = [body(length, width, colour, z, SATIN, 0.2, 0.2)]
    for turn in range(-225, 46, 27) if not long and dice.random() < 0.6 else ():
        tick = ink(*Pose(x, y, turn).at(size * 0.65, 0), size * 0.2, 0.14, dark)
        shapes.append(tick._replace(angle=turn))
    head = dice.choice((SILVER, SILVER, GOLD, WHITE, (225, 205, 175)))
    shapes.append(disc(x, y, size, head, z, dice.choice((STEEL, TIN)), 0.2))
    for turn in (0, 90)[: dice.choice((1, 2, 2))]:
        slot = ink(x, y, size * 0.94, size * 0.2, mix(head, BLACK, 0.72))
        shapes.append(slot._replace(role="screw", angle=turn))
    texts = (
        Text(code(dice, 4), -long * 1.5, width * 0.37, length * 0.5, width * 0.13, dark, "lot"),
    )
    pads = holes(
        [(-length * 0.3, width * 0.1), (0, -width * 0.28), (length * 0.3, width * 0.1)], 1.4
    )
    return Package(
        "RV", "10k", f"Potentiometer_{length}x{width}mm", "other", (length, width), pads,
        tuple(shapes), texts, polarised=long, play=0.25,
    )  # fmt: skip


def shell(dice: Random) -> Package:
    """A socket or a module in sheet metal."""
    length, width, z = dice.choice(
        (
            (5.5, 7.6, 2.6),
            (7.3, 9.0, 3.2),
            (9.5, 14.5, 6),
            (14, 14.5, 1.9),
            (16, 12, 3),
            (20, 16, 12),
        )
    )
    rows = steps(int(width * 0.6 / (pitch := dice.choice((0.65, 0.8, 1.1)))), pitch)
    shapes = [lead(-length / 2 - 0.35, y, 0.9, pitch * 0.42, 0.3, 180) for y in rows]
    colour = near(dice, dice.choice((SILVER, SILVER, (185, 175, 160), GOLD)))
    shapes.append(
        body(length, width, colour, z, dice.choice((STEEL, TIN)), 0.25, min(0.7, z * 0.2))
    )
    for _ in range(dice.randint(1, 4)):
        x, y = dice.uniform(-0.35, 0.35) * length, dice.uniform(0.1, 0.35) * width
        cut = dice.uniform(0.4, length * 0.25), dice.uniform(0.3, 1.2)
        tone = mix(colour, BLACK, dice.uniform(0.5, 1))
        shapes += [ink(x, side * y, *cut, tone, 0.1) for side in (-1, 1)]
    pads = [Pad(-length / 2 - 0.4, y, 1.4, pitch * 0.6) for y in rows]
    pads += [Pad(x, y, 1.8, 1.5) for x in steps(2, length * 0.5) for y in steps(2, width + 0.6)]
    return Package(
        "J", code(dice, 6), f"Socket_{length}x{width}mm", "connector", (length, width), tuple(pads),
        tuple(shapes), edge=length / 2 - dice.uniform(0, 1.5) if dice.random() < 0.75 else None,
    )  # fmt: skip


def housing(dice: Random) -> Package:
    """A plastic connector or a terminal block."""
    pitch = dice.choice((1.0, 1.25, 2.0, 2.5, 2.54, 3.5, 5.0))
    rows = steps(dice.randint(2, 3 if pitch > 3 else 10), pitch)
    length, width = (
        min(8.5, pitch * dice.uniform(1.5, 2.5) + 1.5),
        len(rows) * pitch + 2 * (pitch < 3),
    )
    colour, z = near(dice, dice.choice(PLASTICS)), min(9, pitch * 3)
    dark, smd = mix(colour, BLACK, dice.uniform(0.3, 0.6)), pitch < 2
    shapes = [lead(-length / 2 - 0.4, y, 1, pitch * 0.3, 0.3, 180) for y in rows if smd]
    shapes.append(body(length, width, colour, z, SATIN, 0.2, 0.2))
    shapes.append(ink(length * 0.42, 0, length * 0.16, width * 0.4, dark))
    if pitch > 3:
        for y in rows:
            shapes.append(disc(0, y, pitch * 0.7, SILVER, z, STEEL, 0.6))
            shapes.append(ink(0, y, pitch * 0.66, 0.5, (50, 50, 50))._replace(role="screw"))
    elif not smd or dice.random() < 0.5:
        shapes.append(Shape(0, 0, length - 1.5, width - 1.4, dark, MATT, z * 0.5))
        metal = dice.choice((SILVER, GOLD))
        columns = steps(2, 2.54) if length > 6.5 else [-0.3]
        shapes += [
            _pin(x, y, metal, z * 0.8, min(0.64, pitch * 0.35)) for x in columns for y in rows
        ]
    lands = tuple(Pad(-length / 2 - 0.4, y, 1.6, pitch * 0.55) for y in rows)
    return Package(
        "J", f"Conn_01x{len(rows):02}",
        f"Connector_1x{len(rows):02}_P{pitch:.2f}mm_{length:.1f}x{width:.1f}mm",
        "connector", (length, width), lands if smd else holes([(0, y) for y in rows]),
        tuple(shapes),
        polarised=smd, play=0 if smd else 0.15,
    )  # fmt: skip


def _pin(x: float, y: float, colour: tuple[float, float, float], z: float, size: float) -> Shape:
    return Shape(x, y, size, size, colour, STEEL, z, "lead", 0.1, size * 0.4)


def header(dice: Random) -> Package:
    count, columns, pitch = (
        dice.randint(2, 10),
        dice.choice((1, 1, 2)),
        dice.choice((2.54, 2.54, 2.0)),
    )
    colour = near(dice, dice.choice((BLACK,) * 20 + PLASTICS))
    metal, female = dice.choice((SILVER, GOLD)), dice.random() < 0.3
    sites = [(x, y) for x in steps(columns, pitch) for y in steps(count, pitch)]
    z = 8 if female else 2.5
    block = body(columns * pitch, pitch, colour, z, SATIN, 0.05 if female else 0.45, 0.2)
    shapes = [block._replace(y=y) for y in steps(count, pitch)]
    for x, y in sites:
        shapes.append(
            ink(x, y, 1.1, 1.1, mix(colour, (0, 0, 0), 0.7))
            if female
            else _pin(x, y, metal, 8, 0.66)
        )
    name = f"Pin{'Socket' if female else 'Header'}_{columns}x{count:02}_P{pitch:.2f}mm_Vertical"
    return Package(
        "J", f"Conn_{columns:02}x{count:02}", name, "connector", (columns * pitch, count * pitch),
        holes(sites, pitch * 0.66), tuple(shapes), play=0.15,
    )  # fmt: skip


def angled_header(dice: Random) -> Package:
    rows, reach = steps(dice.choice((2, 3, 3, 4, 4, 5, 6, 8)), 2.54), dice.uniform(5.5, 8.5)
    metal, lying = dice.choice((SILVER, SILVER, GOLD)), dice.random() < 0.5
    block = body(2.5, 2.54, near(dice, BLACK, 0.3), 2.5, SATIN, 0.4, 0.25)
    back = -2.8 if lying else 0
    pins = [wire((back + reach) / 2, y, reach - back + 0.5, 0.64, 2 if lying else 4) for y in rows]
    pins = [pin._replace(colour=metal, bevel=0.16, slope=(-0.7, *[0.0] * 8, 0.3)) for pin in pins]
    blocks = [block._replace(y=y) for y in rows]
    return Package(
        "J", f"Conn_01x{len(rows):02}", f"PinHeader_1x{len(rows):02}_P2.54mm_Horizontal",
        "connector",
        (2.5, 2.54 * len(rows)), holes([(back, y) for y in rows]),
        tuple(pins + blocks if lying else blocks + pins), play=0.2, edge=dice.uniform(1.3, 2.5),
    )  # fmt: skip


def anything(dice: Random) -> Package:
    """Random shapes and colours, for the parts that nobody thought of."""

    def colour() -> tuple[float, float, float]:
        wild = dice.uniform(10, 245), dice.uniform(10, 245), dice.uniform(10, 245)
        return near(dice, dice.choice((wild, wild, SILVER, *EPOXIES[:2], dice.choice(PLASTICS))))

    length = round(1.5 * 10 ** dice.random(), 1)
    width, finishes = round(length * dice.uniform(0.4, 1), 1), (MATT, SATIN, GLOSSY, TIN, STEEL)
    z, main = width * dice.uniform(0.2, 0.9), colour()
    rows = steps(count := dice.randint(1, max(1, int(width / 1.3))), width / count)
    sites = [(x, y) for x in steps(2, length + 0.3) for y in rows]
    thick = min(2, width / count * 0.5)
    shapes = [lead(x, y, 0.8, thick, 0.3, 0 if x > 0 else 180) for x, y in sites]
    corner, bevel = (width * dice.choice((0.02, 0.05, 0.15, 0.5)) for _ in range(2))
    shapes.append(body(length, width, main, z, dice.choice(finishes), corner, bevel))
    for _ in range(dice.randint(0, 5)):
        across, down = dice.uniform(0.08, 0.7) * length, dice.uniform(0.08, 0.9) * width
        x, y = dice.uniform(-0.4, 0.4) * (length - across), dice.uniform(-0.4, 0.4) * (width - down)
        piece = Shape(
            x, y, across, down, colour(), dice.choice(finishes), z * dice.uniform(0.9, 1.2)
        )
        piece = piece._replace(corner=dice.choice((0.05, 9)), bevel=dice.choice((0.1, down / 2)))
        stripes = steps(dice.randint(3, 8), across / 8) if dice.random() < 0.3 else []
        shapes += [piece._replace(x=x + at, width=across / 12) for at in stripes] or [piece]
    pads = tuple(Pad(x, y, 1.3, thick * 1.25) for x, y in sites)
    made = Package(
        "X",
        code(dice, 5),
        f"Part_{length}x{width}mm",
        "other",
        (length, width),
        pads,
        tuple(shapes),
    )
    if dice.random() < 0.4:
        texts = legend(dice, length * 0.8, width * 0.8, contrasting(main))
        return replace(made, texts=texts, value=value_of(texts))
    return made
