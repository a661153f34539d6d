"""A light backbone, a feature pyramid, the paper's context module, and three heads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.sdk import Picture
from linelens.training.backbone import Backbone
from linelens_plugins.assembly_detect.detection.spec import (
    PER_ANCHOR,
    STRIDES,
    Anchors,
)

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"

_WIDTH, _HEAD_WIDTH = 56, 96
_RATES, _BRANCH_WIDTH = (2, 4, 6), 16
_ATTENTION_BLOCKS = 5
_EMPTY_LOGIT = -5.0


def as_batch(pictures: Sequence[Picture]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float()


def unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, rate: int = 1) -> nn.Module:
    padding = rate * (kernel // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, rate, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Aspp(nn.Module):
    """Dilated looks around each cell are joined to its features, and the result is added back."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = unit(_WIDTH, _BRANCH_WIDTH)
        self.branches = nn.ModuleList(unit(_BRANCH_WIDTH, _BRANCH_WIDTH, 3, 1, r) for r in _RATES)
        self.join = unit(_WIDTH + len(_RATES) * _BRANCH_WIDTH, _WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.narrow(features)
        joined: Tensor = self.join(torch.cat([features, *(b(narrow) for b in self.branches)], 1))
        return features + joined


class ChannelAttention(nn.Module):
    """Weighs channels by their mean over the 160 pixels round a cell.

    A mean over the whole picture would make a part's answer depend on the frame's size, and on
    which tile it fell in.
    """

    def __init__(self, stride: int) -> None:
        super().__init__()
        self._block = STRIDES[-1] // stride
        self.weigh = nn.Sequential(
            nn.AvgPool2d(self._block),
            nn.AvgPool2d(_ATTENTION_BLOCKS, 1, _ATTENTION_BLOCKS // 2, count_include_pad=False),
            nn.Conv2d(_WIDTH, _BRANCH_WIDTH, 1),
            nn.ReLU(),
            nn.Conv2d(_BRANCH_WIDTH, _WIDTH, 1),
            nn.Sigmoid(),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features * _enlarge(self.weigh(features), self._block)


class Body(nn.Module):
    """All that does not depend on the classes and anchors, and so carries over to a new model."""

    mean: Tensor
    spread: Tensor

    def __init__(self, *, pretrained: bool, aspp: bool, attention: bool) -> None:
        super().__init__()
        self.backbone = Backbone(BACKBONE, pretrained=pretrained, stride=STRIDES[1])
        self.register_buffer("mean", 255 * torch.tensor(self.backbone.mean).view(3, 1, 1))
        self.register_buffer("spread", 255 * torch.tensor(self.backbone.std).view(3, 1, 1))
        fine, middle = self.backbone.channels[-2:]
        network = self.backbone.network
        # Edges and colours need no new learning, and are where a backward pass costs most.
        self._frozen = [network.conv_stem, network.bn1, network.blocks[0]]
        for part in self._frozen:
            part.requires_grad_(False)
        self.deeper = nn.Sequential(unit(middle, middle, 3, 2), unit(middle, middle, 3))
        self.laterals = nn.ModuleList(unit(each, _WIDTH) for each in (fine, middle, middle))
        self.blends = nn.ModuleList(unit(_WIDTH, _WIDTH, 3) for _ in STRIDES)
        self.aspp = nn.ModuleList(Aspp() if aspp else nn.Identity() for _ in STRIDES)
        self.attention = nn.ModuleList(
            ChannelAttention(stride) if attention else nn.Identity() for stride in STRIDES
        )
        self.towers = nn.ModuleList(unit(_WIDTH, _HEAD_WIDTH) for _ in STRIDES)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in self._frozen:
            part.eval()
        return self

    def pyramid(self, pictures: Tensor) -> list[Tensor]:
        """Each head's features before the context module, finest first."""
        maps = self.backbone((pictures - self.mean) / self.spread)[-2:]
        maps.append(self.deeper(maps[-1]))
        levels: list[Tensor] = []
        for level in reversed(range(len(STRIDES))):
            own = self.laterals[level](maps[level])
            levels.insert(0, self.blends[level](own + _enlarge(levels[0], 2) if levels else own))
        return levels

    def forward(self, pictures: Tensor) -> list[Tensor]:
        return [
            self.towers[level](self.attention[level](self.aspp[level](features)))
            for level, features in enumerate(self.pyramid(pictures))
        ]


class Network(nn.Module):
    """For each head, a map of every anchor's box, then the cell's class."""

    def __init__(self, body: Body, anchors: Anchors, classes: int) -> None:
        super().__init__()
        self.body = body
        self.heads = nn.ModuleList(_head(len(each), classes) for each in anchors)

    def forward(self, pictures: Tensor) -> Sequence[Tensor]:
        return [head(each) for head, each in zip(self.heads, self.body(pictures), strict=True)]


def _head(anchors: int, classes: int) -> nn.Conv2d:
    head = nn.Conv2d(_HEAD_WIDTH, anchors * PER_ANCHOR + classes, 1)
    bias = torch.zeros(head.out_channels)
    bias[: anchors * PER_ANCHOR : PER_ANCHOR] = _EMPTY_LOGIT
    head.bias = nn.Parameter(bias)
    return head


def _enlarge(features: Tensor, times: int) -> Tensor:
    enlarged: Tensor = functional.interpolate(features, scale_factor=float(times))
    return enlarged
