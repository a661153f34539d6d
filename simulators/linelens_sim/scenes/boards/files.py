"""Writes the truth beside the pictures: a COCO file, and each product's placement file."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from linelens_sim.scenes.boards.parts import CHIPS, LEADED
from linelens_sim.scenes.boards.photo import BOARD

_COCO = "annotations.json"
_COLUMNS = {"ref": "Ref", "value": "Val", "footprint": "Package", "x_mm": "PosX", "y_mm": "PosY"}
_COLUMNS |= {"rotation_deg": "Rot"}


def write_truth(folder: Path, truths: Mapping[str, Mapping[str, Any]]) -> None:
    """What other seeds have left in the folder stays."""
    path = folder / _COCO
    earlier = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    images = [each for each in earlier.get("images", ()) if each["file_name"] not in truths]
    kept = {image["id"] for image in images}
    annotations = [each for each in earlier.get("annotations", ()) if each["image_id"] in kept]
    categories = [{"id": number, **each} for number, each in enumerate(_categories(), 1)]
    ids = {each["name"]: each["id"] for each in categories}
    for number, (name, truth) in enumerate(truths.items(), max(kept, default=0) + 1):
        images.append({"id": number, "file_name": name, **truth["image"]})
        if "placements" in truth:
            _write_placements(folder / truth["image"]["placements"], truth["placements"])
        for thing in truth["objects"]:
            facts = {key: value for key, value in thing.items() if key != "label"}
            area = round(thing["bbox"][2] * thing["bbox"][3], 2)
            links = {"image_id": number, "category_id": ids[thing["label"]]}
            annotations.append({**links, **facts, "area": area, "iscrowd": 0})
    annotations = [each | {"id": number} for number, each in enumerate(annotations, 1)]
    coco = {"info": {}, "categories": categories, "images": images, "annotations": annotations}
    path.write_text(json.dumps(coco), encoding="utf-8")


def _categories() -> list[dict[str, Any]]:
    fitted = [
        {"name": part.fitted_class, "values": [part.value], "polarised": part.polarised}
        for part in (*CHIPS, *LEADED)
    ]
    loose = [{"name": part.loose_class, "role": "loose"} for part in LEADED]
    empty = [{"name": part.empty_class, "role": "empty", "values": [part.value]} for part in LEADED]
    return [{"name": BOARD, "role": "board"}, *fitted, *loose, *empty]


def _write_placements(path: Path, placements: Sequence[Mapping[str, Any]]) -> None:
    """In KiCad's layout, with a column for the parts that are not to be fitted."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*_COLUMNS.values(), "Side", "DNP"])
        for each in placements:
            writer.writerow([*(each[key] for key in _COLUMNS), "top", "" if each["fit"] else "DNP"])
