"""Finds repeated shots of one scene, which say nothing of how pictures vary."""

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.imaging.pictures import Picture

Indexes = NDArray[np.int64]

_THUMBNAIL = (16, 16)
_SAME_SHOT_CORRELATION = 0.97


def same_shots(pixels: Picture, members: Indexes) -> Indexes:
    """For each member, the place of the first one that looks all but the same."""
    small = [_thumbnail(pixels[each]) for each in members]
    rows = np.array(small, np.float32).mean(axis=3).reshape(len(members), -1)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6
    shots = np.arange(len(members))
    for place, row in enumerate(rows):
        alike = np.flatnonzero(rows[:place] @ row > _SAME_SHOT_CORRELATION)
        if len(alike):
            shots[place] = shots[alike[0]]
    return shots


def _thumbnail(views: Picture) -> Picture:
    """A view at a time, since OpenCV shrinks more than four channels only by whole factors."""
    each = np.dsplit(views, range(3, views.shape[2], 3))
    return np.dstack([cv2.resize(view, _THUMBNAIL, interpolation=cv2.INTER_AREA) for view in each])
