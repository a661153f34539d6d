"""Reads boxes from a dataset in COCO, YOLO or VOC format."""

from pathlib import Path
from typing import Literal

from linelens.sdk import LinelensError
from linelens_plugins.assembly_detect.annotations.coco import read_coco
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import BoxSet, Mark, Marked
from linelens_plugins.assembly_detect.annotations.voc import read_voc
from linelens_plugins.assembly_detect.annotations.yolo import read_yolo

__all__ = ["BoxSet", "Mark", "Marked", "read_boxes"]


def read_boxes(dataset: Path, split: Literal["train", "test"]) -> BoxSet | None:
    """None if the dataset has no boxes. With no test split, the validation split serves as one."""
    layout = Layout(dataset)
    readings = (read(layout) for read in (read_coco, read_voc, read_yolo))
    if (found := next((each for each in readings if each.pictures), None)) is None:
        return None
    splits: dict[str | None, dict[Path, Marked]] = {"train": {}, "val": {}, "test": {}, None: {}}
    for each in found.pictures:
        splits[layout.split_of_picture(each.file, each.source)][each.file] = each
    kept_back = splits["test"] or splits["val"]
    rest = splits[None] | splits["val"] | splits["train"]
    if split == "test":
        return BoxSet(list((kept_back or rest).values()), found.stated)
    if not (pictures := [each for file, each in rest.items() if file not in kept_back]):
        raise LinelensError(f"{dataset} has only pictures to test on; give it a train split")
    return BoxSet(pictures, found.stated)
