"""Trains a classifier on a folder of classes, calibrates it, and writes its bundle."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from linelens import sdk
from linelens.sdk import Bundle, Example, Golden, LinelensError, Picture, Quality
from linelens.training.augmentation import Augmentation
from linelens.training.backbone import Backbone
from linelens.training.calibration import fit_temperature, upper_limit
from linelens.training.data import Indexes, PictureSet, hold_out, load_classes
from linelens.training.export import export_onnx
from linelens.training.familiarity import Familiarity
from linelens.training.golden import GOLDEN_SAMPLES, write_golden
from linelens.training.loop import seeded
from linelens.training.progress import say
from linelens.training.weights import WEIGHTS, load_weights, save_weights
from linelens_plugins.component_classify.classifier import DISTANCE_OUTPUT
from linelens_plugins.component_classify.preprocessing import Preprocessing
from linelens_plugins.component_classify.thresholds import Thresholds, quality_by_label
from linelens_plugins.component_classify.training import options as plan
from linelens_plugins.component_classify.training.fitting import Fitter
from linelens_plugins.component_classify.training.network import Exported, Network
from linelens_plugins.component_classify.training.remembering import remember

_STRIDE = 16
_HELD_SHARE = 0.2
_MOST_HELD = 800
# Below this many pictures, those held back are too precious to leave unlearnt.
_SMALL_SET = 2000
_FINISHING_SHARE = 0.2
_FINISHING_PACE = 0.3
_UNFAMILIAR_SHARE = 0.03
_BULK, _MARGIN = 0.9, 1.25
_QUALITY_SAMPLES_A_CLASS = 60
_FEW_PICTURES = 10
_CLOSE_LOGITS, _CONFUSED_SHARE = 0.7, 0.15


def train(inspector: str, examples: Sequence[Example], out: Path, options: plan.Options) -> Bundle:
    with seeded(options.seed) as rng:
        backbone = Backbone(options.backbone, pretrained=options.pretrained, stride=_STRIDE)
        width, height = plan.input_size(examples, options.size)
        mean, std = list(backbone.mean), list(backbone.std)
        preprocessing = Preprocessing(width=width, height=height, mean=mean, std=std)
        fitter = _prepare(examples, backbone, preprocessing, options.flips, rng)
        count = len(fitter.pictures.examples)
        steps = plan.training_steps(count, options.epochs, backbone.pretrained)
        origin = backbone.origin | options.model_dump(include={"seed", "flips", "neighbours"})
        return _teach(inspector, fitter, steps, origin, out)


def retrain(start: Bundle, examples: Sequence[Example], out: Path) -> Bundle:
    """On from the weights of `start`, whose classes may be others."""
    manifest, origin = start.manifest, start.manifest.origin
    going_on = WEIGHTS in manifest.files
    if not going_on:
        say("This model was stored with no weights to go on from, so it is trained anew.")
    with seeded(origin.get("seed", 0)) as rng:
        pretrained = not going_on and origin.get("pretrained", True)
        backbone = Backbone(origin["backbone"], pretrained=pretrained, stride=_STRIDE)
        preprocessing = Preprocessing(**manifest.preprocessing)
        fitter = _prepare(examples, backbone, preprocessing, origin.get("flips", True), rng)
        count = len(fitter.pictures.examples)
        if going_on:
            before = [*manifest.labels, *[plan.UNKNOWN] * bool(origin.get("unknown_pictures"))]
            fitter.network.go_on_from(load_weights(start), before, fitter.pictures.labels)
            fitter, steps = replace(fitter, going_on=True), plan.retraining_steps(count)
        else:
            origin = {
                key: origin[key] for key in ("seed", "flips") if key in origin
            } | backbone.origin
            steps = plan.restarting_steps(count, backbone.pretrained)
        origin = {"neighbours": True} | origin | {"retrained_from": start.sha256}
        return _teach(manifest.inspector, fitter, steps, origin, out)


def _teach(inspector: str, fitter: Fitter, steps: int, origin: dict[str, Any], out: Path) -> Bundle:
    pictures, preprocessing = fitter.pictures, fitter.preprocessing
    count, labels = len(pictures.examples), _known_labels(pictures)
    known = pictures.targets < len(labels)
    fitted, held = hold_out(pictures, min(_HELD_SHARE, _MOST_HELD / count), fitter.rng)
    fitted, held = np.union1d(fitted, held[~known[held]]), held[known[held]]
    if not len(held):
        raise LinelensError("every class has just one picture: take two or more of each")
    finishing = math.floor(steps * _FINISHING_SHARE) if count < _SMALL_SET else 0

    fitter.teach(fitted, steps - finishing, "Training")
    model, features = _familiar_with(fitter, fitted[known[fitted]])
    limits, metrics = _calibrate(model, features[held], pictures.targets[held], labels)
    if finishing:
        fitter.teach(np.arange(count), finishing, "Finishing on all pictures", _FINISHING_PACE)
        model, features = _familiar_with(fitter, np.flatnonzero(known))
    if origin["neighbours"]:
        pixels = pictures.pixels.numpy()
        limits["neighbours"] = remember(pixels, pictures.targets, labels, preprocessing, out)

    thresholds = Thresholds(**limits, quality=_quality_limits(pictures, preprocessing))
    example = torch.from_numpy(preprocessing.tensor(pictures.pixels[0].numpy()))
    export_onnx(model, example, out / "model.onnx", ["logits", DISTANCE_OUTPUT])
    save_weights(fitter.network, out)
    logits = model.judge(features)[0].double().numpy()
    manifest = sdk.Manifest(
        inspector=inspector,
        labels=labels,
        preprocessing=preprocessing.model_dump(),
        thresholds=thresholds.model_dump(),
        metrics=metrics,
        origin=origin
        | {"pictures": count, "unknown_pictures": int((~known).sum()), "steps": steps},
        golden=_golden(fitter, thresholds, logits, out),
    )
    return Bundle.seal(out, manifest)


def _prepare(
    examples: Sequence[Example],
    backbone: Backbone,
    preprocessing: Preprocessing,
    flips: bool,
    rng: np.random.Generator,
) -> Fitter:
    enough = preprocessing.enough_pixels
    pictures = load_classes(examples, preprocessing.fit, rng, enough_pixels=enough)
    labels = sorted(pictures.labels, key=lambda label: label == plan.UNKNOWN)  # It comes last.
    places = np.array([labels.index(label) for label in pictures.labels])
    pictures = replace(pictures, labels=labels, targets=places[pictures.targets])
    counts = dict(zip(pictures.labels, np.bincount(pictures.targets), strict=True))
    if few := [f"{label} ({count})" for label, count in counts.items() if count < _FEW_PICTURES]:
        say(f"Few pictures, so expect more reviews, for: {', '.join(few)}")
    network, batch_size = Network(backbone, len(counts)), plan.batch_size(len(pictures.examples))
    return Fitter(network, pictures, preprocessing, batch_size, Augmentation(flips), rng)


def _known_labels(pictures: PictureSet) -> list[str]:
    return [label for label in pictures.labels if label != plan.UNKNOWN]


def _familiar_with(fitter: Fitter, among: Indexes) -> tuple[Exported, torch.Tensor]:
    """The network as it stands, familiar with the pictures `among`; and the features of all."""
    features = fitter.features()
    targets = torch.from_numpy(fitter.pictures.targets)
    extra = fitter.repeats(among)
    known = [features[among], *([fitter.varied_features(extra)] if len(extra) else [])]
    familiarity = Familiarity(torch.cat(known), torch.cat([targets[among], targets[extra]]))
    return Exported(
        fitter.network.cpu(), familiarity, len(_known_labels(fitter.pictures))
    ), features


def _calibrate(
    model: Exported, features: torch.Tensor, targets: Indexes, labels: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    logits, distances = (each.numpy() for each in model.judge(features))
    right = logits.argmax(1) == targets
    accuracy = float(right.mean())
    say(f"{accuracy:.1%} of {len(targets)} held-back pictures are named rightly.")
    if confused := _confused(logits, targets, labels):
        say(f"It cannot always tell these apart: {'; '.join(confused)}.")
    good = distances[right] if right.any() else np.zeros(1)
    # A few odd pictures would otherwise make room for whole untaught classes.
    furthest = min(upper_limit(good, _UNFAMILIAR_SHARE), _MARGIN * float(np.quantile(good, _BULK)))
    limits = {
        "temperature": fit_temperature(logits, targets),
        "max_distance": max(furthest, _always_familiar(len(targets))),
    }
    return limits, {"held_out": len(targets), "accuracy": accuracy, "confused": confused}


def _confused(logits: np.ndarray, targets: Indexes, labels: Sequence[str]) -> list[str]:
    """Pairs in which many held-back pictures of the one are taken for the other, or nearly."""
    close = logits > logits[np.arange(len(targets)), targets, None] - _CLOSE_LOGITS
    pairs = {
        tuple(sorted((labels[int(one)], labels[int(other)])))
        for one in np.unique(targets)
        for other in np.flatnonzero(close[targets == one].mean(0) >= _CONFUSED_SHARE)
        if other != one
    }
    return [" and ".join(pair) for pair in sorted(pairs)]


def _always_familiar(held: int) -> float:
    """Unknown parts seldom come this near, and a few pictures understate how good ones vary."""
    return min(0.22 + 0.5 / math.sqrt(held), 0.27)


def _quality_limits(
    pictures: PictureSet, preprocessing: Preprocessing
) -> dict[str, sdk.QualityLimits]:
    """Measured on the files, since the checks see more than the network does."""
    some = []
    for target in range(len(_known_labels(pictures))):
        members = np.flatnonzero(pictures.targets == target)
        some += members[:: math.ceil(len(members) / _QUALITY_SAMPLES_A_CLASS)].tolist()
    examples = [pictures.examples[index] for index in some]
    truths = [str(example.label) for example in examples]
    qualities = [Quality.of(_as_inspected(example, preprocessing)) for example in examples]
    limits = quality_by_label(truths, qualities)
    for example, truth, quality in zip(examples, truths, qualities, strict=True):
        if fault := limits[truth].fault(quality):
            say(f"{example.files['']} is {fault}: pictures like it will go to review.")
    return limits


def _golden(fitter: Fitter, thresholds: Thresholds, logits: np.ndarray, out: Path) -> list[Golden]:
    """Pictures of the highest doubt among those clearly named: a fault moves them the most."""
    pictures = fitter.pictures
    second, first = np.sort(logits, axis=1)[:, -2:].T / thresholds.temperature
    chosen = np.argsort(np.abs(first - second - 3))[:GOLDEN_SAMPLES]
    samples = [
        (
            {"": _as_inspected(pictures.examples[index], fitter.preprocessing)},
            thresholds.findings(logits[index], _known_labels(pictures))[:1],
        )
        for index in chosen
    ]
    return write_golden(out, samples)


def _as_inspected(example: Example, preprocessing: Preprocessing) -> Picture:
    return preprocessing.reduce(sdk.read_picture(example.files[""], preprocessing.enough_pixels))
