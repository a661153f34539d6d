"""The inspector, as the engine sees it. Its parts need scipy, so they are imported when used."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from linelens import sdk
from linelens.sdk import Bundle, NoOptions, Report, Sample
from linelens_plugins.exposure_health.settings import ExposureSettings
from linelens_plugins.exposure_health.training.trainer import ExposureTrainer


class ExposureHealth(sdk.Inspector[ExposureSettings, NoOptions]):
    """Says which LED unit of an exposure machine is out of line, and by how much."""

    name = "exposure-health"
    Settings = ExposureSettings
    input = "grid"
    trainer = ExposureTrainer(name)
    shipped_model = Path(__file__).with_name("model")

    def __init__(self, bundle: Bundle | None, settings: ExposureSettings) -> None:
        from linelens_plugins.exposure_health.calibration import Calibration, read_beams
        from linelens_plugins.exposure_health.diagnosis import Diagnosis

        super().__init__(bundle, settings)
        bundle = self.require_bundle()
        self._diagnosis = Diagnosis(read_beams(bundle), Calibration.read(bundle), settings)

    def inspect(self, samples: Sequence[Sample[NoOptions]]) -> list[Report]:
        return [self._diagnosis.report(sample.grid) for sample in samples]

    def draw(self, sample: Sample[NoOptions], verdict: sdk.Verdict) -> Mapping[str, sdk.Picture]:
        from linelens_plugins.exposure_health.heat_map import draw_heat_map

        if not verdict.findings:
            return super().draw(sample, verdict)
        measured = self._diagnosis.measure(sample.grid)
        picture = draw_heat_map(measured, self._diagnosis.module, verdict.findings)
        return dict.fromkeys(sample.grids, picture)

    def evaluate(self, dataset: Path, judge: sdk.Judge) -> sdk.Evaluation:
        from linelens_plugins.exposure_health.evaluation import evaluate

        return evaluate(dataset, judge)
