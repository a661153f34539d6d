"""Label Studio's own JSON, full or short: a list of tasks, with shapes in percent."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from linelens.sdk import LinelensError, read_text
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import (
    BoxSet,
    Mark,
    Marked,
    box_around,
    turned_box,
)

Shape = Mapping[str, Any]

_LABEL_KEYS = ("rectanglelabels", "polygonlabels", "labels")


def read_label_studio(layout: Layout) -> BoxSet:
    pictures: list[Marked] = []
    for path in layout.files(".json"):
        if not (text := read_text(path)).lstrip().startswith("[") or '"original_width"' not in text:
            continue
        try:
            pictures += _pictures(layout, path, json.loads(text))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise LinelensError(f"{path} is not a Label Studio export: {error!r}") from None
    return BoxSet(pictures)


def _pictures(layout: Layout, path: Path, tasks: list[dict[str, Any]]) -> Iterator[Marked]:
    unused = []
    for task in tasks:
        data = task.get("data", task)
        name = data.get("image") or next(iter(data.values()))
        if (shapes := _shapes(task)) is None or not (file := layout.find(name, path)):
            continue
        marks = [_mark(shape) for shape in shapes]
        unused += [file] if None in marks else []
        yield Marked(file, [each for each in marks if each], (1, 1), path)
    layout.tell("left out, shapes that are no labelled rectangle or polygon, in", unused)


def _shapes(task: Mapping[str, Any]) -> list[Shape] | None:
    """Those of the latest annotation. None if there is none: a prediction does not count."""
    if "data" not in task:
        lists = (each for each in task.values() if isinstance(each, list))
        shapes: list[Shape] = [shape for each in lists for shape in each if isinstance(shape, dict)]
        return shapes if shapes or task.get("annotation_id") else None
    if not (done := [it for it in task.get("annotations", ()) if not it.get("was_cancelled")]):
        return None
    by_id: dict[object, dict[str, Any]] = {}  # A shape and its label may be two results.
    for number, result in enumerate(done[-1]["result"]):
        if "original_width" in result:
            by_id.setdefault(result.get("id", number), {}).update(result | result["value"])
    return list(by_id.values())


def _mark(shape: Shape) -> Mark | None:
    if not (labels := next((shape[key] for key in _LABEL_KEYS if shape.get(key)), None)):
        return None
    if "points" in shape:
        box = np.array(box_around(shape["points"]))
    elif "height" in shape:
        x, y, width, height = (float(shape[key]) for key in ("x", "y", "width", "height"))
        pixels = np.tile([float(shape["original_width"]), float(shape["original_height"])], 2)
        corners = pixels * (x, y, x + width, y + height)
        box = (
            turned_box(corners.tolist(), float(shape.get("rotation") or 0), on_corner=True) / pixels
        )
    else:
        return None
    return Mark(str(labels[0]).strip(), tuple(box / 100))
