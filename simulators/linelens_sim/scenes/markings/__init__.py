"""Marked components, for `char-ocr`."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from linelens.sdk import Shot
from linelens_sim.scenes.markings import ground
from linelens_sim.scenes.markings.board import Board
from linelens_sim.scenes.markings.camera import expose, soil, tinted
from linelens_sim.scenes.markings.codes import one_off
from linelens_sim.scenes.markings.lettering import Lettering, installed_fonts
from linelens_sim.scenes.markings.painter import Painter
from linelens_sim.scenes.markings.parts import LUMA, Part, Written

_KINDS = ("chip", "resistor") * 5 + ("moulded", "can", "close-up")
_LONGEST_SIDE, _BOARD_SIDES = 480, (190, 290)
_BLANK_SHARE, _MISSING_SHARE = 0.1, 0.4
"""Of the bad frames. In the others, one character is not as expected."""


class MarkingScene:
    """With `fonts`, every marking is set in one of them, and none in the scene's own fonts.

    With `missing_parts`, some bad frames have no part, but its number in silkscreen.
    """

    name = "char-ocr"

    def __init__(self, fonts: Sequence[Path] = (), missing_parts: bool = False) -> None:
        self._only_fonts, self._least_fault = fonts, 0 if missing_parts else _MISSING_SHARE

    @cached_property
    def _fonts(self) -> Sequence[Path]:
        return self._only_fonts or installed_fonts()

    def _lettering(self, rng: np.random.Generator, narrow: bool, small: bool = False) -> Lettering:
        lettering = Lettering.pick(rng, self._fonts, not self._only_fonts, narrow)
        return lettering.sturdy() if small else lettering

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        kind, fault = _KINDS[index % len(_KINDS)], rng.uniform(self._least_fault, 1) if bad else 1
        missing = fault < _MISSING_SHARE
        small = kind != "close-up" and rng.random() < (0.7 if missing else 0.3)
        from_afar = small and rng.random() < (0.9 if missing else 0.45)
        lettering = self._lettering(rng, kind == "resistor", small)
        part = Part.pick(kind, lettering, rng, small)
        body, expected = part.body, part.legible
        crowded = kind != "close-up" and not (from_afar or missing) and rng.random() < 0.25
        on_board = kind != "close-up" and rng.random() < (0.85 if kind == "resistor" else 0.45)
        on_board = on_board or from_afar or missing
        if from_afar:
            painter = _aim_at_a_board(part, rng)
        else:
            wide = (crowded or on_board) and rng.random() < 0.35
            painter = _aim(part, lettering, small, wide, rng)

        written: Written = []
        if on_board:
            board = Board.drawn(painter, self._lettering(rng, narrow=False), rng)
            board.keep_clear(part.extent)
            lines = len(part.marking.lines)
            if from_afar:
                board.label(int(rng.integers(4)), lines)
                parts = rng.integers(4, 12) if rng.random() < (0.5 if missing else 1) else 0
                board.populate(int(parts), lambda: self._neighbour(rng), lines)
            if not crowded:
                board.label(int(rng.integers(1, 5)) + 4 * (missing and from_afar), lines)
                board.drill(int(rng.integers(16 if from_afar else 5)))
            if missing:
                board.leave_empty(body.size, expected[0])
            written = board.written
        else:
            ground.mat(painter, rng)
        if crowded:
            ground.neighbours(painter, kind, body, rng)
        shade, ink = float(body.colour @ LUMA), float(part.ink.clip(0, 255) @ LUMA)
        if missing:  # Print is so plain that harm in proportion to it would look like no board.
            shade = float(board.mask @ LUMA)
            ink = shade + (float(board.ink @ LUMA) - shade) * rng.uniform(0.15, 0.7)
        else:
            written = part.paint(painter, rng, fault < _MISSING_SHARE + _BLANK_SHARE) + written
        soil(painter, body.size, shade, ink, part.marking.points(), rng)
        picture = expose(painter.picture, painter.scale, shade, abs(ink - shade), rng)
        row = {
            "text": "|".join(line.text for line, _ in written),
            "lines": "|".join(line.truth(at) for line, at in written),
        }
        text = expected[0] if missing else "|".join(expected)
        expect = {"text": one_off(rng, text) if bad and not missing else text}
        picture = tinted(picture, rng, strongly=not on_board and rng.random() < 0.25)
        return Shot({"": picture}, kind, expect, not bad, row)

    def _neighbour(self, rng: np.random.Generator) -> Part:
        kind = str(rng.choice(["resistor", "chip", "moulded", "can"], p=(0.65, 0.2, 0.1, 0.05)))
        return Part.pick(kind, self._lettering(rng, kind == "resistor", True), rng, small=True)


def _angle(rng: np.random.Generator) -> float:
    if rng.random() < 0.35:
        return rng.uniform(0, 2 * math.pi)
    return int(rng.integers(4)) * math.pi / 2 + rng.normal(0, 0.04)


def _turned(size: Sequence[float], angle: float) -> np.typing.NDArray[np.float64]:
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    return np.array([size[0] * cos + size[1] * sin, size[0] * sin + size[1] * cos])


def _aim(
    part: Part, lettering: Lettering, small: bool, wide: bool, rng: np.random.Generator
) -> Painter:
    """A frame that holds the whole part, closely or with room around it."""
    angle, size = _angle(rng), part.body.size
    room = rng.uniform(0, 2.5, 2) * (2.6 if rng.random() < 0.25 else 1)
    room[1] += wide * min(size[1] * 2.5 + 2, 9)
    pads = (size[1] * 1.5, 0.2) if part.kind == "resistor" else (0, 0)
    extent = _turned((room + size + pads).tolist(), angle)
    least = 20 if lettering.dotted or lettering.pen < 0.06 else 13
    scale = rng.uniform(9, 15) if small else least * (40 / least) ** rng.random()
    scale = min(scale, _LONGEST_SIDE / extent.max())
    columns, rows = np.maximum(extent * scale, 24).astype(int)
    x, y = (extent + rng.uniform(-0.6, 0.6, 2) * room.min()) * scale / 2
    return Painter(np.empty((rows, columns, 3), np.uint8), (x, y), scale, angle)


def _aim_at_a_board(part: Part, rng: np.random.Generator) -> Painter:
    """A frame in which the part is one of many."""
    angle, scale = _angle(rng), rng.uniform(9, 14)
    extent = _turned(part.extent, angle) * scale
    sides = np.maximum(rng.uniform(*_BOARD_SIDES, 2), extent + 2).astype(int)
    x, y = extent / 2 + rng.random(2) * (sides - extent)
    return Painter(np.empty((sides[1], sides[0], 3), np.uint8), (x, y), scale, angle)
