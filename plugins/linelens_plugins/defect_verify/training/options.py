"""What `train` takes with `--set`, and what it chooses by itself from the dataset."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from linelens.sdk import Example, Undecodable, read_picture
from linelens.training.calibration import trials_needed
from linelens.training.progress import say
from linelens_plugins.defect_verify.budget import EscapeRate
from linelens_plugins.defect_verify.geometry import Geometry
from linelens_plugins.defect_verify.kinds import Labels

BATCH = 64

_SHAPES_TO_READ = 200
_LEAST_SIDE, _MOST_SIDE, _NARROWEST = 48, 512, 16
_STEPS_ACROSS, _LONGEST_STEP = 64, 4
_MOST_PIXELS_FOR_POSES = 160 * 160
_EPOCHS = 140
_STEPS = (400, 2600)
_HELD_SHARES = (0.2, 0.35)


class Options(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    escape_rate: EscapeRate = 0.005
    passing: Labels | None = Field(default=None, description="The classes that are false calls.")
    views: Labels | None = Field(default=None, description="Left out: all that the files have.")
    epochs: int | None = Field(default=None, ge=1, description="Left out: by the set's size.")
    size: int | None = Field(default=None, ge=32, le=1024, description="The input's longer side.")
    pretrained: bool = Field(default=True, description="Whether ImageNet networks may help.")
    seed: int = Field(default=0, ge=0, lt=2**32)


def choose_geometry(examples: Sequence[Example], longer: int | None) -> Geometry:
    """The patches' own size, since a defect may be only a few pixels wide."""
    shapes = []
    for example in examples[:: math.ceil(len(examples) / _SHAPES_TO_READ)]:
        with suppress(Undecodable):  # Named later, when all are read.
            shapes.append(read_picture(example.files[min(example.files)]).shape[:2])
    sides = np.array(shapes or [(_LEAST_SIDE, _LEAST_SIDE)])
    usual = np.median(sides, 0)
    if longer is None and usual.max() > _MOST_SIDE:
        say(f"Shrinking patches to {_MOST_SIDE} pixels. If defects get lost, raise `--set size`.")
    longer = longer or int(np.clip(usual.max(), _LEAST_SIDE, _MOST_SIDE))
    height, width = (max(round(side * longer / usual.max()), _NARROWEST) for side in usual)
    poses = 1 if width * height > _MOST_PIXELS_FOR_POSES else 8 if width == height else 4
    step = min(math.ceil(math.sqrt(width * height) / _STEPS_ACROSS), _LONGEST_STEP)
    return Geometry(width=width, height=height, step=step, poses=poses, largest_side=sides.max())


def training_steps(count: int, epochs: int | None) -> int:
    steps = math.ceil((epochs or _EPOCHS) * count / BATCH)
    return steps if epochs else int(np.clip(steps, *_STEPS))


def held_share(defects: int, escape_rate: float) -> float:
    """A fifth, or somewhat more if that is enough to support the rate."""
    least, most = _HELD_SHARES
    enough = 1.02 * trials_needed(escape_rate) / defects
    return enough if least < enough <= most else least
