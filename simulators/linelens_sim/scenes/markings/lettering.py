"""Sets a line of text as a mask of ink, in an outline font, a stroke font or dots."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from linelens.sdk import LinelensError
from linelens_sim.scenes.markings.codes import UNKNOWN
from linelens_sim.scenes.markings.dots import matrix_dots
from linelens_sim.scenes.markings.strokes import Stroke, StrokeFont

CAP = 36
"""The height of a capital in a mask, in pixels."""
MARGIN = CAP // 2
"""Clear pixels on each side of the capitals."""
Mask = NDArray[np.uint8]

_ROWS = CAP + 2 * MARGIN
_SUBPIXEL_BITS = 4
# None of these is a known character's double, as a slashed O would be.
_STRANGE = '@@$$==<>[]{}!?~^\\;"€£¥§°÷¶ßÆæÞð¿«»¬ΔΣΦΨΠΞαβδεπσφωБДЖИЦШЫЭЯÄÖÜÉÑÅäöüéç²½'
_LEAST_POINT = (
    0.12  # A smaller full stop can't be told from dust, and would teach that dust is one.
)


def installed_fonts() -> list[Path]:
    """Roboto, and the fonts under the folder that LINELENS_FONTS names."""
    fonts = fonts_under(Path(str(files("font_roboto"))))
    if extra := os.environ.get("LINELENS_FONTS"):
        fonts += fonts_under(Path(extra))
    return fonts


def fonts_under(folder: Path) -> list[Path]:
    """Upright fonts only: the scene slants them itself."""
    found = sorted(path for path in folder.rglob("*.[ot]tf") if "Italic" not in path.name)
    if not found:
        raise LinelensError(f"{folder}: there are no .ttf or .otf fonts here")
    return found


@dataclass(frozen=True)
class Lettering:
    """How all the lines of one part are written."""

    font: Path | StrokeFont
    dotted: bool
    pen: float
    """The width of a stroke or a dot, in capital heights."""
    stretch: float
    gap: float
    monospaced: bool
    slant: float
    plain_zero: bool
    """Resistors have no slash or dot in a zero, which at their size would make it an 8."""

    @classmethod
    def pick(
        cls, rng: np.random.Generator, fonts: Sequence[Path], own_fonts: bool, narrow: bool
    ) -> "Lettering":
        stroked = own_fonts and rng.random() < (0.75 if narrow else 0.55)
        dotted = stroked and not narrow and rng.random() < 0.17
        font = StrokeFont.pick(rng, narrow) if stroked else fonts[int(rng.integers(len(fonts)))]
        pen = rng.uniform(0.08, 0.22) if narrow else rng.uniform(0.025, 0.16)
        if isinstance(font, StrokeFont):
            pen = (
                rng.uniform(0.09, 0.17)
                if dotted
                else min(pen, font.width * (0.36 if narrow else 0.42))
            )
        return cls(
            font=font,
            dotted=dotted,
            pen=pen,
            stretch=rng.uniform(0.58, 1) if narrow else rng.uniform(0.7, 1.15),
            gap=rng.uniform(0.05, 0.24)
            + dotted * 0.1
            + (rng.random() < 0.15) * rng.uniform(0, 0.25),
            monospaced=dotted or rng.random() < 0.5,
            slant=rng.uniform(0.05, 0.25) if rng.random() < 0.05 else 0,
            plain_zero=narrow,
        )

    def sturdy(self) -> "Lettering":
        """Fit to be read from a few pixels."""
        return replace(self, dotted=False, pen=max(self.pen, 0.1))

    def set(self, text: str, rng: np.random.Generator) -> Mask:
        """The line, with MARGIN around it."""
        glyphs = {char: self._glyph(char) for char in {*text, "0"} - {" ", UNKNOWN}}
        cell = glyphs["0"].shape[1]
        glyphs[" "] = np.zeros((_ROWS, int(cell * rng.uniform(0.3, 1.1))), np.uint8)
        pieces = []
        for char in text:
            if char == UNKNOWN:
                glyphs[char] = self._strange_glyph(rng)
            spare = max(cell - glyphs[char].shape[1], 0) if self.monospaced and char != " " else 0
            side = np.zeros((_ROWS, int((spare + self.gap * CAP) / 2 + rng.random())), np.uint8)
            pieces += [side, glyphs[char], side]
        edge = np.zeros((_ROWS, MARGIN), np.uint8)
        line = np.hstack([edge, *pieces[1:-1], edge])
        if not self.slant:
            return line
        shear = np.array([[1, -self.slant, self.slant * _ROWS / 2], [0, 1, 0]])
        return np.asarray(cv2.warpAffine(line, shear, line.shape[::-1]), np.uint8)

    def _strange_glyph(self, rng: np.random.Generator) -> Mask:
        if not self.dotted and rng.random() < 0.12:
            return replace(self, pen=min(self.pen, 0.07))._draw(_ideograph(rng))
        if isinstance(self.font, Path):
            return self._glyph(_STRANGE[rng.integers(len(_STRANGE))])
        return self._glyph(UNKNOWN, int(rng.integers(1000)))

    def _glyph(self, char: str, form: int | None = None) -> Mask:
        if char == "." and not self.dotted:
            point = replace(self, pen=max(self.pen * 1.15, _LEAST_POINT))
            return point._draw([np.array([(0, 1), (0, 1 - self.pen / 4)])])
        if char in ":," and isinstance(self.font, StrokeFont) and self.pen < _LEAST_POINT:
            return replace(self, pen=_LEAST_POINT)._glyph(char)
        shape = "O" if char == "0" and self.plain_zero else char
        if isinstance(self.font, Path):
            size = (
                max(2, round(_outline_glyph(self.font, char).shape[1] * self.stretch / 2)),
                _ROWS,
            )
            glyph = _outline_glyph(self.font, shape)
            return np.asarray(cv2.resize(glyph, size, interpolation=cv2.INTER_AREA), np.uint8)
        if self.dotted:
            form = self.font.form(char) if form is None else form
            width = max(self.font.width, 0.5)
            return self._draw(matrix_dots(char, form, width))
        return self._draw(self.font.strokes(shape, self.font.form(shape) if form is None else form))

    def _draw(self, strokes: list[Stroke]) -> Mask:
        """At twice the size, since OpenCV's pens come in whole pixels."""
        pen = max(2, round(self.pen * CAP * 2))
        points = np.concatenate(strokes) * (2 * CAP - pen)
        left, right = points[:, 0].min(), points[:, 0].max()
        points += (pen / 2 - left + 0.5, 2 * MARGIN + pen / 2)
        fixed = (points * (1 << _SUBPIXEL_BITS)).astype(np.int32)
        paths = np.split(fixed, np.cumsum([len(stroke) for stroke in strokes[:-1]], dtype=int))
        sheet = np.zeros((2 * _ROWS, 2 * int((right - left + pen) / 2 + 1.5)), np.uint8)
        cv2.polylines(sheet, paths, False, 255, pen, cv2.LINE_8, _SUBPIXEL_BITS)
        halved = cv2.resize(sheet, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return np.asarray(halved, np.uint8)


def _ideograph(rng: np.random.Generator) -> list[Stroke]:
    """Bars across and down, and a sweep or two."""
    bars = []
    for index in range(rng.integers(5, 9)):
        at, start, end = rng.uniform((0, 0, 0.6), (1, 0.4, 1))
        bar = np.array([(start, at), (end, at if index < 5 else rng.random())])
        bars.append(bar[:, ::-1] if index % 2 else bar)
    return bars


@cache
def _outline_glyph(path: Path, char: str) -> Mask:
    """A sign that the font lacks is taken from Roboto."""
    glyph = _inked(path, char)
    if glyph.size and not np.array_equal(glyph, _inked(path, "\uffff")):
        return glyph
    if char.isascii() and char.isalnum():
        raise LinelensError(f"{path} has no {char!r}")
    return _inked(Path(str(files("font_roboto"))) / "files" / "Roboto-Regular.ttf", char)


@cache
def _inked(path: Path, char: str) -> Mask:
    """At twice the size, and cut to its ink left and right."""
    capital = -ImageFont.truetype(path, 200).getbbox("H", anchor="ls")[1]
    font = ImageFont.truetype(path, 200 * 2 * CAP / capital)
    sheet = Image.new("L", (6 * CAP, 2 * _ROWS))
    ImageDraw.Draw(sheet).text((CAP, 2 * (MARGIN + CAP)), char, 255, font, anchor="ls")
    left, _, right, _ = sheet.getbbox() or (0, 0, 0, 0)
    return np.asarray(sheet)[:, left:right].copy()
