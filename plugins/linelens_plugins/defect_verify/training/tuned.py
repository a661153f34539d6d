"""An opinion from a fine-tuned ImageNet network, which takes in the whole of a small patch.

It knows shapes from the start, and sees the layout round a spot, which our own network cannot.
"""

import copy
import math
from itertools import count

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.sdk import Picture
from linelens.training.backbone import Backbone
from linelens.training.data import Indexes, PictureSet, balanced_batches
from linelens.training.loop import best_device, fit, predict, quick_precision
from linelens.training.progress import say
from linelens_plugins.defect_verify.kinds import Kinds
from linelens_plugins.defect_verify.training.opinion import Opinion
from linelens_plugins.defect_verify.training.windows import Point, cut_window

_BACKBONE = "resnet18.a1_in1k"
_SIDE, _ZOOMS = 96, (0.75, 2)
"""Patches are brought towards this side, but never shrunk so far that a small defect is lost."""
_BATCH = 32
_STEP_SHARE, _MOST_STEPS = 0.5, 1200
_WINDOW, _WINDOWS_UNTIL = 2 / 3, 0.75
"""Windows come first. With whole patches alone, it would look only at the middle."""
_SHIFT, _SPOT_REACH, _DEGREES = 0.06, 0.3, 45
_RATE, _HEAD_RATE, _WEIGHT_DECAY, _SMOOTHING = 2e-3, 3e-3, 0.05, 0.05
_FIRST_EVIDENCE = -3.0
_PATCHES_TO_MEASURE, _LEAST_ACCURACY = 256, 0.85


class _Judge(nn.Module):
    def __init__(self, backbone: Backbone, typical: Tensor, kinds: int) -> None:
        super().__init__()
        resnet, (_, channels, height, width) = backbone.network, typical.shape
        self.zoom = float(np.clip(_SIDE / math.sqrt(height * width), *_ZOOMS))
        self.contrast = _detail(typical).square().mean().sqrt().item() + 1
        # A stem for each view: in one stem, a mark that is bright here and dark there would cancel.
        stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.maxpool, resnet.act1)
        self.stems = nn.ModuleList(copy.deepcopy(stem) for _ in range(channels // 3))
        self.body = nn.Sequential(resnet.layer1, resnet.layer2, resnet.layer3)
        self.head = nn.Conv2d(backbone.channels[-1], kinds, 1)
        self.head.bias = nn.Parameter(torch.full((kinds,), _FIRST_EVIDENCE))

    def forward(self, pictures: Tensor) -> Tensor:
        detail = _detail(pictures) / self.contrast
        if self.zoom != 1:
            detail = functional.interpolate(detail, scale_factor=self.zoom, mode="bilinear")
        with quick_precision(self.training):
            views = [stem(detail[:, 3 * at : 3 * at + 3]) for at, stem in enumerate(self.stems)]
            features = self.body(sum(views[1:], views[0]) / len(views))
        maps: Tensor = self.head(features.float())
        return maps.flatten(2).logsumexp(2)


def tuned_opinion(
    pictures: PictureSet,
    among: Indexes,
    kinds: Kinds,
    spots: Point,
    own_steps: int,
    rng: np.random.Generator,
) -> Opinion | None:
    """`spots` are where our own network, in `own_steps` of training, found each defect."""
    if not (backbone := Backbone(_BACKBONE, stride=16)).pretrained:
        return None
    some = rng.permutation(among)[:_PATCHES_TO_MEASURE]
    typical = pictures.pixels[some].permute(0, 3, 1, 2)
    judge = _Judge(backbone, typical, int(kinds.visible.sum()))
    steps = min(math.ceil(_STEP_SHARE * own_steps), _MOST_STEPS)
    to_labels = torch.eye(len(kinds.labels))[torch.from_numpy(kinds.visible)].to(best_device())
    draws, counter = balanced_batches(pictures.targets, among, _BATCH, rng), count()

    def cut(index: int, share: float) -> Picture:
        patch = pictures.pixels[index].numpy()
        size = np.array(patch.shape[1::-1])
        centre, window = size * (0.5 + rng.uniform(-_SHIFT, _SHIFT, 2)), np.round(share * size)
        if kinds.visible[pictures.targets[index]]:
            reach = _SPOT_REACH * window
            centre = centre.clip(spots[index] - reach, spots[index] + reach)
        return cut_window(patch, centre, (int(window[0]), int(window[1])), rng, _DEGREES)

    def next_loss() -> Tensor:
        batch, share = next(draws), _WINDOW if next(counter) < _WINDOWS_UNTIL * steps else 1
        cuts = torch.from_numpy(np.stack([cut(index, share) for index in batch]))
        scores = judge(cuts.permute(0, 3, 1, 2).to(best_device())) @ to_labels
        wanted = torch.from_numpy(pictures.targets[batch]).to(best_device())
        return functional.cross_entropy(scores, wanted, label_smoothing=_SMOOTHING)

    rates = {judge.stems: _RATE, judge.body: _RATE, judge.head: _HEAD_RATE}
    fit(judge, next_loss, steps, rates, weight_decay=_WEIGHT_DECAY, title="Fine-tuning")
    named = predict(lambda batch: judge(batch) @ to_labels, typical, _BATCH).argmax(1).numpy()
    if (right := (named == pictures.targets[some]).mean()) < _LEAST_ACCURACY:
        say(f"Left out the fine-tuned network: it names only {right:.0%} of its patches rightly.")
        return None
    return Opinion(judge.cpu(), backbone.origin)


def _detail(pictures: Tensor) -> Tensor:
    """Without the lamp's tint."""
    levels = pictures.float()
    return levels - levels.mean((2, 3), keepdim=True)
