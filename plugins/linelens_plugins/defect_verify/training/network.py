"""A small convolutional network that gives a map of evidence for each kind of defect.

The views are fused in the first layer. No layer sees the whole patch, so dust in one place
cannot outvote a defect in another.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens_plugins.defect_verify.geometry import Geometry

_FINE, _COARSE = 24, 64
_MID_GREY = 128
_NOISE_LEVELS = 8
_FIRST_EVIDENCE = -5.0
_FAINT = 0.05


class Network(nn.Module):
    """From count × channels × height × width in 8 bits, to count × kinds × rows × columns."""

    def __init__(self, geometry: Geometry, kinds: int, typical: Tensor) -> None:
        super().__init__()
        self.stem = _Stem(geometry, typical)
        self.body = nn.Sequential(
            nn.MaxPool2d(2, ceil_mode=True),
            _EvenContrast(),
            nn.BatchNorm2d(_FINE),
            nn.ReLU(inplace=True),
            _layer(_FINE, 32),
            _layer(32, 48),
            nn.MaxPool2d(2, ceil_mode=True),
            _layer(48, _COARSE),
            _Residual(_COARSE),
            nn.MaxPool2d(3, stride=1, padding=1),
            _Residual(_COARSE),
        )
        self.head = nn.Conv2d(_COARSE, kinds, 1)
        self.head.bias = nn.Parameter(torch.full((kinds,), _FIRST_EVIDENCE))

    def forward(self, pictures: Tensor) -> Tensor:
        maps: Tensor = self.head(self.body(self.stem(pictures)))
        return maps


class Exported(nn.Module):
    """The network for whole patches: evidence counts for a little less where no defect ever lay."""

    handicap: Tensor

    def __init__(self, network: Network, handicap: Tensor) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("handicap", handicap)

    def forward(self, pictures: Tensor) -> Tensor:
        maps: Tensor = self.network(pictures)
        return maps - self.handicap


class _Stem(nn.Module):
    """A convolution that is learnt over whitened pixels, at no cost once it is exported.

    Faint, fine detail is then learnt as quickly as brightness, whatever the camera and lighting.
    """

    whitening: Tensor

    def __init__(self, geometry: Geometry, typical: Tensor) -> None:
        super().__init__()
        self.step = geometry.step
        self.shape = (_FINE, typical.shape[1], geometry.kernel, geometry.kernel)
        tiles = functional.unfold(typical.float(), geometry.kernel, stride=geometry.kernel)
        spreads, axes = torch.linalg.eigh(tiles.transpose(0, 1).flatten(1).double().cov())
        scales = (spreads + _NOISE_LEVELS**2 + spreads.mean() / 10).rsqrt()
        self.register_buffer("whitening", (axes * scales @ axes.T).float())
        self.mix = nn.Parameter(torch.randn(_FINE, len(axes)) / len(axes) ** 0.5)

    def forward(self, pictures: Tensor) -> Tensor:
        weight = (self.mix @ self.whitening).view(self.shape)
        centring = -_MID_GREY * weight.sum((1, 2, 3))  # As a bias, it saves a pass over the pixels.
        return functional.conv2d(pictures.float(), weight, centring, stride=self.step)


class _EvenContrast(nn.Module):
    """Lets a nick in a dim trace count for as much as the rim of a shining pad."""

    def forward(self, features: Tensor) -> Tensor:
        return features * ((features * features).mean(1, keepdim=True) + _FAINT).rsqrt()


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = _layer(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.layer(features)
        return features + change


def _layer(before: int, after: int) -> nn.Module:
    convolution = nn.Conv2d(before, after, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))
