"""What `train` takes with `--set`, and what it chooses by itself from the dataset."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from pydantic import BaseModel, Field

from linelens.sdk import Example, Undecodable, read_picture

UNKNOWN = "_unknown"
"""The folder of things that belong to no class."""

_SHAPES_TO_READ = 40
_EPOCHS, _LEAST_STEPS = 30, 80
_MOST_PICTURES_SEEN = 60_000
_FROM_SCRATCH_FACTOR = 2
_RETRAINING_EPOCHS, _MOST_RETRAINING_STEPS = 6, 1000


class Options(BaseModel):
    epochs: int | None = Field(default=None, ge=1, description="Left out: by the set's size.")
    seed: int = Field(default=0, ge=0, lt=2**32)
    backbone: str = "mobilenetv3_large_100.ra_in1k"
    pretrained: bool = True
    size: int | None = Field(default=None, ge=32, le=512, description="The input's longer side.")
    flips: bool = Field(default=True, description="Also learn from mirrored and turned pictures.")
    neighbours: bool = Field(default=True, description="Also check against a frozen network.")


def input_size(examples: Sequence[Example], longer: int | None) -> tuple[int, int]:
    """Width and height: the camera's own shape if the pictures share one, else a square."""
    aspects = []
    for example in examples[:: math.ceil(len(examples) / _SHAPES_TO_READ)]:
        with suppress(Undecodable):  # Named later, when all are read.
            height, width, _ = read_picture(example.files[""], enough_pixels=64).shape
            aspects.append(width / height)
    low, high = np.percentile(aspects or [1], (10, 90))
    aspect = float(low) if high < 1.2 * low else 1
    elongation = max(aspect, 1 / aspect)
    longer = longer or (128 if elongation > 1.2 else 96)
    shorter = longer if elongation < 1.1 else max(32, 16 * round(longer / elongation / 16))
    return (longer, shorter) if aspect > 1 else (shorter, longer)


def batch_size(count: int) -> int:
    return 16 if count < 2000 else 32


def training_steps(count: int, epochs: int | None, pretrained: bool) -> int:
    """In step with the set's size, except that a huge one must not take all day."""
    if epochs:
        return math.ceil(epochs * count / batch_size(count))
    seen = min(count * _EPOCHS, _MOST_PICTURES_SEEN)
    steps = max(_LEAST_STEPS, math.ceil(seen / batch_size(count)))
    return steps if pretrained else steps * _FROM_SCRATCH_FACTOR


def retraining_steps(count: int) -> int:
    steps = math.ceil(_RETRAINING_EPOCHS * count / batch_size(count))
    return min(max(steps, _LEAST_STEPS), _MOST_RETRAINING_STEPS)


def restarting_steps(count: int, pretrained: bool) -> int:
    """For a retrain with no weights to go on from. An operator is waiting for it."""
    return min(
        training_steps(count, None, pretrained), _MOST_RETRAINING_STEPS * (2 if pretrained else 4)
    )
