"""Finds a reference picture's board in a frame, however it is shifted, turned or scaled.

Matched features propose a pose. It is refined on corners near the regions, and believed only if
the frame then looks like the reference at those corners.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from linelens.base.errors import LinelensError
from linelens.imaging.locating.pattern import (
    LEAST_CORNERS,
    MATCH_TOLERANCE,
    Features,
    Pattern,
    agreed_poses,
    working_copy,
)
from linelens.imaging.locating.pose import REGION_SHARE, NotLocated, Pose
from linelens.imaging.locating.transforms import Array, moved, scale_of, zoom
from linelens.imaging.pictures import Picture, Undecodable, decode_file
from linelens.imaging.regions import Box, Layout

# Lengths are in pixels of the working copy, whose longer side is at most _SIDE.
_SIDE = 640
_FEATURES, _LEVELS = 1000, 6
_LEAST_MATCHES, _BESIDE = 10, 8
_CORNERS_A_BOARD, _CORNERS_A_REGION = 150, 40
# The share of corners that must be alike: fewer, where many of the features matched as well.
_BOARD_SHARE, _WELL_MATCHED_SHARE = 0.6, 0.35
_WELL_MATCHED = 0.06
_PROPOSALS, _RIVAL_SHARE = 6, 0.3


class _Fit(NamedTuple):
    pose: Array
    matches: int
    alike: Array
    """For each corner."""


class Locator:
    def __init__(self, layout: Layout) -> None:
        name = layout.reference.name
        try:
            reference = decode_file(layout.reference.data).picture
        except Undecodable as error:
            raise LinelensError(f"the reference {name}: {error}") from None
        height, width = reference.shape[:2]
        for box in (*layout.boxes, *filter(None, (layout.outline, layout.bad_mark))):
            if box[0] + box[2] > width or box[1] + box[3] > height:
                raise LinelensError(f"the region {list(box)} leaves {name}, of {width}×{height}")
        self._name, self._boxes = name, layout.boxes
        self._aspect = width / height
        self._shrink = min(1, _SIDE / max(width, height))
        self._pattern = Pattern(working_copy(reference, self._shrink))
        self._features = Features.quick(self._pattern.grey, _FEATURES, _LEVELS)
        self._corners = self._pattern.corners
        if min(len(self._corners), len(self._features.points)) < LEAST_CORNERS:
            raise LinelensError(f"the reference {name} shows too little to find a board by")
        distances = np.array([_distances(self._corners / self._shrink, it) for it in layout.boxes])
        self._near = np.array([_nearest(each, _CORNERS_A_REGION) for each in distances])
        # More than the regions need: a board that is upside down can fit in a symmetric place.
        self._on_board = self._near.any(0) | _nearest(distances.min(0), _CORNERS_A_BOARD)

    def locate(self, picture: Picture) -> Pose:
        return self.locate_among(picture, None)[0]

    def locate_among(self, picture: Picture, outline: Box | None) -> tuple[Pose, bool]:
        """Also whether anything beside the board, which has this `outline`, looks like another."""
        height, width = picture.shape[:2]
        shrink = min(1, _SIDE / max(width, height))
        if abs(width / height / self._aspect - 1) > 0.01:  # The reference was cropped.
            shrink = min(max(shrink, self._shrink), 2 * _SIDE / max(width, height))
        grey = working_copy(picture, shrink)
        unmoved = zoom(shrink / self._shrink)
        fits: list[_Fit] = []
        features = Features.quick(grey, _FEATURES, _LEVELS)
        for proposal, matches in self._proposals(features, unmoved):
            pose = self._refined(grey, proposal)
            if not any(self._same(pose, earlier.pose) for earlier in fits):
                fits.append(_Fit(pose, matches, self._pattern.alike(grey, pose)))
        fit, counted = self._board_among(fits, unmoved) or self._best_of(fits)
        if not self._is_convincing(fit, counted):
            raise self._not_found()
        has_company = outline is not None and self._has_company(features, fit.pose, outline)
        return self._pose(fit, counted, shrink), has_company

    def refine(self, picture: Picture, guesses: Sequence[Array]) -> list[Pose]:
        """Of boards that were found otherwise, each from the reference to `picture`."""
        shrink = self._shrink / scale_of(guesses[0])
        grey, poses = working_copy(picture, shrink), []
        for guess in guesses:
            pose = self._refined(grey, zoom(shrink) @ guess @ zoom(1 / self._shrink))
            fit = _Fit(pose, 0, self._pattern.alike(grey, pose))
            poses.append(self._pose(fit, np.ones_like(fit.alike), shrink))
        return poses

    def _pose(self, fit: _Fit, counted: Array, shrink: float) -> Pose:
        shares = [_share(fit.alike, near & counted) for near in self._near]
        to_frame = zoom(1 / shrink) @ fit.pose @ zoom(self._shrink)
        return Pose(to_frame, dict(zip(self._boxes, shares, strict=True)))

    def _has_company(self, features: Features, pose: Array, outline: Box) -> bool:
        there = moved(features.points, np.linalg.inv(pose)) / self._shrink
        beside = _distances(there, outline) * self._shrink > _BESIDE
        if beside.sum() < _LEAST_MATCHES:
            return False
        others = Features(*(each[beside] for each in features))
        return any(count for _, count in self._proposals(others, pose))

    def _board_among(self, fits: list[_Fit], unmoved: Array) -> tuple[_Fit, Array] | None:
        """A board that has moved in a fixture that has not, and the corners that may be its own."""
        fixture = next((each for each in fits if self._same(each.pose, unmoved)), None)
        for fit in fits:
            if fixture is None or _share(fit.alike & ~fixture.alike, self._on_board) < REGION_SHARE:
                continue
            counted = fit.alike | ~fixture.alike
            # In a panel, the next board would otherwise stand in for one that is missing.
            repeats = self._pattern.alike(self._pattern.grey, np.linalg.inv(unmoved) @ fit.pose)
            if _share(repeats, fit.alike) < REGION_SHARE and self._is_convincing(fit, counted):
                return fit, counted
        return None

    def _best_of(self, fits: list[_Fit]) -> tuple[_Fit, Array]:
        """It must explain clearly more than any other, as a panel's edges do."""
        if (best := max(fits, key=lambda fit: fit.alike.sum(), default=None)) is None:
            raise self._not_found()
        for rival in fits:
            ahead, behind = (best.alike & ~rival.alike).sum(), (rival.alike & ~best.alike).sum()
            clear = ahead >= LEAST_CORNERS + 2 * behind or rival is best
            if not clear and self._is_convincing(best, np.True_):
                raise NotLocated(f"{self._name} fits the picture in more than one place")
        return best, np.ones_like(best.alike)

    def _is_convincing(self, fit: _Fit, counted: Array | np.bool) -> bool:
        well_matched = fit.matches >= _WELL_MATCHED * len(self._features.points)
        needed = _WELL_MATCHED_SHARE if well_matched else _BOARD_SHARE
        return _share(fit.alike, self._on_board & counted) >= needed

    def _not_found(self) -> NotLocated:
        return NotLocated(f"the board of {self._name} was not found in the picture")

    def _proposals(self, features: Features, unmoved: Array) -> Iterator[tuple[Array, int]]:
        """The poses that most matches agree on, each with their number."""
        if len(features.points) < _LEAST_MATCHES:
            return
        matcher = cv2.BFMatcher(cv2.NORM_HAMMING, True)
        matches = matcher.match(self._features.descriptors, features.descriptors)
        ours = self._features.points[[match.queryIdx for match in matches]]
        theirs = features.points[[match.trainIdx for match in matches]]
        most = 0
        for pose, count in islice(agreed_poses(ours, theirs, _LEAST_MATCHES), _PROPOSALS):
            if count < _RIVAL_SHARE * most:
                return
            yield pose, count
            if not self._same(pose, unmoved):  # A fixture may well outnumber its board.
                most = max(most, count)

    def _refined(self, grey: Array, pose: Array) -> Array:
        tracks = self._pattern.tracked(grey, pose, self._corners[self._on_board])
        return next((pose @ step for step, _ in agreed_poses(*tracks, _LEAST_MATCHES, 1)), pose)

    def _same(self, one: Array, other: Array) -> bool:
        apart = np.abs(moved(self._corners, one) - moved(self._corners, other))
        return bool(apart.mean() < MATCH_TOLERANCE)


def _share(chosen: Array, among: Array) -> float:
    return float((chosen & among).sum() / max(among.sum(), LEAST_CORNERS))


def _distances(corners: Array, box: Box) -> Array:
    x, y, width, height = box
    gaps = np.maximum(np.maximum((x, y) - corners, corners - (x + width, y + height)), 0)
    return np.asarray(np.hypot(*gaps.T))


def _nearest(distances: Array, around: int) -> Array:
    """The corners inside, and more of those around: the part inside may well be missing."""
    inside = int((distances == 0).sum())
    count = min(len(distances), inside + max(around, 2 * inside))
    return np.asarray(distances <= np.sort(distances)[count - 1])
