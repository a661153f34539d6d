"""YOLO: a text file for each picture, with a class number and a box or an outline a line."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import yaml

from linelens.sdk import LinelensError, read_text
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import BoxSet, Mark, Marked
from linelens_plugins.assembly_detect.boxes import about

_NAME_LISTS = ("classes.txt", "labels.txt")
_MOST_OUTSIDE = 1.5


def read_yolo(layout: Layout) -> BoxSet:
    """A picture with no file shows no part, as YOLO has it."""
    if not (files := layout.companions(".txt")):
        return BoxSet([])
    names = _class_names(layout)
    marks = {picture: list(_marks(path, names)) for picture, path in files.items()}
    return BoxSet(
        [
            Marked(each, marks.get(each, []), (1, 1), files.get(each, each))
            for each in layout.pictures
        ]
    )


def _class_names(layout: Layout) -> dict[int, str]:
    for path in layout.files(".yaml", ".yml"):
        try:
            table = yaml.safe_load(read_text(path))
            if isinstance(table, dict) and (names := table.get("names")):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(number): str(name) for number, name in pairs}
        except (yaml.YAMLError, ValueError, TypeError) as error:
            raise LinelensError(f"{path}: {error}") from None
    for path in layout.files(".txt", ".names"):
        if path.name.casefold() in _NAME_LISTS or path.suffix == ".names":
            return dict(enumerate(filter(None, map(str.strip, read_text(path).splitlines()))))
    return {}


def _marks(path: Path, names: Mapping[int, str]) -> Iterator[Mark]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        place = f"{path}, line {number}"
        try:
            kind, values = int(float(words[0])), np.array(words[1:], np.float64)
            if len(values) in (4, 5):  # A fifth number is a confidence.
                box = about(values[:2], values[2:4])
            else:
                outline = values.reshape(max(len(values) // 2, 3), 2)
                box = np.concatenate([outline.min(0), outline.max(0)])
        except (ValueError, OverflowError):
            raise LinelensError(f"{place}: expected `class x y width height`") from None
        if not (abs(box) <= _MOST_OUTSIDE).all():
            raise LinelensError(f"{place}: give boxes as shares of the picture, from 0 to 1")
        if names and kind not in names:
            raise LinelensError(f"{place}: class {kind} has no name; there are {len(names)}")
        yield Mark(names.get(kind, str(kind)), tuple(box))
