"""Paints shapes, given in a part's own coordinates, straight into the frame."""

import colorsys
import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from linelens.sdk import Picture

Colour = NDArray[np.float64]

_SUBPIXEL_BITS = 4
_QUARTER = np.linspace(0, math.pi / 2, 6)
_ROUND = np.concatenate([_QUARTER + turn * math.pi / 2 for turn in range(4)])
_CIRCLE = np.stack([np.cos(_ROUND), np.sin(_ROUND)], 1)
_CORNERS = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], len(_QUARTER), 0)


def hsv(hue: float, saturation: float, value: float) -> Colour:
    return np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value * 255))


@dataclass(frozen=True)
class Painter:
    """The origin is at `centre`, one unit is `scale` pixels, and x points along `angle`."""

    picture: Picture
    centre: tuple[float, float]
    scale: float
    angle: float

    @cached_property
    def axes(self) -> NDArray[np.float64]:
        cos, sin = math.cos(self.angle) * self.scale, math.sin(self.angle) * self.scale
        return np.array([[cos, sin], [-sin, cos]])

    def to_frame(self, points: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(points, np.float64) @ self.axes + self.centre

    def moved(self, x: float, y: float, turn: float = 0, zoom: float = 1) -> "Painter":
        centre_x, centre_y = self.to_frame((x, y))
        return replace(
            self, centre=(centre_x, centre_y), angle=self.angle + turn, scale=self.scale * zoom
        )

    def flood(self, colour: Colour) -> None:
        cv2.rectangle(self.picture, (0, 0), self.picture.shape[1::-1], colour.tolist(), cv2.FILLED)

    def box(
        self,
        at: tuple[float, float],
        size: tuple[float, float],
        colour: Colour,
        radius: float = 0,
        pen: float = 0,
    ) -> None:
        """Filled, or outlined if there is a `pen`."""
        half = np.abs(size) / 2
        radii = np.minimum(radius, half)
        self.shape(_CORNERS * (half - radii) + _CIRCLE * radii + at, colour, pen, closed=True)

    def oval(
        self, at: tuple[float, float], size: tuple[float, float], colour: Colour, pen: float = 0
    ) -> None:
        self.box(at, size, colour, math.inf, pen)

    def shape(
        self, points: ArrayLike, colour: Colour, pen: float = 0, closed: bool = False
    ) -> None:
        path = [(self.to_frame(points) * (1 << _SUBPIXEL_BITS)).astype(np.int32)]
        paint = colour.tolist()
        if pen:
            width = max(1, round(pen * self.scale))
            cv2.polylines(self.picture, path, closed, paint, width, cv2.LINE_AA, _SUBPIXEL_BITS)
        else:
            cv2.fillPoly(self.picture, path, paint, cv2.LINE_AA, _SUBPIXEL_BITS)

    def stamp(self, mask: NDArray[np.uint8], pixels_a_unit: float, colour: Colour) -> None:
        """Lay `colour` on through `mask`, centred on the origin."""
        if (shrink := self.scale / pixels_a_unit) < 0.8:
            mask = np.asarray(cv2.GaussianBlur(mask, (0, 0), 0.38 / shrink), np.uint8)
        half = np.array(mask.shape[::-1]) / 2
        corners = self.to_frame(_CORNERS * half / pixels_a_unit)
        left, top = np.maximum(corners.min(0), 0).astype(int)
        right, bottom = np.maximum(corners.max(0), 0).astype(int)
        patch = self.picture[top:bottom, left:right]
        if not patch.size:
            return
        origin = self.to_frame((0.5 - half) / pixels_a_unit) - (left, top)
        matrix = np.column_stack([self.axes.T / pixels_a_unit, origin])
        cover = cv2.warpAffine(mask, matrix, patch.shape[1::-1]).astype(np.float32) / 255
        paint = np.tile(colour.clip(0, 255).astype(np.uint8), (*cover.shape, 1))
        patch[:] = cv2.blendLinear(paint, patch, cover, 1 - cover)
