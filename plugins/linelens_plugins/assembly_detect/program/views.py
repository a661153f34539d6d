"""A board that is larger than the camera's view: each view is laid over its own part of it."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from linelens import sdk
from linelens.sdk import Picture, Sighting
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.program.light import Light
from linelens_plugins.assembly_detect.program.model import Mask, Program, View

_STEP = 8
"""Which view shows a place is decided in squares of so many pixels."""
_ROOM = 0.12
"""How far a view may lie from where it was taught, as a share of its size."""
_CORNERS, _LEAST_CORNERS, _PATCH = 250, 15, 15


class Piece(NamedTuple):
    """One view, over its window of the reference."""

    view: str
    corner: tuple[int, int]
    picture: Picture
    sighting: Sighting
    light: Light
    gain: float
    shown: Mask
    """Of the whole reference, by squares."""


class Joined(NamedTuple):
    picture: Picture
    pieces: dict[int, Piece]
    owners: np.ndarray
    """For each square, the number of its view, or -1."""

    def owners_at(self, points: Floats) -> np.ndarray:
        x, y = np.moveaxis(points // _STEP, -1, 0).astype(int)
        return np.asarray(
            self.owners[y.clip(0, len(self.owners) - 1), x.clip(0, self.owners.shape[1] - 1)]
        )

    def in_view(self, corners: Floats) -> tuple[str, Floats]:
        piece = self.pieces.get(int(self.owners_at(corners.mean(0)))) or min(
            self.pieces.values(),
            key=lambda it: np.hypot(
                *(it.corner + np.divide(it.sighting.size, 2) - corners.mean(0))
            ),
        )
        return piece.view, piece.sighting.to_frame(corners - piece.corner)


class ViewJoiner:
    def __init__(self, program: Program) -> None:
        self._views, self._reference, self._mask = (
            program.plan.views,
            program.looks[0],
            program.mask,
        )
        self._shape = -(-self._mask.shape[0] // _STEP), -(-self._mask.shape[1] // _STEP)
        self._middles = (np.indices(self._shape[::-1]).T + 0.5) * _STEP
        self._depths = depths([np.divide(it.corners, _STEP) for it in self._views], self._shape)
        self._windows = [_window(view, self._mask.shape) for view in self._views]
        self._searches, self._lights = [], []
        for view, window in zip(self._views, self._windows, strict=True):
            own = np.zeros(self._mask[window].shape, np.uint8)
            corners = np.subtract(view.corners, (window[1].start, window[0].start))
            cv2.fillConvexPoly(own, corners.astype(np.int32), (1,))
            mask = self._mask[window] & (own > 0)
            self._searches.append(sdk.BoardSearch(self._reference[window], mask, view.size))
            inner = mask & (
                cv2.erode(own, np.ones((round(min(view.size) * _ROOM / 2),) * 2, np.uint8)) > 0
            )
            self._lights.append(Light(self._reference[window], inner if inner.any() else mask))

    def join(self, pictures: Mapping[str, Picture]) -> Joined:
        """A place is taken from the view that it was taught from, if that one shows it."""
        found = sdk.spread(lambda at: self._piece(at, pictures), range(len(self._views)))
        pieces = {at: piece for at, piece in enumerate(found) if piece}
        merits = np.full(self._depths.shape, -np.inf)
        for at, piece in pieces.items():
            merits[at][piece.shown] = self._depths[at][piece.shown]
        owners = np.where(np.isfinite(merits).any(0), merits.argmax(0), -1)
        board = self._reference.copy()
        for at, piece in pieces.items():
            own = cv2.resize(
                (owners == at).view(np.uint8), None, None, _STEP, _STEP, cv2.INTER_NEAREST
            )
            cv2.copyTo(piece.picture, own[self._windows[at]], board[self._windows[at]])
        return Joined(board, pieces, owners)

    def seams(self, joined: Joined) -> dict[str, float]:
        """By how much each two views differ where both show the board."""
        board = self._mask[_STEP // 2 :: _STEP, _STEP // 2 :: _STEP]
        seams = {}
        for one, other in combinations(joined.pieces.values(), 2):
            shared = (one.shown & other.shown)[: board.shape[0], : board.shape[1]] & board
            both = cv2.erode(shared.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
            left, top, width, height = (_STEP * each for each in cv2.boundingRect(both))
            if width:
                ours, theirs = (
                    it.picture[top - it.corner[1] :, left - it.corner[0] :][:height, :width]
                    for it in (one, other)
                )
                within = cv2.resize(both, None, None, _STEP, _STEP, cv2.INTER_NEAREST)[top:, left:]
                if (unlike := _unlikeness(ours, theirs, within[:height, :width])) is not None:
                    seams[f"{one.view} and {other.view}"] = round(unlike, 4)
        return seams

    def _piece(self, at: int, pictures: Mapping[str, Picture]) -> Piece | None:
        name, (rows, columns) = self._views[at].name, self._windows[at]
        picture = pictures[name]
        if not (sightings := self._searches[at].find(picture)):
            return None
        sighting, corner = sightings[0], (columns.start, rows.start)
        laid, gain = self._lights[at].matched(sighting.straighten(picture))
        squares = np.s_[
            rows.start // _STEP : -(-rows.stop // _STEP),
            columns.start // _STEP : -(-columns.stop // _STEP),
        ]
        there, rim = (
            sighting.to_frame(self._middles[squares] - corner),
            0.75 * _STEP * sighting.scale,
        )
        shown = np.zeros(self._shape, bool)
        shown[squares] = ((there > rim) & (there < np.subtract(picture.shape[1::-1], rim))).all(2)
        return Piece(name, corner, laid, sighting, self._lights[at], gain, shown)


def depths(outlines: Sequence[Floats], shape: tuple[int, int]) -> np.ndarray:
    """For each outline, how far each pixel lies inside it. Outside, that is negative."""
    points = (np.indices(shape[::-1]).T + 0.5) @ (1, 1j)
    layers = []
    for outline in outlines:
        corners = outline @ (1, 1j)
        ways = np.roll(corners, -1) - corners
        layers.append(
            np.min(
                [
                    ((points - at) / way * abs(way)).imag
                    for at, way in zip(corners, ways, strict=True)
                ],
                0,
            )
        )
    return np.array(layers, np.float32)


def as_views(board: Picture, views: Sequence[View]) -> dict[str, Picture]:
    """Pictures that a camera might have taken of it."""
    return {view.name: board[_window(view, board.shape)] for view in views}


def _window(view: View, shape: tuple[int, ...]) -> tuple[slice, slice]:
    room = _ROOM * min(view.size)
    low = (
        np.clip(np.min(view.corners, 0) - room, 0, np.subtract(shape[1::-1], 4 * _STEP))
        // _STEP
        * _STEP
    )
    high = np.maximum((np.max(view.corners, 0) + room) // _STEP * _STEP, low + 4 * _STEP)
    rows, columns = (slice(int(low[at]), min(int(high[at]), shape[1 - at])) for at in (1, 0))
    return rows, columns


def _unlikeness(ours: Picture, theirs: Picture, within: np.ndarray) -> float | None:
    """Two boards differ in their joints and their dust even where both are good. One does not."""
    one, other = (
        cv2.GaussianBlur(cv2.cvtColor(it, cv2.COLOR_RGB2GRAY), (0, 0), 1.2) for it in (ours, theirs)
    )
    corners = cv2.goodFeaturesToTrack(one, _CORNERS, 0.02, _PATCH // 2, mask=within)
    if corners is None or len(corners) < _LEAST_CORNERS:
        return None
    size = _PATCH, _PATCH
    tracked, _, _ = cv2.calcOpticalFlowPyrLK(
        one, other, corners, corners.copy(), winSize=size, maxLevel=1
    )
    first, second = (
        np.array(
            [
                cv2.getRectSubPix(grey, size, at, patchType=cv2.CV_32F).ravel()
                for at in points[:, 0].tolist()
            ]
        )
        for grey, points in ((one, corners), (other, tracked))
    )
    first, second = (it - it.mean(1, keepdims=True) for it in (first, second))
    alike = (first * second).sum(1) / np.sqrt((first**2).sum(1) * (second**2).sum(1) + 1)
    return float(np.quantile(1 - alike, 0.75))
