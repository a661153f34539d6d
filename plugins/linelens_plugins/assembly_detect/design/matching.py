"""Pulls a rough view of a design onto the photo, patch by patch, and scores the result."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from linelens_plugins.assembly_detect.design.features import (
    Maps,
    commonest_colour,
    photo_maps,
    shade_of,
    sketch_maps,
)
from linelens_plugins.assembly_detect.design.laying import View
from linelens_plugins.assembly_detect.design.photo import Photo
from linelens_plugins.assembly_detect.design.sketch import (
    MASK,
    METAL,
    Bytes,
    Face,
    Sheet,
    paint,
    sketch,
    trust,
)
from linelens_plugins.assembly_detect.placements.geometry import Box, Points

# At each level: the most pixels across a square as large as the design, and a millimetre.
_LEVELS = ((100, 3.0), (210, 5.0), (440, 8.0))
_MOST_BY_NAMES = (2.5, 3.3, 4.5)  # Shapes that were told from names are right only roughly.
_PATCHES = (25, 49, 100)
LEVELS = range(len(_LEVELS))
_REACH_PX = 5
_LEAST_BARE = 50
_ENOUGH_TO_BEND = 40


class Level:
    """A design's sketch at one resolution, cut into patches."""

    def __init__(self, face: Face, number: int) -> None:
        across, most = _LEVELS[number]
        bounds = face.bounds
        typical = max(np.sqrt(bounds.length * bounds.width), max(bounds.sides) / 2)
        most = most if face.artwork.pads else _MOST_BY_NAMES[number]
        self.px_per_mm = float(min(across / typical, max(most, 0.25 * across / typical)))
        margin = 2 * (_REACH_PX + 3) / self.px_per_mm
        region = Box(bounds.centre, bounds.length + margin, bounds.width + margin)
        self.sheet = Sheet(region, 2 * self.px_per_mm)
        self.sketch = sketch(face, self.sheet)
        self._maps: dict[str, Maps] = {}
        trusted = trust(face, self.sheet)
        self._trust = trusted[::2, ::2, None]
        gaps = cv2.distanceTransform((self.sketch != METAL).astype(np.uint8), cv2.DIST_L2, 3)
        beside_metal = (gaps > 1.5) & (gaps < 3 + 1.5 * self.sheet.px_per_mm)
        beside_metal &= trusted >= 0.9 * trusted[beside_metal].max(initial=0)
        bare = (self.sketch == MASK).astype(np.uint8)
        for part in face.parts:
            if part.through_hole:
                paint(bare, self.sheet, part.body.grown(0.5), 0)
        self._bare = np.flatnonzero(bare & beside_metal)
        if len(self._bare) < _LEAST_BARE:
            self._bare = np.flatnonzero(self.sketch <= MASK)
        power = (self.maps("usual") ** 2).sum(2)
        inner = power[_REACH_PX:-_REACH_PX, _REACH_PX:-_REACH_PX]
        side = np.sqrt((inner > 0.1).sum() / _PATCHES[number]).clip(12)
        rows, columns = (
            np.linspace(_REACH_PX, _REACH_PX + extent, max(round(extent / side), 1) + 1).astype(int)
            for extent in inner.shape
        )
        cells = [
            (slice(*rows[row : row + 2]), slice(*columns[column : column + 2]))
            for row, column in np.ndindex(len(rows) - 1, len(columns) - 1)
        ]
        self.patches = [cell for cell in cells if power[cell].mean() > 0.1] or cells
        spots = np.dstack(np.meshgrid(*map(np.arange, power.shape[::-1]))) * 2 + 0.5
        middles = [np.average(spots[cell], (0, 1), power[cell] + 1e-6) for cell in self.patches]
        self.middles = self.sheet.to_mm(np.array(middles))

    def maps(self, shade: str) -> Maps:
        if shade not in self._maps:
            self._maps[shade] = sketch_maps(self.sketch, shade) * self._trust
        return self._maps[shade]

    def compare(self, photo: Photo, view: View) -> tuple[Maps, Maps]:
        """The maps of the photo and of the sketch."""
        lab = photo.flatten(view, self.sheet)
        colour = self.mask_colour(lab)
        return photo_maps(lab, colour), self.maps(shade_of(colour))

    def mask_colour(self, lab: Bytes) -> Maps:
        colours = lab.reshape(-1, 3)
        return commonest_colour(colours[self._bare] if len(self._bare) else colours)


class Pattern:
    def __init__(self, face: Face) -> None:
        self.face = face
        self.evidence = len(face.parts) + len(face.artwork.pads) / 4
        """About how many things there are to hold on to."""
        self._levels: dict[int, Level] = {}

    def level(self, number: int) -> Level:
        if number not in self._levels:
            self._levels[number] = Level(self.face, number)
        return self._levels[number]


@dataclass(frozen=True, eq=False)
class Match:
    pattern: Pattern
    start: View
    """What the photo's lines suggested, which the view leaves only as far as the patches ask."""
    view: View
    score: float
    """The correlation of the sketch with the photo."""


