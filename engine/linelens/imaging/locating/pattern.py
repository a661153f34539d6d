"""What a board is found by: features that propose a pose, and corners that refine and prove it.

Lengths are in pixels of a grey working copy. A pose leads from the reference's to a frame's.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from linelens.imaging.locating.pose import NotLocated
from linelens.imaging.locating.transforms import Array, scale_of, warp
from linelens.imaging.pictures import Picture

MATCH_TOLERANCE = 3
LEAST_CORNERS = 12

_BORDER = 16
_CORNERS = 500
_PATCH = (15, 15)
_ALIKE = 0.6
_SCALES = (0.4, 2.5)


class Features(NamedTuple):
    points: Array
    spans: Array
    """The size and direction of each, as a complex number."""
    descriptors: Array

    @classmethod
    def quick(cls, grey: Array, most: int, levels: int, mask: Array | None = None) -> "Features":
        finder = cv2.ORB.create(most, nlevels=levels, edgeThreshold=_BORDER + 3, fastThreshold=15)
        return cls._found(finder, grey, mask)

    @classmethod
    def thorough(cls, grey: Array, most: int, mask: Array | None = None) -> "Features":
        """Ten times the work, for another camera or another light."""
        return cls._found(cv2.SIFT.create(most, contrastThreshold=0.02), grey, mask)

    @classmethod
    def _found(cls, finder: cv2.Feature2D, grey: Array, mask: Array | None) -> "Features":
        within = None if mask is None else np.pad(mask, _BORDER)
        keypoints, descriptors = finder.detectAndCompute(np.pad(grey, _BORDER, "edge"), within)
        rows = np.array([(*it.pt, it.size, it.angle) for it in keypoints], np.float32)
        x, y, size, degrees = rows.reshape(-1, 4).T
        points = np.column_stack([x, y]) - _BORDER
        return cls(points, size * np.exp(1j * np.radians(degrees)), descriptors)


class Pattern:
    def __init__(self, grey: Array, mask: Array | None = None) -> None:
        self.grey = grey
        self._detail = _detail(grey)
        corners = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.01, 8, mask=mask)
        self.corners: Array = np.zeros((0, 2), np.float32) if corners is None else corners[:, 0]

    def tracked(self, grey: Array, pose: Array, corners: Array) -> tuple[Array, Array]:
        """Those of `corners` that show in the frame laid over the reference, and where they do."""
        ours, theirs = (
            cv2.addWeighted(each, 40, each, 0, 128, dtype=cv2.CV_8U)
            for each in (self._detail, self._laid_over(grey, pose))
        )
        tracked, found, _ = cv2.calcOpticalFlowPyrLK(
            ours, theirs, corners, corners.copy(), winSize=_PATCH, maxLevel=1
        )
        kept = found.ravel() == 1
        return corners[kept], tracked[kept]

    def alike(self, grey: Array, pose: Array) -> Array:
        """For each corner, whether the frame's patch there correlates with the reference's."""
        ours, theirs = self._detail, self._laid_over(grey, pose)
        columns, rows = self.corners.astype(int).T
        both, first, second = (
            cv2.blur(product, _PATCH)[rows, columns]
            for product in (ours * theirs, ours * ours, theirs * theirs)
        )
        return np.asarray(both > _ALIKE * np.sqrt(np.abs(first * second)) + 1e-3)

    def _laid_over(self, grey: Array, pose: Array) -> Array:
        return _detail(warp(grey, pose, self.grey.shape[::-1], cv2.INTER_LINEAR))


def working_copy(picture: Picture, shrink: float) -> Array:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    if min(grey.shape) * shrink < 1:
        raise NotLocated("the picture is too narrow to hold a board")
    while shrink < 0.6:  # Halving is far quicker than any other averaging.
        grey, shrink = cv2.resize(grey, None, None, 0.5, 0.5, cv2.INTER_AREA), 2 * shrink
    grey = cv2.resize(grey, None, fx=shrink, fy=shrink)
    darkest, brightest = np.percentile(grey[::4, ::4], (0.2, 99.8))
    gain = 240 / max(float(brightest - darkest), 24)  # So that dim light finds as many features.
    return np.asarray(cv2.addWeighted(grey, gain, grey, 0, 8 - gain * darkest))


def agreed_poses(
    ours: Array, theirs: Array, least: int, tolerance: float = MATCH_TOLERANCE
) -> Iterator[tuple[Array, int]]:
    """The shift, turn and scale that most pairs of points agree on, then that of the rest."""
    while len(ours) >= least:
        pose, inliers = cv2.estimateAffinePartial2D(ours, theirs, ransacReprojThreshold=tolerance)
        if pose is None or inliers.sum() < least or not _SCALES[0] < scale_of(pose) < _SCALES[1]:
            return
        yield np.vstack([pose, (0, 0, 1)]), int(inliers.sum())
        ours, theirs = ours[inliers.ravel() == 0], theirs[inliers.ravel() == 0]


def _detail(grey: Array) -> Array:
    """Edges and small shapes, in units of the contrast around them, so that light drops out."""
    values = grey.astype(np.float32)
    band = cv2.GaussianBlur(values, (5, 5), 1.2) - cv2.blur(values, (11, 11))
    return np.asarray(band / cv2.sqrt(cv2.blur(band * band, (31, 31)) + 4))
