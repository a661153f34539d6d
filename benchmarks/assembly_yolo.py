"""YOLOv3 on Darknet-53, the paper's starting point. It is only timed, so it is never trained."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_OUTPUTS = 3 * (5 + 21)


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1))


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(_unit(width, width // 2, 1), _unit(width // 2, width, 3))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def _neck(inputs: int, width: int) -> nn.Module:
    pairs = [(_unit(width, 2 * width, 3), _unit(2 * width, width, 1)) for _ in range(2)]
    return nn.Sequential(_unit(inputs, width, 1), *pairs[0], *pairs[1])


class YoloV3(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = _unit(3, 32, 3)
        self.stages = nn.ModuleList(
            nn.Sequential(_unit(width // 2, width, 3, 2), *(_Residual(width) for _ in range(depth)))
            for width, depth in ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))
        )
        self.necks = nn.ModuleList([_neck(1024, 512), _neck(768, 256), _neck(384, 128)])
        self.narrows = nn.ModuleList([_unit(512, 256, 1), _unit(256, 128, 1)])
        self.heads = nn.ModuleList(
            nn.Sequential(_unit(width, 2 * width, 3), nn.Conv2d(2 * width, _OUTPUTS, 1))
            for width in (512, 256, 128)
        )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = [self.stem(pictures)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        levels = [self.necks[0](maps.pop())]
        for narrow, neck in zip(self.narrows, self.necks[1:], strict=True):
            coarser = functional.interpolate(narrow(levels[-1]), scale_factor=2.0)
            levels.append(neck(torch.cat([coarser, maps.pop()], 1)))
        return [head(level) for head, level in zip(self.heads, levels, strict=True)]
