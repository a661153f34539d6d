"""COCO: JSON files that list images, categories and annotations."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from linelens.sdk import LinelensError, read_text, validate
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import BoxSet, Mark, Marked
from linelens_plugins.assembly_detect.classes import PartClass

_STATED = ("role", "values", "polarised")


def read_coco(layout: Layout) -> BoxSet:
    pictures: list[Marked] = []
    classes = {}
    for path in layout.files(".json"):
        if '"annotations"' not in (text := read_text(path)):
            continue
        try:
            coco = json.loads(text)
            names = {each["id"]: str(each["name"]).strip() for each in coco["categories"]}
            for each in coco["categories"]:
                stated = {key: each[key] for key in _STATED if key in each}
                name = names[each["id"]]
                classes[name] = validate(PartClass, {"name": name, **stated}, f"{path}: {name}")
            pictures += _pictures(layout, path, coco, names)
        except KeyError as error:
            raise LinelensError(f"{path}: the key or category {error} is missing") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise LinelensError(f"{path} is not a COCO file: {error}") from None
    return BoxSet(pictures, classes)


def _pictures(
    layout: Layout, path: Path, coco: Mapping[str, Any], names: Mapping[Any, str]
) -> Iterator[Marked]:
    marks = defaultdict(list)
    for each in coco["annotations"]:
        x, y, width, height = map(float, each["bbox"])
        box, degrees = (x, y, x + width, y + height), float(each.get("rotation_deg", np.nan))
        mark = Mark(names[each["category_id"]], box, degrees, int(each.get("iscrowd") or 0) > 0)
        marks[str(each["image_id"])].append(mark)
    by_name = defaultdict(list)
    for picture in layout.pictures:
        by_name[picture.name].append(picture)
    for image in coco["images"]:
        name = PurePosixPath(image["file_name"].replace("\\", "/"))
        namesakes = by_name[name.name]
        whole = [each for each in namesakes if each.parts[-len(name.parts) :] == name.parts]
        if file := layout.nearest(path, whole or namesakes):
            size = float(image.get("width") or 0), float(image.get("height") or 0)
            yield Marked(file, marks[str(image["id"])], size, path, image)
        elif path.is_relative_to(layout.folder):  # Else it may describe another split's folder.
            raise LinelensError(f"{path} names {name}, which is not in {layout.folder}")
