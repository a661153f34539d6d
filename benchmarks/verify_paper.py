"""The paper's four designs, each telling true defects from pseudo ones in a pair of views.

Its pretrained network is VGG16. MobileNetV3-small stands in for it, as a CPU can fine-tune that.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.sdk import read_classes
from linelens.training.backbone import Backbone
from linelens.training.data import load_classes
from linelens.training.export import export_onnx
from linelens.training.loop import best_device, fit, predict, seeded
from linelens_sim.scenes.patches import SIDE
from linelens_sim.scenes.patches.defects import TRUE

Pairs = tuple[Tensor, Tensor]
"""Pixels, and whether each pair shows a true defect."""

_BACKBONE = "mobilenetv3_small_100.lamb_in1k"
_BATCH = 32
_RATE = 5e-4


class Fusing(nn.Module):
    """A branch for each view, then layers that they share."""

    def __init__(self, branch: Callable[[], nn.Module], shared: nn.Module, features: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList([branch(), branch()])
        dense = [nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)]
        self.shared = nn.Sequential(shared, nn.Flatten(), nn.Dropout(), *dense)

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

    return Fusing(branch, nn.Identity(), 2 * 32 * 12 * 12)


def cnn2() -> nn.Module:
    return Fusing(lambda: _stage(3, 3), nn.Sequential(_stage(64, 3), _stage(32, 3)), 32 * 8 * 8)


def export_cnn2(path: Path) -> None:
    """For timing alone, so its weights do not matter."""
    export_onnx(cnn2(), torch.rand(1, 6, SIDE, SIDE), path, ["logit"])


def read_pairs(dataset: Path) -> Pairs:
    examples = read_classes(dataset, "train", None)
    pictures = load_classes(examples, lambda picture: picture, np.random.default_rng(0))
    true = np.isin(pictures.labels, list(TRUE))[pictures.targets]
    return pictures.pixels, torch.from_numpy(true)


def train_network(design: Callable[[], nn.Module], train: Pairs, seen: int) -> Callable:
    """With Adam, on `seen` pairs, each batch mirrored and turned."""
    pixels, true = train
    with seeded(0) as rng:
        network = design()

        def next_loss() -> Tensor:
            batch = torch.randint(len(true), (_BATCH,))
            posed = pixels[batch].rot90(int(rng.integers(4)), (1, 2))
            posed = (posed.flip(1) if rng.random() < 0.5 else posed).contiguous()
            logits = network(_floats(posed.to(best_device())))
            return functional.binary_cross_entropy_with_logits(logits, true[batch].to(logits))

        fit(network, next_loss, seen // _BATCH, {network: _RATE}, weight_decay=0)
    return lambda pairs: network(_floats(pairs))


def train_svm(train: Pairs, seen: int) -> Callable:
    """A linear SVM on the frozen features of both views."""
    backbone = Backbone(_BACKBONE).to(best_device()).eval()

    def features(pairs: Tensor) -> Tensor:
        return torch.cat(
            [backbone(view)[-1].mean((2, 3)) for view in _floats(pairs).split(3, 1)], 1
        )

    with seeded(0):
        some = torch.randperm(len(train[1]))[:seen]
        known, signs = predict(features, train[0][some], 8), train[1][some] * 2 - 1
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
    return ((predict(run, test[0], 8) > 0) == test[1]).float().mean().item()


def _stage(channels: int, pool: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(channels, 32, 4), nn.MaxPool2d(pool), nn.ReLU())


def _floats(pixels: Tensor) -> Tensor:
    return (pixels.permute(0, 3, 1, 2) - 114.0) / 58
