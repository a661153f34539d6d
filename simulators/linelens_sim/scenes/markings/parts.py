"""A package with its marking, picked at random."""

from dataclasses import dataclass

import numpy as np

from linelens_sim.scenes.markings.codes import UNKNOWN, chip_line, resistor_code, with_unknown_sign
from linelens_sim.scenes.markings.lettering import Lettering
from linelens_sim.scenes.markings.marking import Mark, Marking, lay_out, underline
from linelens_sim.scenes.markings.packages import PACKAGES, Body, Size, dimple
from linelens_sim.scenes.markings.painter import Colour, Painter, hsv

LUMA = np.array([0.299, 0.587, 0.114])
Written = list[tuple[Mark, Painter]]


@dataclass(frozen=True)
class Part:
    kind: str
    body: Body
    marking: Marking
    ink: Colour

    @classmethod
    def pick(
        cls, kind: str, lettering: Lettering, rng: np.random.Generator, small: bool = False
    ) -> "Part":
        colour, ink = _colours(kind, rng, small)
        if kind == "resistor":
            marking, body = _code(lettering, colour, rng)
        else:
            marking, body = _rows(kind, lettering, colour, rng, small)
        return cls(kind, body, marking, ink)

    @property
    def extent(self) -> Size:
        """With its leads or pads."""
        width, height = self.body.size
        if self.kind == "resistor":
            return width + 2.2 * height + 0.5, 1.35 * height + 0.7
        return width + 1.6, height + 2.2

    @property
    def legible(self) -> list[str]:
        return [line.text for line in self.marking.lines if UNKNOWN not in line.text]

    def paint(self, painter: Painter, rng: np.random.Generator, blank: bool = False) -> Written:
        body = self.body
        PACKAGES[self.kind](painter, body, rng)
        if blank:
            return []
        slip = rng.uniform(-0.3, 0.3, 2) * np.subtract(body.size, body.clear)
        face = painter.moved(slip[0] / 2, slip[1], rng.normal(0, 0.008))
        if self.kind in ("chip", "close-up"):
            _dimples_in_line(face, self.marking, body, rng)
            if rng.random() < 0.2:
                self._pin_one_bar(face, rng)
        self.marking.apply(face, self.ink, rng)
        return [(line, face) for line in self.marking.lines]

    def _pin_one_bar(self, face: Painter, rng: np.random.Generator) -> None:
        """Across the starts of the lines, in their ink."""
        pen, gap = rng.uniform(0.25, 0.9), rng.uniform(0.15, 0.8)
        reach = (self.body.clear[0] + pen) / 2 + gap
        if 2 * reach + pen < self.body.size[0]:
            size = (pen, max(self.body.clear[1] * rng.uniform(0.7, 1.05), 1.6))
            face.box((reach * rng.choice([-1, -1, 1]), 0), size, self.ink.clip(0, 255))


def _colours(kind: str, rng: np.random.Generator, small: bool) -> tuple[Colour, Colour]:
    """Of the body and of its marking. Small print needs more contrast to be legible."""
    pale = {"resistor": 0.04, "chip": 0.08, "can": 0.85}.get(kind, 0.4)
    if rng.random() < pale:
        saturation = rng.uniform(0, 0.15 if kind == "can" else 0.65)
        body = hsv(rng.choice([0.11, rng.random()]), saturation, rng.uniform(0.55, 0.95))
        return body, body * rng.uniform(0.05, 0.68) * rng.uniform(0.85, 1.1, 3)
    if rng.random() < {"moulded": 0.15, "resistor": 0.03}.get(kind, 0):  # Relays, film capacitors.
        body = hsv(rng.choice([0.6, 0, rng.random()]), rng.uniform(0.5, 1), rng.uniform(0.3, 0.7))
        return body, hsv(0.12, rng.uniform(0, 0.2), rng.uniform(0.8, 1))
    body = hsv(rng.random(), rng.random() ** 4 * 0.8, rng.uniform(0.04, 0.38))
    if kind != "resistor" and body @ LUMA > 55 and rng.random() < 0.2:
        return body, body * rng.uniform(0.25, 0.6)  # The laser darkens some plastics.
    least = 30 if small else 18
    contrast = rng.uniform(60, 240) if kind == "resistor" else least * (198 / least) ** rng.random()
    return body, body + hsv(rng.choice([0.12, rng.random()]), rng.uniform(0, 0.3), contrast / 255)


def _code(lettering: Lettering, colour: Colour, rng: np.random.Generator) -> tuple[Marking, Body]:
    code = resistor_code(rng)
    mark = Mark(lettering.set(code, rng), code, flags="r")
    if code.replace("R", "").isdigit() and rng.random() < 0.4:
        underline(mark, rng, whole=True)
    clear = (mark.width, 1.65 if "u" in mark.flags else 1.05)
    height = max(clear[1] + rng.uniform(0.05, 0.8), mark.width * rng.uniform(0.45, 0.75))
    width = max(mark.width + 0.12 + rng.choice([0.2, 0.5, 1.2]) * rng.random(), height * 0.9)
    return Marking([mark]), Body((width, height), clear, colour)


def _rows(
    kind: str, lettering: Lettering, colour: Colour, rng: np.random.Generator, small: bool
) -> tuple[Marking, Body]:
    longest = rng.choice([4, 9, 11, 14, 18]) if kind in ("chip", "close-up") else rng.integers(3, 9)
    count = rng.choice([1, 1, 2, 2, 2, 3, 3, 4, 5])
    if small:
        longest, count = min(longest, rng.integers(5, 9)), min(count, 3)
    texts = [chip_line(rng, int(longest)) for _ in range(count)]
    known = rng.integers(count)  # One line can always be expected.
    texts = [
        with_unknown_sign(rng, text) if at != known and rng.random() < 0.22 else text
        for at, text in enumerate(texts)
    ]
    if lettering.dotted:
        texts = ["".join(it.upper() if it.isascii() else it for it in text) for text in texts]
    marking = lay_out(texts, lettering, rng)
    width, height = marking.centred()
    size = (
        width + rng.uniform(0.5, 3 + 5 * (width > 6 and not small)),
        height + rng.uniform(0.7, 3),
    )
    if rng.random() < 0.25:
        size = (size[0], max(size[1], size[0] * 0.9))
    return marking, Body(size, (width, height), colour)


def _dimples_in_line(face: Painter, marking: Marking, body: Body, rng: np.random.Generator) -> None:
    """Level with a line and just past its end, where one is most easily taken for an O."""
    for line in marking.lines:
        across, side = rng.uniform(0.6, 1.4), rng.choice([-1, 1])
        x = line.x + side * ((line.width + across) / 2 + rng.uniform(0.15, 1.3))
        y = line.y + rng.normal(0, 0.2)
        free = all(
            2 * abs(x - mark.x) > mark.width + across or 2 * abs(y - mark.y) > mark.height + across
            for mark in marking.marks
        )
        if free and 2 * abs(x) + across < body.size[0] and rng.random() < 0.35:
            dimple(face.moved(x, y), across, body.colour, rng)
