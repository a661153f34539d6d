"""What each place of a good board may look like, and how far another board is from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from linelens_plugins.assembly_detect.teaching.registration import Mask

Features = NDArray[np.float32]

_SMOOTHING_CELLS = 1.0
_LEAST_DEVIATION = 0.08


class Memory:
    """The features of good boards at one stride: rows × columns × boards × channels."""

    def __init__(self, features: Features) -> None:
        self.features = np.ascontiguousarray(features, np.float32)
        self._squares = np.einsum("yxnc,yxnc->yxn", self.features, self.features)[..., None]

    def distances(self, board: Features, without: Mask | None = None) -> Features:
        """From each cell to the nearest good one, there or a cell away: parts have some play."""
        rows, columns, channels = board.shape
        padded = np.pad(board, ((1, 1), (1, 1), (0, 0)))
        around = sliding_window_view(padded, (3, 3), (0, 1)).reshape(rows, columns, channels, 9)
        # Each remembered cell meets the nine round it, so that the memory is read only once.
        gaps = self._squares - self.features @ (2 * around)
        gaps = (gaps if without is None else gaps[:, :, ~without]).min(2)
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

    def distances(self, board: Sequence[Features], without: Mask | None = None) -> Features:
        """Levels × rows × columns, in the finest cells."""
        size = board[0].shape[1::-1]
        maps = (m.distances(each, without) for m, each in zip(self.levels, board, strict=True))
        return np.stack(
            [_smooth(np.asarray(cv2.resize(each, size)), _SMOOTHING_CELLS) for each in maps]
        )


class Usual(NamedTuple):
    """How far good boards lie from each other, place by place."""

    weights: Features
    mean: Features
    deviation: Features

    @classmethod
    def of(cls, distances: Features, watched: Mask) -> "Usual":
        """From boards × levels × rows × columns."""
        weights = 1 / (np.median(distances[:, :, watched], axis=(0, 2)) + 1e-6) / distances.shape[1]
        joined = np.tensordot(distances, weights, (1, 0))
        own = np.sqrt(_smooth(joined.var(0), 2 * _SMOOTHING_CELLS))
        # A few photos say little about one place, so half of its spread is the whole board's.
        deviation = (own + max(float(np.median(own[watched])), _LEAST_DEVIATION)) / 2
        return cls(weights, _smooth(joined.mean(0), _SMOOTHING_CELLS), deviation)

    def excess(self, distances: Features) -> Features:
        """In standard deviations."""
        return np.asarray((np.tensordot(self.weights, distances, 1) - self.mean) / self.deviation)


def _smooth(values: Features, cells: float) -> Features:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), cells), np.float32)