def refine(match: Match, photo: Photo, number: int) -> Match:
    level = match.pattern.level(number)
    seen, drawn = level.compare(photo, match.view)
    in_view = photo.holds(match.view.to_pixels(level.middles))
    surfaces = np.array([_surface(seen, drawn, cell) for cell in level.patches])
    surfaces *= in_view[:, None, None]
    back = match.view.steps(level.middles, match.start.to_pixels(level.middles)) * level.px_per_mm
    bends = number > 1 and match.pattern.evidence >= _ENOUGH_TO_BEND
    shifts = _agree(surfaces, level.middles, back, match.pattern.evidence, bends)
    found = match.view.to_pixels(level.middles + shifts / level.px_per_mm)
    view = _fit(match.view, level.middles, found, photo, bends)
    score = _at(surfaces, shifts).sum() / ((drawn**2).sum() + 1e-6)
    return replace(match, view=view, score=float(score))


def _surface(seen: Maps, drawn: Maps, cell: tuple[slice, slice]) -> Maps:
    around = tuple(slice(each.start - _REACH_PX, each.stop + _REACH_PX) for each in cell)
    windows = np.lib.stride_tricks.sliding_window_view(
        seen[around].reshape(around[0].stop - around[0].start, -1),
        (drawn[cell].shape[0], drawn[cell].shape[1] * seen.shape[2]),
    )[:, :: seen.shape[2]]
    return np.asarray(np.einsum("yxij,ij->yx", windows, drawn[cell].reshape(windows.shape[2:])))


def _at(surfaces: Maps, shifts: Points) -> Points:
    places = [np.arange(len(surfaces)), *(shifts[:, ::-1] + _REACH_PX).T]
    return np.asarray(map_coordinates(surfaces, places, order=1, prefilter=False))


def _agree(surfaces: Maps, middles: Points, back: Points, evidence: float, bends: bool) -> Points:
    """Each patch's shift under the one small change of view that most of them ask for."""
    x, y = ((middles - middles.mean(0)) / max(np.ptp(middles, axis=0).max() / 2, 1)).T
    one, zero, radius = np.ones_like(x), np.zeros_like(x), x * x + y * y
    ways = [(one, zero), (zero, one), (x, y), (-y, x), (x, -y), (y, x), (x * x, x * y),
            (x * y, y * y), (x * radius, y * radius)]  # fmt: skip
    basis = np.array(ways[: 8 + bends]).transpose(2, 1, 0)
    stiffness = np.array([0, 0, 0, 0.5, 0.2, 1, 1, 1, 0.1][: 8 + bends]) / evidence + 1e-4
    rest = np.linalg.lstsq(basis.reshape(-1, 8 + bends), back.ravel(), 1e-3)[0]
    steps = np.arange(-_REACH_PX, _REACH_PX + 1.0)
    grid = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    votes = surfaces.reshape(len(surfaces), -1).clip(0) / max(surfaces.max(), 1e-6)
    votes = votes.astype(np.float64) ** 4
    shifts = np.zeros_like(middles)
    for tolerance in (4, 3, 2.5, 2, 1.5, 1.2, 1, 1, 0.8, 0.8):
        near = votes * np.exp(-((grid - shifts[:, None]) ** 2).sum(2) / (2 * tolerance**2))
        wanted = near @ grid / (near.sum(1, keepdims=True) + 1e-30)
        trust = near.max(1) ** 0.5 + 1e-9
        trust /= trust.sum()
        normal = np.einsum("p,pai,paj->ij", trust, basis, basis) + np.diag(stiffness)
        pull = np.einsum("p,pai,pa->i", trust, basis, wanted) + stiffness * rest
        shifts = basis @ np.linalg.solve(normal, pull)
    return shifts


def _fit(view: View, spots: Points, pixels: Points, photo: Photo, bends: bool) -> View:
    """The view nearest to `view` that takes these spots of the design to these pixels."""
    centre, size = spots.mean(0), max(np.ptp(spots, axis=0).max(), 1)
    normal = np.array([[1, 0, -centre[0]], [0, 1, -centre[1]], [0, 0, size]]) / size
    middle = photo.size / 2
    view = replace(view, middle=(middle[0], middle[1]), reach=float(np.hypot(*middle)))

    def changed(terms: Points) -> View:
        change = np.eye(3) + np.append(terms[:8], 0).reshape(3, 3)
        homography = view.homography @ np.linalg.inv(normal) @ change @ normal
        return replace(view, homography=homography, bend=view.bend + bends * terms[8])

    start = view.to_pixels(spots)
    nudged = np.array([changed(step).to_pixels(spots) for step in 1e-5 * np.eye(9)])
    slopes = (nudged - start).reshape(9, -1) / 1e-5
    normal_matrix = slopes @ slopes.T
    damping = np.diag([1e-6] * 8 + [1e-4]) * normal_matrix.max()
    return changed(np.linalg.solve(normal_matrix + damping, slopes @ (pixels - start).ravel()))
