"""A good photo as it might have come out on another day, or in another file format."""

import cv2
import numpy as np

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.teaching.registration import warp

FORMATS = (
    (None, 3.0),
    (60, 0.0),
    (None, 1.5),
    (75, 2.0),
    (95, 3.0),
    (85, 1.0),
    (50, 2.0),
    (None, 4.0),
)
"""A JPEG quality or none, and the sensor's noise in levels, which a JPEG has smoothed away."""

_JPEG_BLOCK = 16


def retaken(board: Picture, rng: np.random.Generator) -> Picture:
    """A little off its place, softer, and with another tone curve."""
    pose = np.eye(3)
    pose[:2, 2] = rng.uniform(-2, 2, 2)
    moved = cv2.GaussianBlur(warp(board, pose, board.shape[1::-1]), (0, 0), rng.uniform(0.2, 0.6))
    curve = np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.1, 0.1)) * np.exp(
        rng.uniform(-0.15, 0.15)
    )
    return np.asarray(cv2.LUT(moved, (255 * curve).clip(0, 255).astype(np.uint8)), np.uint8)


def recoded(photo: Picture, quality: int | None, noise: float, rng: np.random.Generator) -> Picture:
    grain = noise * rng.standard_normal(photo.shape, np.float32)
    noisy = np.asarray(cv2.add(photo, grain, dtype=cv2.CV_8U), np.uint8)
    if quality is None:
        return noisy
    # On its old blocks, a JPEG would come out nearly as it was.
    down, right = rng.integers(1, _JPEG_BLOCK, 2)
    padded = np.pad(noisy[..., ::-1], ((down, 0), (right, 0), (0, 0)), "edge")
    _, file = cv2.imencode(".jpg", padded, (cv2.IMWRITE_JPEG_QUALITY, quality))
    decoded = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))
    return np.ascontiguousarray(decoded[down:, right:, ::-1], np.uint8)
