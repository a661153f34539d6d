"""Mosaics of crops round the parts, so that little of a training step goes on bare ground."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.boxes import (
    Floats,
    Indexes,
    about,
    areas,
    centres,
    intersections,
    sides,
)
from linelens_plugins.assembly_detect.detection.spec import (
    GREY,
    LARGEST,
    LEAST_IN_OVERVIEW,
    Spec,
    scaled,
    stretch,
)
from linelens_plugins.assembly_detect.training.dataset import Page

SIDE = 384

_ANYWHERE_SHARE, _TRAP_SHARE, _ERASED_SHARE = 0.1, 0.2, 0.12
_FITS_A_PIECE = 0.75
_LEAST_VISIBLE = 0.7
_ZOOM, _DEGREES = 0.13, 3
_BRIGHTNESS, _GAMMA, _TINT, _BLURRED_SHARE = 0.3, 0.25, 0.06, 0.15


@dataclass(frozen=True)
class Mosaic:
    picture: Picture
    boxes: Floats
    kinds: Indexes
    """-1 for a box that is to be ignored."""


class _Subject(NamedTuple):
    view: int
    box: int
    kind: int
    width: float
    height: float


class Mosaics:
    def __init__(
        self, pages: Sequence[Page], spec: Spec, flips: bool, rng: np.random.Generator
    ) -> None:
        self._rng, self._flips = rng, flips
        self.traps: list[tuple[Page, Floats]] = []
        """Places where the network has seen a part that is not there."""
        self._views = [view for page in pages for view in _views(page, spec)]
        self._subjects = [
            _Subject(number, box, view.kinds[box], *sides(view.boxes[box]))
            for number, view in enumerate(self._views)
            for box in np.flatnonzero(view.kinds >= 0).tolist()
        ]
        kinds = np.array([each.kind for each in self._subjects])
        self._sizes = np.array([(each.width, each.height) for each in self._subjects])
        self._weights = np.bincount(kinds)[kinds] ** -0.75
        self._bounds = {across: self._chances(across).cumsum() for across in (2, 3)}

    def sizes(self, count: int) -> Floats:
        """Widths and heights, as often and as turned as mosaics will show them."""
        drawn = self._rng.choice(self._sizes, count, p=self._chances(2))
        return np.asarray(self._rng.permuted(drawn, axis=1) if self._flips else drawn)

    def draw(self, across: int) -> Mosaic:
        """A mosaic of 2×2 crops, or of 3×3 for the smaller parts."""
        side = SIDE // across
        picture = np.empty((SIDE, SIDE, 3), np.uint8)
        boxes, kinds = [], []
        for x, y in product(range(0, SIDE, side), repeat=2):
            piece = self._piece(across)
            picture[y : y + side, x : x + side] = piece.picture
            boxes.append(piece.boxes + np.array([x, y, x, y]))
            kinds.append(piece.kinds)
        return Mosaic(picture, np.vstack(boxes), np.concatenate(kinds))

    def _chances(self, across: int) -> Floats:
        fitting = (self._sizes.max(1) <= _FITS_A_PIECE * SIDE / across) | (across == 2)
        weights = self._weights * (fitting + 1e-9)
        return np.asarray(weights / weights.sum())

    def _aim(self, across: int) -> tuple[Mosaic, Floats, float]:
        """A view, a place in it, and how far from a crop's middle that place may lie."""
        rng, side, dice = self._rng, SIDE // across, self._rng.random()
        if dice < _ANYWHERE_SHARE:
            view = self._views[rng.integers(len(self._views))]
            return view, rng.uniform(0, view.picture.shape[1::-1]), 0
        if 1 - dice < min(_TRAP_SHARE, len(self.traps) / 100):
            page, place = self.traps[rng.integers(len(self.traps))]
            return _near_view(page), place, side / 4
        subject = self._subjects[self._bounds[across][:-1].searchsorted(rng.random())]
        view, length = self._views[subject.view], max(subject.width, subject.height)
        middle = centres(view.boxes[subject.box])
        if rng.random() < _ERASED_SHARE and length < LEAST_IN_OVERVIEW / 2:
            view = _without(view, subject.box)
        return view, middle, max(side - length, side / 8) / 2

    def _piece(self, across: int) -> Mosaic:
        rng, side = self._rng, SIDE // across
        view, middle, room = self._aim(across)
        degrees = rng.uniform(-_DEGREES, _DEGREES) + 90 * rng.integers(4) * self._flips
        zoom = np.exp(rng.uniform(-_ZOOM, _ZOOM))
        linear = np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, zoom))[:, :2]
        if self._flips and rng.random() < 0.5:
            linear = linear * (-1, 1)
        shift = side / 2 + rng.uniform(-room, room, 2) - linear @ middle
        # Boxes count from a pixel's corner, and OpenCV from its centre.
        matrix = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
        crop = cv2.warpAffine(view.picture, matrix, (side, side), borderValue=[GREY] * 3)
        # Boxes turn as the ellipses in them do: round their corners, they would grow.
        sizes = np.sqrt(sides(view.boxes) ** 2 @ linear.T**2)
        whole = about(centres(view.boxes) @ linear.T + shift, sizes)
        boxes = whole.clip(0, side)
        visible = areas(boxes) / np.maximum(areas(whole), 1e-6)
        kinds = np.where(visible >= _LEAST_VISIBLE, view.kinds, -1)
        kept = (visible > 0.2) & (sides(whole).max(1) < 2 * LARGEST)
        lit = relit(np.asarray(crop, np.uint8), rng)
        return Mosaic(lit, boxes[kept], kinds[kept])


