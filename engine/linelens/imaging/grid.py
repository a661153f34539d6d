"""What an inspector of grids is given."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linelens.imaging.pictures import Picture

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Grid:
    values: Floats
    """Rows × columns, as in the file. All are finite, and none is negative."""
    x: Floats | None = None
    y: Floats | None = None
    """The coordinates of the columns and of the rows, where the file has them."""
    title: str = ""
    """The text above and below the table, which may name its unit."""
    from_camera: bool = False
    """If so, values are counts at the picture's full depth, averaged over its colours."""
    saturated: float = 0
    """The share of a camera's pixels that are clipped."""

    def as_picture(self) -> Picture:
        grey = self.values / (self.values.max() or 1) * 255
        return np.repeat(grey.astype(np.uint8)[..., None], 3, 2)
