"""COCO: JSON files that list images, categories and annotations."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from linelens.sdk import LinelensError, read_text, validate
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import (
    BoxSet,
    Mark,
    Marked,
    box_around,
    turned_box,
)
from linelens_plugins.assembly_detect.classes import PartClass

_STATED = ("role", "values", "polarised")


def read_coco(layout: Layout) -> BoxSet:
    pictures: list[Marked] = []
    classes = {}
    for path in layout.files(".json"):
        if '"annotations"' not in (text := read_text(path)) or text.lstrip().startswith("["):
            continue
        try:
            coco = json.loads(text)
            if coco["annotations"] and not any(map(_box, coco["annotations"])):
                layout.tell("left out, since it holds no boxes", [path])  # Tags or captions.
                continue
            names = {
                str(each["id"]): "" if each["name"] is None else str(each["name"]).strip()
                for each in coco["categories"]
            }
            for each in coco["categories"]:
                stated = {key: each[key] for key in _STATED if key in each}
                name = names[str(each["id"])]
                classes[name] = validate(PartClass, {"name": name, **stated}, f"{path}: {name}")
            pictures += _pictures(layout, path, coco, names)
        except KeyError as error:
            raise LinelensError(f"{path}: the key or category {error.args[0]} is missing") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise LinelensError(f"{path} is not a COCO file: {error}") from None
    return BoxSet(pictures, classes)


def _pictures(
    layout: Layout, path: Path, coco: Mapping[str, Any], names: Mapping[str, str]
) -> Iterator[Marked]:
    marks: dict[str, list[Mark]] = defaultdict(list)
    ids, unused = {str(image["id"]) for image in coco["images"]}, []
    if len(ids) < len(coco["images"]):
        raise ValueError("two of its images have the same id")
    for number, each in enumerate(coco["annotations"]):
        if (box := _box(each)) and str(each["image_id"]) in ids:
            degrees, crowd = float(each.get("rotation_deg", np.nan)), int(each.get("iscrowd") or 0)
            marks[str(each["image_id"])].append(
                Mark(names[str(each["category_id"])], box, degrees, crowd > 0)
            )
        else:
            unused.append(str(each.get("id", number)))
    layout.tell(f"left out of {path.name}, the annotations with no box or no image", unused)
    for image in coco["images"]:
        if file := layout.find(image["file_name"], path):
            size = float(image.get("width") or 0), float(image.get("height") or 0)
            yield Marked(file, marks[str(image["id"])], size, path, image)


def _box(annotation: Mapping[str, Any]) -> tuple[float, ...]:
    if annotation.get("bbox"):
        x, y, width, height = map(float, annotation["bbox"])
        more = annotation.get("attributes")  # CVAT gives a turned box as it was before the turn.
        turn = float(more.get("rotation") or 0) if isinstance(more, dict) else 0
        return turned_box((x, y, x + width, y + height), turn)
    outlines = annotation.get("segmentation")
    return box_around(list(chain(*outlines))) if outlines and isinstance(outlines, list) else ()
