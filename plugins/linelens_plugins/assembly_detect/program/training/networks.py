"""Small networks that look at two pictures with the same first layers, then at both together."""

import torch
from torch import Tensor, nn

from linelens_plugins.assembly_detect.program.comparing import PART_CLASSES, SURFACE_CLASSES


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = _layer(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        summed: Tensor = features + self.layer(features)
        return summed


class _Pair(nn.Module):
    """Both pictures' features at a quarter of their size, and the gap between them."""

    def __init__(self, first: int, second: int, outputs: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(3, first, 4, 2), _layer(first, second, 3, 2))
        self.join = _layer(3 * second, outputs, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        both = torch.cat([pictures[:, :3], pictures[:, 3:6]])
        if self.training:
            both = both.contiguous(memory_format=torch.channels_last)
        good, seen = self.stem(both).chunk(2)
        joined: Tensor = self.join(torch.cat([good, seen, (good - seen).abs()], 1))
        return joined


class PartComparer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pair = _Pair(16, 48, 64)
        self.meant = nn.Conv2d(1, 64, 4, 4)
        self.body = nn.Sequential(
            _Residual(64),
            _layer(64, 96, 3, 2),
            _Residual(96),
            _Residual(96),
            _layer(96, 128, 3, 2),
            nn.Flatten(),
            nn.Linear(128 * 9, 192, bias=False),
            nn.BatchNorm1d(192),
            nn.ReLU(inplace=True),
        )
        self.classes = nn.Linear(192, len(PART_CLASSES))
        self.pose = nn.Linear(192, 4)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(self.pair(pictures) + self.meant(pictures[:, 6:]))
        return self.classes(features), self.pose(features)


class SurfaceComparer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _Pair(16, 32, 32),
            _Residual(32),
            _layer(32, 64, 3, 2),
            _Residual(64),
            _Residual(64),
            _Residual(64),
            nn.Conv2d(64, 1 + len(SURFACE_CLASSES), 1),
        )

    def forward(self, pictures: Tensor) -> Tensor:
        logits: Tensor = self.layers(pictures)
        return logits
