"""Boxes as rows of left, top, right, bottom."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]


def as_boxes(rows: ArrayLike) -> Floats:
    return np.array(rows, np.float64).reshape(-1, 4)


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def areas(boxes: Floats) -> Floats:
    return np.asarray(sides(boxes).clip(0).prod(-1))


def about(middles: Floats, sizes: Floats) -> Floats:
    return np.concatenate([middles - sizes / 2, middles + sizes / 2], -1)


def intersections(some: Floats, others: Floats) -> Floats:
    """The area that each of `some` shares with each of `others`."""
    low = np.maximum(some[:, None, :2], others[:, :2])
    return areas(np.concatenate([low, np.minimum(some[:, None, 2:], others[:, 2:])], -1))


def overlaps(some: Floats, others: Floats) -> Floats:
    """Intersection over union, for each pair."""
    shared = intersections(some, others)
    return shared / np.maximum(areas(some)[:, None] + areas(others) - shared, 1e-12)


def as_finding_box(box: Floats) -> tuple[int, int, int, int]:
    left, top, right, bottom = (round(float(edge)) for edge in box)
    return left, top, right - left, bottom - top
