"""The network for the close look, and its training. It needs boxes that state their rotation."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.sdk import Picture
from linelens.training.loop import best_device, fit
from linelens_plugins.assembly_detect.boxes import Floats, centres
from linelens_plugins.assembly_detect.detection.poses import (
    BEARINGS,
    OFFSET_PIXELS,
    crop_axes,
    crop_spans,
    cut,
)
from linelens_plugins.assembly_detect.detection.spec import Spec
from linelens_plugins.assembly_detect.training.batches import relit
from linelens_plugins.assembly_detect.training.dataset import Page
from linelens_plugins.assembly_detect.training.network import as_batch, unit

OUTPUTS = ("offsets", "classes", "bearings")

_BATCH, _RATE = 48, 5e-3
_UPRIGHT_SHARE, _UPRIGHT_DEG = 0.55, 10
_OFF_CENTRE, _ZOOM = 0.035, 0.14
_SHARPNESS = 30


class PoseNetwork(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self._sizes = [2, classes, len(BEARINGS)]
        self.layers = nn.Sequential(
            unit(3, 16, 3, 2),
            unit(16, 32, 3, 2),
            unit(32, 32, 3),
            unit(32, 48, 3, 2),
            unit(48, 48, 3),
            unit(48, 48, 3, 2),
            nn.Flatten(),
            nn.Linear(48 * 4 * 4, 128, bias=False),
            nn.BatchNorm1d(128),
            nn.ReLU(),
            nn.Linear(128, sum(self._sizes)),
        )

    def forward(self, pictures: Tensor) -> Sequence[Tensor]:
        return torch.split(self.layers(pictures / 64 - 2), self._sizes, 1)


def train_poses(
    pages: Sequence[Page], spec: Spec, steps: int, rng: np.random.Generator
) -> tuple[PoseNetwork, Tensor]:
    """The network, and a batch on which to prove its export."""
    subjects = [
        [
            (page, box)
            for page in pages
            for box in np.flatnonzero((page.kinds == kind) & np.isfinite(page.degrees))
        ]
        for kind in spec.turned
    ]
    polarised = np.array([spec.classes[kind].polarised for kind in spec.turned])
    network = PoseNetwork(len(subjects))

    def draw() -> tuple[Tensor, Tensor, Tensor, Tensor]:
        kinds = rng.integers(len(subjects), size=_BATCH)
        chosen = [subjects[each][rng.integers(len(subjects[each]))] for each in kinds]
        mosaics = [_lesson(page, int(box), rng) for page, box in chosen]
        crops, offsets, degrees = zip(*mosaics, strict=True)
        nearness = np.cos(np.radians(degrees)[:, None] - BEARINGS)
        nearness = np.where(polarised[kinds, None], nearness, abs(nearness))
        bearings = torch.tensor(_SHARPNESS * nearness).softmax(1).float()
        return (
            as_batch(crops),
            torch.tensor(np.array(offsets)).float(),
            torch.tensor(kinds),
            bearings,
        )

    def next_loss() -> Tensor:
        crops, offsets, kinds, bearings = (each.to(best_device()) for each in draw())
        seen_offsets, seen_kinds, seen_bearings = network(crops)
        placing = functional.smooth_l1_loss(seen_offsets, offsets, beta=0.1)
        naming = functional.cross_entropy(seen_kinds, kinds)
        turning = functional.kl_div(seen_bearings.log_softmax(1), bearings, reduction="batchmean")
        return 2 * placing + naming + turning

    fit(network, next_loss, steps, {network: _RATE}, title="Learning poses")
    return network.cpu(), draw()[0]


def _lesson(page: Page, box: int, rng: np.random.Generator) -> tuple[Picture, Floats, float]:
    """A crop, the way from its middle to the part's, and the part's rotation in it."""
    span = float(crop_spans(page.boxes[box])) * np.exp(rng.uniform(-_ZOOM, _ZOOM))
    upright = rng.random() < _UPRIGHT_SHARE
    degrees = rng.normal(180 * rng.integers(2), _UPRIGHT_DEG) if upright else rng.uniform(0, 360)
    axes = crop_axes(span, page.degrees[box] - degrees)
    way = rng.normal(0, _OFF_CENTRE * span, 2)
    crop = cut(page.picture, centres(page.boxes[box]) - way, axes)
    return relit(crop, rng), np.linalg.solve(axes, way) / OFFSET_PIXELS, degrees
