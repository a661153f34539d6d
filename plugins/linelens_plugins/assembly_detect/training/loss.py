"""Which cells and anchors answer for each box, and what their mistakes cost."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from linelens_plugins.assembly_detect.boxes import Floats, Indexes, about, centres, sides
from linelens_plugins.assembly_detect.detection.spec import PER_ANCHOR, STRIDES, Spec
from linelens_plugins.assembly_detect.training.batches import SIDE, Mosaic

_NEIGHBOURS = np.array(list(product((-1, 0, 1), repeat=2)))
_MOST_MISFIT = 1.7
_OBJECTNESS_WEIGHT, _CLASS_WEIGHT, _CENTRE_WEIGHT = 1.5, 1.5, 2
_GROUND_WEIGHT, _OTHER_ANCHOR_SHARE = 0.25, 0.06


class _Truth(NamedTuple):
    """Every box of a batch."""

    mosaic: Indexes
    boxes: Floats
    kinds: Indexes
    suits: NDArray[np.bool_]
    """For each box and anchor."""


def detection_loss(maps: Sequence[Tensor], mosaics: Sequence[Mosaic], spec: Spec) -> Tensor:
    """The 3×3 cells round a box's centre learn what it is; the nearest 2×2, also that it is there.

    Each box counts alike, however many anchors suit it.
    """
    truth = _gather(mosaics, spec)
    first, losses = 0, []
    for cells, stride, anchors in zip(maps, STRIDES, spec.anchors, strict=True):
        if anchors:
            suits = truth.suits[:, first : first + len(anchors)]
            losses.append(_head_loss(cells, stride, np.array(anchors), suits, truth))
        first += len(anchors)
    return torch.stack(losses).sum() / max(int((truth.kinds >= 0).sum()), len(mosaics))


def _gather(mosaics: Sequence[Mosaic], spec: Spec) -> _Truth:
    mosaic = np.repeat(np.arange(len(mosaics)), [len(each.kinds) for each in mosaics])
    boxes = np.vstack([each.boxes for each in mosaics])
    kinds = np.concatenate([each.kinds for each in mosaics])
    anchors = np.array([anchor for head in spec.anchors for anchor in head])
    misfit = abs(np.log(sides(boxes)[:, None].clip(1e-3) / anchors)).max(2)
    suits = misfit <= np.maximum(misfit.min(1, keepdims=True), np.log(_MOST_MISFIT))
    return _Truth(mosaic, boxes, kinds, suits)


def _head_loss(
    cells: Tensor, stride: int, anchors: Floats, suits: NDArray[np.bool_], truth: _Truth
) -> Tensor:
    def tensor(values: Floats) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=cells.device)

    count, across = len(anchors) * PER_ANCHOR, SIDE // stride
    own, shared = torch.unflatten(cells[:, :count], 1, (-1, PER_ANCHOR)), cells[:, count:]
    box, x, y, offsets = _cells_of(truth, stride, np.asarray(suits.any(1)))
    mosaic, near = truth.mosaic[box], abs(offsets).max(1) <= 1
    share = suits[box] / truth.suits.sum(1, keepdims=True)[box]

    wanted = np.zeros((len(cells), len(anchors), across, across))
    counted = np.full_like(wanted, _GROUND_WEIGHT)
    ignored = truth.kinds < 0
    for number, edges in zip(truth.mosaic[ignored], truth.boxes[ignored] / stride, strict=True):
        reach = np.maximum(sides(edges) / 4, 1.5)
        left, top, right, bottom = about(centres(edges), 2 * reach).round().clip(0).astype(int)
        counted[number, :, top:bottom, left:right] = 0
    wanted[mosaic, :, y, x] = suits[box] & near[:, None]
    counted[mosaic, :, y, x] = near[:, None] * share / 2
    logits, targets = own[:, :, 0], tensor(wanted)
    surprise = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    objectness = (surprise * (logits.sigmoid() - targets).abs() * tensor(counted)).sum()

    # Any anchor of these cells is free to answer, so all learn the box: those that suit it, most.
    values, cell = own[mosaic, :, :, y, x], shared[mosaic, :, y, x]
    sizes = sides(truth.boxes)[box, None]
    miss = (values[..., 1:3] - tensor(offsets[:, None])).abs() * tensor(stride / sizes.clip(12, 32))
    misfit = (values[..., 3:] - tensor(np.log(sizes / anchors))).abs()
    placing = (_CENTRE_WEIGHT * miss + misfit).sum(2) * tensor(share + _OTHER_ANCHOR_SHARE)
    kinds = torch.as_tensor(truth.kinds[box], device=cells.device)
    naming = functional.cross_entropy(cell, kinds, reduction="none")
    each = placing.sum(1) + _CLASS_WEIGHT * naming * tensor(share.sum(1))
    weights = np.where(near, 3, 1) / (4 * 3 + 5)
    return torch.add(_OBJECTNESS_WEIGHT * objectness, (each * tensor(weights)).sum())


def _cells_of(
    truth: _Truth, stride: int, chosen: NDArray[np.bool_]
) -> tuple[Indexes, Indexes, Indexes, Floats]:
    """Boxes, the cells round them, and the way from cell to centre. A cell serves its nearest."""
    across = SIDE // stride
    box = np.repeat(np.flatnonzero(chosen & (truth.kinds >= 0)), len(_NEIGHBOURS))
    middles = centres(truth.boxes)[box] / stride
    places = middles.astype(int) + np.resize(_NEIGHBOURS, middles.shape)
    offsets = middles - places - 0.5
    inside = np.flatnonzero(((places >= 0) & (places < across)).all(1))
    inside = inside[np.argsort((offsets[inside] ** 2).sum(1), kind="stable")]
    keys = truth.mosaic[box] * across**2 + places @ (1, across)
    kept = inside[np.unique(keys[inside], return_index=True)[1]]
    return box[kept], places[kept, 0], places[kept, 1], offsets[kept]
