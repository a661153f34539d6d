"""The paper's two designs: a head on frozen ResNet-50, and its small Model 4."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.sdk import read_classes, resize
from linelens.training.augmentation import Augmentation
from linelens.training.backbone import Backbone
from linelens.training.data import PictureSet, load_classes
from linelens.training.export import export_onnx
from linelens.training.loop import best_device, fit, predict, seeded

HEIGHT, WIDTH = 152, 202
RESNET = "resnet50.a1_in1k"

_BATCH = 32
_RATE = 1e-3
_HEAD_EPOCHS = 200
_MODEL_4_EPOCHS = 105


def export_resnet(path: Path) -> None:
    """For timing alone, so its weights do not matter."""
    export_onnx(_resnet(), torch.rand(1, 3, HEIGHT, WIDTH), path, ["logits"])


def resnet_for_serving(path: Path) -> None:
    """The same, taking pictures as they are decoded."""

    class FromPixels(nn.Module):
        def forward(self, pixels: Tensor) -> Tensor:
            return _floats(pixels.float())

    example = torch.zeros(1, HEIGHT, WIDTH, 3, dtype=torch.uint8)
    export_onnx(nn.Sequential(FromPixels(), _resnet()), example, path, ["logits"])


def _resnet() -> nn.Module:
    return nn.Sequential(timm.create_model(RESNET, num_classes=0), _head(2048, 64, 11))


def frozen_resnet(dataset: Path) -> tuple[float, float] | None:
    """Accuracy, and recall averaged over classes; None if the weights cannot be had."""
    backbone = Backbone(RESNET).to(best_device()).eval()
    if not backbone.pretrained:
        return None
    mean, std = (
        torch.tensor(each, device=best_device()).view(3, 1, 1)
        for each in (backbone.mean, backbone.std)
    )

    def pooled(pixels: Tensor) -> Tensor:
        return backbone((_floats(pixels) - mean) / std)[-1].mean((2, 3))

    with seeded(0) as rng:
        train, test = _splits(dataset, rng)
        head = _head(backbone.channels[-1], 64, len(train.labels))
        _fit(head, head, predict(pooled, train.pixels, 8), train, _HEAD_EPOCHS)
        return _score(predict(lambda pixels: head(pooled(pixels)), test.pixels, 8), test)


def model_4(dataset: Path) -> tuple[float, float]:
    with seeded(0) as rng:
        train, test = _splits(dataset, rng)
        layers: list[nn.Module] = []
        for before, after in ((3, 8), (8, 16), (16, 32)):
            layers += [nn.Conv2d(before, after, 3), nn.MaxPool2d(2), nn.ReLU()]
        network = nn.Sequential(*layers, nn.Flatten(), _head(32 * 17 * 23, 128, len(train.labels)))
        augment = Augmentation(gamma=0, tint=0, noise=0)

        def augmented(pixels: Tensor) -> Tensor:
            return network(augment(_floats(pixels))[0])

        _fit(network, augmented, train.pixels, train, _MODEL_4_EPOCHS)
        return _score(predict(lambda pixels: network(_floats(pixels)), test.pixels), test)


def _head(inputs: int, hidden: int, classes: int) -> nn.Module:
    first, second = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Linear(hidden, classes))


def _splits(dataset: Path, rng: np.random.Generator) -> list[PictureSet]:
    return [
        load_classes(read_classes(dataset, split), lambda each: resize(each, WIDTH, HEIGHT), rng)
        for split in ("train", "test")
    ]


def _floats(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2) / 255


def _fit(
    model: nn.Module,
    run: Callable[[Tensor], Tensor],
    inputs: Tensor,
    train: PictureSet,
    epochs: int,
) -> None:
    batches = [each for _ in range(epochs) for each in torch.randperm(len(inputs)).split(_BATCH)]
    targets, remaining = torch.from_numpy(train.targets), iter(batches)

    def next_loss() -> Tensor:
        batch = next(remaining)
        logits = run(inputs[batch].to(best_device()))
        return functional.cross_entropy(logits, targets[batch].to(best_device()))

    fit(model, next_loss, len(batches), {model: _RATE}, weight_decay=0)


def _score(logits: Tensor, test: PictureSet) -> tuple[float, float]:
    right = logits.argmax(1).numpy() == test.targets
    recalls = [right[test.targets == target].mean() for target in range(len(test.labels))]
    return float(right.mean()), float(np.mean(recalls))
