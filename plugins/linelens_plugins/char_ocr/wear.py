"""Random harm to grey pictures (count × 1 × height × width, 0 to 255), on any device."""

import math

import torch
from torch import Tensor
from torch.nn import functional


class Dice:
    """Draws one number for each picture of a batch, shaped to multiply it."""

    def __init__(self, count: int, device: torch.device) -> None:
        self._count, self._device = count, device

    def between(self, low: float, high: float) -> Tensor:
        return torch.empty(self._count, 1, 1, 1, device=self._device).uniform_(low, high)

    def chance(self, share: float) -> Tensor:
        return self.between(0, 1) < share

    def sometimes(self, share: float, most: float) -> Tensor:
        """Up to `most` for that share of the pictures, and zero for the others."""
        return self.between(most - most / share, most).relu_()

    def field(self, height: int, width: int, size: float, channels: int = 1) -> Tensor:
        """Smooth noise, in blotches of `size` pixels."""
        shape = (self._count, channels, math.ceil(height / size) + 1, math.ceil(width / size) + 1)
        coarse = torch.randn(shape, device=self._device)
        return functional.interpolate(coarse, (height, width), mode="bilinear")


def soften(pictures: Tensor) -> Tensor:
    return functional.avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)


def wear(pictures: Tensor, dice: Dice, contrast: Tensor | float) -> Tensor:
    """Light, focus and noise. `contrast` is that of the text, so that harm is in proportion."""
    height, width = pictures.shape[2:]
    pictures = pictures + dice.field(height, width, 14) * dice.sometimes(0.4, 0.45) * contrast
    pictures = pictures + dice.field(height, width, 2) * dice.sometimes(0.4, 0.4) * contrast
    pictures = torch.lerp(
        pictures, soften(pictures), dice.sometimes(0.4, 1) - dice.sometimes(0.2, 1)
    )
    pictures = pictures + torch.randn_like(pictures) * dice.sometimes(0.5, 0.3) * contrast
    pictures = (pictures / 255).clamp(0.001, 1) ** dice.between(-0.35, 0.3).exp() * 255
    pictures = torch.where(dice.chance(0.12), 255 - pictures, pictures)
    return (pictures * (1 - dice.sometimes(0.3, 0.55))).round()
