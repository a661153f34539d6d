"""From the network's maps to a patch's scores, and to the marks that lie in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from linelens.sdk import Picture
from linelens_plugins.defect_verify.geometry import Geometry
from linelens_plugins.defect_verify.kinds import Kinds, Scores, any_of

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

Maps = NDArray[np.float32]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the patch."""

_SURE = 3
_SECOND_LOOK_POSES = 4
_REACH = 2
"""Cells from a peak that still belong to it."""
_AROUND = np.ones((2 * _REACH + 1,) * 2, np.uint8)
_TOO_FAINT = -1
_MOST_PEAKS = 12
_FINER = 4
_BOX_DROP = 2.0
_TRUE_TINT, _PSEUDO_TINT = (255, 0, 60), (0, 170, 255)


def onnx_runner(session: "InferenceSession") -> Callable[[Picture], Maps]:
    return lambda poses: session.run(None, {"pictures": poses})[0]


@dataclass(frozen=True)
class Mark:
    scores: Scores
    """From its own neighbourhood alone."""
    box: Box


@dataclass(frozen=True)
class Evidence:
    kinds: Kinds
    geometry: Geometry
    scores: Scores
    maps: Maps
    """Labels × rows × columns: the log odds that the class shows in that cell."""

    @classmethod
    def gather(
        cls,
        run: Callable[[Picture], Maps],
        views: Sequence[Picture],
        kinds: Kinds,
        geometry: Geometry,
    ) -> "Evidence":
        """`run` is the network, and `views` are fitted to it."""
        answers = run(geometry.posed(views))
        scores = np.zeros(len(kinds.labels))
        scores[kinds.visible] = any_of(answers, (2, 3)).mean(0)
        watched = [label in geometry.second_look for label in kinds.labels]
        if any(watched) and abs(any_of(scores[watched], 0)) < _SURE:
            # Near its limit, the network may see a defect in one mirror image alone.
            every = np.concatenate([answers, run(geometry.posed(views, _SECOND_LOOK_POSES)[1:])])
            scores[kinds.visible] = any_of(every, (0, 2, 3)) - np.log(len(every))
        maps = np.full((len(kinds.labels), *answers.shape[2:]), -np.inf, np.float32)
        for target, cells in zip(np.flatnonzero(kinds.visible).tolist(), answers[0], strict=True):
            right, down = geometry.leans.get(kinds.labels[target], (0, 0))
            maps[target] = _moved(cells, [(1, 0, -right), (0, 1, -down)], cells.shape[::-1])
        return cls(kinds, geometry, scores, maps)

    def marks(self, true: bool, at_least: int) -> list[Mark]:
        """The peaks among true or among pseudo defects that are likelier than not, best first."""
        among, marks = self._among(true), list[Mark]()
        if not (at_least or (self.scores[among] > _TOO_FAINT).any()):
            return marks
        heat = any_of(self.maps[among], 0)
        peaks = np.flatnonzero(heat >= cv2.dilate(heat, _AROUND))
        for peak in peaks[np.argsort(-heat.flat[peaks])[:_MOST_PEAKS]].tolist():
            row, column = divmod(peak, heat.shape[1])
            rows, columns = (slice(max(at - _REACH, 0), at + _REACH + 1) for at in (row, column))
            scores = np.where(among, any_of(self.maps[:, rows, columns], (1, 2)), -np.inf)
            if len(marks) >= at_least and any_of(scores, 0) <= 0:
                break
            marks.append(Mark(scores.astype(np.float64), self._box(heat, row, column)))
        return marks

    def tint(self, picture: Picture) -> Picture:
        """`picture`, red where the model saw a true defect and blue where it saw a false call."""
        height, width, _ = picture.shape
        tinted = picture.astype(np.float32)
        for true, colour in ((False, _PSEUDO_TINT), (True, _TRUE_TINT)):
            if (among := self._among(true)).any():
                heat = any_of(self.maps[among], 0)
                strength = (np.exp((heat - max(heat.max(), 0)) / 2) / 2).astype(np.float32)
                tinted += self._spread(strength, width, height)[..., None] * (colour - tinted)
        return tinted.astype(np.uint8)

    def _among(self, true: bool) -> NDArray[np.bool_]:
        return np.asarray(self.kinds.visible & (self.kinds.true == true))

    def _box(self, heat: Maps, row: int, column: int) -> Box:
        fine = cv2.resize(heat, None, fx=_FINER, fy=_FINER, interpolation=cv2.INTER_CUBIC)
        top = (_FINER * row + _FINER // 2, _FINER * column + _FINER // 2)
        region = (fine >= fine[top] - _BOX_DROP).astype(np.uint8)
        _, _, _, (x, y, width, height) = cv2.floodFill(region, np.empty(0), top[::-1], 2)
        corners = np.array([(x, y), (x + width, y + height)]) / _FINER - 0.5
        shares = self.geometry.centres(corners) / (self.geometry.width, self.geometry.height)
        left, upper, right, lower = shares.clip(0, 1).ravel().tolist()
        return left, upper, right, lower

    def _spread(self, cells: Maps, width: int, height: int) -> Maps:
        scale = np.array([width / self.geometry.width, height / self.geometry.height])
        first = self.geometry.centres(np.zeros(2)) * scale
        move = np.column_stack([np.diag(scale * self.geometry.cell), first])
        return _moved(cells, move, (width, height))


def _moved(cells: Maps, move: ArrayLike, size: Sequence[int]) -> Maps:
    moved = cv2.warpAffine(cells, np.array(move, float), size, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.float32)
