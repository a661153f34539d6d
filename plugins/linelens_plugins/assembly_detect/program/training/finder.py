"""Trains the network that finds boards and their parts.

    python -m linelens_plugins.assembly_detect.program.training.finder MAPS STEPS [CHECKPOINT]

It starts from the checkpoint if there is one, and keeps it up to date.
"""

import sys
from itertools import count
from pathlib import Path

import cv2
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.sdk import LinelensError
from linelens.training.backbone import Backbone
from linelens.training.export import export_onnx
from linelens.training.loop import best_device, fit, quick_precision, seeded
from linelens.training.progress import say
from linelens_plugins.assembly_detect.program.finding import KINDS, NETWORK
from linelens_plugins.assembly_detect.program.training.finder_batches import SIDE, Crops

_BACKBONE = "resnet18.a1_in1k"
_BATCH = 6
_WIDTH = 48
_STEPS_A_CHECKPOINT = 200
_USUAL_LOG_SCALE = 2.4


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Finder(nn.Module):
    """A U-Net on the first block of each of a ResNet's first three stages."""

    def __init__(self) -> None:
        super().__init__()
        backbone = Backbone(_BACKBONE, stride=16)
        if not backbone.pretrained:
            raise LinelensError(f"the finder needs the weights of {_BACKBONE}")
        resnet = backbone.network
        self.stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.maxpool, resnet.act1)
        self.stem.requires_grad_(False)
        self.stages = nn.ModuleList([resnet.layer1[0], resnet.layer2[0], resnet.layer3[0]])
        self.context = nn.Sequential(
            _layer(256, _WIDTH, 1), _layer(_WIDTH, 64, stride=2), _layer(64, 64), _layer(64, _WIDTH)
        )
        self.sides = nn.ModuleList(_layer(inputs, _WIDTH, 1) for inputs in (256, 128, 64))
        self.merges = nn.ModuleList(_layer(_WIDTH, _WIDTH) for _ in range(3))
        self.head = nn.Conv2d(_WIDTH, 3 * 4 + len(KINDS), 1)
        self.scale = nn.Sequential(_layer(256, _WIDTH, 1), nn.Conv2d(_WIDTH, 1, 1))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of bodies, cores and assembly at half size; kinds and log px/mm at a quarter."""
        maps = [self.stem((pictures - 115) / 58)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        scale = functional.interpolate(self.scale(maps[-1]).float(), scale_factor=4.0)[:, 0]
        merged = self.context(maps[-1])
        for side, merge in zip(self.sides, self.merges, strict=True):
            merged = merge(side(maps.pop()) + functional.interpolate(merged, scale_factor=2.0))
        out = self.head(merged).float()
        return (
            functional.pixel_shuffle(out[:, :12], 2),
            out[:, 12:],
            scale + _USUAL_LOG_SCALE,
        )


def _losses(model: Finder, batch: list[Tensor]) -> Tensor:
    pictures, masks, kinds, scales = batch
    with quick_precision():
        logits, named, scaled = model(pictures.permute(0, 3, 1, 2).float())
    wanted = functional.avg_pool2d(masks.float(), 2)
    # Chips and the rims of bodies are few pixels, and are what tells parts apart.
    rims = functional.max_pool2d(wanted[:, :1] - wanted[:, 1:2], 5, 1, 2)
    errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    on_parts = (kinds > 0).float()
    kind = functional.cross_entropy(named, (kinds.long() - 1).clamp(min=0), reduction="none")
    on_board = wanted[:, 2, ::2, ::2]
    # Only the mean over a board is held to the truth, so no place is drawn towards the usual scale.
    scale = ((scaled - scales[:, None, None]) * on_board).sum((1, 2)).abs()
    return torch.stack([
        2 * (errors[:, :2] * (1 + 2 * rims)).mean(),
        errors[:, 2].mean(),
        0.15 * (kind * on_parts).sum() / (on_parts.sum() + 1),
        0.7 * scale.sum() / (on_board.sum() + 1),
    ])  # fmt: skip


def train(maps: Path, steps: int, checkpoint: Path | None = None) -> None:
    with seeded(steps) as rng:
        model, crops, step, recent = Finder(), Crops(maps, rng), count(1), []
        if checkpoint and checkpoint.exists():
            model.load_state_dict(torch.load(checkpoint))

        def next_loss() -> Tensor:
            losses = _losses(
                model, [torch.from_numpy(a).to(best_device()) for a in crops.batch(_BATCH)]
            )
            recent.append(losses.detach())
            if next(step) % _STEPS_A_CHECKPOINT == 0:
                parts = ", ".join(f"{each:.3f}" for each in torch.stack(recent).mean(0))
                say(f"Losses of parts, assembly, kinds and scale: {parts}")
                recent.clear()
                if checkpoint:
                    torch.save(model.state_dict(), checkpoint)
            return losses.sum()

        fresh = (model.context, model.sides, model.merges, model.head, model.scale)
        fit(model, next_loss, steps, {model.stages: 3e-3} | dict.fromkeys(fresh, 6e-3), muon=True)
    export(model)


def export(model: Finder) -> None:
    example = torch.rand(1, 3, SIDE, SIDE) * 255
    axes = {2: "height", 3: "width"}
    export_onnx(model, example, NETWORK, ["masks", "kinds", "scale"], free_axes=axes)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    torch.set_float32_matmul_precision("medium")
    train(Path(sys.argv[1]), int(sys.argv[2]), *map(Path, sys.argv[3:]))
