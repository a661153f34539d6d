"""The inspector: settings, and the way from a picture to a report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from linelens import sdk
from linelens.sdk import Bundle, LinelensError, Outcome, Report, Sample
from linelens_plugins.char_ocr.alphabet import CHARACTERS, unreadable
from linelens_plugins.char_ocr.decoding import Reading
from linelens_plugins.char_ocr.edges import is_cut_off
from linelens_plugins.char_ocr.evaluation import score_text
from linelens_plugins.char_ocr.expectation import ExpectedMarking
from linelens_plugins.char_ocr.geometry import Grey, to_grey
from linelens_plugins.char_ocr.ground import by_colour
from linelens_plugins.char_ocr.reading import Reader
from linelens_plugins.char_ocr.settings import OcrSettings, Thresholds
from linelens_plugins.char_ocr.training.trainer import OcrTrainer
from linelens_plugins.char_ocr.verifying import Verifier

_ROOMY = 3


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
        if not set(bundle.manifest.labels) <= set(CHARACTERS):
            raise LinelensError(f"the model's characters are not those that {self.name} reads")
        thresholds = sdk.validate(Thresholds, bundle.manifest.thresholds, "thresholds")
        self.sure = settings.min_confidence or thresholds.min_confidence
        self.reader = Reader(bundle, self.sure)
        self._known = bundle.manifest.labels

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
        expect = sample.expect
        wanted = "".join(line for lines in expect.markings for line in lines)
        if lacking := unreadable(wanted, self._known):
            summary = f"this model cannot read {lacking!r}; train it anew from the shipped one"
            return Report(outcome=Outcome.ERROR, reason="bad-expect", summary=summary)
        grey = to_grey(region := sample.image[top : top + height, left : left + width])

        def verifier(readings: list[Reading]) -> Verifier:
            placed = [
                replace(it, line=by_colour(sample.image, it.line))
                for it in _in_place(readings, grey, left, top)
            ]
            return Verifier(placed, self.sure, self.settings.silkscreen, self.settings.max_turn_deg)

        def is_enough(readings: list[Reading]) -> bool:
            """On a whole board, the marking may be too small to show yet."""
            found = verifier(readings)
            return found.has_seen(expect) or not (found.is_cluttered or _has_room(readings, grey))

        readings = self.reader.read(region, expect.value is not None, is_enough)
        return verifier(readings).report(expect, (columns, rows))


def _has_room(readings: list[Reading], region: Grey) -> bool:
    """Whether the frame is much larger than what was read, and so may show further parts."""
    return bool(max(region.shape) > _ROOMY * max(each.line.width for each in readings))


def _in_place(readings: list[Reading], region: Grey, left: int, top: int) -> Iterator[Reading]:
    """In the picture's pixels, with what the region's edges say of each line."""
    lines = [each.line for each in readings]
    for reading in readings:
        cut_off = is_cut_off(region, reading.line, lines)
        yield replace(reading, line=reading.line.placed(1, left, top), cut_off=cut_off)
