"""What a simulator scene provides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from linelens.pictures import Picture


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


class Scene(Protocol):
    """Renders frames for the inspector of the same name."""

    name: str

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        """Frame `index`, drawn from `rng` alone. Successive indexes cover the classes evenly."""
