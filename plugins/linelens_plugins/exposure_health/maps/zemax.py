"""What the heading of a Zemax detector listing says of its readings."""

import re
from dataclasses import replace

import numpy as np

from linelens.sdk import Grid, LinelensError

_MM = {"millimeters": 1, "centimeters": 10, "inches": 25.4, "meters": 1000}
_NUMBER = r"\d+(?:[.,]\d+)?(?:e[-+]?\d+)?"
# A spreadsheet may have parted these lines at their commas.
_SIZE = re.compile(
    rf"size\W+({_NUMBER}) w x ({_NUMBER}) h (\w+)\W+pixels (\d+) w x (\d+) h", re.ASCII
)
_OTHER_DATA = re.compile(r"data type\W+([a-z ]*?(?:intensity|(?<!ir)radiance|phase|luminance))")


def as_listed(grid: Grid) -> Grid:
    """A listing's cells get their places: its first row is at -y, unlike a plain table's."""
    heading = " ".join(grid.title.casefold().split())
    if "detector viewer" not in heading and "nscg surface" not in heading:
        return grid
    if other := _OTHER_DATA.search(heading):
        raise LinelensError(f"this listing is of {other[1]}; save the incoherent irradiance")
    if not (size := _SIZE.search(heading)) or size[3] not in _MM:
        raise LinelensError("this Zemax listing does not give its detector's size and pixels")
    rows, columns = grid.values.shape
    if (columns, rows) != (int(size[4]), int(size[5])):
        raise LinelensError(
            f"the listing has {columns}×{rows} readings, but its detector has {size[4]}×{size[5]}"
        )
    x, y = (
        ((np.arange(count) + 0.5) / count - 0.5) * float(side.replace(",", ".")) * _MM[size[3]]
        for count, side in ((columns, size[1]), (rows, size[2]))
    )
    return replace(grid, x=x, y=y)
