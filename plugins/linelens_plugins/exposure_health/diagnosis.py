"""The decision: from a grid to a report on the machine's health."""

from collections.abc import Iterator, Sequence

import numpy as np

from linelens.sdk import Finding, Grid, Outcome, Report
from linelens_plugins.exposure_health import misfit
from linelens_plugins.exposure_health.beam import Beams
from linelens_plugins.exposure_health.calibration import Calibration
from linelens_plugins.exposure_health.estimates import (
    Interval,
    UnitEstimate,
    estimate_half_angle,
    estimate_units,
)
from linelens_plugins.exposure_health.fitting import Fitter, Prior
from linelens_plugins.exposure_health.maps import Map, Unusable
from linelens_plugins.exposure_health.optics import Optics
from linelens_plugins.exposure_health.settings import ExposureSettings
from linelens_plugins.exposure_health.units import Complaint, judge_unit

_COMPLAINTS_TOLD = 10
_MAX_RELATIVE_LEVEL = 3
_CALIBRATED_NARROWING = 0.87
"""Of the units' intervals. A calibration's caution makes them too wide for simulated machines."""

Figures = dict[str, float | None]


class Diagnosis:
    def __init__(
        self, beams: Beams, calibration: Calibration | None, limits: ExposureSettings
    ) -> None:
        self._calibration, self._limits = calibration, limits
        self.module = calibration.conditions.module if calibration else limits
        # A wide halo looks much like vignetting, so each map may refine the one with the other.
        shaded = bool(calibration and calibration.conditions.vignetting)
        self.optics = Optics(self.module, beams, shaded)
        self._places = self.module.places_mm.tolist()
        self._camera_scale = limits.mw_cm2_per_count
        if calibration:
            calibration.conditions.check(limits)
            self._camera_scale = self._camera_scale or calibration.conditions.mw_cm2_per_count
            prior, self._hidden = calibration.prior, calibration.pattern_variances
        else:
            prior = Prior.textbook(self.optics.layout)
            self._hidden = np.zeros_like(prior.mean)
        plain = calibration and not calibration.has_pattern
        self._narrowing = _CALIBRATED_NARROWING if plain else 1
        self._fitter = Fitter(self.optics, prior)
        self._undetermined, _ = self._judge_units(None)

    def measure(self, grid: Grid) -> Map:
        measured = Map.of(grid, self.module)
        return self._calibration.conditions.unshaded(measured) if self._calibration else measured

    def report(self, grid: Grid) -> Report:
        try:
            measured = self.measure(grid)
        except Unusable as error:
            return Report(outcome=error.outcome, reason=error.reason, summary=str(error))
        scale = self._camera_scale if measured.from_camera else 1
        figures = self._figures(measured, scale)
        complaints = self._of_light(measured, scale)
        if (level := figures["relative_level"] or 1) > _MAX_RELATIVE_LEVEL:
            text = f"readings are {level:.1f} times the calibration's: check their unit or depth"
            complaints.append(Complaint(Outcome.REVIEW, "no-scale", text))
        findings = self._undetermined
        if not measured.values.any():
            return _report(complaints, findings, figures)

        corrected = self._calibration.without_pattern(measured) if self._calibration else measured
        fit = self._fitter.fit(corrected)
        units = estimate_units(fit, self.optics, self._hidden, self._narrowing)
        if measured.is_coarse(self.module):
            return _report(complaints, findings, figures, self._hint(units))
        figures["misfit"] = round(fit.noise, 5)
        if problem := misfit.unexplained(fit, measured, units):
            text = f"{problem}: check the glass, the meter and the module's settings"
            doubt = Complaint(Outcome.REVIEW, "unexplained", text)
            dark = scale and measured.most * scale < self._limits.min_irradiance_mw_cm2
            if fit.noise > misfit.FOREIGN and not dark:  # It may not be of this machine at all.
                return _report([doubt], findings, figures, "; ".join(c.text for c in complaints))
            return _report([*complaints, doubt], findings, figures)

        findings, of_units = self._judge_units(units)
        figures |= self._limits.model_dump(include={"max_tilt_deg", "min_gain", "max_gain"})
        half_angle = estimate_half_angle(fit, self.optics, self._hidden)
        for key, value in zip(("", "_low", "_high"), half_angle.bounds, strict=True):
            figures[f"half_angle{key}_deg"] = value
        return _report([*of_units, *self._of_beam(half_angle), *complaints], findings, figures)

    def _figures(self, measured: Map, scale: float | None) -> Figures:
        mean = float(measured.values.mean())
        figures: Figures = {"uniformity": round(measured.uniformity, 4)}
        for key, value in (("min", measured.least), ("mean", mean), ("max", measured.most)):
            figures[f"{key}_mw_cm2"] = scale and round(value * scale, 3)
        learnt = self._calibration and self._calibration.conditions
        alike = learnt and learnt.from_camera == measured.from_camera
        figures["relative_level"] = round(mean / learnt.mean, 4) if learnt and alike else None
        unfitted = ("half_angle_deg", "half_angle_low_deg", "half_angle_high_deg", "misfit")
        return figures | dict.fromkeys(unfitted)

    def _of_light(self, measured: Map, scale: float | None) -> list[Complaint]:
        limits, least = self._limits, measured.least * (scale or 0)
        complaints = []
        if measured.uniformity < limits.min_uniformity:
            text = f"uniformity is {measured.uniformity:.1%}, under {limits.min_uniformity:.1%}"
            complaints.append(Complaint(Outcome.FAIL, "not-uniform", text))
        if least < (limit := limits.min_irradiance_mw_cm2):
            if scale is None:
                text = "a picture gives no level in mW/cm²: set mw_cm2_per_count"
                complaints.append(Complaint(Outcome.REVIEW, "no-scale", text))
            else:
                text = f"the least irradiance is {least:.2f} mW/cm², under {limit:g}"
                everywhere = measured.values.mean() * scale < limit
                low = Complaint(Outcome.FAIL, "low-irradiance", text)
                complaints.insert(0 if everywhere else len(complaints), low)
        return complaints

    def _of_beam(self, half_angle: Interval) -> Iterator[Complaint]:
        if half_angle.low > (limit := self._limits.max_half_angle_deg):
            text = f"the half-angle is {half_angle.value:.2f}°, over {limit:g}°: check the lenses"
            yield Complaint(Outcome.FAIL, "not-collimated", text)

    def _judge_units(
        self, units: Sequence[UnitEstimate] | None
    ) -> tuple[list[Finding], list[Complaint]]:
        """Both worst first."""
        judged = [
            judge_unit(index + 1, place, units[index] if units else None, self._limits)
            for index, place in enumerate(self._places)
        ]
        judged.sort(key=lambda pair: pair[1][0].rank if pair[1] else (True, 0))
        return [finding for finding, _ in judged], [each for _, some in judged for each in some]

    def _hint(self, units: Sequence[UnitEstimate]) -> str:
        findings, _ = self._judge_units(units)
        hint = "too few readings to measure the units"
        if findings[0].outcome is Outcome.FAIL:
            hint += f", but {findings[0].ref} looks {findings[0].label}: take a finer map"
        return hint


def _report(
    complaints: Sequence[Complaint], findings: list[Finding], figures: Figures, note: str = ""
) -> Report:
    """Failures come before doubts, and causes before their effects."""
    ordered = sorted(complaints, key=lambda complaint: complaint.outcome is not Outcome.FAIL)
    told = [complaint.text for complaint in ordered[:_COMPLAINTS_TOLD]]
    if len(ordered) > len(told):
        told.append(f"and {len(ordered) - len(told)} more")
    if not ordered:
        told = [f"uniformity is {figures['uniformity']:.1%}"]
        if in_line := sum(finding.outcome is Outcome.PASS for finding in findings):
            told.append(f"{in_line} of {len(findings)} units are in line")
            if in_line < len(findings):
                told[-1] += ", and the rest undetermined"
    outcome, reason = ordered[0][:2] if ordered else (Outcome.PASS, "ok")
    summary = "; ".join(filter(None, [*told, note]))
    return Report(
        outcome=outcome, reason=reason, summary=summary, findings=findings, measurements=figures
    )
