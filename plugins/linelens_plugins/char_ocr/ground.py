"""Tells a part from the board by colour, which the networks do not see."""

import numpy as np
from numpy.typing import NDArray

from linelens_plugins.char_ocr.geometry import Line

_REACH = 7  # In capital heights, above the line and below it.
_GREY, _COLOURED, _SAME_COLOUR = 12, 28, 25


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
