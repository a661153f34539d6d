"""What packages are made of."""

from random import Random
from string import ascii_uppercase, digits

from linelens_sim.scenes.smt.model import (
    MATT,
    STEEL,
    TIN,
    Colour,
    Finish,
    Pad,
    Shape,
    Text,
)

SILVER, GOLD, WHITE, BLACK = (218, 212, 204), (222, 184, 105), (235, 233, 226), (24, 23, 24)
EPOXIES = ((26, 25, 26), (38, 36, 37), (48, 44, 42), (56, 57, 62), (44, 38, 34), (70, 70, 74))
PLASTICS = (
    BLACK, BLACK, (40, 40, 42), WHITE, (222, 212, 180), (40, 90, 200), (85, 140, 240),
    (40, 150, 90), (200, 40, 40), (230, 195, 50), (230, 120, 40), (130, 132, 135), (25, 110, 120),
)  # fmt: skip
_GULL_WING = (0.0, 0.1, 0.75, 0.8, 0.1, 0.0, 0.35)


def near(dice: Random, colour: Colour, spread: float = 0.1) -> Colour:
    gain = 1 + dice.uniform(-spread, spread)
    red, green, blue = (
        min(255, c * gain * (1 + dice.uniform(-spread, spread) / 3)) for c in colour
    )
    return red, green, blue


def mix(one: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (a + (b - a) * share for a, b in zip(one, other, strict=True))
    return red, green, blue


def contrasting(colour: Colour) -> Colour:
    return BLACK if sum(colour) > 400 else WHITE


def code(dice: Random, length: int) -> str:
    letters = dice.randint(0, min(3, length))
    start = dice.choices(ascii_uppercase, k=letters)
    return "".join(start + dice.choices(digits * 6 + ascii_uppercase, k=length - letters))


def steps(count: int, pitch: float) -> list[float]:
    return [(index - (count - 1) / 2) * pitch for index in range(count)]


def body(
    width: float,
    height: float,
    colour: Colour,
    z: float,
    finish: Finish = MATT,
    corner: float = 0.05,
    bevel: float = 0.12,
) -> Shape:
    return Shape(0, 0, width, height, colour, finish, z, "body", corner, bevel)


def disc(
    x: float, y: float, size: float, colour: Colour, z: float, finish: Finish, bevel: float = 0.15
) -> Shape:
    return Shape(x, y, size, size, colour, finish, z, "solid", size / 2, bevel)


def ink(
    x: float, y: float, width: float, height: float, colour: Colour, corner: float = 0.01
) -> Shape:
    return Shape(x, y, width, height, colour, role="print", corner=corner)


def lead(
    x: float, y: float, length: float, width: float, z: float, angle: float = 0, bent: bool = True
) -> Shape:
    """It leaves the body towards `angle`."""
    slope = _GULL_WING if bent else ()
    return Shape(x, y, length, width, SILVER, STEEL, z, "lead", 0.04, width / 4, angle, 1, slope)


def wire(x: float, y: float, length: float, width: float, z: float, angle: float = 0) -> Shape:
    return Shape(x, y, length, width, SILVER, STEEL, z, "lead", width / 3, width / 2, angle)


def ends(dice: Random, length: float, width: float, cap: float, z: float) -> list[Shape]:
    """The plated ends of a chip."""
    colour = near(dice, dice.choice((SILVER, (190, 186, 180), (235, 232, 225))))
    finish = Finish(dice.uniform(0.5, 1), dice.uniform(0.15, 0.7))
    round_off = min(cap * dice.uniform(0.2, 0.5), 0.2)
    return [
        Shape(x, 0, cap, width, colour, finish, z, "solid", round_off * 0.7, round_off)
        for x in steps(2, length - cap)
    ]


def tabs(length: float, reach: float, width: float) -> list[Shape]:
    """Flat leads from under both ends of a body."""
    return [
        lead(side * (length + reach - 0.1) / 2, 0, reach + 0.1, width, 0.3, 90 - 90 * side, False)
        ._replace(finish=TIN)
        for side in (-1, 1)
    ]  # fmt: skip


def two_pads(dice: Random, span: float, length: float, width: float) -> tuple[Pad, ...]:
    """Under terminals of this length and width, whose tips are `span` apart."""
    toe = dice.choice((0.3, 0.45, 0.45, 0.8)) * dice.uniform(0.5, 1.1) * min(1.6, span / 1.6) ** 0.8
    inner = length * dice.uniform(1, 1.35)
    width *= dice.choice((1, 1.1, 1.2, 1.3, 1.45 if span < 4 else 1))
    return tuple(Pad(x, 0, toe + inner, width) for x in steps(2, span + toe - inner))


def holes(points: list[tuple[float, float]], size: float = 1.6) -> tuple[Pad, ...]:
    return tuple(Pad(x, y, size, size, size * 0.55) for x, y in points)


def laser(dice: Random, colour: Colour) -> Colour:
    """From faint to clear."""
    tone = dice.choice(((200, 200, 200), (200, 180, 140), (190, 175, 165)))
    return mix(colour, tone, dice.uniform(0.15, 0.85))


def legend(dice: Random, width: float, height: float, colour: Colour) -> tuple[Text, ...]:
    """A part number and lot codes, along the longer side of a top of this size."""
    along, across = max(width, height), min(width, height)
    count = 1 if across < 2.2 else dice.randint(2, 3) if across < 6 else dice.randint(2, 5)
    cap = min(across * dice.uniform(0.42, 0.62) / count, dice.uniform(0.9, 1.7))
    advance = cap * dice.uniform(0.6, 0.9)
    most = max(2, min(12, int(along * 0.76 / advance)))
    valued, flush = int(count > 1 and dice.random() < 0.2), dice.random() < 0.5
    texts = []
    for row, offset in enumerate(steps(count, cap * 1.4)):
        text = code(dice, most if row == valued else dice.randint(max(2, most // 2), most))
        role = "value" if row == valued else "lot" if row or dice.random() < 0.5 else "fixed"
        span = min(len(text) * advance, along * 0.8)
        start = flush * (span - min(most * advance, along * 0.8)) / 2
        x, y, angle = (start, offset, 0) if width >= height else (-offset, start, 90)
        texts.append(Text(text, x, y, span, cap, colour, role, angle))
    return tuple(texts)


def value_of(texts: tuple[Text, ...]) -> str:
    return next(text.text for text in texts if text.role == "value")
