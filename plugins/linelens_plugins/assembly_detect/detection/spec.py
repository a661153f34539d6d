"""Everything about a detector but its weights. It travels in the manifest."""

import numpy as np
from pydantic import BaseModel, Field

from linelens.sdk import Picture, QualityLimits, resize
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.classes import PartClass
from linelens_plugins.assembly_detect.detection.framing import Framing

STRIDES = (8, 16, 32)
GREY = 114
LARGEST = 160
"""The longest side that a box may have in what the network sees. Longer ones need the overview."""
LEAST_IN_OVERVIEW = 128
PER_ANCHOR = 5
"""Objectness, the centre's offset from the cell, and the size against the anchor's."""

Anchors = list[list[tuple[float, float]]]
"""Widths and heights, for each head from the finest on."""


class Spec(BaseModel):
    size: int = Field(description="Frames are brought to this longer side: the working size.")
    enough_pixels: int
    overview: float | None = Field(description="How much smaller the look for large things is.")
    classes: list[PartClass]
    anchors: Anchors = []

    @property
    def turned(self) -> list[int]:
        """The classes that get the close look."""
        return [number for number, kind in enumerate(self.classes) if kind.turned]


class Limits(BaseModel):
    slope: float = Field(default=1, description="With `offset`, Platt's scaling of a score.")
    offset: float = 0
    quality: QualityLimits = QualityLimits()
    framing: Framing = Field(default=Framing(), description="Learnt if no class is the board.")


def scaled(picture: Picture, longer_side: float) -> Picture:
    height, width = picture.shape[:2]
    scale = longer_side / max(height, width)
    return resize(picture, max(1, round(width * scale)), max(1, round(height * scale)))


def stretch(source: Picture, target: Picture) -> Floats:
    """What to multiply a box in `source` by, to have it in `target`."""
    return np.tile(np.divide(target.shape[1::-1], source.shape[1::-1]), 2)
