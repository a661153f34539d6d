"""Draws in millimetres, with y up and angles anticlockwise, as a board's design does."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from linelens.sdk import Picture
from linelens_sim.scenes.components.details import corners, polar
from linelens_sim.scenes.sprite import Colour, tone

_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Pen:
    sheet: Picture
    origin: complex
    """The pixel at which x and y are zero."""
    unit: complex
    """One millimetre along x: its length in pixels, and its bearing."""

    def moved(self, place: complex, degrees: float = 0) -> Pen:
        origin = self.origin + (place * self.unit).conjugate()
        return replace(self, origin=origin, unit=self.unit * np.exp(1j * np.radians(degrees)))

    def pixels(self, points: ArrayLike) -> NDArray[np.float64]:
        placed = self.origin + (np.asarray(points) @ np.array([1, 1j]) * self.unit).conjugate()
        return np.stack([placed.real, placed.imag], -1)

    def polygon(self, points: ArrayLike, colour: Colour) -> None:
        cv2.fillPoly(self.sheet, [self._subpixels(points)], colour, shift=_SUBPIXEL_BITS)

    def line(self, points: ArrayLike, width: float, colour: Colour, closed: bool = False) -> None:
        path, thickness = [self._subpixels(points)], max(1, round(width * abs(self.unit)))
        cv2.polylines(self.sheet, path, closed, colour, thickness, shift=_SUBPIXEL_BITS)

    def rect(self, x: float, y: float, w: float, h: float, colour: Colour) -> None:
        self.polygon(np.add(corners(w / 2, h / 2), (x, y)), colour)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self.polygon(arc(radius) + np.array([x, y]), colour)

    def rod(self, x: float, y: float, w: float, h: float, colour: Colour) -> None:
        """A cylinder that lies along x."""
        for share, gain in ((1, 0.55), (0.86, 0.8), (0.6, 1), (0.22, 1.3)):
            self.rect(x, y, w, h * share, tone(colour, gain))

    def text(self, x: float, y: float, w: float, h: float, words: str, colour: Colour) -> None:
        for stroke in _strokes(words):
            self.polygon(stroke * (w, -h) + (x, y), colour)

    def _subpixels(self, points: ArrayLike) -> NDArray[np.int32]:
        return np.asarray((self.pixels(points) - 0.5) * 2**_SUBPIXEL_BITS, np.int32)


def arc(radius: float, start: float = 0, end: float = 360) -> NDArray[np.float64]:
    return polar(radius, np.radians(np.linspace(start, end, 33)))


@cache
def _strokes(words: str) -> list[NDArray[np.float64]]:
    """The outline of each letter, in a box of side 1 about zero."""
    letters = np.zeros((48, 32 * len(words)), np.uint8)
    cv2.putText(letters, words, (2, 38), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 1)
    inked = cv2.compare(letters, np.full_like(letters, 127), cv2.CMP_GT)
    left, top, width, height = cv2.boundingRect(inked)
    outlines, _ = cv2.findContours(inked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [(each[:, 0] - np.array([left, top])) / (width, height) - 0.5 for each in outlines]
