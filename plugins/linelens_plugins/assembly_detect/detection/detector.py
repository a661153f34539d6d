"""From a picture to the things in it: tiles, decoding, and one answer from many cells."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from linelens.sdk import Bundle, Picture
from linelens_plugins.assembly_detect.boxes import (
    Floats,
    about,
    areas,
    centres,
    intersections,
    overlaps,
    sides,
)
from linelens_plugins.assembly_detect.classes import PartClass
from linelens_plugins.assembly_detect.detection.poses import POSE_MODEL, Run, measure_poses, softmax
from linelens_plugins.assembly_detect.detection.spec import (
    GREY,
    LEAST_IN_OVERVIEW,
    PER_ANCHOR,
    STRIDES,
    Limits,
    Spec,
    scaled,
    stretch,
)

_TILE, _TILE_MARGIN = 1024, 128
_LEAST_LOGIT = -3.5
_MOST_CANDIDATES = 20_000
_SAME_THING, _VOTES = 0.45, 0.6
_INSIDE, _LEAST_PIECE = 0.7, 0.2
_BOX, _SCORE, _CLASSES = slice(4), 4, slice(5, None)
_WORTH_A_CLOSE_LOOK, _MOST_CLOSE_LOOKS = 0.15, 2000
_SIZE_SPREAD = 0.15
_LEAST_CHANCE = 0.03
"""So that neither network can rule a class out alone."""


@dataclass(frozen=True)
class Detection:
    kind: PartClass
    confidence: float
    """That there is a thing of this class."""
    box: Floats
    degrees: float
    """Anticlockwise as seen, if `kind.turned`."""
    turn_certainty: float
    """Near 1 where the rotation is plain, and near 0 where it might be any."""

    @property
    def place(self) -> complex:
        """Its centre, with y up like a design's."""
        x, y = centres(self.box)
        return complex(x, -y)


class Networks(NamedTuple):
    boxes: Run
    poses: Run | None


def open_networks(bundle: Bundle) -> Networks:
    def runner(name: str) -> Run:
        session = bundle.session(name)
        return lambda pictures: session.run(None, {"pictures": pictures})

    has_poses = POSE_MODEL in bundle.manifest.files
    return Networks(runner("model.onnx"), runner(POSE_MODEL) if has_poses else None)


