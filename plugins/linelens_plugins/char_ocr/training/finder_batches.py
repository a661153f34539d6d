"""Batches of moved and worn frames, and the finder's loss on them."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from linelens.training.loop import best_device
from linelens_plugins.char_ocr.finding import CORE_INSET, USUAL_HEIGHT
from linelens_plugins.char_ocr.training.augmentation import Dice, soften, wear
from linelens_plugins.char_ocr.training.dataset import FRAME_SIDE, Frame
from linelens_plugins.char_ocr.training.network import FinderNetwork

_SIDE = 224
_LEAST_HEIGHT, _GREATEST_HEIGHT = 6.5, 48
_CROWD = 5


class FinderBatches:
    def __init__(self, frames: Sequence[Frame]) -> None:
        self._pixels, self._colours, self._sizes, self._lines = (
            torch.from_numpy(np.stack([getattr(frame, name) for frame in frames])).to(best_device())
            for name in ("pixels", "colour", "size", "lines")
        )

    def loss(self, finder: FinderNetwork, count: int) -> Tensor:
        pictures, lines = self._batch(count)
        core, owner = _cores(lines)
        cores, traits = finder(pictures)
        found = cores.sigmoid()
        overlap = 2 * (found * core).sum((1, 2, 3)) + 8
        missed = 1 - overlap / ((found * found + core * core).sum((1, 2, 3)) + 8)
        where = 8 * functional.binary_cross_entropy_with_logits(cores, core) + missed.mean()

        width, height, angle, resistor, board = lines[..., 2:].unbind(2)
        height = height.clamp(min=1)
        cells = torch.maximum(width, height) * height / 32
        turns = [(2 * angle).cos(), (2 * angle).sin(), (height / USUAL_HEIGHT).log()]
        facts = torch.stack([*turns, resistor, board, cells], 1)
        owners = owner[:, :, ::2, ::2].flatten(2).expand(-1, facts.shape[1], -1)
        wanted, traits = facts.gather(2, owners), traits.flatten(2)
        weight = functional.avg_pool2d(core, 2).flatten(2) / wanted[:, 5:]  # Each line alike.
        shape = functional.smooth_l1_loss(traits[:, :3], wanted[:, :3], reduction="none", beta=0.05)
        kind = functional.binary_cross_entropy_with_logits(
            traits[:, 3:], wanted[:, 3:5], reduction="none"
        )
        errors = torch.cat([shape, shape[:, 2:], kind, kind[:, 1:]], 1)
        return torch.add(where, (errors * weight).sum() / (weight.sum() + 1))

    @torch.no_grad()
    def _batch(self, count: int) -> tuple[Tensor, Tensor]:
        device = self._pixels.device
        dice, chosen = (
            Dice(count, device),
            torch.randint(len(self._pixels), (count,), device=device),
        )
        pixels, lines = self._pixels[chosen, None].float(), self._lines[chosen]
        lines = lines[:, : max(1, int(lines[..., 3].count_nonzero(1).max()))]
        columns, rows = self._sizes[chosen].view(-1, 2, 1, 1).split(1, 1)  # type: ignore[no-untyped-call]
        height = dice.between(math.log(_LEAST_HEIGHT), math.log(_GREATEST_HEIGHT)).exp()
        zoom = (height / lines[:, 0, 3].view(-1, 1, 1, 1).clamp(min=4)).clamp(0.3, 2.2)
        # A crowded board is seen from afar, as a whole frame is.
        crowded = lines[..., 3].count_nonzero(1).view(-1, 1, 1, 1) > _CROWD
        zoom = torch.where(crowded, zoom.minimum(dice.between(0.8, 1.5)), zoom)
        turn = dice.between(0, 4).floor() * math.pi / 2 + dice.sometimes(0.25, math.pi / 2)
        cos, sin = turn.cos(), turn.sin()
        middle_x = columns / 2 + dice.between(-0.3, 0.3) * _SIDE / zoom
        middle_y = rows / 2 + dice.between(-0.3, 0.3) * _SIDE / zoom

        steps = torch.arange(_SIDE, device=device) + 0.5 - _SIDE / 2
        right, down = steps / zoom, steps[:, None] / zoom
        x, y = middle_x + cos * right + sin * down, middle_y - sin * right + cos * down
        pixels = torch.lerp(pixels, soften(pixels), ((0.9 - zoom) * 2).clamp(0, 1))
        grid = torch.stack([x[:, 0], y[:, 0]], 3) * (2 / FRAME_SIDE) - 1
        pictures = functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)
        outside = ((x < 0) | (y < 0) | (x > columns) | (y > rows)) & dice.chance(0.7)
        around = torch.where(dice.chance(0.5), pixels[:, :, :1, :1], dice.between(0, 340))
        pictures = wear(torch.where(outside, around, pictures), dice, dice.between(2, 12))
        colour = self._colours[chosen].float() - 128
        colour = functional.grid_sample(
            colour, grid[:, 1::4, 1::4], padding_mode="border", align_corners=False
        )
        colour = _recoloured(colour, outside[:, :, 1::4, 1::4], dice)
        pictures = torch.cat([pictures, functional.interpolate(colour, scale_factor=4) + 128], 1)

        cos, sin, zoom, turn = cos.view(-1, 1), sin.view(-1, 1), zoom.view(-1, 1), turn.view(-1, 1)
        x, y = lines[..., 0] - middle_x.view(-1, 1), lines[..., 1] - middle_y.view(-1, 1)
        lines[..., 0], lines[..., 1] = cos * x - sin * y, sin * x + cos * y
        lines[..., :4] *= zoom[..., None]
        lines[..., 4] += turn
        return pictures, lines


def _recoloured(colour: Tensor, outside: Tensor, dice: Dice) -> Tensor:
    """Any hue, and sometimes another one around the picture, as a mat has."""
    mat = torch.cat([dice.between(-40, 40), dice.between(-40, 40)], 1) * dice.chance(0.4)
    red, blue = torch.where(outside, mat, colour).unbind(1)
    turn = (dice.between(-math.pi, math.pi) * dice.chance(0.4))[:, 0]
    turned = [red * turn.cos() - blue * turn.sin(), red * turn.sin() + blue * turn.cos()]
    rows, columns = colour.shape[2:]
    noise = dice.field(rows, columns, 2, channels=2) * dice.sometimes(0.5, 2.5)
    return torch.stack(turned, 1) * dice.between(0.6, 1.2) + noise


@torch.no_grad()
def _cores(lines: Tensor) -> tuple[Tensor, Tensor]:
    """How far each second pixel is in the core of a line, and in which line's."""
    cores, owners = zip(*map(_cores_in_one, lines), strict=True)
    return torch.cat(cores), torch.cat(owners)


def _cores_in_one(lines: Tensor) -> tuple[Tensor, Tensor]:
    lines = lines[None, : max(1, int(lines[:, 3].count_nonzero()))]
    x, y, width, height, angle = lines[..., :5, None, None].unbind(2)
    steps = torch.arange(1, _SIDE, 2, device=lines.device) - _SIDE / 2
    right, down = steps - x, steps[:, None] - y
    along = (right * angle.cos() + down * angle.sin()).abs()
    across = (down * angle.cos() - right * angle.sin()).abs()
    reach = torch.maximum(width / 2 - CORE_INSET * height, height / 5) - 9 * (height == 0)
    depth, owner = torch.minimum(reach - along, height / 4 - across).max(1, keepdim=True)
    return (depth / 2 + 0.5).clamp(0, 1), owner
