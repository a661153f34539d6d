"""Finds a reference picture's board in a frame, however it is shifted, turned or scaled.

Matched features propose a pose. It is refined on corners near the regions, and believed only if
the frame then looks like the reference at those corners.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.errors import LinelensError
from linelens.pictures import Picture, Undecodable, decode_file
from linelens.regions import Box, Layout, Region

Array = NDArray[Any]

# Lengths are in pixels of the working copy, whose longer side is at most _SIDE.
_SIDE = 640
_FEATURES = 1000
_BORDER = 16
_LEAST_MATCHES = 10
_MATCH_TOLERANCE = 3
_CORNERS, _CORNERS_A_REGION, _LEAST_CORNERS = 500, 40, 12
_PATCH = (15, 15)
_ALIKE = 0.6
_BOARD_SHARE, _REGION_SHARE = 0.5, 0.3
_RIVAL_SHARE = 0.7
_SCALES = (0.4, 2.5)
_MOST_CUT_OFF = 0.02


class NotLocated(Undecodable):
    reason = "not-located"


class Cut(NamedTuple):
    """A region's pixels, turned as in the reference."""

    picture: Picture
    to_frame: Array


@dataclass(frozen=True)
class Pose:
    to_frame: Array
    """3 × 3, from pixels of the reference to pixels of the frame."""
    shares: dict[Box, float]
    """For each box, the share of the corners around it that look as in the reference."""

    def cut(self, picture: Picture, region: Region) -> Cut:
        if self.shares[region.box] < _REGION_SHARE:
            raise NotLocated(f"around {region.name}, the board does not look like its reference")
        x, y, width, height = region.box
        # At the frame's own resolution, but in the very size of the box if that is close.
        scale = _scale_of(self.to_frame)
        scale = 1 if abs(scale - 1) < 0.05 else scale
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        to_frame = self.to_frame @ _shift(x, y) @ _zoom(1 / scale)
        left, top, across, down = box_in_frame((0, 0, *size), to_frame)
        beyond = (-left, -top, left + across - picture.shape[1], top + down - picture.shape[0])
        if max(beyond) > 2 + _MOST_CUT_OFF * min(size):
            raise NotLocated(f"{region.name} lies partly outside the picture")
        pixels = _warp(picture, to_frame, size, cv2.INTER_CUBIC)
        pixels.flags.writeable = False
        return Cut(pixels, to_frame)


def box_in_frame(box: Box, to_frame: Array) -> Box:
    """The upright box around `box`, once that is moved into the frame."""
    x, y, width, height = box
    corners = np.array([(x, y), (x + width, y), (x, y + height), (x + width, y + height)])
    moved = _moved(corners - 0.5, to_frame) + 0.5  # Transforms map the centres of pixels.
    (left, top), (right, bottom) = np.rint(moved.min(0)), np.rint(moved.max(0))
    return int(left), int(top), int(right - left), int(bottom - top)


class Locator:
    def __init__(self, layout: Layout) -> None:
        name = layout.reference.name
        try:
            reference = decode_file(layout.reference.data).picture
        except Undecodable as error:
            raise LinelensError(f"the reference {name}: {error}") from None
        height, width = reference.shape[:2]
        for box in layout.boxes:
            if box[0] + box[2] > width or box[1] + box[3] > height:
                raise LinelensError(f"the region {list(box)} leaves {name}, of {width}×{height}")
        self._name, self._boxes = name, layout.boxes
        self._aspect = width / height
        self._shrink = min(1, _SIDE / max(width, height))
        self._grey = _working_copy(reference, self._shrink)
        self._detail = _detail(self._grey)
        self._points, self._descriptors = _features(self._grey)
        corners = cv2.goodFeaturesToTrack(self._grey, _CORNERS, 0.01, 8)
        if corners is None or min(len(corners), len(self._points)) < _LEAST_CORNERS:
            raise LinelensError(f"the reference {name} shows too little to find a board by")
        near = np.array([_near(corners[:, 0] / self._shrink, box) for box in layout.boxes])
        self._corners, self._near = corners[near.any(0), 0], near[:, near.any(0)]

    def locate(self, picture: Picture) -> Pose:
        height, width = picture.shape[:2]
        shrink = min(1, _SIDE / max(width, height))
        if abs(width / height / self._aspect - 1) > 0.01:  # The reference was cropped.
            shrink = min(max(shrink, self._shrink), 2 * _SIDE / max(width, height))
        grey = _working_copy(picture, shrink)
        found, most_matches = None, 0
        for proposal, matches in self._proposals(grey):
            if matches < _RIVAL_SHARE * most_matches:
                break
            pose = self._refined(grey, proposal)
            alike = self._alike(grey, pose)
            if alike.mean() < _BOARD_SHARE:
                if self._apart(pose, _zoom(shrink / self._shrink)) > _MATCH_TOLERANCE:
                    break
                continue  # What has not moved is the fixture, and the board may be the next best.
            if found and self._apart(pose, found[0]) > 4 * _MATCH_TOLERANCE:
                raise NotLocated(f"{self._name} fits the picture in more than one place")
            found, most_matches = found or (pose, alike), most_matches or matches
        if found is None:
            raise NotLocated(f"the board of {self._name} was not found in the picture")
        pose, alike = found
        shares = {b: float(alike[n].mean()) for b, n in zip(self._boxes, self._near, strict=True)}
        return Pose(_zoom(1 / shrink) @ pose @ _zoom(self._shrink), shares)

    def _proposals(self, grey: Array) -> Iterator[tuple[Array, int]]:
        """The two poses that most matches agree on, each with their number."""
        points, descriptors = _features(grey)
        if len(points) < _LEAST_MATCHES:
            return
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, True).match(self._descriptors, descriptors)
        ours = self._points[[match.queryIdx for match in matches]]
        theirs = points[[match.trainIdx for match in matches]]
        for _ in range(2):
            if (fit := _fit(ours, theirs, _MATCH_TOLERANCE)) is None:
                return
            pose, agreeing = fit
            yield pose, int(agreeing.sum())
            ours, theirs = ours[~agreeing], theirs[~agreeing]

    def _refined(self, grey: Array, pose: Array) -> Array:
        ours, theirs = (
            np.clip(128 + 40 * each, 0, 255).astype(np.uint8)
            for each in (self._detail, self._laid_over(grey, pose))
        )
        tracked, found, _ = cv2.calcOpticalFlowPyrLK(
            ours, theirs, self._corners, self._corners.copy(), winSize=_PATCH, maxLevel=1
        )
        kept = found.ravel() == 1
        fit = _fit(self._corners[kept], tracked[kept], 1)
        return pose @ fit[0] if fit else pose

    def _alike(self, grey: Array, pose: Array) -> Array:
        """For each corner, whether the frame's patch there correlates with the reference's."""
        ours, theirs = self._detail, self._laid_over(grey, pose)
        columns, rows = self._corners.astype(int).T
        both, first, second = (
            cv2.blur(product, _PATCH)[rows, columns]
            for product in (ours * theirs, ours * ours, theirs * theirs)
        )
        return np.asarray(both > _ALIKE * np.sqrt(np.abs(first * second)) + 1e-3)

    def _laid_over(self, grey: Array, pose: Array) -> Array:
        return _detail(_warp(grey, pose, self._grey.shape[::-1], cv2.INTER_LINEAR))

    def _apart(self, one: Array, other: Array) -> float:
        return float(np.abs(_moved(self._corners, one) - _moved(self._corners, other)).max())


