"""One inspector for two kinds of model: a detector of parts, and one taught from good boards."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from linelens import sdk
from linelens.sdk import Bundle, LinelensError, Report, Sample
from linelens_plugins.assembly_detect.checking.boards import DetectedBoards
from linelens_plugins.assembly_detect.classes import plain
from linelens_plugins.assembly_detect.options import DetectorOptions, TeachingOptions
from linelens_plugins.assembly_detect.settings import AssemblySettings, ExpectedBoard
from linelens_plugins.assembly_detect.teaching.taught import GOOD_FOLDERS, TaughtBoards

_SHIPPED = Path(__file__).with_name("model")


class AssemblyDetect(sdk.Inspector[AssemblySettings, ExpectedBoard]):
    """Finds the parts on a board, and says what is missing, wrong or misplaced."""

    name = "assembly-detect"
    Settings = AssemblySettings
    Expect = ExpectedBoard
    shipped_model = _SHIPPED
    file_keys = ("placements",)

    def __init__(self, bundle: Bundle | None, settings: AssemblySettings) -> None:
        super().__init__(bundle, settings)
        bundle = self.require_bundle()
        taught = "taught" in bundle.manifest.preprocessing
        self._boards = (TaughtBoards if taught else DetectedBoards)(bundle, settings)
        self.enough_pixels = self._boards.enough_pixels
        # A detector that is told nothing would pass any board. A taught model knows its own.
        self.needs_expectation = not taught  # type: ignore[misc]

    def check_expect(self, expect: ExpectedBoard) -> None:
        self._boards.check_expect(expect)

    def inspect(self, samples: Sequence[Sample[ExpectedBoard]]) -> list[Report]:
        return [self._boards.report(sample.image, sample.expect) for sample in samples]

    @classmethod
    def train(cls, dataset: Path, out: Path, options: Mapping[str, Any]) -> Bundle:
        from linelens_plugins.assembly_detect.annotations import read_boxes

        if boxes := read_boxes(dataset, "train"):
            chosen = sdk.validate(DetectorOptions, options)
            from linelens_plugins.assembly_detect.training.detector import train_detector

            return train_detector(cls.name, boxes, _SHIPPED, out, chosen)
        from linelens_plugins.assembly_detect.teaching.teaching import teach

        return teach(cls.name, _good_photos(dataset), out, sdk.validate(TeachingOptions, options))

    def evaluate(self, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
        from linelens_plugins.assembly_detect.evaluation import evaluate_detector, evaluate_taught

        if isinstance(self._boards, TaughtBoards):
            return evaluate_taught(dataset, judge)
        return evaluate_detector(self._boards, dataset, judge)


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
