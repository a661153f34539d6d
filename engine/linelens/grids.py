"""Measured grids: tables of numbers, or a camera's picture of a plane."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linelens.pictures import Picture, decode_file, decode_raw


@dataclass(frozen=True, eq=False)
class Grid:
    values: NDArray[np.float64]
    """Rows × columns."""

    def as_picture(self) -> Picture:
        grey = self.values * (255 / (self.values.max() or 1))
        return np.repeat(grey.astype(np.uint8)[..., None], 3, 2)


def decode_grid(
    data: bytes | memoryview,
    encoding: str | None = None,
    width: int | None = None,
    height: int | None = None,
) -> Grid:
    decoded = decode_raw(data, encoding, width, height) if encoding else decode_file(data)
    return Grid(decoded.picture.mean(2))
