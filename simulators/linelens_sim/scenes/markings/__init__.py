"""Marked components, for `char-ocr`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from linelens.sdk import Shot
from linelens_sim.scenes.markings import ground
from linelens_sim.scenes.markings.camera import expose, soil
from linelens_sim.scenes.markings.codes import chip_line, fill, one_off, resistor_code
from linelens_sim.scenes.markings.lettering import Lettering, installed_fonts
from linelens_sim.scenes.markings.marking import Mark, Marking, lay_out, underline
from linelens_sim.scenes.markings.packages import PACKAGES, Body, dimple
from linelens_sim.scenes.markings.painter import Colour, Painter, hsv

_KINDS = ("chip", "resistor") * 5 + ("moulded", "can", "close-up")
_LUMA = np.array([0.299, 0.587, 0.114])
_LONGEST_SIDE = 480


class MarkingScene:
    """With `fonts`, every marking is set in one of them, and none in the scene's own fonts."""

    name = "char-ocr"

    def __init__(self, fonts: Sequence[Path] = ()) -> None:
        self._only_fonts = fonts

    @cached_property
    def _fonts(self) -> Sequence[Path]:
        return self._only_fonts or installed_fonts()

    def _lettering(self, rng: np.random.Generator, narrow: bool) -> Lettering:
        return Lettering.pick(rng, self._fonts, not self._only_fonts, narrow)

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        kind = _KINDS[index % len(_KINDS)]
        lettering = self._lettering(rng, narrow=kind == "resistor")
        colour, ink = _colours(kind, rng)
        marking, body = (_code if kind == "resistor" else _rows)(kind, lettering, colour, rng)
        crowded = kind != "close-up" and rng.random() < 0.3
        on_board = kind != "close-up" and rng.random() < (0.85 if kind == "resistor" else 0.45)
        painter = _aim(kind, body, lettering, (crowded or on_board) and rng.random() < 0.35, rng)
        written: list[tuple[Mark, Painter]] = []
        if on_board:
            ground.board(painter, body.size, rng)
        else:
            ground.mat(painter, rng)
        if crowded:
            ground.neighbours(painter, kind, body, rng)
        elif on_board:
            written += _silkscreen(painter, body, self._lettering(rng, narrow=False), rng)
        PACKAGES[kind](painter, body, rng)

        expected = "|".join(line.text for line in marking.lines)
        if not (bad and rng.random() < 0.2):  # Or else the part is blank.
            slip = rng.uniform(-0.3, 0.3, 2) * np.subtract(body.size, body.clear)
            face = painter.moved(slip[0] / 2, slip[1], rng.normal(0, 0.008))
            if kind in ("chip", "close-up"):
                _dimples_in_line(face, marking, body, rng)
            marking.apply(face, ink, rng)
            written = [(line, face) for line in marking.lines] + written
        shade, ink_shade = float(colour @ _LUMA), float(ink.clip(0, 255) @ _LUMA)
        soil(painter, body.size, shade, ink_shade, rng)
        picture = expose(painter.picture, painter.scale, shade, abs(ink_shade - shade), rng)
        row = {
            "text": "|".join(line.text for line, _ in written),
            "lines": "|".join(line.truth(at) for line, at in written),
        }
        expect = {"text": one_off(rng, expected) if bad else expected}
        return Shot({"": picture}, kind, expect, not bad, row)


def _colours(kind: str, rng: np.random.Generator) -> tuple[Colour, Colour]:
    """Of the body and of its marking."""
    pale = {"resistor": 0.04, "chip": 0.08, "can": 0.85}.get(kind, 0.4)
    if rng.random() < pale:
        saturation = rng.uniform(0, 0.15 if kind == "can" else 0.65)
        body = hsv(rng.choice([0.11, rng.random()]), saturation, rng.uniform(0.55, 0.95))
        return body, body * rng.uniform(0.05, 0.68) * rng.uniform(0.85, 1.1, 3)
    body = hsv(rng.random(), rng.random() ** 4 * 0.8, rng.uniform(0.04, 0.38))
    if kind != "resistor" and body @ _LUMA > 55 and rng.random() < 0.2:
        return body, body * rng.uniform(0.25, 0.6)  # The laser darkens some plastics.
    contrast = rng.uniform(60, 240) if kind == "resistor" else 18 * 11 ** rng.random()
    return body, body + hsv(rng.choice([0.12, rng.random()]), rng.uniform(0, 0.3), contrast / 255)


