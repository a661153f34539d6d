"""The decision: from a classifier's answer and an expectation to a report."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from linelens import sdk
from linelens.sdk import (
    Bundle,
    LinelensError,
    Outcome,
    Quality,
    QualityLimits,
    Report,
    Sample,
    find_label,
)
from linelens_plugins.component_classify.classifier import Answer, Classifier
from linelens_plugins.component_classify.evaluation import evaluate
from linelens_plugins.component_classify.neighbours import Neighbours
from linelens_plugins.component_classify.preprocessing import Preprocessing
from linelens_plugins.component_classify.settings import ClassifySettings, ExpectedPart
from linelens_plugins.component_classify.teacher import PartTeacher
from linelens_plugins.component_classify.thresholds import Thresholds
from linelens_plugins.component_classify.training.trainer import ClassifyTrainer

_USUAL_EMPTY = ("background", "empty", "not_mounted")
_USUAL_QUALITY = QualityLimits()


class ComponentClassify(sdk.Inspector[ClassifySettings, ExpectedPart]):
    """Names a part, and checks it against the expected one."""

    name = "component-classify"
    thread_safe = True
    Settings = ClassifySettings
    Expect = ExpectedPart
    needs_expectation = True
    shipped_model = Path(__file__).with_name("model")
    trainer = ClassifyTrainer(name)
    teacher = PartTeacher()
    learns_from = "classes"
    coreset_size = 1300

    def __init__(self, bundle: Bundle | None, settings: ClassifySettings) -> None:
        super().__init__(bundle, settings)
        bundle = self.require_bundle()
        manifest = bundle.manifest
        self._labels = manifest.labels
        self._preprocessing = sdk.validate(Preprocessing, manifest.preprocessing, "preprocessing")
        self._thresholds = sdk.validate(Thresholds, manifest.thresholds, "thresholds")
        self._classifier = Classifier(
            bundle.session(),
            self._preprocessing,
            len(self._labels),
            gives_probabilities=self._thresholds.output == "probabilities",
        )
        limits = self._thresholds.neighbours
        self._neighbours = Neighbours(bundle, self._preprocessing, limits) if limits else None
        self.enough_pixels = self._preprocessing.enough_pixels
        chosen = self.settings.min_confidence
        self._min_confidence = self._thresholds.min_confidence if chosen is None else chosen
        self._empty = self._empty_labels()

    def check_expect(self, expect: ExpectedPart) -> None:
        self._expected(expect)

    def inspect(self, samples: Sequence[Sample[ExpectedPart]]) -> list[Report]:
        # Stage by stage, so that the network's weights stay in the processor's cache.
        pictures = [self._preprocessing.reduce(sample.image) for sample in samples]
        answers = [self._classifier.answer(picture) for picture in pictures]
        qualities = [Quality.of(picture) for picture in pictures]
        strangeness = list(map(self._strangeness, pictures, answers))
        return list(map(self._report, samples, answers, qualities, strangeness))

    def implied_label(self, verdict: sdk.Verdict, accepted: bool) -> str | None:
        """An accepted part is the expected one. What an unfamiliar one is nearest says nothing."""
        if not accepted:
            return None
        if (expected := verdict.expect.get("label")) is not None:
            return str(expected)
        return sdk.named_class(verdict) if verdict.reason in ("ok", "unsure") else None

    def evaluate(self, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
        return evaluate(dataset, judge, self._labels)

    def _strangeness(self, picture: sdk.Picture, answer: Answer) -> float | None:
        if self._neighbours is None:
            return None
        return self._neighbours.strangeness(picture, int(answer.logits.argmax()))

    def _report(
        self,
        sample: Sample[ExpectedPart],
        answer: Answer,
        quality: Quality,
        strangeness: float | None,
    ) -> Report:
        logits, distance = answer
        if not np.isfinite(logits.sum() + distance + (strangeness or 0)):
            summary = "the model answered with NaN or infinity"
            return Report(outcome=Outcome.ERROR, reason="bad-model-output", summary=summary)
        findings = self._thresholds.findings(logits, self._labels)
        furthest = self._thresholds.max_distance
        unfamiliar = (furthest is not None and distance > furthest) or (strangeness or 0) > 1
        outcome, reason, summary = self._doubt(findings[0], unfamiliar, quality) or self._decide(
            findings[0].label, self._expected(sample.expect)
        )
        findings[0] = findings[0].model_copy(update={"outcome": outcome})
        measurements = {"distance": round(distance, 4), "sharpness": round(quality.sharpness, 3)}
        if strangeness is not None:
            measurements["strangeness"] = round(strangeness, 3)
        return Report(
            outcome=outcome,
            reason=reason,
            summary=summary,
            findings=findings,
            measurements={**measurements},
        )

    def _doubt(
        self, seen: sdk.Finding, unfamiliar: bool, quality: Quality
    ) -> tuple[Outcome, str, str] | None:
        if fault := self._thresholds.quality.get(seen.label, _USUAL_QUALITY).fault(quality):
            return Outcome.REVIEW, "bad-picture", f"the picture is {fault}"
        if unfamiliar:
            return Outcome.REVIEW, "unfamiliar", f"unlike anything learnt; nearest is {seen.label}"
        if (seen.confidence or 0) < self._min_confidence:
            return Outcome.REVIEW, "unsure", f"perhaps {seen.label}, at {seen.confidence:.0%}"
        return None

    def _decide(self, seen: str, expected: str | None) -> tuple[Outcome, str, str]:
        if seen == expected or (expected is None and seen not in self._empty):
            return Outcome.PASS, "ok", f"saw {seen}"
        wanted = f"expected {expected or 'a part'}"
        if seen in self._empty:
            return Outcome.FAIL, "no-part", f"{wanted}, saw none ({seen})"
        return Outcome.FAIL, "wrong-part", f"{wanted}, saw {seen}"

    def _expected(self, expect: ExpectedPart) -> str | None:
        if expect.label is None:
            return None
        return self._known(expect.label, "expect.label", sdk.BadExpectation)

    def _empty_labels(self) -> set[str]:
        if self.settings.empty is None:
            return {label for label in self._labels if find_label(label, _USUAL_EMPTY)}
        return {self._known(each, "settings.empty", LinelensError) for each in self.settings.empty}

    def _known(self, written: str, key: str, error: type[LinelensError]) -> str:
        if (label := find_label(written, self._labels)) is None:
            hint = sdk.suggest(written, self._labels)
            raise error(f"{key}: the model has no class {written!r}; {hint}")
        return label
