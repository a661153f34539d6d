"""What each place of a good board may look like, and how far another board is from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.float32]

_SMOOTHING_CELLS, _TEXTURE_CELLS = 1.0, 1.5


class Memory:
    """The features of good boards at one stride: rows × columns × channels × boards."""

    def __init__(self, features: Features) -> None:
        self.features = np.ascontiguousarray(features, np.float32)
        self._squares = np.einsum("yxcn,yxcn->yxn", self.features, self.features)[:, :, None]

    def distances(self, board: Features) -> Features:
        """From each cell to the nearest good one, there or a cell away: parts have some play."""
        rows, columns, _ = board.shape
        padded = np.pad(board, ((1, 1), (1, 1), (0, 0))) * -2
        around = np.stack([padded[y : y + rows, x : x + columns] for y, x in np.ndindex(3, 3)], 2)
        # Each remembered cell meets the nine round it, so that the memory is read only once.
        every = around @ self.features
        every += self._squares
        gaps = cv2.reduce(every.reshape(-1, every.shape[3]), 1, cv2.REDUCE_MIN).reshape(
            rows, columns, 9
        )
        nearest = np.full(padded.shape[:2], np.inf, np.float32)
        for way, (y, x) in enumerate(np.ndindex(3, 3)):
            window = nearest[y : y + rows, x : x + columns]
            np.minimum(window, gaps[..., way], out=window)
        squares = nearest[1:-1, 1:-1] + np.einsum("yxc,yxc->yx", board, board)
        return np.asarray(np.sqrt(squares.clip(0)), np.float32)


@dataclass(frozen=True)
class Memories:
    """A memory for each stride, finest first."""

    levels: Sequence[Memory]

    def distances(self, board: Sequence[Features]) -> Features:
        """Levels × rows × columns, in the finest cells."""
        size = board[0].shape[1::-1]
        maps = (m.distances(each) for m, each in zip(self.levels, board, strict=True))
        return np.stack(
            [_smooth(np.asarray(cv2.resize(each, size)), _SMOOTHING_CELLS) for each in maps]
        )


class Usual(NamedTuple):
    """How far good boards lie from each other, place by place."""

    weights: Features
    mean: Features
    deviation: Features

    def excess(self, distances: Features) -> Features:
        """In standard deviations."""
        excesses = (np.tensordot(self.weights, distances, 1) - self.mean) / self.deviation
        return np.asarray(excesses.max(0))


def with_texture(fine: Features, coarse: Features) -> list[Features]:
    """A part that never looks the same twice, such as a clear lens, still has a steady texture."""
    halved = cv2.resize(fine, coarse.shape[1::-1], interpolation=cv2.INTER_AREA)
    return [fine, coarse, _smooth(np.asarray(halved, np.float32), _TEXTURE_CELLS)]


def _smooth(values: Features, cells: float) -> Features:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), cells), np.float32)