def _code(
    kind: str, lettering: Lettering, colour: Colour, rng: np.random.Generator
) -> tuple[Marking, Body]:
    code = resistor_code(rng)
    mark = Mark(lettering.set(code, rng), code, flags="r")
    if code.replace("R", "").isdigit() and rng.random() < 0.5:
        underline(mark, rng, whole=True)
    clear = (mark.width, 1.65 if "u" in mark.flags else 1.05)
    height = max(clear[1] + rng.uniform(0.05, 0.8), mark.width * rng.uniform(0.45, 0.75))
    width = max(mark.width + 0.12 + rng.choice([0.2, 0.5, 1.2]) * rng.random(), height * 0.9)
    return Marking([mark]), Body((width, height), clear, colour)


def _rows(
    kind: str, lettering: Lettering, colour: Colour, rng: np.random.Generator
) -> tuple[Marking, Body]:
    longest = rng.choice([4, 9, 11, 14, 18]) if kind in ("chip", "close-up") else rng.integers(3, 9)
    count = rng.choice([1, 1, 2, 2, 2, 3, 3, 4, 5])
    texts = [chip_line(rng, int(longest)) for _ in range(count)]
    marking = lay_out(
        [text.upper() if lettering.dotted else text for text in texts], lettering, rng
    )
    width, height = marking.centred()
    size = (width + rng.uniform(0.5, 3 + 5 * (width > 6)), height + rng.uniform(0.7, 3))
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


def _aim(
    kind: str, body: Body, lettering: Lettering, wide: bool, rng: np.random.Generator
) -> Painter:
    """A frame that holds the whole part, closely or with room around it."""
    angle = int(rng.integers(4)) * math.pi / 2 + rng.normal(0, 0.04)
    if rng.random() < 0.35:
        angle = rng.uniform(0, 2 * math.pi)
    room = rng.uniform(0, 2.5, 2) * (2.6 if rng.random() < 0.25 else 1)
    room[1] += wide * min(body.size[1] * 2.5 + 2, 9)
    pads = (body.size[1] * 1.5, 0.2) if kind == "resistor" else (0, 0)
    width, height = (room + body.size + pads).tolist()
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    extent = np.array([width * cos + height * sin, width * sin + height * cos])
    least = 20 if lettering.dotted or lettering.pen < 0.06 else 13
    scale = min(least * (40 / least) ** rng.random(), _LONGEST_SIDE / extent.max())
    columns, rows = np.maximum(extent * scale, 24).astype(int)
    x, y = (extent + rng.uniform(-0.6, 0.6, 2) * room.min()) * scale / 2
    return Painter(np.empty((rows, columns, 3), np.uint8), (x, y), scale, angle)


def _silkscreen(
    painter: Painter, body: Body, lettering: Lettering, rng: np.random.Generator
) -> list[tuple[Mark, Painter]]:
    """References and part numbers on the board beside the part, where the frame has room."""
    written = []
    lettering = replace(lettering, dotted=False, pen=max(lettering.pen, 0.1))
    for side in (-1, 1):
        text = fill(rng, rng.choice(["A9", "A99", "A999", "AA9", "AAA", "999"]))
        text = chip_line(rng, int(body.size[0] * 1.3) + 3) if rng.random() < 0.3 else text
        mark = Mark(lettering.set(text, rng), text, rng.uniform(0.7, 1.4), flags="s")
        y = side * (body.size[1] / 2 + 1 + (body.size[0] > 3.5) * 1.2 + rng.uniform(0.2, 0.8))
        at = painter.moved(rng.uniform(-0.4, 0.4) * body.size[0], y, math.pi * (rng.random() < 0.3))
        ends = at.to_frame([(x * mark.width, y) for x in (-0.5, 0.5) for y in (-0.5, 0.5)])
        if (ends > 0).all() and (ends < painter.picture.shape[1::-1]).all():
            pale_board = painter.picture[..., 1].mean() > 140
            ground_colour = np.median(painter.picture[::16, ::16], (0, 1))
            at.box((0, 0), (mark.width + 0.3, mark.height + 0.3), ground_colour)
            Marking([mark]).apply(at, ground.silk(rng) * (0.15 if pale_board else 1), rng)
            written.append((mark, at))
    return written
