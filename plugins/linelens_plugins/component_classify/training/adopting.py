"""Makes a bundle of a user's own ONNX classifier. It needs no torch."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

from linelens import sdk
from linelens.sdk import Bundle, LinelensError, Picture, Quality, find_label
from linelens.training.calibration import fit_temperature, upper_limit
from linelens.training.golden import GOLDEN_SAMPLES, write_golden
from linelens.training.progress import say, track
from linelens.training.shots import Indexes
from linelens_plugins.component_classify.classifier import Classifier, only_input
from linelens_plugins.component_classify.neighbours import NeighbourLimits
from linelens_plugins.component_classify.preprocessing import Preprocessing, Side
from linelens_plugins.component_classify.thresholds import Thresholds, quality_by_label
from linelens_plugins.component_classify.training.exports import outside_weights, stated_facts
from linelens_plugins.component_classify.training.remembering import remember

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, NodeArg

_DTYPES = {
    "tensor(float)": "float32",
    "tensor(float16)": "float16",
    "tensor(double)": "float64",
    "tensor(uint8)": "uint8",
}
_SCALING = {"scale", "mean", "std"}
_LEAST_SAMPLES = 5
_UNFAMILIAR_SHARE = 0.01
_DISTANCE_MARGIN = 0.5  # In logits.


class Description(BaseModel):
    """The short manifest. What is left out is read from the export, or has the usual value."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    labels: list[str] = Field(default=[], min_length=2, description="In the order of the outputs.")
    onnx: str | None = None
    width: Side | None = None
    height: Side | None = None
    crop: float | None = Field(default=None, ge=0, le=1)
    layout: Literal["NCHW", "NHWC"] | None = None
    channels: Literal["rgb", "bgr", "grey"] | None = None
    scale: float | None = None
    mean: list[float] | None = None
    std: list[float] | None = None
    output: Literal["logits", "probabilities"] | None = None
    min_confidence: float | None = Field(default=None, ge=0, le=1)
    samples: str | None = Field(
        default=None, description="Class folders that it was not fitted on."
    )

    @field_validator("mean", "std", mode="before")
    @classmethod
    def _one_or_many(cls, values: object) -> object:
        return [values] if isinstance(values, int | float) else values

    @field_validator("labels")
    @classmethod
    def _distinct(cls, labels: list[str]) -> list[str]:
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise ValueError(f"{repeated[0]!r} is there twice")
        return labels


def adopt(inspector: str, values: Mapping[str, Any], folder: Path, out: Path) -> Bundle:
    description = sdk.validate(Description, values)
    file = _find_model(folder, description.onnx)
    (out / "model.onnx").write_bytes(model := file.read_bytes())
    weights = outside_weights(model, file.parent)
    for name, data in weights.items():
        (out / "model.onnx.data").mkdir(exist_ok=True)
        (out / "model.onnx.data" / name).write_bytes(data)
    session = sdk.onnx_session(model, weights)
    description = _completed(description, session, file.parent)
    labels = description.labels
    preprocessing = _preprocessing(description, only_input(session))
    output = _kind_of_output(description, Classifier(session, preprocessing, len(labels)))
    classifier = Classifier(session, preprocessing, len(labels), output == "probabilities")
    stated = description.model_dump(include={"min_confidence"}, exclude_none=True)
    manifest = sdk.Manifest(
        inspector=inspector,
        labels=labels,
        preprocessing=preprocessing.model_dump(),
        thresholds=Thresholds(output=output, **stated).model_dump(),
        origin={"adopted_from": file.name},
    )
    if description.samples is None:
        say("With no `samples`, confidence is not calibrated and unknown parts may pass.")
        return Bundle.seal(out, manifest)
    samples = sdk.read_classes(folder / description.samples, "test")
    return Bundle.seal(out, _calibrated(manifest, classifier, samples, out))


def _completed(given: Description, session: InferenceSession, folder: Path) -> Description:
    """With what the export states of itself, which the manifest must not contradict."""
    own = given.model_dump(exclude_defaults=True)
    values, taken = dict(own), only_input(session)
    scales_itself = taken.type == "tensor(uint8)"
    metadata = session.get_modelmeta().custom_metadata_map
    for source, facts in stated_facts(metadata, taken.shape, folder):
        if all(isinstance(side, int) for side in taken.shape[1:]):
            facts = {key: facts[key] for key in facts.keys() - {"width", "height"}}
        _check_order(values.get("labels", []), facts.get("labels", []), source)
        shared = facts.keys() & own.keys() & {"channels", *_SCALING}
        disputed = sorted(key for key in shared if not _same(own[key], facts[key]))
        if disputed and given.samples is None:
            raise LinelensError(
                f"{disputed[0]} is {own[disputed[0]]}, but {source} implies {facts[disputed[0]]}. "
                "Leave it out, or give `samples` that show it to be right"
            )
        if scales_itself or _SCALING & set(disputed):  # Halves of two scalings would be neither.
            facts = {key: facts[key] for key in facts.keys() - _SCALING}
        if new := {key: value for key, value in facts.items() if key not in values}:
            say(f"From {source}: {', '.join(f'{key} = {new[key]}' for key in sorted(new))}")
        values |= new
    if "labels" not in values:
        raise LinelensError("labels: this key is needed, since the export does not name them")
    if not scales_itself and not _SCALING & values.keys():
        say("Nothing states its `scale`, `mean` or `std`, so it is given pixels from 0 to 1.")
    return sdk.validate(Description, values)


def _same(given: Any, stated: Any) -> bool:
    return given == stated if isinstance(given, str) else np.allclose(given, stated, 0.01, 1e-4)


