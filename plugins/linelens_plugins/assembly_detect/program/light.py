"""Brings a board into the reference's light, and tells whether it is sharp enough to judge."""

import cv2
import numpy as np

from linelens.sdk import Picture, resize, spread
from linelens_plugins.assembly_detect.program.model import Mask

_SAMPLES, _STRIP_PIXELS = 1500, 100_000
_MOST_TINT, _MOST_LIFT = 1.4, 40


class Light:
    def __init__(self, reference: Picture, mask: Mask) -> None:
        step = max(1.0, (np.count_nonzero(mask) / _SAMPLES) ** 0.5)
        columns, rows = (max(2, round(side / step)) for side in mask.shape[::-1])
        self._size = columns, rows
        self._inside = cv2.resize(mask.astype(np.uint8), self._size).ravel() > 0
        y, x = np.mgrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
        self._plane = np.column_stack([np.ones(x.size), x.ravel(), y.ravel()])
        self._wanted = self._samples(reference)
        self._mask = mask
        self.own_sharpness = self.sharpness(reference)

    def matched(self, board: Picture) -> tuple[Picture, float]:
        """With the gain that it took. That may slope, but not bend, which could hide a part."""
        seen, plane = self._samples(board), self._plane[self._inside]
        weights, miss = np.ones(len(seen)), 10.0
        for _ in range(3):
            terms = [np.column_stack([plane * it[:, None], plane[:, 0]]) for it in seen.T]
            fits = np.array(
                [_fit(*it, weights, miss) for it in zip(terms, self._wanted.T, strict=True)]
            )
            misses = abs(np.einsum("cnt,ct->nc", terms, fits) - self._wanted).max(1)
            miss = float(np.median(misses))
            weights = 1 / (1 + (misses / (2 * miss + 1)) ** 2)
        gain = max(float(np.median(fits[:, 0])), 0.05)
        fits[:, 0] = fits[:, 0].clip(gain / _MOST_TINT, gain * _MOST_TINT)
        return self._lit(board, fits.astype(np.float32), gain), gain

    def _lit(self, board: Picture, fits: np.ndarray, gain: float) -> Picture:
        """In strips, whose gains differ from the first one's only by a constant."""
        x, y = (
            ((2 * np.arange(side, dtype=np.float32) + 1 - side) / side * cells / (cells - 1))[
                :, None
            ]
            for side, cells in zip(board.shape[1::-1], self._size, strict=True)
        )
        step = max(1, _STRIP_PIXELS // len(x))
        first = (fits[:, 0] + x * fits[:, 1]).ravel() + np.tile(y[:step] * fits[:, 2], len(x))
        steep = (abs(fits[:, 0] - gain) + abs(fits[:, 1:3]).sum(1)).max() > 0.6 * gain
        lift = np.column_stack([np.eye(3), fits[:, 3].clip(-_MOST_LIFT, _MOST_LIFT)])
        lit = np.empty_like(board)

        def light(top: int) -> None:
            strip = board[top : top + step]
            gains = first[: len(strip)] + np.tile((y[top] - y[0]) * fits[:, 2], len(x))
            gains = (gains.clip(gain / 3, 3 * gain) if steep else gains).reshape(strip.shape)
            cv2.transform(cv2.multiply(strip, gains, dtype=cv2.CV_8U), lift, lit[top : top + step])

        spread(light, range(0, len(y), step))
        return lit

    def sharpness(self, board: Picture) -> float:
        """The change over two pixels against that over eight, in the worse direction."""
        grey = board[..., 1]
        ratios = []
        for values, inside in ((grey, self._mask), (grey.T, self._mask.T)):
            step = max(1, len(values) // 60)
            rows, inside = values[::step].astype(np.float32), inside[::step, 4:-4]
            middle = 2 * rows[:, 4:-4]
            near = (rows[:, 3:-5] + rows[:, 5:-3] - middle)[inside] ** 2
            far = (rows[:, :-8] + rows[:, 8:] - middle)[inside] ** 2
            # Fourth powers, so that the edges count and not the noise between them.
            ratios.append(float((np.linalg.norm(near) / (np.linalg.norm(far) + 1)) ** 0.5))
        return min(ratios)

    def _samples(self, board: Picture) -> np.ndarray:
        return resize(board, *self._size).reshape(-1, 3)[self._inside].astype(np.float64)


def _fit(terms: np.ndarray, wanted: np.ndarray, weights: np.ndarray, miss: float) -> np.ndarray:
    """The lift is held back, or it would stand in for the gain where the boards match poorly."""
    weighted = terms.T * weights
    restraint = np.diag([1e-3, 30, 30, 0.02 + (miss / 25) ** 2]) * weights.sum()
    return np.linalg.solve(weighted @ terms + restraint, weighted @ wanted)
