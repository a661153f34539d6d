"""Two small convolutional networks: one finds lines, the other reads them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.training.loop import quick_precision
from linelens_plugins.char_ocr.alphabet import CHARACTERS

Pair = int | tuple[int, int]


def _conv(
    inputs: int, outputs: int, kernel: Pair = 3, stride: Pair = 1, pad: Pair = 1
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, pad, bias=False),
        nn.BatchNorm2d(outputs, momentum=0.03),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
        return features + change


def _local_contrast(pictures: Tensor, window: int) -> Tensor:
    """Faint etching beside a bright pad comes out as strong as print. `window` is in 4 pixels."""
    moments = functional.avg_pool2d(torch.cat([pictures, pictures * pictures], 1), 4)
    moments = functional.avg_pool2d(moments, window, 1, window // 2, count_include_pad=False)
    mean, square = moments[:, :1], moments[:, 1:]
    gain = ((square - mean * mean).relu() + 4).rsqrt()
    both = functional.interpolate(torch.cat([mean, gain], 1), scale_factor=4, mode="bilinear")
    return (pictures - both[:, :1]) * both[:, 1:]


def _colour(pictures: Tensor) -> Tensor:
    """Hue and its strength, at a quarter of the size, whatever the light."""
    planes = functional.avg_pool2d(pictures, 4)
    hue = (planes[:, 1:] - 128) * 4 / (planes[:, :1] + 30)
    strength = ((hue * hue).sum(1, keepdim=True) + 1e-4).sqrt()
    return torch.cat([hue, strength], 1).contiguous(memory_format=torch.channels_last)


def _line_contrast(strips: Tensor) -> Tensor:
    """One scale for the whole strip, in which a dimple or a speck stays unlike the ink."""
    text = strips[:, :, 8:24]
    mean = text.mean((2, 3), keepdim=True)
    return (strips - mean) / ((text - mean).abs().mean((2, 3), keepdim=True) * 1.5 + 2)


def _quick_while_learning() -> torch.autocast:
    return quick_precision(torch.is_grad_enabled() and not torch.jit.is_tracing())  # type: ignore[attr-defined,no-untyped-call]


def _folded(features: Tensor) -> Tensor:
    """Each square of four pixels as channels, which a convolution gets through much faster."""
    return functional.pixel_unshuffle(features, 2).contiguous(memory_format=torch.channels_last)


def _columns(features: Tensor) -> Tensor:
    """From count × channels × 1 × columns to count × columns × channels, with no copy."""
    return features.permute(0, 2, 3, 1).flatten(1, 2)


class _Comparison(nn.Module):
    """Attention without places: a shape is held against the line's others, in any order."""

    def __init__(self, width: int, heads: int = 2, depth: int = 32) -> None:
        super().__init__()
        self._parts = (3, heads, depth)
        self.norm = nn.LayerNorm(width)
        self.ask = nn.Linear(width, 3 * heads * depth)
        self.answer = nn.Linear(heads * depth, width)

    def forward(self, features: Tensor) -> Tensor:
        asked = self.ask(self.norm(_columns(features)))
        parts = asked.reshape(*asked.shape[:2], *self._parts).permute(2, 0, 3, 1, 4).float()
        with torch.autocast(features.device.type, enabled=False):
            likeness = parts[0] @ parts[1].transpose(2, 3) * self._parts[2] ** -0.5
            found = (likeness.softmax(3) @ parts[2]).transpose(1, 2).flatten(2)
        change: Tensor = self.answer(found)
        return features + change[:, None].permute(0, 3, 1, 2)


class FinderNetwork(nn.Module):
    """From the planes Y, Cr and Cb (0 to 255) to the cores of lines, at half size, and their
    traits, at a quarter: cosine and sine of twice the angle, log height, and the logits of lying on
    a resistor and on the bare board.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            [
                nn.Sequential(_conv(8, 16), _conv(16, 32, stride=2), _conv(32, 32)),
                nn.Sequential(_conv(32, 48, stride=2), _Residual(_conv(48, 48))),
                nn.Sequential(_conv(48, 64, stride=2), *(_Residual(_conv(64, 64)) for _ in "12")),
                nn.Sequential(_conv(64, 80, stride=2), *(_Residual(_conv(80, 80)) for _ in "12")),
            ]
        )
        self.narrow = nn.ModuleList(
            _conv(wide, slim, 1, pad=0) for wide, slim in ((80, 64), (64, 48), (48, 32))
        )
        self.blend = nn.ModuleList(_conv(width, width) for width in (64, 48, 32))
        self.colour = nn.Conv2d(3, 32, 3, padding=1, bias=False)
        nn.init.zeros_(self.colour.weight)  # A model that saw only grey starts as it was.
        self.cores = nn.Conv2d(32, 4, 1)
        self.traits = nn.Conv2d(32, 5, 1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        grey = pictures[:, :1]
        features = _folded(torch.cat([_local_contrast(grey, 5), (grey + 8).log() - 4.3], 1))
        colour = _colour(pictures)
        with _quick_while_learning():
            finer = []
            for stage in self.stages:
                finer.append(features)
                features = stage(features)
                if len(finer) == 1:
                    features = features + self.colour(colour)
            for narrow, blend in zip(self.narrow, self.blend, strict=True):
                coarse = functional.interpolate(narrow(features), scale_factor=2)
                features = blend(coarse + finer.pop())
            cores, traits = self.cores(features), self.traits(features)
        return functional.pixel_shuffle(cores.float(), 2), traits.float()


class ReaderNetwork(nn.Module):
    """From grey strips (0 to 255) to class logits for every fourth column, and to the logits that
    the line is upright and that it is underlined.

    It sees some three characters to each side in their order: enough to tell l from 1, too few
    to learn names.
    """

    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            _conv(8, 32),
            _conv(32, 64, stride=2),
            *(_Residual(_conv(64, 64)) for _ in range(2)),
            _conv(64, 96, stride=(2, 1)),
            _Residual(_conv(96, 96)),
            _conv(96, 160, (4, 1), pad=0),
            *(_Residual(_conv(160, 160, (1, 3), pad=(0, 1))) for _ in range(2)),
        )
        self.context = nn.Sequential(
            _Residual(_conv(160, 160, (1, 5), pad=(0, 2))),
            _Comparison(160),
            _Residual(_conv(160, 160, (1, 5), pad=(0, 2))),
        )
        self.classes = nn.Linear(160, 1 + len(CHARACTERS))
        self.traits = nn.Linear(2 * 160, 2)

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        features = _folded(torch.cat([_local_contrast(strips, 5), _line_contrast(strips)], 1))
        with _quick_while_learning():
            columns = self.context(self.shapes(features))
        columns = _columns(columns).float()
        return self.classes(columns), self.traits(torch.cat([columns.mean(1), columns.amax(1)], 1))


class Networks(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.finder = FinderNetwork()
        self.reader = ReaderNetwork()
