"""A thing seen from above: drawn upright with shading, then laid on a surface."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import ArrayLike, NDArray

from linelens.sdk import Picture

Colour = tuple[float, float, float]
T = TypeVar("T")

_SPAN = 108
_SUBPIXEL_BITS = 4
_SHADOW_ROOM = 28
_SHADOW_STEP = 4
_DARKEN = np.diag([0.6, 0.6, 0.6, 1])


def tone(colour: Colour, gain: float) -> Colour:
    """`colour`, darker or brighter."""
    red, green, blue = (min(255, level * gain) for level in colour)
    return red, green, blue


class Sprite:
    """A clear sheet on which x and y run from -50 to 50. Shapes are placed by their centres."""

    def __init__(self, pixels: float, rng: np.random.Generator) -> None:
        """`pixels` is the length in the picture of those 100 units."""
        self.rng = rng
        self._scale = pixels / 100
        side = round(_SPAN * self._scale)
        self._rgba = np.zeros((side, side, 4), np.uint8)  # Colour is premultiplied by alpha.
        bearing = rng.uniform(0, 2 * np.pi)
        self._shadow_way = np.array([np.cos(bearing), np.sin(bearing)])

    def pick(self, *choices: T) -> T:
        return choices[self.rng.integers(len(choices))]

    def paint(self, *colours: Colour) -> Colour:
        """One of `colours`, as it varies from batch to batch."""
        return tone(self.pick(*colours), self.rng.uniform(0.88, 1.12))

    def polygon(self, corners: ArrayLike, colour: Colour) -> None:
        points = [self._subpixels(corners)]
        cv2.fillPoly(self._rgba, points, (*colour, 255), cv2.LINE_AA, _SUBPIXEL_BITS)

    def line(self, through: ArrayLike, width: float, colour: Colour) -> None:
        points, thickness = [self._subpixels(through)], max(1, round(width * self._scale))
        ink = (*colour, 255)
        cv2.polylines(self._rgba, points, False, ink, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def rect(self, x: float, y: float, w: float, h: float, colour: Colour) -> None:
        left, top, right, bottom = self._box(x, y, w, h)
        cv2.rectangle(self._rgba, (left, top), (right - 1, bottom - 1), (*colour, 255), cv2.FILLED)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self._circle(x, y, radius, (*colour, 255))

    def hole(self, x: float, y: float, radius: float) -> None:
        self._circle(x, y, radius, (0, 0, 0, 0))

    def dome(self, x: float, y: float, radius: float, colour: Colour) -> None:
        """A disc that brightens towards the lamp."""
        for rise in np.linspace(0, 1, 7):
            dx, dy = -self._shadow_way * radius * 0.3 * rise
            self.disc(x + dx, y + dy, radius * (1 - 0.6 * rise), tone(colour, 0.75 + 0.45 * rise))

    def block(
        self, x: float, y: float, w: float, h: float, colour: Colour, shine: float = 0.07
    ) -> None:
        """A raised box with a shadow and lit edges. Metal has a `shine` of about 0.2."""
        dx, dy = self._shadow_way * min(1.6, min(w, h) / 6)
        shadowed = self._window(x + dx, y + dy, w, h)
        shadowed[:] = cv2.transform(shadowed, _DARKEN)
        self._fill(x, y, w, h, colour, self.rng.uniform(1 - shine, 1 + shine, (3, 3)))
        edge = min(0.8, min(w, h) / 6)
        lit, unlit = tone(colour, 1.4), tone(colour, 0.6)
        for sign, ink in ((1, unlit), (-1, lit)):
            self.rect(x + sign * np.sign(dx) * (w - edge) / 2, y, edge, h, ink)
            self.rect(x, y + sign * np.sign(dy) * (h - edge) / 2, w, edge, ink)

    def rod(
        self, x: float, y: float, w: float, h: float, colour: Colour, upright: bool = False
    ) -> None:
        """A cylinder that lies along x, or along y if `upright`."""
        across = np.linspace(-1, 1, 15)
        glint = np.exp(-(((across + 0.4 * self._shadow_way[0 if upright else 1]) / 0.22) ** 2))
        gains = 0.4 + 0.55 * np.sqrt(1 - across**2) + 0.5 * glint
        self._fill(x, y, w, h, colour, gains[None] if upright else gains[:, None])

    def text(self, x: float, y: float, w: float, h: float, words: str, colour: Colour) -> None:
        """`words`, stretched to fill a box on something already drawn."""
        font = cv2.FONT_HERSHEY_SIMPLEX
        (width, height), _ = cv2.getTextSize(words, font, 0.8, 2)
        letters = np.zeros((height + 4, width + 4), np.uint8)
        cv2.putText(letters, words, (2, height + 1), font, 0.8, 255, 2)
        window = self._window(x, y, w, h)
        cover = cv2.resize(letters, window.shape[1::-1]).astype(np.float32) / 255
        ink = np.full_like(window, (*map(round, colour), 255))
        window[:] = cv2.blendLinear(ink, window, cover, 1 - cover)

    def lay_on(self, picture: Picture) -> None:
        """Put it at any angle and place at which it is wholly in `picture`, with its shadow."""
        left, top, width, height = cv2.boundingRect(cv2.extractChannel(self._rgba, 3))
        drawn = self._rgba[top : top + height, left : left + width]
        room = np.array(picture.shape[1::-1]) - 2 * _SHADOW_ROOM
        turn = np.asarray(cv2.getRotationMatrix2D((0, 0), self.rng.uniform(0, 360), 1))[:, :2]
        extent = np.abs(turn) @ (width, height)
        shrink = min(1, *(room / extent))
        patch = (extent * shrink).astype(int) + 2 * _SHADOW_ROOM
        shift = patch / 2 - shrink * turn @ (width / 2, height / 2)
        turned = cv2.warpAffine(drawn, np.column_stack([shrink * turn, shift]), patch.tolist())
        x, y = self.rng.integers(picture.shape[1::-1] - patch + 1)
        under = picture[y : y + patch[1], x : x + patch[0]]
        alpha = cv2.extractChannel(turned, 3)
        daylight = self._daylight(alpha, turn @ self._shadow_way)
        showing = cv2.multiply(daylight, cv2.bitwise_not(alpha), scale=1 / 255)
        ground = cv2.multiply(under, cv2.cvtColor(showing, cv2.COLOR_GRAY2RGB), scale=1 / 255)
        under[:] = cv2.add(ground, cv2.cvtColor(turned, cv2.COLOR_RGBA2RGB))

    def _daylight(self, alpha: MatLike, way: NDArray[np.float64]) -> MatLike:
        """How much light reaches the surface: 255 outside the shadow."""
        height, width = alpha.shape
        offset = way * self.rng.uniform(0.6, 2.8) * self._scale
        cast = np.column_stack([np.eye(2), offset]) / _SHADOW_STEP
        coarse = cv2.warpAffine(alpha, cast, (width // _SHADOW_STEP, height // _SHADOW_STEP))
        soft = cv2.GaussianBlur(coarse, (7, 7), self.rng.uniform(0.8, 2))
        light = cv2.convertScaleAbs(soft, alpha=-self.rng.uniform(0.3, 0.6), beta=255)
        return cv2.resize(light, (width, height))

    def _fill(
        self, x: float, y: float, w: float, h: float, colour: Colour, gains: NDArray[np.float64]
    ) -> None:
        coarse = np.full((*gains.shape, 4), 255, np.uint8)
        coarse[..., :3] = np.minimum(gains[..., None] * colour, 255)
        window = self._window(x, y, w, h)
        window[:] = cv2.resize(coarse, window.shape[1::-1])

    def _circle(self, x: float, y: float, radius: float, ink: Sequence[float]) -> None:
        centre, size = self._subpixels((x, y)).tolist(), radius * self._scale * 2**_SUBPIXEL_BITS
        cv2.circle(self._rgba, centre, round(size), ink, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _subpixels(self, points: ArrayLike) -> NDArray[np.int32]:
        pixels = (np.asarray(points) + _SPAN / 2) * self._scale - 0.5
        return np.asarray(pixels * 2**_SUBPIXEL_BITS, np.int32)

    def _box(self, x: float, y: float, w: float, h: float) -> tuple[int, int, int, int]:
        edges = (x - w / 2, y - h / 2, x + w / 2, y + h / 2)
        left, top, right, bottom = (round((edge + _SPAN / 2) * self._scale) for edge in edges)
        return max(left, 0), max(top, 0), max(right, left + 1), max(bottom, top + 1)

    def _window(self, x: float, y: float, w: float, h: float) -> NDArray[np.uint8]:
        left, top, right, bottom = self._box(x, y, w, h)
        return self._rgba[top:bottom, left:right]
