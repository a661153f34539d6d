"""Random changes of pose and light, a batch at a time, on any device."""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Augmentation:
    """Each figure is the largest change either way. Hue is left alone: it tells parts apart."""

    flips: bool = True
    """Mirror images and half turns; for square pictures, quarter turns too."""
    degrees: float = 10
    zoom: float = 0.15
    shift: float = 0.06
    """As a share of the picture's side."""
    brightness: float = 0.35
    gamma: float = 0.25
    tint: float = 0.04
    noise: float = 0.015

    CHANGES: ClassVar[int] = 12

    def __call__(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Change pictures (count × channels × height × width, 0 to 1), and say what was done.

        The second result has `CHANGES` numbers a picture, all zero for one left as it was. A
        head that is given them can learn classes that differ by just such a change.
        """
        count, channels, height, width = pictures.shape

        def draw(*shape: int) -> Tensor:
            return torch.rand(count, *shape, device=pictures.device) * 2 - 1

        amounts = draw(5)
        turn, zoom, right, down, light = amounts.unbind(1)
        mirror_x, mirror_y, transpose = ((draw(3) > 0) & self.flips).unbind(1)
        transpose = transpose & (height == width)
        angle, scale = turn * math.radians(self.degrees), (zoom * self.zoom).exp()
        cos, sin = angle.cos() * scale, angle.sin() * scale
        # From each new pixel to its source: flipped first, then turned, zoomed and shifted.
        linear = torch.stack([cos, -sin * height / width, sin * width / height, cos], 1)
        linear = linear.view(-1, 2, 2) * (1 - 2 * torch.stack([mirror_x, mirror_y], 1))[:, None]
        linear = torch.where(transpose.view(-1, 1, 1), linear.flip(2), linear)
        offset = torch.stack([right, down], 1)[..., None] * 2 * self.shift
        grid = _grid(torch.cat([linear, offset], 2), height, width)
        moved = functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)

        gain = (light.view(-1, 1, 1, 1) * self.brightness + draw(channels, 1, 1) * self.tint).exp()
        lit = moved.clamp(min=1e-3) ** (draw(1, 1, 1) * self.gamma).exp() * gain
        lit += draw(1, height, width) * draw(1, 1, 1).clamp(min=0) * self.noise * math.sqrt(3)

        pose = mirror_x + 2 * mirror_y + 4 * transpose
        poses = pose[:, None] == torch.arange(1, 8, device=pictures.device)
        return lit.clamp(0, 1), torch.cat([poses, amounts], 1)


def _grid(matrices: Tensor, height: int, width: int) -> Tensor:
    size = [len(matrices), 1, height, width]
    return functional.affine_grid(matrices, size, align_corners=False)
