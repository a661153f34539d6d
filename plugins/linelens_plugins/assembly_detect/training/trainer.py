"""Tells by the dataset which kind of model is wanted. Only a detector needs torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linelens import sdk
from linelens.sdk import Bundle, LinelensError
from linelens_plugins.assembly_detect.classes import is_good, plain
from linelens_plugins.assembly_detect.training.options import DetectorOptions, TeachingOptions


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
        from linelens_plugins.assembly_detect.program.teaching import teach

        # Only from a folder whose name says that they are good: a bad board would be learnt too.
        teaching = sdk.validate(TeachingOptions, options)
        if not (good := _photos(dataset, is_good, teaching.views)):
            raise LinelensError(
                f"{dataset} has neither boxes (COCO, YOLO or VOC) "
                "nor photos in a folder `good` to teach from"
            )
        bare = _photos(dataset, lambda name: plain(name) == "bare", teaching.views)
        return teach(self.inspector, good, bare, out, teaching)

    def retrain(self, start: Bundle, settings: Any, dataset: Path, out: Path) -> Bundle:
        from linelens_plugins.assembly_detect.program.teaching import teach_further

        if not is_program(start):
            raise LinelensError("only a board program learns from reviews; use `linelens train`")
        if not (good := _photos(dataset, is_good, start.manifest.views)):
            raise LinelensError("no board has been accepted, and a program learns from good ones")
        return teach_further(start, good, out)


def is_program(bundle: Bundle) -> bool:
    return "program" in bundle.manifest.preprocessing


def _photos(
    dataset: Path, is_wanted: Callable[[str], bool], views: Sequence[str]
) -> list[sdk.Example]:
    places = [dataset.resolve()]
    for split in sdk.split_folders(dataset, "train"):
        places += sorted(split.iterdir())
    folders = [each for each in places if is_wanted(each.name) and each.is_dir()]
    return sdk.find_examples(folders, views) if folders else []
