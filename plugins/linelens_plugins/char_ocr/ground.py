"""Tells a part from the board by colour. A finder alone takes too much silkscreen for marking."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens_plugins.char_ocr.geometry import Line, cut

_REACH = 7  # In capital heights, above the line and below it.
_GREY, _COLOURED, _SAME_COLOUR = 12, 28, 25
_WINDOW, _PIXELS_A_HEIGHT = 9, 8  # How far around a line its ground is followed, in heights.
_MASK_SATURATION, _INK_SATURATION, _INK_CONTRAST = 0.4, 0.3, 1.35
_RED_SATURATION = 0.6  # A warm lamp makes a black body brown, and no mask is brown.
_SAME_HUE = 0.97  # The cosine between two colours. Tracks and shade change only the brightness.
_SOLID = 0.85


def by_colour(picture: NDArray[np.uint8], line: Line) -> Line:
    if line.on_board:
        return replace(line, on_board=not lies_on_a_part(picture, line))
    return replace(line, on_board=lies_on_solder_mask(picture, line))


def lies_on_a_part(picture: NDArray[np.uint8], line: Line) -> bool:
    """Whether its ground is grey, with one solder mask's colour both above it and below.

    In grey, the finder may take a large plain body for the board.
    """
    along = np.linspace(-0.5, 0.5, 15)[None, :, None] * line.width * line.axes[0]
    drops = np.linspace(-_REACH, _REACH, 4 * _REACH + 1)
    places = line.centre + along + drops[:, None, None] * line.height * line.axes[1]
    x, y = places.clip(0, np.subtract(picture.shape[1::-1], 1)).astype(int).transpose(2, 0, 1)
    colours = np.median(picture[y, x], axis=1)
    chroma = np.ptp(colours, axis=1)
    if chroma[abs(drops) <= 1.5].max() > _GREY:
        return False
    above, below = (colours[(chroma > _COLOURED) & (side * drops > 0)] for side in (-1, 1))
    alike = np.abs(above[:, None] - below).max(2) < _SAME_COLOUR
    return bool(min(alike.any(0).sum(), alike.any(1).sum()) >= 3)


def lies_on_solder_mask(picture: NDArray[np.uint8], line: Line) -> bool:
    """Whether it is white print on a strong colour that has no outline of its own.

    A coloured part is one solid patch. The board runs on, and winds around parts and pads.
    """
    length = min(line.width / line.height, 40)
    size = round((length + 2 * _WINDOW) * _PIXELS_A_HEIGHT), 2 * _WINDOW * _PIXELS_A_HEIGHT
    inside = np.s_[
        (size[1] - _PIXELS_A_HEIGHT) // 2 : (size[1] + _PIXELS_A_HEIGHT) // 2,
        _WINDOW * _PIXELS_A_HEIGHT : -_WINDOW * _PIXELS_A_HEIGHT,
    ]
    close = cut(picture, line, 0, 1.3, (round(16 * length) + 1, 21)).reshape(-1, 3)
    by_light = close[np.argsort(close.sum(1))].astype(np.float32)
    # Of the darker half, the more colourful: a shadow may lie on the rest.
    dark, ink = by_light[: len(close) // 2], by_light[-len(close) // 12 :].mean(0)
    ground = np.median(dark[np.argsort(np.ptp(dark, axis=1))[len(dark) // 2 :]], 0)
    saturation = _RED_SATURATION if ground.argmax() == 0 else _MASK_SATURATION
    if not (
        np.ptp(ground) > max(_COLOURED, saturation * ground.max())
        and np.ptp(ink) < _INK_SATURATION * ink.max()
        and ink.sum() > _INK_CONTRAST * ground.sum()
    ):
        return False
    around = cut(picture, line, _WINDOW, 2 * _WINDOW, size).astype(np.float32)
    lengths = np.linalg.norm(around, axis=2) / np.linalg.norm(ground)
    alike = (around @ ground > _SAME_HUE * lengths * (ground @ ground)) & (abs(lengths - 1.2) < 0.7)
    # Print is part of its ground.
    kernel = np.ones((_PIXELS_A_HEIGHT + 3,) * 2, np.uint8)
    closed = cv2.morphologyEx(alike.astype(np.uint8), cv2.MORPH_CLOSE, kernel)
    closed[inside] = 1
    pieces = cv2.connectedComponents(closed)[1]
    patch = (pieces == pieces[size[1] // 2, size[0] // 2]).astype(np.uint8)
    runs_on = sum(edge.any() for edge in (patch[0], patch[-1], patch[:, 0], patch[:, -1])) > 1
    hull = cv2.contourArea(cv2.convexHull(np.argwhere(patch).astype(np.int32)))
    return bool(runs_on or patch.sum() < _SOLID * hull)