def relit(crop: Picture, rng: np.random.Generator) -> Picture:
    gain = np.exp(rng.uniform(-_BRIGHTNESS, _BRIGHTNESS) + rng.uniform(-_TINT, _TINT, 3))
    levels = np.linspace(0, 1, 256)[:, None, None] ** np.exp(rng.uniform(-_GAMMA, _GAMMA))
    lit = cv2.LUT(crop, (255 * levels * gain).clip(0, 255).astype(np.uint8))
    if rng.random() < _BLURRED_SHARE:
        lit = cv2.GaussianBlur(lit, (5, 5), rng.uniform(0.5, 1))
    return np.asarray(lit, np.uint8)


def _without(view: Mosaic, box: int) -> Mosaic:
    """A part painted over. If it were never seen missing, its neighbours would vouch for it."""
    left, top, right, bottom = view.boxes[box].round().astype(int)
    picture = view.picture.copy()
    around = picture[max(top - 4, 0) : bottom + 4, max(left - 4, 0) : right + 4]
    hole = np.pad(np.ones(np.subtract(around.shape[:2], 4).clip(0), np.uint8), 2)
    around[:] = cv2.inpaint(
        around.copy(), hole[: len(around), : around.shape[1]], 2, cv2.INPAINT_TELEA
    )
    spoilt = intersections(view.boxes[box, None], view.boxes)[0] > areas(view.boxes) / 4
    kinds = np.where(spoilt, -1, view.kinds)
    return Mosaic(picture, np.delete(view.boxes, box, 0), np.delete(kinds, box))


def _near_view(page: Page) -> Mosaic:
    kinds = np.where(sides(page.boxes).max(1) <= LARGEST, page.kinds, -1)
    return Mosaic(page.picture, page.boxes, kinds)


def _views(page: Page, spec: Spec) -> list[Mosaic]:
    """A page at its working size and in overview, each with the boxes that suit it."""
    lengths, views = sides(page.boxes).max(1), [_near_view(page)]
    if spec.overview:
        small = scaled(page.picture, spec.size / spec.overview)
        large = np.array([kind.large for kind in spec.classes])[page.kinds]
        far = np.where(large & (lengths >= LEAST_IN_OVERVIEW), page.kinds, -1)
        views.append(Mosaic(small, page.boxes * stretch(page.picture, small), far))
    return views
