"""Turns a photo and a sketch into maps that agree where the two show the same.

Each map is of fine detail only, and of about equal strength all over the board. So shadows, glare
and exposure count for little, and a mean of products is a correlation.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from linelens_plugins.assembly_detect.design.sketch import Bytes

Maps = NDArray[np.float32]

# By the mask's shade, and by what a place shows: its lightness, how little it has of the mask's
# colour, and a tone that differs between any two that an edge parts.
_TONES = {
    "dark": [(15, 0, 90), (15, 0, 25), (80, 90, 95), (90, 90, 95), (30, 90, 25), (17, 90, 0),
             (55, 90, 65), (80, 90, 80), (30, 90, 60)],
    "usual": [(35, 0, 90), (35, 0, 35), (80, 90, 95), (90, 90, 95), (40, 90, 35), (10, 90, 0),
              (55, 90, 65), (80, 90, 80), (35, 90, 0)],
    "pale": [(80, 0, 20), (80, 0, 80), (50, 70, 40), (20, 90, 20), (30, 90, 10), (10, 90, 10),
             (45, 90, 35), (70, 30, 60), (40, 90, 20)],
}  # fmt: skip
_DETAIL_PX, _EVENNESS_PX = 4.0, 10.0
# Detail fainter than this, in each map, is not raised to full strength.
_FLOOR = np.array([5, 8, 3, 3], np.float32)
_SAMPLES, _DARK, _PALE = 300, 60, 130


def sketch_maps(sketch: Bytes, shade: str) -> Maps:
    """At half the sketch's resolution, as `photo_maps` is."""
    tones = np.array(_TONES[shade], np.float32)[sketch]
    lightness, cover, shape = cv2.split(cv2.GaussianBlur(tones, (3, 3), 0.6))
    return _maps(np.asarray(lightness), np.asarray(cover), [np.asarray(shape)])


def photo_maps(lab: Bytes, mask_colour: Maps | None = None) -> Maps:
    """Until the mask's colour is known, whatever is greyer than its surroundings covers it."""
    lightness, a, b = (np.asarray(plane, np.float32) for plane in cv2.split(lab))
    a, b = a - 128, b - 128
    cover = -2 * np.hypot(a, b) if mask_colour is None else 100 * unlike_mask(lab, mask_colour)
    return _maps(lightness * np.float32(0.4), cover, [lightness * np.float32(0.4), a, b])


def commonest_colour(lab: Bytes) -> Maps:
    """Of a list of pixels. A hue counts for more than grey, which print and solder have too."""
    colours = lab[:: len(lab) // _SAMPLES + 1].astype(np.float32)
    hues = colours[:, 1:] - 128
    chroma = np.linalg.norm(hues, axis=1, keepdims=True)
    places = np.hstack([colours[:, :1] / 150, hues / (chroma + 10)])
    near = cdist(places, places) < 0.3
    commonest = np.argmax(near.sum(1) * (1 + (chroma[:, 0] > 15)))
    return np.asarray(np.median(colours[near[commonest]], 0), np.float32)


def shade_of(mask_colour: Maps) -> str:
    if mask_colour[0] > _PALE and np.hypot(*(mask_colour[1:] - 128)) < 15:
        return "pale"
    return "dark" if mask_colour[0] < _DARK else "usual"


def unlike_mask(lab: Bytes, mask_colour: Maps) -> Maps:
    """From 0 to 1. Copper and shadows make a coloured mask lighter or darker, but keep its hue."""
    lightness, a, b = (np.asarray(plane, np.float32) for plane in cv2.split(lab))
    own_lightness, own_a, own_b = (mask_colour - (0, 128, 128)).tolist()
    chroma = float(np.hypot(own_a, own_b))
    if chroma < 10:
        grey = abs(lightness - own_lightness) / 70
        tinted = np.hypot(a - 128 - own_a, b - 128 - own_b) / 30
        return np.asarray(np.minimum(grey + tinted, 1), np.float32)
    along = ((a - 128) * own_a + (b - 128) * own_b) / chroma**2
    across = ((a - 128) * own_b - (b - 128) * own_a) / chroma**2
    lighter = np.maximum(lightness - own_lightness - 30, 0) / 120
    return np.asarray((1.2 * (1 - along).clip(0) + abs(across) + lighter).clip(0, 1), np.float32)


def _maps(lightness: Maps, cover: Maps, planes: list[Maps]) -> Maps:
    across = np.zeros_like(lightness)
    strength = np.zeros_like(lightness)
    for plane in planes:
        x, y = (cv2.Sobel(plane, -1, *order, scale=0.25) ** 2 for order in ((1, 0), (0, 1)))
        across += x - y
        strength += x + y
    root = np.sqrt(strength) + 1e-3
    maps = cv2.merge([lightness, cover, root, across / root])
    maps = cv2.resize(maps, (maps.shape[1] // 2, maps.shape[0] // 2), interpolation=cv2.INTER_AREA)
    maps = cv2.GaussianBlur(maps, (3, 3), 0.6)
    maps = cv2.subtract(maps, _wide_blur(maps, _DETAIL_PX))
    power = _wide_blur(maps * maps, _EVENNESS_PX)
    return np.asarray(maps / np.sqrt(power + _FLOOR**2), np.float32)


def _wide_blur(maps: "cv2.typing.MatLike", sigma: float) -> "cv2.typing.MatLike":
    box = (2 * round(1.2 * sigma) + 1,) * 2
    return cv2.blur(cv2.blur(maps, box), box)
