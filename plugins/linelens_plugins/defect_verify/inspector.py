"""The decision: from a flagged patch to pass, fail or review."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from linelens import sdk
from linelens.sdk import Bundle, Finding, NoOptions, Outcome, Picture, Report, Sample
from linelens_plugins.defect_verify.budget import HELD_BACK, Budget
from linelens_plugins.defect_verify.evidence import Evidence, onnx_runner
from linelens_plugins.defect_verify.findings import DIFFERS, list_differences, list_findings
from linelens_plugins.defect_verify.geometry import Geometry
from linelens_plugins.defect_verify.guard import GUARD, Guard, Look
from linelens_plugins.defect_verify.kinds import GOOD, Kinds
from linelens_plugins.defect_verify.patches import read_patches
from linelens_plugins.defect_verify.reference import REFERENCE, differences
from linelens_plugins.defect_verify.settings import VerifySettings
from linelens_plugins.defect_verify.training.trainer import VerifyTrainer

_MOST_SHRINKING = 2
_SPOILT = ("bad-picture", "wrong-size", "views-disagree", DIFFERS)


class DefectVerify(sdk.Inspector[VerifySettings, NoOptions]):
    """Tells true defects from an AOI machine's false calls."""

    name = "defect-verify"
    thread_safe = True
    Settings = VerifySettings
    shipped_model = Path(__file__).with_name("model")
    trainer = VerifyTrainer(name)
    learns_from = "classes"
    coreset_size = 4000
    optional_views = (REFERENCE,)

    def __init__(self, bundle: Bundle | None, settings: VerifySettings) -> None:
        super().__init__(bundle, settings)
        bundle = self.require_bundle()
        manifest = bundle.manifest
        self.views = manifest.views
        self._geometry = sdk.validate(Geometry, manifest.preprocessing, "preprocessing")
        self._budget = sdk.validate(Budget, manifest.thresholds, "thresholds")
        passing = self._budget.passing if settings.passing is None else settings.passing
        self._kinds = Kinds.of(manifest.labels, passing)
        if settings.passing is not None or settings.escape_rate is not None:
            held = np.load(io.BytesIO(bundle.read(HELD_BACK)))
            rate = settings.escape_rate or self._budget.escape_rate
            self._budget = Budget.fit(held["scores"], held["targets"], self._kinds, rate)
        self._guard = Guard.from_bytes(bundle.read(GUARD))
        self._run = onnx_runner(bundle.session())

    @classmethod
    def awaited_views(cls, settings: VerifySettings) -> Sequence[str]:
        return cls.optional_views if settings.reference else ()

    def inspect(self, samples: Sequence[Sample[NoOptions]]) -> list[Report]:
        return [self._report(sample) for sample in samples]

    def draw(self, sample: Sample[NoOptions], verdict: sdk.Verdict) -> Mapping[str, Picture]:
        evidence = self._evidence(self._fitted(sample))
        return {view: evidence.tint(picture) for view, picture in sample.views.items()}

    def would_pass(self, verdict: sdk.Verdict, truth: str) -> bool | None:
        known = sdk.find_label(truth, self._kinds.labels)
        return None if known is None else self._kinds.passes(known)

    def implied_label(self, verdict: sdk.Verdict, accepted: bool) -> str | None:
        named = sdk.named_class(verdict)
        if named is None or verdict.reason in _SPOILT:  # It would teach the checks to let such by.
            return None
        if self._kinds.passes(named) == accepted:
            return named
        return sdk.find_label(GOOD, self._kinds.labels) if accepted else None

    def evaluate(self, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
        from linelens_plugins.defect_verify.evaluation import score

        examples = read_patches(dataset, "test", self.views)
        verdicts = judge(examples, [{}] * len(examples))
        return score([str(each.label) for each in examples], verdicts, self._kinds, self._budget)

    def _pictures(self, sample: Sample[NoOptions]) -> list[Picture]:
        only = min(sample.views, key=lambda view: view == REFERENCE)
        return [sample.views[view] for view in self.views or [only]]

    def _fitted(self, sample: Sample[NoOptions]) -> list[Picture]:
        return [self._geometry.fit(picture) for picture in self._pictures(sample)]

    def _evidence(self, views: Sequence[Picture]) -> Evidence:
        return Evidence.gather(self._run, views, self._kinds, self._geometry)

    def _report(self, sample: Sample[NoOptions]) -> Report:
        views = self._fitted(sample)
        evidence, look = self._evidence(views), Look.of(views)
        if not np.isfinite(evidence.scores).all():
            summary = "the model answered with NaN or infinity"
            return Report(outcome=Outcome.ERROR, reason="bad-model-output", summary=summary)
        risk = float(self._kinds.risk(evidence.scores))
        fails = risk > self._budget.fail_above
        # Only what is like a passing patch may pass.
        strangeness = self._guard.strangeness(look, ~self._kinds.true | fails)
        doubt = self._doubt(sample, look, strangeness, fails)
        height, width, _ = self._pictures(sample)[0].shape
        differing = []
        if REFERENCE in sample.views and len(sample.views) > 1 and not (doubt or fails):
            lit = [it for name, it in zip_longest(self.views, views) if name != REFERENCE]
            boxes = differences(lit, self._geometry.fit(sample.views[REFERENCE]))
            if differing := list_differences(boxes, evidence, width, height):
                doubt = (
                    DIFFERS,
                    "the patch differs from its reference, and no false call lies there",
                )
        if doubt:
            outcome, reason = Outcome.REVIEW, doubt[0]
        elif fails:
            outcome, reason = Outcome.FAIL, "defect"
        elif risk < self._budget.pass_below:
            outcome, reason = Outcome.PASS, "ok"
        else:
            outcome, reason = Outcome.REVIEW, "unsure"
        findings = list_findings(evidence, self._budget.temperature, outcome, width, height)
        return Report(
            outcome=outcome,
            reason=reason,
            summary=doubt[1] if doubt else _summary(findings, outcome),
            findings=[*findings[:1], *differing, *findings[1:]],
            measurements={
                "risk": round(risk, 4),
                "strangeness": round(strangeness.max().item(), 3),
            },
        )

    def _doubt(
        self, sample: Sample[NoOptions], look: Look, strangeness: np.ndarray, fails: bool
    ) -> tuple[str, str] | None:
        names = [f"the {view} view" for view in self.views] or ["the picture"]
        largest = self._geometry.largest_side
        for name, picture, blank in zip(names, self._pictures(sample), look.blank, strict=True):
            if blank:
                return "bad-picture", f"{name} is {blank}"
            if (side := max(picture.shape[:2])) > _MOST_SHRINKING * largest and not fails:
                return "wrong-size", f"{name} is {side} pixels across; the model learnt {largest}"
        if strangeness.max() > 1:
            return "unfamiliar", f"{names[strangeness.argmax()]} is unlike anything learnt"
        if fails:
            return None
        if (blurred := self._guard.blurred(look)).any():
            return "bad-picture", f"{names[blurred.argmax()]} is blurred"
        if not self._guard.views_agree(look):
            return "views-disagree", "the views do not show one spot under different lightings"
        return None


def _summary(findings: Sequence[Finding], outcome: Outcome) -> str:
    labels = [finding.label for finding in findings]
    if outcome is Outcome.REVIEW:
        return f"perhaps {' or '.join(dict.fromkeys(labels))}"
    return f"saw {', '.join(labels)}"
