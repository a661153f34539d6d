"""Trains the networks that programs compare with.

`python -m linelens_plugins.assembly_detect.program.training.comparers parts|surface FOLDER STEPS`
learns from the products in FOLDER. It goes on from FOLDER's checkpoint, if there is one.
"""

import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path

import cv2
import torch
from torch import Tensor, nn

from linelens.training.export import export_onnx
from linelens.training.loop import best_device, fit, quick_precision, seeded
from linelens.training.progress import say, track
from linelens_plugins.assembly_detect.program.comparing import PARTS_FILE, SHIPPED, SURFACE_FILE
from linelens_plugins.assembly_detect.program.training.networks import PartComparer, SurfaceComparer
from linelens_plugins.assembly_detect.program.training.part_pairs import PartPairs, part_loss
from linelens_plugins.assembly_detect.program.training.products import Product
from linelens_plugins.assembly_detect.program.training.surface_pairs import (
    SurfacePairs,
    surface_loss,
)

_PARTS_A_BATCH, _TILES_A_BATCH = 192, 48
_RATE, _FURTHER_RATE = 5e-3, 2e-3
_STEPS_A_CHECKPOINT = 250


def train_parts(products: list[Product], steps: int, checkpoint: Path, out: Path) -> None:
    network, pairs = PartComparer(), PartPairs(products, steps)

    def loss() -> Tensor:
        inputs, right, poses = (each.to(best_device()) for each in pairs.batch(_PARTS_A_BATCH))
        with quick_precision():
            logits, measured = network(inputs)
        return part_loss(logits, measured, right, poses)

    _fit(network, loss, steps, checkpoint)
    export_onnx(network, pairs.batch(4)[0], out / PARTS_FILE, ["logits", "poses"])


def train_surface(products: list[Product], steps: int, checkpoint: Path, out: Path) -> None:
    network, pairs = SurfaceComparer(), SurfacePairs(products, steps)

    def loss() -> Tensor:
        inputs, areas = (each.to(best_device()) for each in pairs.batch(_TILES_A_BATCH))
        with quick_precision():
            logits = network(inputs)
        return surface_loss(logits, areas)

    _fit(network, loss, steps, checkpoint)
    axes = {2: "rows", 3: "columns"}
    export_onnx(network, pairs.batch(2)[0], out / SURFACE_FILE, ["logits"], free_axes=axes)


def _fit(network: nn.Module, loss: Callable[[], Tensor], steps: int, checkpoint: Path) -> None:
    if further := checkpoint.exists():
        network.load_state_dict(torch.load(checkpoint))
    done, losses = count(1), []

    def saving() -> Tensor:
        losses.append((value := loss()).item())
        if next(done) % _STEPS_A_CHECKPOINT == 0:
            torch.save(network.state_dict(), checkpoint)
            say(f"Loss {sum(losses) / len(losses):.4f}")
            losses.clear()
        return value

    fit(network, saving, steps, {network: _FURTHER_RATE if further else _RATE}, muon=True)
    torch.save(network.state_dict(), checkpoint)


def main(which: str, folder: Path, steps: int) -> None:
    cv2.setNumThreads(1)
    files = sorted(folder.glob("*.zip"))
    products = [Product.read(each) for each in track(files, "Reading products", len(files))]
    with seeded(0):
        train = {"parts": train_parts, "surface": train_surface}[which]
        train(products, steps, folder / f"{which}.pt", SHIPPED)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
