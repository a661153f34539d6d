"""The decision: from a classifier's answer and an expectation to a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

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
from linelens_plugins.component_classify.preprocessing import Preprocessing
from linelens_plugins.component_classify.thresholds import Thresholds

_USUAL_EMPTY = ("background", "empty", "not_mounted")
_USUAL_QUALITY = QualityLimits()


class ClassifySettings(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    empty: list[str] | None = None
    """The classes that mean no part. Each must be in the model. By default, `background`, `empty`
    and `not_mounted`."""
    min_confidence: float | None = Field(default=None, ge=0, le=1)
    """A part with less confidence goes to review. By default, the model's own."""

    @field_validator("empty", mode="before")
    @classmethod
    def _one_or_many(cls, labels: object) -> object:
        return labels.split(",") if isinstance(labels, str) else labels


class ExpectedPart(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str | None = None
    """The class that the part must have."""


class ComponentClassify(sdk.Inspector[ClassifySettings, ExpectedPart]):
    """Names a part, and checks it against the expected one."""

    name = "component-classify"
    Settings = ClassifySettings
    Expect = ExpectedPart
    needs_expectation = True
    shipped_model = Path(__file__).with_name("model")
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
        return list(map(self._report, samples, answers, qualities))

    @classmethod
    def train(cls, dataset: Path, out: Path, options: Mapping[str, Any]) -> Bundle:
        from linelens_plugins.component_classify.training.options import Options

        # Before torch is imported, so that a slip of the finger is answered at once.
        chosen, examples = sdk.validate(Options, options), sdk.read_classes(dataset, "train")
        if len(labels := {example.label for example in examples}) < 2:
            raise LinelensError(
                f"{dataset} has only the class {labels.pop()!r}: a classifier needs two or more. "
                "Add a folder for another part, or `background` with pictures of no part"
            )
        from linelens_plugins.component_classify.training.train import train

        return train(cls.name, examples, out, chosen)

    def retrain(self, dataset: Path, out: Path) -> Bundle:
        if "backbone" not in (bundle := self.require_bundle()).manifest.origin:
            return self.train(dataset, out, {})  # It was trained elsewhere.
        from linelens_plugins.component_classify.training.train import retrain

        return retrain(bundle, sdk.read_classes(dataset, "train"), out)

    def implied_label(self, verdict: sdk.Verdict, accepted: bool) -> str | None:
        """An accepted part is the expected one. What an unfamiliar one is nearest says nothing."""
        if not accepted:
            return None
        if (expected := verdict.expect.get("label")) is not None:
            return str(expected)
        return sdk.named_class(verdict) if verdict.reason in ("ok", "unsure") else None

    @classmethod
    def adopt(cls, description: Mapping[str, Any], folder: Path, out: Path) -> Bundle:
        from linelens_plugins.component_classify.training.adopting import adopt

        return adopt(cls.name, description, folder, out)

    def evaluate(self, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
        """A part that is firmly given a wrong name would escape where that name is expected.

        It is a false call too, unless the model has no label under which it could have passed.
        """
        examples = sdk.read_classes(dataset, "test")
        written = [str(example.label) for example in examples]
        truths = [find_label(label, self._labels) or label for label in written]
        verdicts = judge(examples, [{}] * len(examples))
        misnamed = [
            truth
            for truth, verdict in zip(truths, verdicts, strict=True)
            if verdict.outcome in (Outcome.PASS, Outcome.FAIL) and sdk.named_class(verdict) != truth
        ]
        false_calls = sum(truth in self._labels for truth in misnamed)
        return sdk.score_classes(truths, verdicts, escapes=len(misnamed), false_calls=false_calls)

    def _report(self, sample: Sample[ExpectedPart], answer: Answer, quality: Quality) -> Report:
        logits, distance = answer
        if not np.isfinite(logits.sum() + distance):
            summary = "the model answered with NaN or infinity"
            return Report(outcome=Outcome.ERROR, reason="bad-model-output", summary=summary)
        findings = self._thresholds.findings(logits, self._labels)
        outcome, reason, summary = self._doubt(findings[0], distance, quality) or self._decide(
            findings[0].label, self._expected(sample.expect)
        )
        findings[0] = findings[0].model_copy(update={"outcome": outcome})
        return Report(
            outcome=outcome,
            reason=reason,
            summary=summary,
            findings=findings,
            measurements={"distance": round(distance, 4), "sharpness": round(quality.sharpness, 3)},
        )

    def _doubt(
        self, seen: sdk.Finding, distance: float, quality: Quality
    ) -> tuple[Outcome, str, str] | None:
        limits = self._thresholds
        if fault := limits.quality.get(seen.label, _USUAL_QUALITY).fault(quality):
            return Outcome.REVIEW, "bad-picture", f"the picture is {fault}"
        if limits.max_distance is not None and distance > limits.max_distance:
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
