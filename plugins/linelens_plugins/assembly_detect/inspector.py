"""One inspector for two kinds of model: a board program, and a detector of parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linelens import sdk
from linelens.sdk import Bundle, Report, Sample
from linelens_plugins.assembly_detect.checking.boards import DetectedBoards
from linelens_plugins.assembly_detect.reports import CUT_OFF, NOT_FOUND
from linelens_plugins.assembly_detect.settings import AssemblySettings, ExpectedBoard
from linelens_plugins.assembly_detect.taught.inspecting import TaughtBoards
from linelens_plugins.assembly_detect.teacher import BoardTeacher
from linelens_plugins.assembly_detect.training.trainer import AssemblyTrainer, is_program

if TYPE_CHECKING:
    from linelens_plugins.assembly_detect.program.inspecting import ProgramBoards


class AssemblyDetect(sdk.Inspector[AssemblySettings, ExpectedBoard]):
    """Finds the parts on a board, and says what is missing, wrong or misplaced."""

    name = "assembly-detect"
    Settings = AssemblySettings
    Expect = ExpectedBoard
    shipped_model = Path(__file__).with_name("model")
    trainer = AssemblyTrainer(name, shipped_model)
    teacher = BoardTeacher()
    file_keys = ("placements",)
    learns_from = "classes"
    needs_coreset = False
    holds_its_examples = True

    def __init__(self, bundle: Bundle | None, settings: AssemblySettings) -> None:
        super().__init__(bundle, settings)
        bundle = self.require_bundle()
        self._boards: DetectedBoards | ProgramBoards | TaughtBoards
        self._taught = 1
        if is_program(bundle):
            from linelens_plugins.assembly_detect.program import inspecting

            self._boards = inspecting.ProgramBoards(bundle, settings)
            self._taught = self._boards.boards
        elif "taught" in bundle.manifest.preprocessing:
            self._boards = TaughtBoards(bundle, settings)
        else:
            self._boards = DetectedBoards(bundle, settings)
        self.enough_pixels = self._boards.enough_pixels
        # A detector that is told nothing would pass any board. The others know their own.
        self.needs_expectation = isinstance(self._boards, DetectedBoards)  # type: ignore[misc]

    @classmethod
    def can_retrain(cls, bundle: Bundle) -> bool:
        return is_program(bundle)

    def check_expect(self, expect: ExpectedBoard) -> None:
        self._boards.check_expect(expect)

    def pixels_for(self, expect: Mapping[str, Any]) -> int | None:
        """A frame of another number of boards than was taught may have no pixels to spare."""
        return (
            None if "boards" in expect and expect["boards"] != self._taught else self.enough_pixels
        )

    def inspect(self, samples: Sequence[Sample[ExpectedBoard]]) -> list[Report]:
        if isinstance(boards := self._boards, DetectedBoards):
            return [boards.report(sample.image, sample.expect) for sample in samples]
        return [boards.report(sample) for sample in samples]

    def implied_label(self, verdict: sdk.Verdict, accepted: bool) -> str | None:
        """A board that was not found, or not wholly, shows nothing to learn."""
        whole = verdict.reason not in (CUT_OFF.reason, NOT_FOUND.reason)
        whole &= not any(each.skipped for each in verdict.boards or ())  # Nobody looked at those.
        return "good" if accepted and whole and verdict.outcome is not sdk.Outcome.ERROR else None

    def good_place(self, verdict: sdk.Verdict, finding: sdk.Finding) -> sdk.GoodPlace | None:
        if isinstance(self._boards, DetectedBoards | TaughtBoards):
            return None
        return self._boards.good_place(finding)

    def evaluate(self, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
        from linelens_plugins.assembly_detect.evaluation import evaluate_detector, evaluate_taught

        if isinstance(self._boards, DetectedBoards):
            return evaluate_detector(self._boards, dataset, judge)
        return evaluate_taught(dataset, judge, self.require_bundle().manifest.views)
