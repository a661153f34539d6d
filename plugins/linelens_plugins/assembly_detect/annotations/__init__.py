"""Reads boxes from a dataset in COCO, CVAT, Label Studio, VOC or YOLO format."""

from pathlib import Path
from typing import Literal

from linelens.sdk import LinelensError
from linelens_plugins.assembly_detect.annotations.coco import read_coco
from linelens_plugins.assembly_detect.annotations.cvat import read_cvat
from linelens_plugins.assembly_detect.annotations.label_studio import read_label_studio
from linelens_plugins.assembly_detect.annotations.layout import Layout
from linelens_plugins.assembly_detect.annotations.model import BoxSet, Mark, Marked
from linelens_plugins.assembly_detect.annotations.splits import Splits
from linelens_plugins.assembly_detect.annotations.upright import made_upright
from linelens_plugins.assembly_detect.annotations.voc import read_voc
from linelens_plugins.assembly_detect.annotations.yolo import read_yolo

__all__ = ["BoxSet", "Mark", "Marked", "read_boxes"]

_READERS = (read_coco, read_cvat, read_label_studio, read_voc, read_yolo)


def read_boxes(dataset: Path, split: Literal["train", "test"]) -> BoxSet | None:
    """None if the dataset has no boxes. With no test split, the validation split serves as one."""
    layout = Layout(dataset)
    readings = (read(layout) for read in _READERS)
    if (found := next((each for each in readings if each.pictures), None)) is None:
        return None
    for each in found.pictures:
        if not all(mark.label for mark in each.marks):
            raise LinelensError(f"{each.source}: a class of {each.file.name} has no name")
    described = _once_each(layout, found.pictures)
    unnamed = (each for each in layout.pictures if each not in described)
    layout.tell("left out, since no annotation names them", unnamed)
    train, validation, test = Splits(layout).divide(made_upright(list(described.values())))
    if split == "test":
        if not (test or validation):
            layout.tell(
                "none is kept back, so these are scored though `train` learns from them too",
                (each.file for each in train),
            )
        return BoxSet(test or validation or train, found.stated)
    if not (pictures := train + validation if test else train):
        raise LinelensError(f"{dataset} has only pictures to test on; give it a train split")
    return BoxSet(pictures, found.stated)


def _once_each(layout: Layout, pictures: list[Marked]) -> dict[Path, Marked]:
    """Of two files that describe one picture, the one with more boxes counts."""
    kept: dict[Path, Marked] = {}
    doubled = []
    for each in pictures:
        other = kept.setdefault(each.file, each)
        if (
            other.marks
            and each.marks
            and [m[:2] for m in other.marks] != [m[:2] for m in each.marks]
        ):
            doubled.append(each.file)
        kept[each.file] = max(other, each, key=lambda it: len(it.marks))
    layout.tell("annotated twice, and differently; the one with more boxes is used", doubled)
    return kept
