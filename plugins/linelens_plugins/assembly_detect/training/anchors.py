"""The paper's method: anchors by k-means, each given to the finest head that can see all of it."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from linelens_plugins.assembly_detect.boxes import Floats, about, overlaps
from linelens_plugins.assembly_detect.detection.spec import STRIDES, Anchors

_ANCHORS = 9
_ROUNDS = 30


def cluster(sizes: Floats) -> Floats:
    """Up to nine widths and heights, smallest first, with overlap as the measure of nearness."""
    boxes = about(np.zeros_like(sizes), sizes)
    by_area = np.argsort(sizes.prod(1), kind="stable")
    means = boxes[by_area[((np.arange(_ANCHORS) + 0.5) / _ANCHORS * len(sizes)).astype(int)]]
    for _ in range(_ROUNDS):
        nearest = overlaps(boxes, means).argmax(1)
        means = np.array([boxes[nearest == each].mean(0) for each in np.unique(nearest)])
    anchors = 2 * means[:, 2:]
    return np.asarray(anchors[np.argsort(anchors.prod(1), kind="stable")].round(1))


def measure_fields(features: Callable[[Tensor], Sequence[Tensor]], picture: Tensor) -> list[Floats]:
    """For each head, the width and height of every cell's effective receptive field.

    A cell's gradient is carried back to the picture. The pixels' pull falls off like a Gaussian,
    and the field reaches two of its standard deviations either way.
    """
    picture = picture[None].clone().requires_grad_()
    fields = []
    for level in features(picture):
        cells = level[0].sum(0)
        sizes = np.zeros((*cells.shape, 2))
        for y, x in product(*map(range, cells.shape)):
            (gradient,) = torch.autograd.grad(cells[y, x], picture, retain_graph=True)
            pull = gradient[0].abs().sum(0).cpu().numpy()
            sizes[y, x] = 4 * _deviation(pull.sum(0)), 4 * _deviation(pull.sum(1))
        fields.append(sizes.reshape(-1, 2).round())
    return fields


def allocate_by_field(anchors: Floats, fields: Sequence[Floats]) -> Anchors:
    """The coarsest head takes what no field encloses."""
    heads: Anchors = [[] for _ in STRIDES]
    for width, height in anchors.tolist():
        encloses = [bool((field >= (width, height)).all()) for field in fields[:-1]]
        heads[[*encloses, True].index(True)].append((width, height))
    return heads


def allocate_evenly(anchors: Floats) -> Anchors:
    shares = np.array_split(anchors, len(STRIDES))
    return [[(width, height) for width, height in share.tolist()] for share in shares]


def _deviation(pull: Floats) -> float:
    return float(np.sqrt(np.cov(np.arange(len(pull)), aweights=pull + 1e-12, ddof=0)))
