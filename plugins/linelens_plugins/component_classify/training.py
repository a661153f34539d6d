"""Trains a classifier on a folder of classes, calibrates it, and writes its bundle."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from linelens import sdk
from linelens.sdk import Bundle, Example, Quality
from linelens.training.augmentation import Augmentation
from linelens.training.backbone import Backbone
from linelens.training.calibration import fit_temperature, upper_limit
from linelens.training.data import balanced_batches, hold_out, load_classes
from linelens.training.export import export_onnx
from linelens.training.familiarity import Familiarity
from linelens.training.golden import GOLDEN_SAMPLES, write_golden
from linelens.training.loop import best_device, fit, predict, seeded
from linelens.training.progress import say
from linelens_plugins.component_classify.classifier import DISTANCE_OUTPUT
from linelens_plugins.component_classify.network import Exported, Network
from linelens_plugins.component_classify.options import Options
from linelens_plugins.component_classify.preprocessing import Preprocessing
from linelens_plugins.component_classify.thresholds import Thresholds, quality_by_label


def train(inspector: str, examples: Sequence[Example], out: Path, options: Options) -> Bundle:
    with seeded(options.seed) as rng:
        backbone = Backbone(options.backbone, pretrained=options.pretrained, stride=16)
        side = options.size or 96
        pre = Preprocessing(
            width=side,
            height=side * 3 // 4 if options.size else side,
            mean=backbone.mean,
            std=backbone.std,
        )
        pictures = load_classes(examples, pre.fit, rng, enough_pixels=pre.enough_pixels)
        fitted, held = hold_out(pictures, 0.2, rng)
        network = Network(backbone, len(pictures.labels))
        device = best_device()
        mean, std = (
            torch.tensor(each, device=device).view(-1, 1, 1) for each in (pre.mean, pre.std)
        )
        batches = balanced_batches(pictures.targets, fitted, 32, rng)

        def loss() -> Tensor:
            batch = next(batches)
            changed, changes = Augmentation()(
                pictures.pixels[batch].to(device).permute(0, 3, 1, 2) / 255
            )
            logits = network.head(
                network(((changed - mean) / std).contiguous(memory_format=torch.channels_last)),
                changes,
            )
            return functional.cross_entropy(
                logits, torch.from_numpy(pictures.targets[batch]).to(device), label_smoothing=0.1
            )

        fit(
            network,
            loss,
            math.ceil((options.epochs or 30) * len(fitted) / 32),
            {backbone: 1e-3, network.head: 3e-3},
        )
        features = predict(
            lambda pixels: network((pixels.permute(0, 3, 1, 2) / 255 - mean) / std), pictures.pixels
        )
        model = Exported(network.cpu(), Familiarity(features[fitted]))
        logits = network.head(features).detach().numpy()
        thresholds = Thresholds(
            temperature=fit_temperature(logits[held], pictures.targets[held]),
            max_distance=1.2 * upper_limit(model.familiarity(features[held]), 0.02),
            quality=quality_by_label(
                [str(e.label) for e in pictures.examples],
                [Quality.of(p) for p in pictures.pixels.numpy()],
            ),
        )
        say(
            f"{(logits[held].argmax(1) == pictures.targets[held]).mean():.1%} of {len(held)} held-out pictures are right."
        )
        export_onnx(
            model,
            torch.from_numpy(pre.tensor(pictures.pixels[0].numpy())),
            out / "model.onnx",
            ["logits", DISTANCE_OUTPUT],
        )
        golden = [
            (
                {"": pictures.pixels[i].numpy()},
                thresholds.findings(logits[i].astype(float), pictures.labels)[:1],
            )
            for i in held[:GOLDEN_SAMPLES]
        ]
        return Bundle.seal(
            out,
            sdk.Manifest(
                inspector=inspector,
                labels=pictures.labels,
                preprocessing=pre.model_dump(),
                thresholds=thresholds.model_dump(),
                origin=backbone.origin,
                golden=write_golden(out, golden),
            ),
        )
