"""YOLO: a text file for each picture, with a class number and a box or an outline a line."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from linelens.sdk import LinelensError, read_text
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import BoxSet, Mark, Marked, box_around
from linelens_plugins.assembly_detect.boxes import Floats, about

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_STARTS_WITH_BOX = re.compile(r"\s*\d[\d.]*([ \t]+[-+\d.,e]+){4}")
_MOST_OUTSIDE = 1.5


def read_yolo(layout: Layout) -> BoxSet:
    """A picture with no file shows no part, as YOLO has it."""
    candidates = [
        path
        for path in layout.files(".txt")
        if layout.index.with_stem(path.stem) or _STARTS_WITH_BOX.match(read_text(path))
    ]
    if not (files := layout.companions(candidates)):
        return BoxSet([])
    lists = [
        path
        for path in layout.files(".txt", ".names", ".labels")
        if path.name.casefold() in _NAME_LISTS or path.suffix == ".names"
    ]
    stated, posed = _stated_names(layout), "kpt_shape" in layout.data_yaml[1]

    @cache
    def names_in(folder: Path) -> dict[int, str]:
        """Each folder may have a list of its own, in an order of its own."""
        if stated or not lists:
            return stated
        nearest = max(lists, key=lambda it: (folder.is_relative_to(it.parent), len(it.parts)))
        lines = [line.strip() for line in read_text(nearest).splitlines()]
        return dict(enumerate(line for line in lines if line))

    marks = {it: list(_marks(path, names_in(path.parent), posed)) for it, path in files.items()}
    bare = (each for each in layout.pictures if each not in files)
    layout.tell("taken to show no part, since they have no label file", bare)
    unnamed = (marks[it] for it, path in files.items() if not names_in(path.parent))
    labels = (mark.label for each in unnamed for mark in each)
    layout.tell("no data.yaml or classes.txt names the classes, so they are called", labels)
    return BoxSet(
        [
            Marked(each, marks.get(each, []), (1, 1), files.get(each, each))
            for each in layout.pictures
        ]
    )


def _stated_names(layout: Layout) -> dict[int, str]:
    path, table = layout.data_yaml
    names = table.get("names") or []
    try:
        if isinstance(names, str):
            raise ValueError("names must be a list")
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        stated = {int(number): name.strip() for number, name in pairs}
        if stated and int(table.get("nc") or len(stated)) != len(stated):
            raise ValueError(f"nc is {table['nc']}, but there are {len(stated)} names")
    except (ValueError, TypeError, AttributeError) as error:
        raise LinelensError(f"{path}: {error}") from None
    return stated


def _marks(path: Path, names: Mapping[int, str], posed: bool) -> Iterator[Mark]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (words := line.partition("#")[0].replace(",", ".").split()):
            continue
        place = f"{path}, line {number}"
        try:
            kind, values = float(words[0]), np.array(words[1:], np.float64)
            if len(values) < 4 or not kind.is_integer():
                raise ValueError
            # A fifth number is a confidence, or the number of a track.
            if len(values) <= 5 or posed or _has_keypoints(values):
                box = tuple(about(values[:2], values[2:4]))
            else:
                box = box_around(values)
        except ValueError:
            raise LinelensError(f"{place}: expected `class x y width height`") from None
        if not (np.abs(box) <= _MOST_OUTSIDE).all():
            raise LinelensError(f"{place}: give boxes as shares of the picture, from 0 to 1")
        if names and kind not in names:
            raise LinelensError(f"{place}: class {kind:g} has no name; there are {len(names)}")
        yield Mark(names.get(int(kind), str(int(kind))), box)


def _has_keypoints(values: Floats) -> bool:
    """After a box, each is x, y and a 0, 1 or 2 for how visible it is."""
    flags = values[6::3]
    return len(values) % 3 == 1 and set(flags) <= {0, 1, 2} and bool(len(values) % 2 or 2 in flags)
