"""Frames that no classifier should pass."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from linelens.sdk import Picture

_SIZES = ((32, 32), (96, 96), (150, 200), (608, 808), (1080, 1920))
_BLURS = (0.02, 0.04, 0.08)  # Sigma, as a share of the longer side.


def spoilt_frames(photos: Iterable[Picture]) -> Iterator[Picture]:
    """Blank and noisy frames of several sizes, then each of `photos` badly blurred."""
    rng = np.random.default_rng(0)
    for height, width in _SIZES:
        for level in (0, 128, 255):
            yield np.full((height, width, 3), level, np.uint8)
        for depth in (1, 3):
            shape = (height, width, depth)
            noises = [rng.normal(*each, shape) for each in ((3, 2), (128, 10), (150, 50), (252, 2))]
            for noise in (*noises, rng.uniform(0, 256, shape)):
                yield np.repeat(noise.clip(0, 255).astype(np.uint8), 3 // depth, axis=2)
    for photo in photos:
        for blur in _BLURS:
            yield cv2.GaussianBlur(photo, (0, 0), blur * max(photo.shape))
