"""What a simulator scene provides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from linelens.imaging.pictures import Picture, encode_picture


@dataclass(frozen=True)
class Shot:
    """One rendered frame, with its truth."""

    views: Mapping[str, Picture]
    """By view name; a frame of one picture has the single view ""."""
    label: str
    """Its class folder in a dataset."""
    expect: Mapping[str, Any]
    """What the sender of this frame would expect."""
    good: bool
    """Whether an inspection with that expectation should pass."""
    row: Mapping[str, str] = field(default_factory=dict)
    """Its cells in the dataset's labels.csv, where the folder is not all its truth."""
    truth: Mapping[str, Any] = field(default_factory=dict)
    """Anything else that is known of it, for its scene's `describe`."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """By view, in place of `views`, where a frame is not a picture."""
    suffix: str = ".jpg"

    def encoded(self) -> dict[str, bytes]:
        """By view, the files that a camera or a meter would send."""
        pictures = {view: encode_picture(each, self.suffix) for view, each in self.views.items()}
        return {**pictures, **self.files}


class Scene(Protocol):
    """Renders frames for the inspector of the same name.

    It may also have `describe(folder, truths)`, to write files beside a dataset from each shot's
    `truth`, by its path in the folder; and `bad_share`, the share of bad frames in a dataset.
    """

    name: str

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        """Frame `index`, drawn from `rng` alone. Successive indexes cover the classes evenly."""
