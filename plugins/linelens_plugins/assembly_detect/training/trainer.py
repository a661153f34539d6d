"""Tells by the dataset which kind of model is wanted. Only a detector needs torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linelens import sdk
from linelens.sdk import Bundle, LinelensError
from linelens_plugins.assembly_detect.classes import plain
from linelens_plugins.assembly_detect.options import DetectorOptions, TeachingOptions
from linelens_plugins.assembly_detect.teaching.taught import GOOD_FOLDERS


@dataclass(frozen=True)
class AssemblyTrainer(sdk.Trainer):
    inspector: str
    shipped_model: Path

    def train(self, dataset: Path, out: Path, options: Mapping[str, Any]) -> Bundle:
        from linelens_plugins.assembly_detect.annotations import read_boxes

        if boxes := read_boxes(dataset, "train"):
            chosen = sdk.validate(DetectorOptions, options)
            from linelens_plugins.assembly_detect.training.detector import train_detector

            return train_detector(self.inspector, boxes, self.shipped_model, out, chosen)
        from linelens_plugins.assembly_detect.teaching.teaching import teach

        photos = _good_photos(dataset)
        return teach(self.inspector, photos, out, sdk.validate(TeachingOptions, options))


def _good_photos(dataset: Path) -> list[Path]:
    """Only from a folder whose name says that they are good: a bad board would be learnt too."""
    places = [dataset.resolve()]
    for split in sdk.split_folders(dataset, "train"):
        places += sorted(split.iterdir())
    if not (
        folders := [each for each in places if plain(each.name) in GOOD_FOLDERS and each.is_dir()]
    ):
        raise LinelensError(
            f"{dataset} has neither boxes (COCO, YOLO or VOC) nor a folder `good` to teach from"
        )
    return [each.files[""] for each in sdk.find_examples(folders)]
