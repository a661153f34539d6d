"""Whether all of a board is in view, for a detector that has no class for the board."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from linelens.sdk import Picture, resize
from linelens_plugins.assembly_detect.boxes import Floats

Mask = NDArray[np.bool_]

_CELLS_ALONG, _CELL = 128, 4
_GAP = np.ones((3, 3), np.uint8)
_DARK = 16


class Extent(NamedTuple):
    """What a picture shows of a board."""

    area: float
    """As a share of the square on the picture's longer side."""
    contact: Floats
    """How far it runs along the left, top, right and bottom edge, against its own size."""

    @classmethod
    def of(cls, region: Mask) -> "Extent":
        edges = region[:, 0], region[0], region[:, -1], region[-1]
        contact = np.array([each.sum() for each in edges]) / np.sqrt(max(region.sum(), 1))
        return cls(float(cv2.countNonZero(hull(region).view(np.uint8)) / _CELLS_ALONG**2), contact)


class Palette(BaseModel):
    """Tells board from ground, by the nearest of some usual looks."""

    looks: list[list[float]]
    on_board: list[bool]

    def region(self, cells: Floats, boxes: Floats) -> Mask:
        """The board that bears `boxes`, which are in shares of the picture's sides."""
        parts = covered(boxes, cells.shape[:2])
        likely = np.array(self.on_board, np.uint8)[nearest(cells, np.array(self.looks))]
        solid = cv2.morphologyEx(cv2.medianBlur(likely, 3), cv2.MORPH_CLOSE, _GAP)
        # A thin strip, such as a rail along the edge, is no part of it.
        solid = cv2.dilate(cv2.erode(solid, _GAP, borderValue=(0,)), _GAP)
        _, pieces = cv2.connectedComponents(np.maximum(solid, parts))
        return np.isin(pieces, pieces[parts])


class Framing(BaseModel):
    """How the training pictures showed the board. Edges are left, top, right and bottom."""

    palette: Palette | None = Field(default=None, description="If board and ground differ.")
    most_contact: list[float] = [0] * 4
    least_area: float = 0
    least_room: list[float] = Field(default=[0] * 4, description="From the parts to each edge.")

    def cuts(self, picture: Picture, boxes: Floats, zoom: float) -> tuple[bool, bool]:
        """Whether the board runs out of the picture, and whether too little of it shows."""
        shares = boxes / np.tile(picture.shape[1::-1], 2)
        if (crowded := bool((room(shares) < self.least_room).any())) or self.palette is None:
            return crowded, False
        extent = Extent.of(self.palette.region(describe(picture), shares))
        runs_out = (extent.contact > self.most_contact).any()
        return bool(runs_out), extent.area * zoom**2 < self.least_area


def describe(picture: Picture) -> Floats:
    """Rows × columns × brightness, two hues and roughness. Only the first goes with the light."""
    scale = _CELLS_ALONG / max(picture.shape[:2])
    height, width = (max(round(side * scale), 1) for side in picture.shape[:2])
    fine = resize(picture, _CELL * width, _CELL * height).astype(np.float32) + _DARK

    def by_cell(values: NDArray[np.float32]) -> Floats:
        return np.asarray(cv2.resize(values, (width, height), interpolation=cv2.INTER_AREA))

    red, green, blue = np.log(by_cell(fine)).transpose(2, 0, 1)
    grey = np.log(fine[..., 1])
    roughness = np.sqrt((by_cell(grey**2) - by_cell(grey) ** 2).clip(0))
    return np.dstack([(red + green + blue) / 6, red - green, blue - green, roughness])


def nearest(cells: Floats, looks: Floats) -> NDArray[np.intp]:
    return np.asarray(((looks**2).sum(1) - 2 * cells @ looks.T).argmin(-1))


def room(boxes: Floats) -> Floats:
    return np.concatenate([boxes[:, :2].min(0), 1 - boxes[:, 2:].max(0)])


def covered(boxes: Floats, shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape, bool)
    for left, top, right, bottom in np.round(boxes * np.tile(shape[::-1], 2)).astype(int):
        top, left = min(top, shape[0] - 1), min(left, shape[1] - 1)
        mask[top : max(bottom, top + 1), left : max(right, left + 1)] = True
    return mask


def hull(region: Mask) -> Mask:
    filled = np.zeros(region.shape, np.uint8)
    cv2.fillConvexPoly(filled, cv2.convexHull(cv2.findNonZero(region.view(np.uint8))), (1,))
    return filled > 0
