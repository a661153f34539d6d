"""Hands a prepared cut of a picture to zxing, and brings back what it reads."""

import math

import cv2
import numpy as np
import zxingcpp

from linelens.imaging.codes.code import Code
from linelens.imaging.locating.transforms import Array, moved


def cut(
    grey: Array, centre: Array, angle: float, step: float, size: tuple[int, ...]
) -> tuple[Array, Array]:
    """An upright window whose pixels are `step` apart, and the way from it into `grey`."""
    cosine, sine = step * math.cos(angle), step * math.sin(angle)
    x, y = (1 - size[0]) / 2, (1 - size[1]) / 2
    left, top = centre[0] + cosine * x - sine * y, centre[1] + sine * x + cosine * y
    pose = np.array([(cosine, -sine, left), (sine, cosine, top), (0, 0, 1)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, pose[:2], size, None, flags, cv2.BORDER_REPLICATE), pose


def decode(
    grey: Array, formats: list[zxingcpp.BarcodeFormat], pose: Array, search: bool = False
) -> list[Code]:
    """With `search`, the codes may be of any size, and bars may run either way."""
    codes = []
    # One that a module held would outlive `gc.freeze`, and be reported as a leak at exit.
    wanted = zxingcpp.BarcodeFormats(formats)
    for found in zxingcpp.read_barcodes(grey, wanted, search, search, return_errors=True):
        at = found.position
        corners = at.top_left, at.top_right, at.bottom_right, at.bottom_left
        outline = moved(np.array([(it.x, it.y) for it in corners], float), pose)
        text = found.text if found.valid else None
        codes.append(Code(text, found.symbology.name, tuple(map(tuple, outline.tolist()))))
    return codes
