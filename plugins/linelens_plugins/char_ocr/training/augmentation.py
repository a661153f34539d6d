"""Random harm to grey pictures (count × 1 × height × width, 0 to 255), on any device."""

import math
from collections.abc import Callable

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
    return _over_neighbours(pictures, torch.add) / 9


def erode(pictures: Tensor) -> Tensor:
    return _over_neighbours(pictures, torch.minimum)


def _over_neighbours(pictures: Tensor, join: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Joins each 3×3 square. On one channel, torch's pooling is several times slower."""
    padded = functional.pad(pictures, (1, 1, 1, 1), "replicate")
    rows = join(join(padded[:, :, :-2], padded[:, :, 1:-1]), padded[:, :, 2:])
    return join(join(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])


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
    pictures = torch.where(dice.chance(0.06), 255 - pictures, pictures)
    return (pictures * (1 - dice.sometimes(0.3, 0.55))).round()
