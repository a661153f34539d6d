"""The places of a panel: the boards that are found, and those that their neighbours point to.

A board that was painted over has nothing to be found by. But each board lies to its neighbours
as the others lie to theirs, or as they did on the taught panel.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Literal

import cv2
import numpy as np
from scipy.spatial import KDTree

from linelens.imaging.locating import marks
from linelens.imaging.locating.search import BoardSearch
from linelens.imaging.locating.sighting import Sighting
from linelens.imaging.locating.transforms import Array, moved, shift, warp, zoom
from linelens.imaging.pictures import Picture
from linelens.imaging.regions import Box

Mark = Literal["crossed-out", "bad-mark"]

_NEIGHBOURS, _GUESSED_PITCH = 8, 1.12
_SAME_STEP, _CLEAR, _IN_VIEW = 0.12, 0.7, 0.35
"""Shares of a board's size."""


@dataclass(frozen=True, eq=False)
class Place:
    sighting: Sighting
    found: bool
    """Otherwise only its neighbours say that a board belongs here, and its pose is rough."""
    _find_mark: Callable[[], Mark | None] = field(repr=False)

    @cached_property
    def mark(self) -> Mark | None:
        """Looked for only when it is asked for."""
        return self._find_mark()


class PanelSearch:
    """`layout` has the taught panel's boards, as poses on one plane. `bad_mark` is the box of
    the reference that is inked or covered on a board that is not to be used."""

    def __init__(
        self,
        reference: Picture,
        mask: Array,
        frame_size: tuple[int, int],
        layout: Sequence[Array] = (),
        bad_mark: Box | None = None,
    ) -> None:
        self.search = BoardSearch(reference, mask, frame_size)
        self._reference, self._bad_mark = reference, bad_mark
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        self._middle = np.array([left + (width - 1) / 2, top + (height - 1) / 2])
        self._sides = np.maximum([width, height], 1)
        self._shrink = (marks.AREA / self._sides.prod()) ** 0.5
        self._window = tuple(np.maximum(self._sides * self._shrink, 8).round().astype(int).tolist())
        self._from_window = shift(left, top) @ zoom(1 / self._shrink)
        small = _Small(reference, self._shrink)
        self._good = small.cut(self._from_window, self._window)
        self._mask = warp(mask.astype(np.uint8), self._from_window, self._window, 0) > 0
        self._samples = moved(np.argwhere(self._mask)[::97, ::-1], self._from_window)
        self._colour = marks.commonest_colour(self._good[self._mask])
        self._taught_steps = self._steps(layout)

    def places(self, picture: Picture, expected: int = 1) -> list[Place]:
        """In reading order. A place that shows no board is listed only if `expected` needs it."""
        if not (found := self.search.find(picture, expected)):
            return []
        small = cache(partial(_Small, picture, self._shrink / found[0].scale))

        def place(sighting: Sighting, found: bool) -> Place:
            return Place(sighting, found, partial(self._mark, picture, small, sighting, found))

        places, empty = [place(each, True) for each in found], list[Place]()
        tried = 0
        while tried < len(places):  # Each place that is filled points to further ones.
            tried, empty = len(places), []
            for sighting in self._gaps([each.sighting for each in places], picture):
                lacking = len(places) < expected
                seen = self.search.confirm(picture, sighting) if lacking else None
                gap = place(seen or sighting, seen is not None)
                (places if gap.found or gap.mark else empty).append(gap)
        if (lacking_count := expected - len(places)) > 0 and (
            len(places) > 1 or self._taught_steps
        ):
            inner = [each for each in empty if self._is_among(each, places)]
            places += next((it for it in (inner, empty) if len(it) == lacking_count), [])
        return self._in_reading_order(places)

    def _steps(self, poses: Sequence[Array]) -> list[Array]:
        """From a board to each of its nearest ones, in the reference's pixels."""
        if len(poses) < 2:
            return []
        middles = np.array([moved(self._middle, each) for each in poses])
        nearest = KDTree(middles).query(middles, min(len(poses), 1 + _NEIGHBOURS))[1]
        return [np.linalg.solve(poses[one], poses[it]) for one, *near in nearest for it in near]

    def _gaps(self, known: Sequence[Sighting], picture: Picture) -> list[Sighting]:
        """Free places in view that the known boards point to, the most agreed on first."""
        poses = np.array([self._flattened(each.pose) for each in known])
        steps = [*self._steps([*poses]), *self._taught_steps] or [
            shift(*way * self._sides * _GUESSED_PITCH) for way in (*np.eye(2), *-np.eye(2))
        ]
        ends = np.array([self._ends(each) for each in steps])
        kinds = np.unique((ends / (_SAME_STEP * min(self._sides))).round(), True, axis=0)[1]
        guesses = (poses[:, None] @ np.array(steps)[kinds]).reshape(-1, 3, 3)
        inner = self._middle + _IN_VIEW * self._sides * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        corners = np.array([moved(inner, each) for each in guesses])
        in_view = ((corners >= 0) & (corners < picture.shape[1::-1])).all((1, 2))
        guesses, corners = guesses[in_view], corners[in_view]
        if not len(guesses):
            return []
        flat, reach = corners[:, ::2].reshape(-1, 4), _SAME_STEP * min(self._sides) * known[0].scale
        votes = KDTree(flat).query_ball_point(flat, 2 * reach, return_length=True)
        free = np.ones(len(guesses), bool)
        for pose in poses:
            free &= self._is_clear(corners.mean(1), pose)
        gaps = []
        for at in np.argsort(-votes, kind="stable"):
            if free[at]:
                gaps.append(replace(known[0], pose=guesses[at], likeness=0, bend=None))
                free &= self._is_clear(corners.mean(1), guesses[at])
        return gaps

    def _flattened(self, pose: Array) -> Array:
        """One board's perspective is mostly noise, which would grow on the way to the next."""
        corners = self._middle + self._sides * [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
        fit = np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), moved(corners, pose))[0]
        return np.vstack([fit.T, (0, 0, 1)])

    def _ends(self, pose: Array) -> Array:
        return moved(self._middle + np.outer((-0.5, 0.5), self._sides), pose).ravel()

    def _is_clear(self, middles: Array, pose: Array) -> Array:
        offsets = moved(middles, np.linalg.inv(pose)) - self._middle
        return np.asarray((abs(offsets) > _CLEAR * self._sides).any(1))

    def _is_among(self, gap: Place, places: Sequence[Place]) -> bool:
        """Whether it lies in a row and in a column that others are in, or between them."""
        middles = np.array([moved(self._middle, each.sighting.pose) for each in places])
        offsets = moved(middles, np.linalg.inv(gap.sighting.pose)) - self._middle
        room = (1 - _CLEAR) * self._sides
        return bool(((offsets.min(0) < room) & (offsets.max(0) > -room)).all())

    def _mark(
        self, picture: Picture, small: Callable[[], "_Small"], sighting: Sighting, found: bool
    ) -> Mark | None:
        there = moved(self._samples, sighting.pose).astype(int)
        columns, rows = there.clip(0, np.subtract(picture.shape[1::-1], 1)).T
        if not (found or marks.has_much_of(self._colour, picture[rows, columns])):
            return None
        seen = small().cut(sighting.pose @ self._from_window, self._window)
        if found and self._bad_mark:
            x, y, width, height = self._bad_mark
            spot = warp(picture, sighting.pose @ shift(x, y), (width, height), cv2.INTER_LINEAR)
            gain = np.median(self._good[self._mask]) / max(np.median(seen[self._mask]), 1)
            good = self._reference[y : y + height, x : x + width]
            if marks.is_covered(good, (spot * gain).clip(0, 255).astype(np.uint8)):
                return "bad-mark"
        return "crossed-out" if marks.is_crossed_out(self._good, seen) else None

    def _in_reading_order(self, places: list[Place]) -> list[Place]:
        """Along the panel's own rows, where it lies askew."""
        sightings = [each.sighting for each in places]
        squareness = np.mean([np.exp(4j * np.radians(each.turn_deg)) for each in sightings])
        askew = np.exp(0.25j * np.angle(squareness)) if abs(squareness) > 0.9 else 1
        middles = np.array([moved(self._middle, it.pose) @ (1, 1j) for it in sightings]) / askew
        downwards = np.argsort(middles.imag)
        breaks = np.diff(middles.imag[downwards]) > min(self._sides) * sightings[0].scale / 2.5
        rows = np.append(0, np.cumsum(breaks))
        return [places[at] for at in downwards[np.lexsort((middles.real[downwards], rows))]]


class _Small:
    """A picture, halved until little of it is skipped at `shrink`."""

    def __init__(self, picture: Picture, shrink: float) -> None:
        step = max(1, int(0.5 / shrink))
        if step > 1:  # Averaging all of a large frame would cost more than the search for marks.
            picture = np.asarray(cv2.resize(picture, None, None, 1 / step, 1 / step))
        self._picture, self._zoom = cv2.blur(picture, (3, 3)), zoom(1 / step)

    def cut(self, to_picture: Array, size: tuple[int, ...]) -> Picture:
        return warp(self._picture, self._zoom @ to_picture, size, cv2.INTER_LINEAR)