def _working_copy(picture: Picture, shrink: float) -> Array:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    if min(grey.shape) * shrink < 1:
        raise NotLocated("the picture is too narrow to hold a board")
    grey = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    mean, spread = (float(each[0, 0]) for each in cv2.meanStdDev(grey))
    gain = 45 / max(spread, 4)  # So that dim light finds as many features.
    return np.asarray(cv2.addWeighted(grey, gain, grey, 0, 110 - gain * mean))


def _detail(grey: Array) -> Array:
    """Edges and small shapes, in units of the contrast around them, so that light drops out."""
    values = grey.astype(np.float32)
    band = cv2.GaussianBlur(values, (5, 5), 1.2) - cv2.blur(values, (11, 11))
    return np.asarray(band / cv2.sqrt(cv2.blur(band * band, (31, 31)) + 4))


def _features(grey: Array) -> tuple[Array, Array]:
    padded = np.pad(grey, _BORDER, "edge")
    finder = cv2.ORB.create(_FEATURES, nlevels=6, edgeThreshold=_BORDER + 3, fastThreshold=15)
    keypoints, descriptors = finder.detectAndCompute(padded, None)
    return np.array([each.pt for each in keypoints], np.float32) - _BORDER, descriptors


def _fit(ours: Array, theirs: Array, tolerance: float) -> tuple[Array, Array] | None:
    """The shift, turn and scale that most pairs of points agree on, and which pairs do."""
    if len(ours) < _LEAST_MATCHES:
        return None
    pose, agreeing = cv2.estimateAffinePartial2D(ours, theirs, ransacReprojThreshold=tolerance)
    if pose is None or agreeing.sum() < _LEAST_MATCHES:
        return None
    if not _SCALES[0] < _scale_of(pose) < _SCALES[1]:
        return None
    return np.vstack([pose, (0, 0, 1)]), agreeing.ravel() == 1


def _near(corners: Array, box: Box) -> Array:
    """The corners in `box`, and the closest around it: the part inside may well be missing."""
    x, y, width, height = box
    gaps = np.maximum(np.maximum((x, y) - corners, corners - (x + width, y + height)), 0)
    distances = np.hypot(*gaps.T)
    inside = int((distances == 0).sum())
    count = min(len(corners), inside + max(_CORNERS_A_REGION, 2 * inside))
    return np.asarray(distances <= np.sort(distances)[count - 1])


def _warp(pixels: Array, to_source: Array, size: tuple[int, ...], interpolation: int) -> Array:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, to_source[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _moved(points: Array, transform: Array) -> Array:
    return np.asarray(points @ transform[:2, :2].T + transform[:2, 2])


def _scale_of(transform: Array) -> float:
    return math.hypot(transform[0, 0], transform[1, 0])


def _shift(x: float, y: float) -> Array:
    return np.array([(1, 0, x), (0, 1, y), (0, 0, 1)], float)


def _zoom(factor: float) -> Array:
    """As `cv2.resize` moves the centres of pixels."""
    return np.asarray(_shift(-0.5, -0.5) @ np.diag((factor, factor, 1)) @ _shift(0.5, 0.5))
