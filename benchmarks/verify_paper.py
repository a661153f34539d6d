"""The paper's four designs, each telling true defects from pseudo ones in a pair of views.

Its pretrained network is VGG16. MobileNetV3-small stands in for it, as a CPU can fine-tune that.
They are compared on close crops: on whole patches, each CNN would need many hours to learn.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.sdk import Shot, read_classes
from linelens.training.backbone import Backbone
from linelens.training.data import load_classes
from linelens.training.export import export_onnx
from linelens.training.loop import best_device, fit, predict, seeded
from linelens_sim.scenes.patches import PSEUDO, SIDE, TRUE, render_patch

Pairs = tuple[Tensor, Tensor]
"""Pixels, and whether each pair shows a true defect."""

_BACKBONE = "mobilenetv3_small_100.lamb_in1k"
_BATCH = 32
_RATE = 2e-3
"""Adam's peak. CNN2 learns more in the time than with the paper's 5e-4."""
_CROP, _OFF_CENTRE = 72, 8
_TRIAL_STEPS = 30


class CloseCrops:
    """One mark of the six kinds, at full resolution, near the middle of a small patch."""

    name = "close-crops"
    bad_share = 0.5

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        shot = render_patch([list(TRUE if bad else PSEUDO)[index % 3]], rng)
        corner, size = np.reshape(shot.truth["marks"][0]["box"], (2, 2))
        corner += (size - _CROP) // 2 + rng.integers(-_OFF_CENTRE, _OFF_CENTRE + 1, 2)
        x, y = corner.clip(0, SIDE - _CROP)
        views = {name: view[y : y + _CROP, x : x + _CROP] for name, view in shot.views.items()}
        return replace(shot, views=views, truth={})


class Fusing(nn.Module):
    """A branch for each view, then layers that they share.

    The paper's dropout is left out, since a crop leaves too few features to spare any.
    """

    def __init__(self, branch: Callable[[], nn.Module], shared: nn.Module, side: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList([branch(), branch()])
        dense = [nn.LazyLinear(64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)]
        self.shared = nn.Sequential(shared, nn.Flatten(), *dense)
        self(torch.zeros(1, 6, side, side))  # Gives the first dense layer its size.
        for weight in (each for each in self.parameters() if each.ndim > 1):
            nn.init.kaiming_normal_(weight, nonlinearity="linear")

    def forward(self, pairs: Tensor) -> Tensor:
        views = zip(self.branches, pairs.split(3, 1), strict=True)
        return self.shared(torch.cat([branch(view) for branch, view in views], 1))[:, 0]


class FineTuned(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(_BACKBONE, in_channels=6)
        self.head = nn.Linear(self.backbone.channels[-1], 1)

    def forward(self, pairs: Tensor) -> Tensor:
        return self.head(self.backbone(pairs)[-1].mean((2, 3)))[:, 0]


def cnn1() -> nn.Module:
    def branch() -> nn.Module:
        return nn.Sequential(_stage(3, 3), _stage(32, 3), _stage(32, 2))

    return Fusing(branch, nn.Identity(), _CROP)


def cnn2(side: int = _CROP) -> nn.Module:
    return Fusing(lambda: _stage(3, 3), nn.Sequential(_stage(64, 3), _stage(32, 3)), side)


def export_cnn2(path: Path) -> None:
    """For timing alone, so its weights do not matter."""
    export_onnx(cnn2(SIDE), torch.rand(1, 6, SIDE, SIDE), path, ["logit"])


def read_pairs(dataset: Path) -> Pairs:
    examples = read_classes(dataset, "train", None)
    pictures = load_classes(examples, lambda picture: picture, np.random.default_rng(0))
    true = np.isin(pictures.labels, list(TRUE))[pictures.targets]
    return pictures.pixels, torch.from_numpy(true)


def train_network(design: Callable[[], nn.Module], train: Pairs, seconds: float) -> Callable:
    """For `seconds` of processor time, or a little more."""
    with seeded(0):
        trial, network = design(), design()
    _teach(trial, train, 2)
    started = time.process_time()
    _teach(trial, train, _TRIAL_STEPS)
    steps = math.ceil(1.1 * seconds * _TRIAL_STEPS / (time.process_time() - started))
    _teach(network, train, steps)
    return lambda pairs: network(_floats(pairs))


def _teach(network: nn.Module, train: Pairs, steps: int) -> None:
    """With Adam, each batch mirrored and turned."""
    pixels, true = train
    with seeded(0) as rng:

        def next_loss() -> Tensor:
            batch = torch.randint(len(true), (_BATCH,))
            posed = pixels[batch].rot90(int(rng.integers(4)), (1, 2))
            posed = (posed.flip(1) if rng.random() < 0.5 else posed).contiguous()
            logits = network(_floats(posed.to(best_device())))
            return functional.binary_cross_entropy_with_logits(logits, true[batch].to(logits))

        fit(network, next_loss, steps, {network: _RATE}, weight_decay=0)


def train_svm(train: Pairs) -> Callable:
    """A linear SVM on the frozen features of both views."""
    backbone = Backbone(_BACKBONE).to(best_device()).eval()

    def features(pairs: Tensor) -> Tensor:
        return torch.cat(
            [backbone(view)[-1].mean((2, 3)) for view in _floats(pairs).split(3, 1)], 1
        )

    with seeded(0):
        known, signs = predict(features, train[0]), train[1] * 2 - 1
        mean, spread = known.mean(0), known.std(0) + 1e-6
        svm = nn.Linear(known.shape[1], 1)
    solver = torch.optim.LBFGS(svm.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        solver.zero_grad()
        margins = signs * svm((known - mean) / spread)[:, 0]
        total = (1 - margins).relu().square().mean() + 0.05 * svm.weight.square().sum()
        total.backward()
        return total

    solver.step(loss)
    return lambda pairs: svm((features(pairs).cpu() - mean) / spread)[:, 0]


def accuracy(run: Callable[[Tensor], Tensor], test: Pairs) -> float:
    """By the mean of eight mirror images, as ours scores a small patch."""
    turned = [test[0].rot90(turns, (1, 2)) for turns in range(4)]
    odds = sum(predict(run, pose.contiguous()) for each in turned for pose in (each, each.flip(1)))
    return ((odds > 0) == test[1]).float().mean().item()


def _stage(channels: int, pool: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(channels, 32, 4), nn.MaxPool2d(pool), nn.ReLU())


def _floats(pixels: Tensor) -> Tensor:
    return (pixels.permute(0, 3, 1, 2) - 114.0) / 58