class Detector:
    def __init__(self, networks: Networks, spec: Spec, limits: Limits) -> None:
        self._networks, self._spec, self._limits = networks, spec, limits

    def find(self, picture: Picture, zoom: float = 1) -> list[Detection]:
        """Everything down to a low confidence, likeliest first, in the picture's own pixels."""
        size = self._spec.size * zoom
        working = scaled(picture, size)
        rows = self._look(working)
        if self._spec.overview:
            overview = scaled(working, size / self._spec.overview)
            far = self._look(overview)
            far[:, _BOX] *= stretch(overview, working)
            large = np.array([kind.large for kind in self._spec.classes])[
                far[:, _CLASSES].argmax(1)
            ]
            rows = np.vstack([rows, far[large & (sides(far[:, _BOX]).max(1) >= LEAST_IN_OVERVIEW)]])
        rows = np.reshape(list(_merge(rows)), (-1, rows.shape[1]))
        turns = self._look_closely(working, rows)
        boxes = (rows[:, _BOX] * stretch(working, picture)).clip(
            0, np.tile(picture.shape[1::-1], 2)
        )
        scores = logit(rows[:, _SCORE] * rows[:, _CLASSES].max(1))
        confidences = sigmoid(self._limits.slope * scores + self._limits.offset)
        kinds = [self._spec.classes[each] for each in rows[:, _CLASSES].argmax(1)]
        return [
            Detection(kinds[at], float(confidences[at]), boxes[at], *turns[at].tolist())
            for at in np.argsort(-scores, kind="stable")
        ]

    def _look_closely(self, working: Picture, rows: Floats) -> Floats:
        """Amends the rows' centres and classes. Gives each rotation, and how plain it is."""
        turns, turned = np.zeros((len(rows), 2)), self._spec.turned
        worth = np.isin(rows[:, _CLASSES].argmax(1), turned) & (
            rows[:, _SCORE] > _WORTH_A_CLOSE_LOOK
        )
        chosen = np.flatnonzero(worth)[:_MOST_CLOSE_LOOKS]
        if self._networks.poses and len(chosen):
            polarised = [self._spec.classes[each].polarised for each in turned]
            poses = measure_poses(self._networks.poses, working, rows[chosen, _BOX], polarised)
            rows[chosen, _BOX] = about(poses.middles, sides(rows[chosen, _BOX]))
            cells = np.ix_(chosen, np.add(turned, _CLASSES.start))
            both = (rows[cells] + _LEAST_CHANCE) * (poses.chances + _LEAST_CHANCE**2)
            # The crop is scaled to the box, so it cannot tell a part from a larger one like it.
            usual = np.array([self._spec.classes[each].side for each in turned])
            lengths = sides(rows[chosen, _BOX]).max(1, keepdims=True)
            misfit = np.log(lengths / np.where(usual, usual, lengths)) / _SIZE_SPREAD
            both *= np.exp(-(misfit**2) / 2) + _LEAST_CHANCE
            rows[cells] = both * (rows[cells].sum(1) / both.sum(1))[:, None]
            turns[chosen] = np.column_stack([poses.degrees, poses.certainties])
        return turns

    def _look(self, view: Picture) -> Floats:
        """A row for each cell and anchor that sees something."""
        height, width = view.shape[:2]
        found = []
        for (top, bottom), (left, right) in product(_spans(height), _spans(width)):
            x, y = max(left - _TILE_MARGIN, 0), max(top - _TILE_MARGIN, 0)
            rows = self._decode(view[y : bottom + _TILE_MARGIN, x : right + _TILE_MARGIN])
            rows[:, _BOX] += (x, y, x, y)
            middles = centres(rows[:, _BOX])
            found.append(rows[((middles >= (left, top)) & (middles < (right, bottom))).all(1)])
        return np.vstack(found)

    def _decode(self, tile: Picture) -> Floats:
        below, beside = (-side % STRIDES[-1] for side in tile.shape[:2])
        padded = cv2.copyMakeBorder(
            tile, 0, below, 0, beside, cv2.BORDER_CONSTANT, None, [GREY] * 3
        )
        maps = self._networks.boxes(padded.transpose(2, 0, 1)[None].astype(np.float32, order="C"))
        rows = []
        for (cells,), stride, anchors in zip(maps, STRIDES, self._spec.anchors, strict=True):
            count = len(anchors) * PER_ANCHOR
            own = cells[:count].reshape(len(anchors), PER_ANCHOR, *cells.shape[1:])
            anchor, y, x = np.nonzero(own[:, 0] > _LEAST_LOGIT)
            values, shared = own[anchor, :, y, x].astype(np.float64), cells[count:, y, x].T
            middles = (np.column_stack([x, y]) + 0.5 + values[:, 1:3]) * stride
            sizes = np.reshape(anchors, (-1, 2))[anchor] * np.exp(values[:, 3:].clip(-3, 3))
            rows.append(np.hstack([about(middles, sizes), sigmoid(values[:, :1]), softmax(shared)]))
        return np.vstack(rows)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def logit(chances: Floats) -> Floats:
    return np.asarray(np.log((chances + 1e-6) / (1 - chances + 1e-6)))


def _spans(length: int) -> list[tuple[int, int]]:
    """Nearly equal stretches, which start on a cell of every head."""
    count = -(-length // _TILE)
    step = -(-length // count // STRIDES[-1]) * STRIDES[-1]
    return list(pairwise([*range(0, length, step), length]))


def _merge(rows: Floats) -> Iterator[Floats]:
    """The cells that see one thing vote on its box and class."""
    rows = rows[np.argsort(-rows[:, _SCORE], kind="stable")[:_MOST_CANDIDATES]]
    while len(rows):
        (overlap,) = overlaps(rows[:1, _BOX], rows[:, _BOX])
        overlap[0] = 1
        voters = rows[overlap > _VOTES]
        merged = np.average(voters, 0, voters[:, _SCORE] ** 2)
        merged[_SCORE] = rows[0, _SCORE]
        yield merged
        # A weaker box that is mostly inside this one, and not much smaller, saw a piece of it.
        (shared,) = intersections(rows[:1, _BOX], rows[:, _BOX])
        piece = (shared > _INSIDE * areas(rows[:, _BOX])) & (overlap > _LEAST_PIECE)
        rows = rows[(overlap <= _SAME_THING) & ~piece]
