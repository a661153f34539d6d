"""A close look at each part by a second, small network: which it is, where, and how turned.

A detector's cell must serve every angle at once. This one turns the crop upright by its first
answer, and looks again.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.boxes import Floats, centres, sides
from linelens_plugins.assembly_detect.detection.spec import GREY

Run = Callable[[NDArray[np.float32]], Sequence[NDArray[np.float32]]]
"""A network: from a batch of pictures, 0 to 255, to its outputs."""

POSE_MODEL = "poses.onnx"
CROP = 56
BEARINGS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
"""Rotation is learnt as a choice among these. A part with no polarity has two right answers."""
OFFSET_PIXELS = 4
"""What an offset of 1 means in the crop."""

_CONTEXT = 1.25


class Poses(NamedTuple):
    middles: Floats
    chances: Floats
    """Of each class whose rotation was learnt."""
    degrees: Floats
    certainties: Floats


def crop_spans(boxes: Floats) -> Floats:
    return np.asarray(_CONTEXT * sides(boxes).max(-1).clip(4))


def crop_axes(span: float, degrees: float) -> Floats:
    """From steps in the crop to steps in the picture. A part at `degrees` comes out upright."""
    return np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, span / CROP), np.float64)[:, :2]


def cut(picture: Picture, middle: Floats, axes: Floats) -> Picture:
    side = 2 * CROP if np.hypot(*axes[0]) > 1.3 else CROP  # A warp alone would skip pixels.
    axes = axes * CROP / side
    matrix = np.column_stack([axes, middle - 0.5 - axes.sum(1) * (side - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(picture, matrix, (side, side), flags=flags, borderValue=[GREY] * 3)
    return np.asarray(cv2.resize(crop, (CROP, CROP)), np.uint8)


def measure_poses(run: Run, picture: Picture, boxes: Floats, polarised: Sequence[bool]) -> Poses:
    """`polarised` is by class. The last two looks are half a turn apart, so their bias cancels."""
    spans, middles, degrees = crop_spans(boxes), centres(boxes), np.zeros(len(boxes))
    for turns in ((0,), (0, 180)):
        looks = [_look(run, picture, middles, spans, degrees, turn) for turn in turns]
        middles, chances, bearings = (np.mean(each, axis=0) for each in zip(*looks, strict=True))
        halves = np.where(np.array(polarised)[chances.argmax(1)], 1, 2)
        ways = (bearings * np.exp(1j * halves[:, None] * BEARINGS)).sum(1)
        degrees = (degrees + np.angle(ways, deg=True) / halves) % (360 / halves)
    return Poses(middles, chances, degrees, abs(ways))


def softmax(logits: NDArray[np.float32]) -> Floats:
    powers = np.exp(logits - logits.max(1, keepdims=True), dtype=np.float64)
    return np.asarray(powers / powers.sum(1, keepdims=True))


def _look(
    run: Run, picture: Picture, middles: Floats, spans: Floats, degrees: Floats, turn: int
) -> tuple[Floats, Floats, Floats]:
    """Centres, classes, and bearings from `degrees` on."""
    axes = np.array([crop_axes(*each) for each in zip(spans, degrees + turn, strict=True)])
    crops = np.array([cut(picture, *each) for each in zip(middles, axes, strict=True)])
    offsets, kinds, bearings = run(crops.transpose(0, 3, 1, 2).astype(np.float32, order="C"))
    moved = middles + np.einsum("nij,nj->ni", axes, offsets * OFFSET_PIXELS)
    return moved, softmax(kinds), np.roll(softmax(bearings), turn * len(BEARINGS) // 360, axis=1)
