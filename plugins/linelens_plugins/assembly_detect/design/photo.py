"""A photo at every resolution, and how its board is turned and tilted."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares

from linelens_plugins.assembly_detect.design.laying import View
from linelens_plugins.assembly_detect.design.sketch import Bytes, Sheet
from linelens_plugins.assembly_detect.placements.geometry import Box, Move, Points, box_around

_SURVEY_PX = 900
_GRID_PX = 8
_LEAST_LINES = 12


class Photo:
    def __init__(self, picture: Bytes) -> None:
        if picture.ndim == 2 or picture.shape[2] == 1:
            picture = np.asarray(cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB), np.uint8)
        self.size = np.array(picture.shape[1::-1], np.float64)
        self._levels = [cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)]
        while min(self._levels[-1].shape[:2]) >= 32:
            self._levels.append(cv2.pyrDown(self._levels[-1]))

    def sample(self, to_photo: Move, size: tuple[int, int]) -> Bytes:
        """A new picture in Lab, given where each of its pixels lies in the photo."""
        # The way is smooth, so it is computed on a coarse grid only.
        counts = [-(-side // _GRID_PX) + 2 for side in size]
        ticks = [(np.arange(count) - 0.5) * _GRID_PX - 0.5 for count in counts]
        spots = to_photo(np.dstack(np.meshgrid(*ticks))).clip(-3e4, 3e4)
        step = np.median(np.linalg.norm(np.diff(spots[::4], axis=1), axis=2)) / _GRID_PX
        level = int(np.clip(np.log2(max(step, 1)) + 0.3, 0, len(self._levels) - 1))
        fine = cv2.resize((spots / 2**level).astype(np.float32), None, fx=_GRID_PX, fy=_GRID_PX)
        x, y = cv2.split(fine[_GRID_PX : _GRID_PX + size[1], _GRID_PX : _GRID_PX + size[0]])
        sampled = cv2.remap(self._levels[level], x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.asarray(sampled, np.uint8)

    def flatten(self, view: View, sheet: Sheet) -> Bytes:
        """A region of the board as from straight above."""
        return self.sample(lambda pixels: view.to_pixels(sheet.to_mm(pixels)), sheet.size)

    def holds(self, pixels: Points) -> NDArray[np.bool_]:
        return np.asarray(((pixels >= 0) & (pixels <= self.size - 1)).all(-1))

    @cached_property
    def busy(self) -> Points:
        """Pixels with strong detail in two directions. A board has many, a mat has few."""
        lab, zoom = self._survey(Box(tuple(self.size / 2), *self.size))
        detail = cv2.cornerMinEigenVal(lab[..., 0], 5)
        rows, columns = np.nonzero(detail >= 0.12 * np.percentile(detail, 99.8))
        every = len(rows) // 4000 + 1
        return np.asarray(np.column_stack([columns, rows])[::every] * zoom, np.float64)

    def busy_region(self, move: Move = lambda points: points) -> Box:
        low, high = np.percentile(move(self.busy), (0.7, 99.3), axis=0)
        margin = 0.05 * (high - low).max() + 4
        return box_around([np.array([low - margin, high + margin])])

    def _survey(self, region: Box) -> tuple[Bytes, float]:
        zoom = max(max(region.sides) / _SURVEY_PX, 1)
        corner = region.corners()[0]
        size = round(region.length / zoom), round(region.width / zoom)
        return self.sample(lambda pixels: pixels * zoom + corner, size), zoom

    def uprights(self) -> list[Points]:
        """Homographies from a plane in which the board's lines are level or plumb; likeliest first.

        That plane has the photo's scale, and its origin in the middle of what is busy.
        """
        region = self.busy_region()
        lab, zoom = self._survey(region)
        found = cv2.createLineSegmentDetector().detect(np.ascontiguousarray(lab[..., 0]))[0]
        reach = max(region.sides) / 2
        back = np.array([[1, 0, region.centre[0]], [0, 1, region.centre[1]], [0, 0, 1]])
        if found is None or len(found) < _LEAST_LINES:
            return [back]
        ends = (found.reshape(-1, 2, 2) * zoom - np.array(region.sides) / 2) / reach
        lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        weights = np.minimum(lengths, 0.25) ** 1.3
        degrees = np.rint(np.degrees(_slopes(ends, np.eye(3)))).astype(int) % 90
        votes = gaussian_filter1d(np.bincount(degrees, weights, 90), 2, mode="wrap")
        peaks = np.flatnonzero((votes > np.roll(votes, 1)) & (votes >= np.roll(votes, -1)))
        scale = np.diag([reach, reach, 1])
        return [
            back @ scale @ np.linalg.inv(scale @ _level(ends, weights, np.radians(peak)))
            for peak in peaks[np.argsort(-votes[peaks])][:3]
        ] or [back]


def project(homography: Points, points: Points) -> Points:
    projected = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(projected[..., :2] / np.maximum(projected[..., 2:], 1e-3))


def _slopes(ends: Points, homography: Points) -> Points:
    along = np.diff(project(homography, ends), axis=1)[:, 0]
    return np.asarray(np.arctan2(along[:, 1], along[:, 0]))


def _level(ends: Points, weights: Points, angle: float) -> Points:
    """The turn, skew and perspective that make most lines level or plumb."""

    def homography(terms: Points) -> Points:
        turn, skew, x, y = terms
        cos, sin = np.cos(turn), np.sin(turn)
        turning = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        return np.asarray(np.array([[1, skew, 0], [skew, 1, 0], [x, y, 1]]) @ turning)

    def misses(terms: Points) -> Points:
        return (_slopes(ends, homography(terms)) + np.pi / 4) % (np.pi / 2) - np.pi / 4

    def residuals(terms: Points, trust: Points) -> Points:
        return np.concatenate([misses(terms) * trust, 0.03 * terms[1:]])

    terms = np.array([angle, 0, 0, 0])
    for tolerance in np.radians([7, 5, 3, 2, 1.5]):
        trust = weights / weights.sum() * np.exp(-((misses(terms) / tolerance) ** 2) / 2)
        terms = least_squares(residuals, terms, args=(np.sqrt(trust),), max_nfev=5).x
    return homography(terms)
