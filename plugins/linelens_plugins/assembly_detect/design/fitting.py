"""Finds the view of a design that fits a photo, and tells whether to believe it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from linelens.sdk import LinelensError
from linelens_plugins.assembly_detect.design.features import Maps
from linelens_plugins.assembly_detect.design.matching import LEVELS, Match, Pattern, refine
from linelens_plugins.assembly_detect.design.photo import Photo
from linelens_plugins.assembly_detect.design.search import search
from linelens_plugins.assembly_detect.design.sketch import is_sure
from linelens_plugins.assembly_detect.placements.geometry import Points

# How many views go on to each round, and its level.
_ROUNDS = ((80, 0), (30, 1), (12, 1), (9, 2))
_BY_MAP = np.array([1, 1.5, 0.6, 1], np.float32)
_BY_LEVEL = (0.5, 1, 1)
# A fit must reach the first over the root of the number of parts, and beat chance by the second.
_LEAST_FIT, _LEAST_LEAD = 0.75, 0.08
_ANOTHER_SCALE = 0.12
_TIE = 0.94
_STRETCH = 1.16


@dataclass(frozen=True, eq=False)
class Rated:
    match: Match
    fit: float
    """How well, and how evenly, the parts' own places look as they were sketched."""

    @property
    def corners(self) -> Points:
        return _corners(self.match)

    @property
    def merit(self) -> float:
        return self.fit + self.match.score / 2


def find_view(patterns: Sequence[Pattern], photo: Photo) -> Match:
    """Raises LinelensError with the reason, where no view or more than one fits."""
    rated: list[Rated] = []
    for upright in _uprights(patterns, photo):
        matches = [match for pattern in patterns for match in search(pattern, photo, upright)]
        for most, level in _ROUNDS:
            matches = [refine(match, photo, level) for match in _distinct(matches, most)]
        rated += [_discounted(rate(match, photo), photo) for match in matches]
        if believed := [each for each in rated if _beats_chance(each, rated)]:
            best = max(believed, key=lambda each: each.merit)
            if any(_ties(best, other) for other in rated):
                raise LinelensError("it fits in more than one way, as a symmetric board does")
            return best.match
    raise LinelensError("no place, angle or scale makes its parts meet those in the photo")


def _uprights(patterns: Sequence[Pattern], photo: Photo) -> Iterator[Points]:
    first, *others = photo.uprights()
    # The photo's lines run along the parts, which need not run along the design's axes.
    parts = [part for pattern in patterns for part in pattern.face.parts]
    angles = np.array([round(part.body.angle_deg) % 90 for part in parts])
    commonest = np.bincount(angles, [max(part.body.sides) for part in parts]).argmax()
    yield first
    for angle in np.radians([commonest, -commonest] if 3 < commonest < 87 else []):
        cos, sin = np.cos(angle), np.sin(angle)
        yield first @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    # Lines do not tell how much a tilt has shortened the board.
    yield first @ np.diag([_STRETCH, 1, 1])
    yield first @ np.diag([1, _STRETCH, 1])
    yield from others[:1]


def _corners(match: Match) -> Points:
    return match.view.to_pixels(match.pattern.face.bounds.corners())


def _distinct(matches: Sequence[Match], most: int) -> list[Match]:
    """The best that differ. A third are at other scales, which show what chance can do."""
    ranked = sorted(matches, key=lambda each: -each.score)
    kept: list[Match] = []
    corners = np.empty((0, 4, 2))
    alike = 0
    for match in ranked:
        own = _corners(match)
        near = abs(corners - own).max((1, 2)) < 0.03 * np.linalg.norm(own[0] - own[2])
        if any(kept[at].pattern is match.pattern for at in np.flatnonzero(near)):
            continue
        if _same_scale(match, ranked[0]) and (alike := alike + 1) > 2 * most / 3:
            continue
        kept.append(match)
        corners = np.vstack([corners, own[None]])
        if len(kept) == most:
            break
    return kept


