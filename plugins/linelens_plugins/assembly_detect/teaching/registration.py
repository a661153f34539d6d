"""Finds the taught board in a picture, and brings it to the template's pose and light."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Picture, resize
from linelens_plugins.assembly_detect.boxes import Floats, Indexes
from linelens_plugins.assembly_detect.detection.spec import scaled

Mask = NDArray[np.bool_]
Points = NDArray[np.float32]

SEARCH_SIDE = 800
"""Corners are sought, and their places given, in a copy with this longer side."""

CELL = 8
"""The side of the places that are compared, in the template's pixels."""

_CORNERS, _QUICK_CORNERS = 2500, 900
_LEAST_LIKENESS = 0.4
_CLEARLY_NEAREST = 0.85
_AGREEMENT_PIXELS, _LEAST_AGREEING = 3.0, 12
_MOST_ZOOM = 1.6
_REFINING_AREA = 40_000
_REFINING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 5e-4)


class Corners(NamedTuple):
    places: Points
    codes: NDArray[np.uint8]

    @classmethod
    def of(cls, picture: Picture, most: int = _CORNERS) -> "Corners":
        grey = cv2.cvtColor(scaled(picture, SEARCH_SIDE), cv2.COLOR_RGB2GRAY)
        grey = cv2.convertScaleAbs(grey, alpha=110 / max(cv2.mean(grey)[0], 20))
        if min(grey.shape) < 64:  # Too narrow for ORB's pyramid.
            grey = np.zeros((64, 64), np.uint8)
        found, codes = cv2.ORB.create(most, 1.25, 4, 16).detectAndCompute(grey, None)
        places = np.array([each.pt for each in found], np.float32).reshape(-1, 2)
        return cls(places, np.asarray([] if codes is None else codes, np.uint8).reshape(-1, 32))

    def pair_with(self, others: "Corners") -> Indexes:
        """Rows of an index here, and that of the one among `others` which clearly looks like it."""
        if len(self.codes) == 0 or len(others.codes) < 2:
            return np.zeros((0, 2), np.int64)
        nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(self.codes, others.codes, 2)
        clear = [one for one, two in nearest if one.distance < _CLEARLY_NEAREST * two.distance]
        return np.array([(each.queryIdx, each.trainIdx) for each in clear], np.int64).reshape(-1, 2)


def common_motion(source: Points, target: Points) -> tuple[Floats, Mask] | None:
    """The shift, turn and zoom on which most pairs agree, and which pairs those are."""
    if len(source) < _LEAST_AGREEING:
        return None
    motion, agreeing = cv2.estimateAffinePartial2D(
        source, target, ransacReprojThreshold=_AGREEMENT_PIXELS, maxIters=4000
    )
    if motion is None or agreeing.sum() < _LEAST_AGREEING:
        return None
    if not 1 / _MOST_ZOOM < np.hypot(*motion[0, :2]) < _MOST_ZOOM:
        return None
    return np.vstack([motion, (0, 0, 1)]), agreeing[:, 0] > 0


def zoom_matrix(x: float, y: float) -> Floats:
    """OpenCV counts from a pixel's centre, which a resize moves."""
    return np.array([(x, 0, (x - 1) / 2), (0, y, (y - 1) / 2), (0, 0, 1)])


def from_search(picture: Picture) -> Floats:
    zoom = max(picture.shape[:2]) / SEARCH_SIDE
    return zoom_matrix(zoom, zoom)


def warp(picture: Picture, pose: Floats, size: tuple[int, int]) -> Picture:
    """`pose` leads from the result's pixels to the picture's."""
    if (step := float(np.hypot(*pose[0, :2]))) > 1.3:  # A warp alone would skip pixels.
        smaller = scaled(picture, max(picture.shape[:2]) / step)
        pose = zoom_matrix(*np.divide(smaller.shape[1::-1], picture.shape[1::-1])) @ pose
        picture = smaller
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(picture, pose[:2], size, None, flags, cv2.BORDER_REFLECT), np.uint8
    )


class Sighting(NamedTuple):
    board: Picture
    pose: Floats
    """From the template's pixels to the picture's."""
    likeness: float
    """Its correlation with the template."""
    in_view: Mask
    """For each cell of the template."""


@dataclass(frozen=True)
class Template:
    look: Picture
    """The median of the good boards."""
    mask: Mask
    landmarks: Corners
    to_search: Floats
    """From the template's pixels to those of its landmarks."""

    @property
    def cells(self) -> Mask:
        return self.mask[CELL // 2 :: CELL, CELL // 2 :: CELL]

    def find(self, picture: Picture) -> Sighting | None:
        """A quick search, then a thorough one: a rough ground can take most of the corners."""
        return self._search(picture, _QUICK_CORNERS) or self._search(picture, 4 * _CORNERS)

    def _search(self, picture: Picture, most_corners: int) -> Sighting | None:
        corners = Corners.of(picture, most_corners)
        ours, theirs = self.landmarks.pair_with(corners).T
        if not (agreed := common_motion(self.landmarks.places[ours], corners.places[theirs])):
            return None
        pose = from_search(picture) @ agreed[0] @ self.to_search
        size = self.look.shape[1], self.look.shape[0]
        try:
            likeness, correction = self._refine(warp(picture, pose, size))
        except cv2.error:  # It found nothing to converge on.
            return None
        if not likeness >= _LEAST_LIKENESS:
            return None
        pose = pose @ correction
        middles = (np.indices(self.cells.shape)[::-1].transpose(1, 2, 0) + 0.5) * CELL
        places = middles @ pose[:2, :2].T + pose[:2, 2]
        in_view = np.asarray(((places >= 0) & (places < picture.shape[1::-1])).all(2))
        return Sighting(self.relit(warp(picture, pose, size)), pose, likeness, in_view)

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
        enlarge = zoom_matrix(width / size[0], height / size[1])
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
