"""One inspector for two kinds of model: a detector of parts, and one taught from good boards."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from linelens import sdk
from linelens.sdk import Bundle, Report, Sample
from linelens_plugins.assembly_detect.checking.boards import DetectedBoards
from linelens_plugins.assembly_detect.settings import AssemblySettings, ExpectedBoard
from linelens_plugins.assembly_detect.teaching.taught import TaughtBoards
from linelens_plugins.assembly_detect.training.trainer import AssemblyTrainer


class AssemblyDetect(sdk.Inspector[AssemblySettings, ExpectedBoard]):
    """Finds the parts on a board, and says what is missing, wrong or misplaced."""

    name = "assembly-detect"
    Settings = AssemblySettings
    Expect = ExpectedBoard
    shipped_model = Path(__file__).with_name("model")
    trainer = AssemblyTrainer(name, shipped_model)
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

    def evaluate(self, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
        from linelens_plugins.assembly_detect.evaluation import evaluate_detector, evaluate_taught

        if isinstance(self._boards, TaughtBoards):
            return evaluate_taught(dataset, judge)
        return evaluate_detector(self._boards, dataset, judge)
