"""Pictures with boxes, whichever format they came in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from linelens.sdk import LinelensError, read_picture
from linelens_plugins.assembly_detect.boxes import Floats, as_boxes
from linelens_plugins.assembly_detect.classes import PartClass


class Mark(NamedTuple):
    label: str
    box: tuple[float, ...]
    degrees: float = np.nan
    """Anticlockwise, as seen."""
    ignored: bool = False
    """COCO's `iscrowd` and VOC's `difficult`: neither to be found, nor wrong to find."""


@dataclass(frozen=True)
class Marked:
    file: Path
    marks: list[Mark]
    size: tuple[float, float]
    """The width and height that the boxes refer to: 1 by 1 if they are shares, 0 if not stated."""
    source: Path
    facts: Mapping[str, Any] = field(default_factory=dict)

    def boxes(self, width: int, height: int) -> Floats:
        """In a copy of the picture that has this size."""
        stated = self.size if all(self.size) else read_picture(self.file).shape[1::-1]
        if stated != (1, 1) and abs(np.log(stated[0] / stated[1] * height / width)) > 0.1:
            raise LinelensError(
                f"{self.source} has {self.file.name} as {stated[0]:g}×{stated[1]:g}, which is not "
                "its shape. If the camera turned it, save it upright and draw its boxes again"
            )
        scale = np.tile(np.divide((width, height), stated), 2)
        boxes = as_boxes([mark.box for mark in self.marks]) * scale
        if not np.isfinite(boxes).all():
            raise LinelensError(f"{self.source}: a box of {self.file.name} is not a number")
        return np.asarray(boxes)


@dataclass(frozen=True)
class BoxSet:
    pictures: list[Marked]
    stated: Mapping[str, PartClass] = field(default_factory=dict)

    def classes(self) -> list[PartClass]:
        """Those that have a box, by name."""
        names = {mark.label for each in self.pictures for mark in each.marks if not mark.ignored}
        return [self.stated.get(name) or PartClass(name=name) for name in sorted(names)]


def box_around(points: ArrayLike) -> tuple[float, ...]:
    """Of an outline, given as x and y in turn."""
    outline = np.array(points, np.float64).reshape(-1, 2)
    return tuple(np.concatenate([outline.min(0), outline.max(0)]).tolist())


def turned_box(
    box: Sequence[float], clockwise_deg: float, on_corner: bool = False
) -> tuple[float, ...]:
    """The upright box around one that was turned about its middle, or its top left corner."""
    if not clockwise_deg:
        return tuple(box)
    left, top, right, bottom = box
    corners = np.array([complex(x, y) for x in (left, right) for y in (top, bottom)])
    pivot = corners[0] if on_corner else corners.mean()
    turned = pivot + (corners - pivot) * np.exp(1j * np.radians(clockwise_deg))
    return box_around(np.column_stack([turned.real, turned.imag]))