def _same_scale(one: Match, other: Match) -> bool:
    scales = [each.view.px_per_mm(each.pattern.face.bounds.centre) for each in (one, other)]
    return bool(abs(np.log((scales[0] + 1e-9) / (scales[1] + 1e-9))) < _ANOTHER_SCALE)


def rate(match: Match, photo: Photo) -> Rated:
    """Judges part by part, so that the holes and edges which two products share count for none."""
    face = match.pattern.face
    if not face.parts:
        return Rated(match, match.score / 2)
    corners = np.array([part.extent.corners() for part in face.parts])
    likeness, weights = np.zeros((2, len(corners)))
    for number, share in zip(LEVELS, _BY_LEVEL, strict=True):
        level = match.pattern.level(number)
        seen, drawn = level.compare(photo, match.view)
        seen, pixels = np.tanh(seen), level.sheet.to_pixels(corners) / 2
        both, of_seen, of_drawn = (
            _sums(product @ _BY_MAP, pixels) for product in (seen * drawn, seen**2, drawn**2)
        )
        likeness += both / np.sqrt(of_seen * of_drawn + 1) * share / sum(_BY_LEVEL)
        weights += np.sqrt(of_drawn.clip(1e-6))
    weights *= [1 if is_sure(part) else 0.4 for part in face.parts]
    in_view = photo.holds(match.view.to_pixels(corners.mean(1)))
    if weights[in_view].sum() < weights.sum() / 3:
        return Rated(match, -1)
    likeness, weights = likeness[in_view], weights[in_view]
    mean = np.average(likeness, weights=weights)
    spread = np.sqrt(np.average((likeness - mean) ** 2, weights=weights))
    return Rated(match, float((mean - 0.4 * spread) * np.sqrt(in_view.mean())))


def _sums(values: Maps, corners: Points) -> Points:
    """Over the upright box about each set of corners."""
    table, size = cv2.integral(values, sdepth=cv2.CV_64F), values.shape[::-1]
    left, top = np.rint(corners.min(1) - 1.5).clip(0, size).astype(int).T
    right, bottom = np.rint(corners.max(1) + 2.5).clip(0, size).astype(int).T
    return np.asarray(
        table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left]
    )


def luck(match: Match) -> float:
    """The unit of what chance can do, which is more where parts are few."""
    return float(max(len(match.pattern.face.parts), 1) ** -0.5)


def _discounted(rated: Rated, photo: Photo) -> Rated:
    """A small view was picked from many more, so it is likelier to fit by chance."""
    share = np.ptp(rated.corners, axis=0).max() / max(photo.busy_region().sides)
    discount = 0.25 * luck(rated.match) * max(np.log(0.6 / max(share, 1e-3)), 0)
    return Rated(rated.match, rated.fit - discount)


def _beats_chance(rated: Rated, rivals: Sequence[Rated]) -> bool:
    """No board looks like its design at another scale, so such views show what chance can do."""
    by_chance = (each.fit for each in rivals if not _same_scale(each.match, rated.match))
    least = max(_LEAST_FIT * luck(rated.match), max([0.02, *by_chance]) + _LEAST_LEAD)
    return rated.fit >= least


def _ties(best: Rated, other: Rated) -> bool:
    """Whether `other` is as good, and lays the same board otherwise. A panel has many boards."""
    if other.merit < _TIE * best.merit:
        return False
    shapes = [cv2.convexHull(each.corners.astype(np.float32)) for each in (best, other)]
    if cv2.intersectConvexConvex(shapes[0], shapes[1])[0] < 0.4 * cv2.contourArea(shapes[0]):
        return False
    faces = best.match.pattern.face, other.match.pattern.face
    if faces[0].side != faces[1].side:
        return True
    origins = np.array([part.origin for part in faces[0].parts] or [faces[0].bounds.centre])
    steps = best.match.view.steps(origins, other.match.view.to_pixels(origins))
    return bool(np.median(np.linalg.norm(steps, axis=1)) > 1.5)