def _check_order(labels: list[str], stated: list[str], source: str) -> None:
    """A class may be given another name, but not the name of another class."""
    for place, label in enumerate(labels):
        if (same := find_label(label, stated)) and stated[place : place + 1] != [same]:
            raise LinelensError(
                f"labels: the order in {source} is {stated}; use it, or leave `labels` out"
            )


def _find_model(folder: Path, name: str | None) -> Path:
    if name is not None:
        if not (folder / name).is_file():
            raise LinelensError(f"onnx: there is no file {folder / name}")
        return folder / name
    found = [file for file in folder.glob("[!.]*") if file.suffix.lower() == ".onnx"]
    if len(found) != 1:
        raise LinelensError(f'{folder} has {len(found)} .onnx files: name one with onnx = "FILE"')
    return found[0]


def _preprocessing(description: Description, taken: NodeArg) -> Preprocessing:
    if len(taken.shape) != 4 or taken.type not in _DTYPES:
        raise LinelensError(f"the model takes {taken.type} {taken.shape}, not a batch of pictures")
    _, *sides = (side if isinstance(side, int) and side > 0 else None for side in taken.shape)
    looks_last = sides[0] not in (1, 3) and sides[2] in (1, 3)
    layout = description.layout or ("NHWC" if looks_last else "NCHW")
    depth, height, width = sides if layout == "NCHW" else (sides[2], *sides[:2])
    values = {"width": width, "height": height, "layout": layout, "dtype": _DTYPES[taken.type]}
    values["channels"] = "grey" if depth == 1 else "rgb"
    stated = description.model_dump(include=set(Preprocessing.model_fields), exclude_none=True)
    if values["dtype"] == "uint8":
        if stated.keys() & _SCALING:
            raise LinelensError("the model takes pixels as they are: leave out scale, mean and std")
        values["scale"] = 1
    values |= stated
    if not (values["width"] and values["height"]):
        raise LinelensError("the model takes pictures of any size: give `width` and `height`")
    return sdk.validate(Preprocessing, values)


def _kind_of_output(
    description: Description, classifier: Classifier
) -> Literal["logits", "probabilities"]:
    scores = classifier.probe_scores
    if description.output == "probabilities" and not ((scores >= 0) & (scores <= 1.001)).all():
        raise LinelensError('output: the scores are not between 0 and 1; are they "logits"?')
    sum_to_one = scores.min() >= 0 and abs(scores.sum() - 1) < 0.01
    return description.output or ("probabilities" if sum_to_one else "logits")


def _calibrated(
    manifest: sdk.Manifest, classifier: Classifier, samples: list[sdk.Example], out: Path
) -> sdk.Manifest:
    labels, preprocessing = manifest.labels, Preprocessing(**manifest.preprocessing)
    truths = [_truth(sample, labels) for sample in samples]
    answers, qualities, fitted = [], [], []
    first_of_class: dict[str, Picture] = {}
    for sample, truth in track(zip(samples, truths, strict=True), "Calibrating", len(samples)):
        picture = sdk.read_picture(sample.files[""], preprocessing.enough_pixels)
        picture = preprocessing.reduce(picture)
        answers.append(classifier.answer(picture))
        qualities.append(Quality.of(picture))
        fitted.append(preprocessing.fit(picture))
        first_of_class.setdefault(truth, picture)
    logits = np.array([answer.logits for answer in answers])
    if not np.isfinite(logits).all():
        raise LinelensError("the model answers some of the samples with NaN or infinity")
    targets = np.array([labels.index(truth) for truth in truths])
    accuracy = float((logits.argmax(1) == targets).mean())
    if accuracy <= 0.5:
        raise LinelensError(
            f"the model names only {accuracy:.0%} of the samples rightly: "
            "check the order of `labels`, and `channels`, `scale`, `mean` and `std`"
        )
    say(f"The model names {accuracy:.1%} of the {len(samples)} samples rightly.")
    furthest = upper_limit([answer.distance for answer in answers], _UNFAMILIAR_SHARE)
    learnt = {
        "temperature": fit_temperature(logits, targets),
        "max_distance": furthest + _DISTANCE_MARGIN,
        "neighbours": _neighbours(np.stack(fitted), targets, labels, preprocessing, out),
        "quality": quality_by_label(truths, qualities),
    }
    thresholds = Thresholds(**manifest.thresholds | learnt)
    golden = [
        ({"": picture}, thresholds.findings(classifier.answer(picture).logits, labels)[:1])
        for picture in list(first_of_class.values())[:GOLDEN_SAMPLES]
    ]
    return manifest.model_copy(
        update={
            "thresholds": thresholds.model_dump(),
            "metrics": {"held_out": len(samples), "accuracy": accuracy},
            "golden": write_golden(out, golden),
        }
    )


def _neighbours(
    pixels: Picture, targets: Indexes, labels: list[str], preprocessing: Preprocessing, out: Path
) -> NeighbourLimits | None:
    """Too few samples would send most good parts of their class to review."""
    counts = np.bincount(targets, minlength=len(labels))
    if few := [
        label for label, count in zip(labels, counts, strict=True) if count < _LEAST_SAMPLES
    ]:
        say(f"To stop more unknown parts, give {_LEAST_SAMPLES} samples each of: {', '.join(few)}")
        return None
    return remember(pixels, targets, labels, preprocessing, out)


def _truth(sample: sdk.Example, labels: list[str]) -> str:
    if (label := find_label(str(sample.label), labels)) is None:
        hint = sdk.suggest(str(sample.label), labels)
        raise LinelensError(f"samples: the folder {sample.label!r} is none of the labels; {hint}")
    return label
