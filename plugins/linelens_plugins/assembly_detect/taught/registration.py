"""Finds the taught board in a picture, and brings it to the template's pose and light."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens import sdk
from linelens.sdk import Picture, resize
from linelens_plugins.assembly_detect.boxes import Floats

Mask = NDArray[np.bool_]

CELL = 8
"""The side of the places that are compared, in the template's pixels."""

_SEARCH_SIDE = 800
"""A template's `to_search` leads to a copy of the taught photos with this longer side."""
_LEAST_LIKENESS = 0.4
_REFINING_AREA = 40_000
_REFINING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 5e-4)


class Sighting(NamedTuple):
    board: Picture
    pose: Floats
    """From the template's pixels to the picture's."""
    likeness: float
    """Its correlation with the template."""
    in_view: Mask
    """For each cell of the template."""


class Template:
    """`look` is the median of the good boards."""

    def __init__(self, look: Picture, mask: Mask, to_search: Floats) -> None:
        self.look, self.mask = look, mask
        self.cells = mask[CELL // 2 :: CELL, CELL // 2 :: CELL]
        side = round(_SEARCH_SIDE / np.hypot(*to_search[0, :2]))
        self._search = sdk.BoardSearch(look, mask, (side, 3 * side // 4))

    def find(self, picture: Picture) -> list[Sighting]:
        return [it for each in self._search.find(picture) if (it := self._fitted(picture, each))]

    def _fitted(self, picture: Picture, found: sdk.Sighting) -> Sighting | None:
        """Its limits were learnt on boards that were fitted just so: with no perspective."""
        corners = np.argwhere(self.cells)[::7, ::-1] * float(CELL)
        linear = np.linalg.lstsq(np.c_[corners, np.ones(len(corners))], found.to_frame(corners))[0]
        pose = np.vstack([linear.T, (0, 0, 1)])
        try:
            likeness, correction = self._refine(
                sdk.Sighting(found.size, pose, 1).straighten(picture)
            )
        except cv2.error:  # It found nothing to converge on.
            return None
        if not likeness >= _LEAST_LIKENESS:
            return None
        pose = pose @ correction
        middles = (np.indices(self.cells.shape)[::-1].transpose(1, 2, 0) + 0.5) * CELL
        places = middles @ pose[:2, :2].T + pose[:2, 2]
        in_view = np.asarray(((places >= 0) & (places < picture.shape[1::-1])).all(2))
        board = sdk.Sighting(found.size, pose, 1).straighten(picture)
        return Sighting(self.relit(board), pose, likeness, in_view)

    def _refine(self, board: Picture) -> tuple[float, Floats]:
        height, width = self.mask.shape
        shrink = min(1, np.sqrt(_REFINING_AREA / self.mask.size))
        size = round(width * shrink), round(height * shrink)
        look, seen = (
            cv2.cvtColor(resize(p, *size), cv2.COLOR_RGB2GRAY) for p in (self.look, board)
        )
        mask = cv2.resize(self.mask.astype(np.uint8), size)
        start = np.eye(2, 3, dtype=np.float32)
        likeness, found = cv2.findTransformECC(
            look, seen, start, cv2.MOTION_AFFINE, _REFINING, mask, 3
        )
        x, y = width / size[0], height / size[1]
        enlarge = np.array([(x, 0, (x - 1) / 2), (0, y, (y - 1) / 2), (0, 0, 1)])
        return likeness, enlarge @ np.vstack([found, (0, 0, 1)]) @ np.linalg.inv(enlarge)

    def relit(self, board: Picture) -> Picture:
        """In the template's light, and on its ground.

        Each colour's gain may slope across the board, but not bend: that could hide a part.
        """
        height, width = self.mask.shape
        size = width // CELL, height // CELL
        look, seen = (resize(each, *size).reshape(-1, 3) + 8.0 for each in (self.look, board))
        inside = self.cells.flatten()
        y, x = np.mgrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
        plane = np.column_stack([np.ones(x.size), x.ravel(), y.ravel()])
        ratios = np.log(look / seen)
        for _ in range(2):
            fitted = plane @ np.linalg.lstsq(plane[inside], ratios[inside])[0]
            strays = abs(ratios - fitted).max(1)
            inside &= strays <= np.percentile(strays[inside], 80)
        gain = cv2.resize(np.exp(fitted).reshape(*x.shape, 3).astype(np.float32), (width, height))
        lit = cv2.multiply(board, gain, dtype=cv2.CV_8U)
        return np.asarray(cv2.copyTo(lit, self.mask.view(np.uint8), self.look.copy()), np.uint8)
