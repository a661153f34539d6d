"""The two networks that compare a place on a board with the same place on a good one."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter
from scipy.special import softmax

from linelens import sdk
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.crops import crop_steps

Pictures = NDArray[np.uint8]
Scores = NDArray[np.float32]

SHIPPED = Path(__file__).with_name("networks")
PARTS_FILE, SURFACE_FILE = "parts.onnx", "surface.onnx"

PART_CLASSES = ("same", "reversed", "missing", "wrong-part", "tombstone", "differs", "extra")
SURFACE_CLASSES = ("missing", "extra", "bridge", "differs")
CELL = 8
"""The side of the places that the surface network judges, in its pixels."""
POSE_UNIT = 8
"""A shift comes in this many pixels of a crop."""

# The root gives dark bodies as much contrast as bright silkscreen.
_LEVELS = (3.5 * np.sqrt(np.arange(256, dtype=np.float32) / 255) - 2.2).astype(np.float32)

_LOWEST_ODDS, _BRIDGE_WEIGHT = -4, 2
_PARTS_AT_ONCE, _PIXELS_AT_ONCE = 8, 100_000


class PartNetwork:
    def __init__(self, model: bytes) -> None:
        self._session = sdk.onnx_session(model)

    def compare(
        self, good: Pictures, seen: Pictures, bodies: Sequence[Box], masks: Scores
    ) -> tuple[Scores, Floats]:
        """For each pair of crops, the logits of PART_CLASSES and how the part has moved."""
        logits = np.zeros((len(bodies), len(PART_CLASSES)), np.float32)
        raw = np.zeros((len(bodies), 4), np.float32)
        for start in range(0, len(bodies), _PARTS_AT_ONCE):
            some = slice(start, start + _PARTS_AT_ONCE)
            inputs = as_input(good[some], seen[some], masks[some])
            logits[some], raw[some] = self._session.run(None, {"pictures": inputs})
        steps = np.array([crop_steps(each) for each in bodies]).reshape(-1, 2)
        turns = np.degrees(np.arctan2(raw[:, 2], raw[:, 3])) / 2
        # A thin part was widened, and its turns with it.
        turns = np.where(abs(turns) < 45, turns * steps.min(1) / steps.max(1), turns)
        return logits, np.column_stack([raw[:, :2] * POSE_UNIT * steps, turns])


class SurfaceNetwork:
    def __init__(self, model: bytes) -> None:
        self._session = sdk.onnx_session(model)

    def compare(self, good: Pictures, seen: Pictures) -> Scores:
        """For each cell of each pair, the odds of a fault, then the logits of SURFACE_CLASSES."""
        step = max(1, _PIXELS_AT_ONCE // (good.shape[1] * good.shape[2]))
        batches = (slice(start, start + step) for start in range(0, len(good), step))
        logits: Scores = np.concatenate(
            sdk.spread(lambda it: self._run(good[it], seen[it]), batches)
        )
        # A speck shows in one cell, and a fault in several. Only a bridge is small and yet grave.
        bridge = softmax(logits[:, 1:], 1)[:, SURFACE_CLASSES.index("bridge")]
        plain = _BRIDGE_WEIGHT * bridge * logits[:, 0].clip(0, 4)
        logits[:, 0] = uniform_filter(logits[:, 0].clip(_LOWEST_ODDS), (1, 3, 3)) + plain
        return logits

    def _run(self, good: Pictures, seen: Pictures) -> Scores:
        return np.asarray(self._session.run(None, {"pictures": as_input(good, seen)})[0])


def as_input(good: Pictures, seen: Pictures, masks: Scores | None = None) -> Scores:
    count, rows, columns, _ = good.shape
    planes = np.zeros((count, 6 + (masks is not None), rows, columns), np.uint8)
    planes[:, :3], planes[:, 3:6] = good.transpose(0, 3, 1, 2), seen.transpose(0, 3, 1, 2)
    levels = np.asarray(cv2.LUT(planes.reshape(-1, columns), _LEVELS), np.float32)
    levels = levels.reshape(planes.shape)
    if masks is not None:
        levels[:, 6] = masks
    return levels
