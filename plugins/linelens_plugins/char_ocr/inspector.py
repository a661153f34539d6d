"""The inspector: settings, and the way from a picture to a report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from linelens import sdk
from linelens.sdk import Bundle, LinelensError, Outcome, Report, Sample
from linelens_plugins.char_ocr.alphabet import CHARACTERS
from linelens_plugins.char_ocr.evaluation import score_text
from linelens_plugins.char_ocr.expectation import ExpectedMarking
from linelens_plugins.char_ocr.geometry import to_grey
from linelens_plugins.char_ocr.ground import lies_on_a_part
from linelens_plugins.char_ocr.reading import Reader
from linelens_plugins.char_ocr.settings import OcrSettings, Thresholds
from linelens_plugins.char_ocr.training.trainer import OcrTrainer
from linelens_plugins.char_ocr.verifying import Verifier


class CharOcr(sdk.Inspector[OcrSettings, ExpectedMarking]):
    """Reads the marking on a part, and checks it against the expected text, pattern or value."""

    name = "char-ocr"
    Settings = OcrSettings
    Expect = ExpectedMarking
    needs_expectation = True
    shipped_model = Path(__file__).with_name("model")
    trainer = OcrTrainer()
    learns_from = "text"
    needs_coreset = False

    def __init__(self, bundle: Bundle | None, settings: OcrSettings) -> None:
        super().__init__(bundle, settings)
        bundle = self.require_bundle()
        if bundle.manifest.labels != list(CHARACTERS):
            raise LinelensError(f"the model's characters are not those that {self.name} reads")
        thresholds = sdk.validate(Thresholds, bundle.manifest.thresholds, "thresholds")
        self.sure = settings.min_confidence or thresholds.min_confidence
        self.reader = Reader(bundle, self.sure)

    def inspect(self, samples: Sequence[Sample[ExpectedMarking]]) -> list[Report]:
        return [self._inspect(sample) for sample in samples]

    def would_pass(self, verdict: sdk.Verdict, truth: str) -> bool | None:
        return ExpectedMarking.model_validate(verdict.expect).is_met_by(truth)

    def implied_label(self, verdict: sdk.Verdict, accepted: bool) -> str | None:
        """An accepted marking has the lines that were expected."""
        lines = ExpectedMarking.model_validate(verdict.expect).text if accepted else []
        return "|".join(lines) or None

    def evaluate(self, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
        return score_text(sdk.read_labels(dataset, "test"), judge)

    def _inspect(self, sample: Sample[ExpectedMarking]) -> Report:
        rows, columns = sample.image.shape[:2]
        left, top, width, height = self.settings.region or (0, 0, columns, rows)
        if left + width > columns or top + height > rows:
            summary = f"the region {self.settings.region} leaves the {columns}×{rows} picture"
            return Report(outcome=Outcome.ERROR, reason="bad-region", summary=summary)
        grey = to_grey(sample.image[top : top + height, left : left + width])
        readings = []
        for each in self.reader.read(grey, resistor_expected=sample.expect.value is not None):
            line = each.line.placed(1, left, top)
            on_board = line.on_board and not lies_on_a_part(sample.image, line)
            readings.append(replace(each, line=replace(line, on_board=on_board)))
        verifier = Verifier(readings, self.sure, self.settings.silkscreen)
        return verifier.report(sample.expect, (columns, rows))
