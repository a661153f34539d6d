"""An opinion from frozen ImageNet features, for sets where they are good enough to help.

They know textures that a few hundred patches cannot teach, but miss defects of a few pixels.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.training.backbone import Backbone
from linelens.training.data import Indexes, PictureSet
from linelens.training.loop import best_device, predict
from linelens.training.progress import say
from linelens_plugins.defect_verify.kinds import Kinds
from linelens_plugins.defect_verify.training.opinion import Opinion

_BACKBONE = "mobilenetv3_small_100.lamb_in1k"
_MOST_PATCHES = 2000
_FOLDS = 4
_LEAST_ACCURACY = 0.9
_PENALTY = 0.02
_NOISE_LEVELS = 4


class _Features(nn.Module):
    def __init__(self, backbone: Backbone, views: int) -> None:
        super().__init__()
        self.backbone, self.views = backbone, views

    def forward(self, pictures: Tensor) -> Tensor:
        views = (pictures[:, 3 * view : 3 * view + 3].float() for view in range(self.views))
        features = []
        for stage in (stage for view in views for stage in self.backbone(_evened(view))):
            mean = stage.mean((2, 3), keepdim=True)
            features += [mean, (stage - mean).square().mean((2, 3), keepdim=True).sqrt()]
        return torch.cat(features, 1).flatten(1)


def _evened(view: Tensor) -> Tensor:
    """Without the lamp's tint, and with a faint mark at the contrast of ImageNet's photos."""
    detail = view - view.mean((2, 3), keepdim=True)
    return detail / (detail.square().mean((1, 2, 3), keepdim=True) + _NOISE_LEVELS**2).sqrt()


def frozen_opinion(pictures: PictureSet, among: Indexes, kinds: Kinds) -> Opinion | None:
    if not (backbone := Backbone(_BACKBONE)).pretrained:
        return None
    features = _Features(backbone, pictures.pixels.shape[3] // 3).to(best_device()).eval()
    some = among[:: -(-len(among) // _MOST_PATCHES)]
    pixels = pictures.pixels[some].permute(0, 3, 1, 2)
    known, targets = predict(features, pixels), torch.from_numpy(pictures.targets[some])
    right = 0
    for fold in range(_FOLDS):
        out = torch.arange(len(some)) % _FOLDS == fold
        named = _scores(_fit_head(known[~out], targets[~out], kinds)(known[out]), kinds).argmax(1)
        right += int((named == targets[out]).sum())
    if right < _LEAST_ACCURACY * len(some):
        return None
    say(f"Adding ImageNet features, which alone name {right / len(some):.0%} of patches rightly.")
    mirrored = [predict(features, pixels.flip(axes)) for axes in ((2,), (3,), (2, 3))]
    head = _fit_head(torch.cat([known, *mirrored]), targets.repeat(4), kinds)
    return Opinion(nn.Sequential(features.cpu(), head), backbone.origin)


def _scores(visible: Tensor, kinds: Kinds) -> Tensor:
    return visible @ torch.from_numpy(np.eye(len(kinds.labels), dtype=np.float32)[kinds.visible])


def _fit_head(features: Tensor, targets: Tensor, kinds: Kinds) -> nn.Module:
    """Logistic regression, for the log odds of each defect against `good`."""
    mean, spread = features.mean(0), features.std(0)
    spread = spread + spread.mean() / 100 + 1e-6
    standard = (features - mean) / spread
    weights = torch.zeros(len(kinds.labels), len(mean), requires_grad=True)
    biases = torch.zeros(len(kinds.labels), requires_grad=True)
    solver = torch.optim.LBFGS([weights, biases], max_iter=40, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        weights.grad = biases.grad = None
        total = functional.cross_entropy(standard @ weights.T + biases, targets)
        total = total + _PENALTY * weights.square().sum()
        torch.autograd.backward(total)
        return total

    solver.step(loss)  # type: ignore[no-untyped-call]
    head, visible = nn.Linear(len(mean), int(kinds.visible.sum())), torch.from_numpy(kinds.visible)
    head.weight.data = ((weights[visible] - weights[~visible][0]) / spread).detach()
    head.bias.data = (biases[visible] - biases[~visible][0] - head.weight @ mean).detach()
    return head
