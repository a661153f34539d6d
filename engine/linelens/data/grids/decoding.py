"""Tells a grid's format by its bytes, since a frame has no file name."""

import math
import re

import cv2
import numpy as np

from linelens.data.grids import sheets
from linelens.data.grids.finding import find_grid
from linelens.data.tables import MAX_CELLS
from linelens.imaging.grid import Grid
from linelens.imaging.pictures import DEPTHS, Pixels, decode_full_depth

_PICTURE = re.compile(rb"\xff\xd8\xff|\x89PNG|BM....\0\0|II[*+]\0|MM\0[*+]|RIFF....WEBP", re.DOTALL)


def decode_grid(
    data: bytes | memoryview,
    encoding: str | None = None,
    width: int | None = None,
    height: int | None = None,
) -> Grid:
    """From CSV, XLSX, NPY, an image file, or raw pixels in `encoding`."""
    start = bytes(data[:12])
    if encoding or _PICTURE.match(start):
        return _from_camera(decode_full_depth(data, encoding, width, height))
    read = sheets.read_npy if start.startswith(b"\x93NUMPY") else sheets.read_sheet
    return find_grid(read(data))


def _from_camera(pixels: Pixels) -> Grid:
    height, width = pixels.shape[:2]
    top = int(pixels.max())
    # A file does not say how deep its data is, and 12 bits may be shifted up to fill 16.
    clips = any(0.996 * (2**bits - 1) <= top < 2**bits for bits in DEPTHS)
    saturated = float((pixels == top).any(2).mean()) if clips else 0
    if (scale := math.sqrt(MAX_CELLS / (height * width))) < 1:
        size = max(int(width * scale), 1), max(int(height * scale), 1)
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
    return Grid(pixels @ np.ones(3) / 3, from_camera=True, saturated=saturated)
