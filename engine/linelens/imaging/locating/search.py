"""Finds every board of one kind in a frame: one alone, or all those of a panel.

Each matched feature votes for where the board's middle lies and how it is turned, so the work
grows only with the number of boards.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from linelens.imaging.locating.pattern import (
    LEAST_CORNERS,
    Features,
    Pattern,
    agreed_poses,
    working_copy,
)
from linelens.imaging.locating.sighting import Sighting, bend_terms
from linelens.imaging.locating.transforms import Array, moved, shift, zoom
from linelens.imaging.pictures import Picture

_WORKING_AREAS, _MOST_ENLARGED, _LARGEST_FRAME = (36_000, 240_000), 2, 12e6
_FEATURES_A_BOARD, _MOST_FEATURES = 400, 60_000
_CLEARLY_NEAREST = 0.88
_LEAST_VOTES, _FAILURES_BORNE, _RIVAL_SHARE = 6, 8, 0.5
_LEAST_LIKENESS, _PLAIN_LIKENESS = 0.18, 0.3
_LEAST_IN_VIEW, _MOST_OVERLAP, _ROOM = 0.4, 0.4, 0.25
_CORNERS_FOR_PERSPECTIVE, _CORNERS_FOR_BEND, _WORTH_BENDING = 40, 120, 0.8


class _Found(NamedTuple):
    pose: Array
    votes: int
    likeness: float
    tracks: tuple[Array, Array]
    """Corners of the reference, and where each lies in the frame."""


class BoardSearch:
    """`mask` tells the board from its ground. `frame_size` is that of a frame at the same scale."""

    def __init__(self, reference: Picture, mask: Array, frame_size: tuple[int, int]) -> None:
        self._size = reference.shape[1], reference.shape[0]
        self._frame_size = frame_size
        area = max(int(np.count_nonzero(mask)), 1)
        working_area = float(np.clip(area / 5, *_WORKING_AREAS))
        self._shrink = min((working_area / area) ** 0.5, _MOST_ENLARGED)
        grey = working_copy(reference, self._shrink)
        self._mask = 255 * cv2.resize(mask.astype(np.uint8), grey.shape[::-1])
        self._area = area * self._shrink**2
        self._pattern = Pattern(grey, self._mask)
        self._quick = Features.quick(grey, 2 * _FEATURES_A_BOARD, 6, self._mask)
        left, top, width, height = cv2.boundingRect(self._mask)
        self._outline = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width, height) + (left, top)

    @property
    def has_detail(self) -> bool:
        return len(self._pattern.corners) >= LEAST_CORNERS

    def find(self, picture: Picture, expected: int = 1) -> list[Sighting]:
        """The likest first. Each further attempt costs more, and is made only if need be."""
        if not self.has_detail or min(picture.shape[:2]) < 16:
            return []
        best: list[Sighting] = []
        for shrink, thorough in self._attempts(picture):
            if _plain(best) > (0 if thorough else (expected - 1) // 2):
                break  # The neighbours of these point to the rest.
            grey = working_copy(picture, shrink)
            found = [self._sighting(each, shrink) for each in self._boards(grey, thorough)]
            best = max(best, found, key=lambda it: (_plain(it), it[0].likeness if it else 0))
        return best

    def confirm(self, picture: Picture, guess: Sighting) -> Sighting | None:
        """The board that lies about where `guess` has it, if there is one."""
        shrink = self._shrink / guess.scale
        corners = guess.to_frame(self._outline / self._shrink)
        room = _ROOM * np.ptp(corners, axis=0)
        low = np.maximum(corners.min(0) - room, 0).astype(int)
        high = np.maximum(corners.max(0) + room, 0).astype(int)
        window = picture[low[1] : high[1], low[0] : high[0]]
        if min(window.shape[:2]) * shrink < 16:
            return None
        grey = working_copy(window, shrink)
        pose = zoom(shrink) @ shift(*-low) @ guess.pose @ zoom(1 / self._shrink)
        found = self._refined(grey, pose, 0) or next(iter(self._boards(grey, False)), None)
        if found is None:
            return None
        seen = self._sighting(found, shrink)
        middles = (it.to_frame(self._outline.mean(0) / self._shrink) for it in (seen, guess))
        if (abs(next(middles) + low - next(middles)) > room).any():
            return None
        return replace(seen, pose=shift(*low) @ seen.pose)

    def _attempts(self, picture: Picture) -> Iterator[tuple[float, bool]]:
        """A frame of another size may show the same field, or another field at the same scale."""
        height, width = picture.shape[:2]
        largest = (_LARGEST_FRAME / (width * height)) ** 0.5
        ratio = max(self._frame_size) / max(width, height)
        ratios = [ratio, 1.0] if abs(np.log(ratio)) > 0.2 else [ratio]
        if ratio < 1 and abs(min(self._frame_size) / min(width, height) / ratio - 1) > 0.01:
            ratios.reverse()
        for thorough in (False, True):
            for each in ratios:
                if min(width, height) * (shrink := min(self._shrink * each, largest)) >= 16:
                    yield shrink, thorough

    @cached_property
    def _thorough(self) -> Features:
        return Features.thorough(self._pattern.grey, 4 * _FEATURES_A_BOARD, self._mask)

    def _boards(self, grey: Array, thorough: bool) -> list[_Found]:
        found: list[_Found] = []
        failures = 0
        for pose, votes in self._proposals(grey, thorough):
            rivals = [each for each in found if self._overlap(pose, each.pose)]
            if any(votes < _RIVAL_SHARE * each.votes for each in rivals):
                continue
            board = self._refined(grey, pose, votes)
            if board and all(board.likeness > each.likeness for each in rivals):
                found = [each for each in found if not self._overlap(board.pose, each.pose)]
                found.append(board)
            elif (failures := failures + 1) > _FAILURES_BORNE + len(found):
                break
        found.sort(key=lambda each: -each.likeness)
        return [it for it in found if it.likeness >= min(0.4 * found[0].likeness, _PLAIN_LIKENESS)]

    def _proposals(self, grey: Array, thorough: bool) -> Iterator[tuple[Array, int]]:
        most = min(round(_FEATURES_A_BOARD * max(grey.size / self._area, 2)), _MOST_FEATURES)
        ours = self._thorough if thorough else self._quick
        theirs = Features.thorough(grey, 3 * most) if thorough else Features.quick(grey, most, 3)
        if len(ours.points) < 2 or len(theirs.points) < _LEAST_VOTES:
            return
        matcher = cv2.BFMatcher(cv2.NORM_L2 if thorough else cv2.NORM_HAMMING)
        nearest = matcher.knnMatch(theirs.descriptors, ours.descriptors, 2)
        clear = (one for one, two in nearest if one.distance < _CLEARLY_NEAREST * two.distance)
        here, there = np.array([(it.trainIdx, it.queryIdx) for it in clear], int).reshape(-1, 2).T
        source, target = ours.points[here], theirs.points[there]
        turns = theirs.spans[there] / ours.spans[here]
        middles = target @ (1, 1j) + turns * ((self._outline.mean(0) - source) @ (1, 1j))
        reach = 0.3 * self._area**0.5
        ways = 1.5 * reach * turns / abs(turns)
        votes = np.column_stack([middles.real, middles.imag, ways.real, ways.imag])
        for voters in _clusters(votes, reach):
            yield from islice(agreed_poses(source[voters], target[voters], _LEAST_VOTES, 4), 1)

    def _refined(self, grey: Array, pose: Array, votes: int) -> _Found | None:
        for _ in range(4):  # Each round reaches farther into a perspective.
            ours, theirs = self._pattern.tracked(grey, pose, self._pattern.corners)
            tracks = ours, moved(theirs, pose)
            if (step := _correction(ours, theirs)) is None:
                return None
            pose = pose @ step
            if np.abs(moved(self._outline, step) - self._outline).max() < 2.5:
                break
        places = moved(self._pattern.corners, pose)
        in_view = ((places >= 0) & (places < grey.shape[::-1])).all(1)
        outline = moved(self._outline, pose).astype(np.float32)
        if in_view.mean() < _LEAST_IN_VIEW or cv2.contourArea(outline, oriented=True) <= 0:
            return None
        likeness = float(self._pattern.alike(grey, pose)[in_view].mean())
        return _Found(pose, votes, likeness, tracks) if likeness >= _LEAST_LIKENESS else None

    def _overlap(self, one: Array, other: Array) -> bool:
        first, second = (moved(self._outline, each).astype(np.float32) for each in (one, other))
        shared, _ = cv2.intersectConvexConvex(first, second)
        return shared > _MOST_OVERLAP * min(cv2.contourArea(first), cv2.contourArea(second))

    def _sighting(self, found: _Found, shrink: float) -> Sighting:
        to_reference = zoom(1 / self._shrink)
        ours = moved(found.tracks[0], to_reference)
        theirs = moved(found.tracks[1], to_reference @ np.linalg.inv(found.pose))
        bend = _bend(bend_terms(ours, self._size), theirs - ours, 1 / self._shrink)
        pose = zoom(1 / shrink) @ found.pose @ zoom(self._shrink)
        return Sighting(self._size, pose, found.likeness, bend)


def _plain(sightings: list[Sighting]) -> int:
    return sum(each.likeness >= _PLAIN_LIKENESS for each in sightings)


def _clusters(votes: Array, reach: float) -> Iterator[Array]:
    """The indexes of votes that lie together, the most first."""
    if len(votes) < _LEAST_VOTES:
        return
    tree, free = KDTree(votes), np.ones(len(votes), bool)
    counts = tree.query_ball_point(votes, reach, return_length=True)
    for seed in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= _LEAST_VOTES)]:
        if free[seed]:
            near = np.array(tree.query_ball_point(votes[seed], 1.5 * reach))
            near = near[free[near]]
            free[near] = False
            yield near


def _correction(ours: Array, theirs: Array) -> Array | None:
    if len(ours) >= _CORNERS_FOR_PERSPECTIVE:
        step, inliers = cv2.findHomography(ours, theirs, cv2.RANSAC, 2, maxIters=300)
        if step is not None and inliers.sum() >= _CORNERS_FOR_PERSPECTIVE:
            return np.asarray(step)
    return next((pose for pose, _ in agreed_poses(ours, theirs, _LEAST_VOTES, 2)), None)


def _bend(terms: Array, offsets: Array, pixel: float) -> Array | None:
    """None where it explains little: it would then only follow the play of the parts."""
    if len(terms) < _CORNERS_FOR_BEND:
        return None
    misses = before = np.hypot(*offsets.T)
    for _ in range(5):
        weighted = terms.T / (1 + (misses / max(1.5 * np.median(misses), 0.3 * pixel)) ** 2) ** 2
        bend = np.linalg.solve(weighted @ terms + 0.3 * np.eye(terms.shape[1]), weighted @ offsets)
        misses = np.hypot(*(offsets - terms @ bend).T)
    worth = np.median(misses) < _WORTH_BENDING * np.median(before) > 0.15 * pixel
    return bend if worth else None
