"""Layers of colour, finish and relief, which shapes are drawn on before any light falls."""

import math
from functools import cache
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens_sim.scenes.smt import lettering
from linelens_sim.scenes.smt.model import FAULTS, Bounds, Colour, Point, Pose, Shape, Text

Plane = NDArray[np.float32]
Window = tuple[slice, slice]
Patch = tuple[Window, Plane]
"""Where something was drawn, and how much of each pixel it covers."""

METAL, GLOSS, HEIGHT, NORMAL_X, NORMAL_Y = range(3, 8)
FLAT_ROLES = ("print", "loose", "screw")
_NOISE_SIDE = 256


class Grid:
    """Pixels over part of the board's plane. Their edges lie at whole pixels from its corner."""

    def __init__(self, bounds: Bounds, px_per_mm: float) -> None:
        self.scale = px_per_mm
        self.left, self.top = (math.floor(each * px_per_mm) for each in bounds[:2])
        self.width = math.ceil(bounds[2] * px_per_mm) - self.left
        self.height = math.ceil(bounds[3] * px_per_mm) - self.top

    def pixel(self, x: float, y: float) -> Point:
        return x * self.scale - self.left - 0.5, y * self.scale - self.top - 0.5

    def window(self, x: float, y: float, across: float, down: float) -> Window | None:
        """The pixels within these distances of a point, if any."""
        column, row = self.pixel(x, y)
        across, down = across * self.scale + 0.5, down * self.scale + 0.5
        left, right = max(0, math.ceil(column - across)), min(self.width, int(column + across) + 1)
        top, bottom = max(0, math.ceil(row - down)), min(self.height, int(row + down) + 1)
        return (slice(top, bottom), slice(left, right)) if left < right and top < bottom else None

    def write(self, text: Text, font: int, pose: Pose) -> Patch | None:
        x, y = pose.at(text.x, text.y)
        cos, sin = _turn(pose.angle + text.angle)
        window = self.window(x, y, *_reach(text.width + 0.1, text.height + 0.1, cos, sin))
        if window is None:
            return None
        wide, high = text.width * self.scale, text.height * self.scale
        size = math.ceil(wide * 1.3), math.ceil(high * 1.3)
        mask = cv2.resize(lettering.line(text.text, font), size, interpolation=cv2.INTER_AREA)
        rows, columns = window
        turn = np.array([[cos, -sin], [sin, cos]]) * (wide / size[0], high / size[1])
        shift = np.subtract(self.pixel(x, y), (columns.start, rows.start))
        shift -= turn @ ((size[0] - 1) / 2, (size[1] - 1) / 2)
        shape = columns.stop - columns.start, rows.stop - rows.start
        laid = cv2.warpAffine(mask, np.column_stack([turn, shift]), shape)
        return window, np.multiply(laid, 1 / 255, dtype=np.float32)

    def noise(self, dice: Random, grain_mm: float) -> Plane:
        """Smooth, about 0 with a spread near 1, and fixed to the board whatever the window."""
        step = 1 / (grain_mm * self.scale)
        x, y = (
            dice.uniform(0, _NOISE_SIDE) + (edge + 0.5) * step for edge in (self.left, self.top)
        )
        coarse = max(1, int(0.5 / step))
        size = -(-self.width // coarse), -(-self.height // coarse)
        field = cv2.warpAffine(
            _noise_sheet(),
            np.array([[step * coarse * 2, 0, x * 2], [0, step * coarse * 2, y * 2]]),
            size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )
        if coarse > 1:
            field = cv2.resize(field, (self.width, self.height))
        return np.asarray(field, np.float32)


class Canvas(Grid):
    def __init__(self, bounds: Bounds, px_per_mm: float) -> None:
        super().__init__(bounds, px_per_mm)
        size = self.height, self.width
        self.planes = np.zeros((8, *size), np.float32)
        """Red, green and blue, then as METAL to NORMAL_Y say."""
        self.bodies = np.zeros(size, np.int32)
        self.assembly = np.zeros(size, np.bool_)
        self.faults = np.zeros(size, np.uint8)
        self._xs = ((np.arange(self.width) + self.left + 0.5) / px_per_mm).astype(np.float32)
        self._ys = ((np.arange(self.height) + self.top + 0.5) / px_per_mm).astype(np.float32)[
            :, None
        ]

    def draw(
        self, shape: Shape, pose: Pose, steep: float = 0.85, paint: bool = True
    ) -> Patch | None:
        """`steep` is the sine of the slope at its rim."""
        x, y = pose.at(shape.x, shape.y)
        cos, sin = _turn(pose.angle + shape.angle)
        window = self.window(x, y, *_reach(shape.width, shape.height, cos, sin))
        if window is None:
            return None
        right, down = self._xs[window[1]] - x, self._ys[window[0]] - y
        u, v = right * cos + down * sin, down * cos - right * sin
        wide, high = shape.width / 2, shape.height / 2
        corner = max(0.5 / self.scale, min(shape.corner, wide, high))
        out_u, out_v = np.abs(u) - wide, np.abs(v) - high
        distance = cv2.magnitude(np.maximum(out_u + corner, 0), np.maximum(out_v + corner, 0))
        cover = np.asarray((corner + 0.5 / self.scale - distance) * self.scale, np.float32)
        np.minimum(
            np.maximum(cover, 0, out=cover), min(1, 2 * min(wide, high) * self.scale), out=cover
        )
        if not paint:
            return window, cover
        if shape.role in FLAT_ROLES:
            self.tint((window, cover), shape.colour, shape.opacity)
            return window, cover
        bevel = max(1e-3, min(shape.bevel, wide, high))
        curve = max(bevel, min(shape.corner, wide, high))
        tilt_u = np.copysign(np.maximum(out_u + curve, 0), u)
        tilt_v = np.copysign(np.maximum(out_v + curve, 0), v)
        if curve > bevel:
            radius = cv2.magnitude(tilt_u, tilt_v) + 1e-6
            gain = (
                np.minimum(np.maximum(radius - (curve - bevel), 0), bevel)
                / radius
                * (steep / bevel)
            )
        else:
            gain = np.float32(steep / max(bevel, 0.7 / self.scale))
        tilt_u *= gain
        tilt_v *= gain
        if shape.slope:
            tilt_u += np.interp(u, _stations(len(shape.slope)) * wide, shape.slope)
        fresh = np.empty((8, *cover.shape), np.float32)
        fresh[:6] = np.array((*shape.colour, *shape.finish, shape.z), np.float32)[:, None, None]
        fresh[NORMAL_X], fresh[NORMAL_Y] = tilt_u * cos - tilt_v * sin, tilt_u * sin + tilt_v * cos
        under = self.planes[:, window[0], window[1]]
        fresh -= under
        fresh *= cover
        if shape.opacity < 1:
            fresh[:4] *= shape.opacity
        under += fresh
        return window, cover

    def tint(self, patch: Patch | None, colour: Colour, opacity: float = 1) -> None:
        if patch:
            (rows, columns), cover = patch
            under = self.planes[:4, rows, columns]
            under += (np.array((*colour, 0), np.float32)[:, None, None] - under) * (cover * opacity)

    def stroke(self, points: list[Point], width: float) -> Patch | None:
        """The cover of a line through the points, which may be thinner than a pixel."""
        xs, ys = zip(*points, strict=True)
        spare = width + 2 / self.scale
        middle = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
        window = self.window(*middle, max(xs) - middle[0] + spare, max(ys) - middle[1] + spare)
        if window is None:
            return None
        rows, columns = window
        sheet = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
        path = (np.array([self.pixel(*p) for p in points]) - (columns.start, rows.start)) * 16
        pen = width * self.scale
        cv2.polylines(sheet, [path.astype(np.int32)], False, 255, max(1, int(pen)), cv2.LINE_AA, 4)
        return window, np.multiply(sheet, min(1, pen / 1.3) / 255, dtype=np.float32)

    def blame(self, patch: Patch | None, kind: str, least: float = 0.25) -> None:
        if patch:
            window, cover = patch
            self.faults[window][cover > least * cover.max()] = 1 + FAULTS.index(kind)


def _turn(angle: float) -> Point:
    return math.cos(math.radians(angle)), math.sin(math.radians(angle))


def _reach(width: float, height: float, cos: float, sin: float) -> Point:
    return (abs(width * cos) + abs(height * sin)) / 2, (abs(width * sin) + abs(height * cos)) / 2


@cache
def _stations(count: int) -> NDArray[np.float64]:
    return np.linspace(-1, 1, count)


@cache
def _noise_sheet() -> Plane:
    """Two pixels to a grain."""
    white = np.random.default_rng(0).standard_normal((2 * _NOISE_SIDE,) * 2, np.float32)
    smooth = cv2.GaussianBlur(np.tile(white, (2, 2)), (0, 0), 1)
    return np.asarray(smooth / smooth.std(), np.float32)
