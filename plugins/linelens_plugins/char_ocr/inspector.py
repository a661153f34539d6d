"""The inspector: settings, and the way from a picture to a report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from linelens import sdk
from linelens.sdk import Bundle, LinelensError, Outcome, Report, Sample
from linelens_plugins.char_ocr.alphabet import CHARACTERS
from linelens_plugins.char_ocr.decoding import Reading
from linelens_plugins.char_ocr.edges import is_cut_off
from linelens_plugins.char_ocr.evaluation import score_text
from linelens_plugins.char_ocr.expectation import ExpectedMarking
from linelens_plugins.char_ocr.geometry import Grey, to_grey
from linelens_plugins.char_ocr.ground import lies_on_a_part, lies_on_solder_mask
from linelens_plugins.char_ocr.reading import Reader
from linelens_plugins.char_ocr.settings import OcrSettings, Thresholds
from linelens_plugins.char_ocr.training.trainer import OcrTrainer
from linelens_plugins.char_ocr.verifying import Verifier


class CharOcr(sdk.Inspector[OcrSettings, ExpectedMarking]):
    """Reads the marking on a part, and checks it against the expected text, pattern or value."""

    name = "char-ocr"
    thread_safe = True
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
        return sdk.spread(self._inspect, samples)

    def would_pass(self, verdict: sdk.Verdict, truth: str) -> bool | None:
        return ExpectedMarking.model_validate(verdict.expect).is_met_by(truth)

    def implied_label(self, verdict: sdk.Verdict, accepted: bool) -> str | None:
        """An accepted marking has the lines that were expected, unless others would do too."""
        markings = ExpectedMarking.model_validate(verdict.expect).markings
        return "|".join(markings[0]) if accepted and len(markings) == 1 else None

    def evaluate(self, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
        return score_text(sdk.read_labels(dataset, "test"), judge)

    def _inspect(self, sample: Sample[ExpectedMarking]) -> Report:
        rows, columns = sample.image.shape[:2]
        left, top, width, height = self.settings.region or (0, 0, columns, rows)
        if left + width > columns or top + height > rows:
            summary = f"the region {self.settings.region} leaves the {columns}×{rows} picture"
            return Report(outcome=Outcome.ERROR, reason="bad-region", summary=summary)
        grey = to_grey(sample.image[top : top + height, left : left + width])
        expect = sample.expect

        def verifier(readings: list[Reading]) -> Verifier:
            placed = list(_in_place(readings, sample.image, grey, left, top))
            return Verifier(placed, self.sure, self.settings.silkscreen, self.settings.max_turn_deg)

        def is_enough(readings: list[Reading]) -> bool:
            """Amid the clutter of a whole board, the marking may be too small to show yet."""
            found = verifier(readings)
            return not found.is_cluttered or found.has_seen(expect)

        readings = self.reader.read(grey, expect.value is not None, is_enough)
        return verifier(readings).report(expect, (columns, rows))


def _in_place(
    readings: list[Reading], picture: sdk.Picture, region: Grey, left: int, top: int
) -> Iterator[Reading]:
    """In the picture's pixels, with what its colours and the region's edges say of each line."""
    lines = [each.line for each in readings]
    for reading in readings:
        line = reading.line.placed(1, left, top)
        if line.on_board:
            on_board = not lies_on_a_part(picture, line)
        else:
            on_board = lies_on_solder_mask(picture, line)
        cut_off = is_cut_off(region, reading.line, lines)
        yield replace(reading, line=replace(line, on_board=on_board), cut_off=cut_off)
