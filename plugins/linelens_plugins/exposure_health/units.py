"""A finding for each LED unit: its figures against the limits, and what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

from linelens.sdk import Finding, Outcome
from linelens_plugins.exposure_health.estimates import UnitEstimate
from linelens_plugins.exposure_health.settings import ExposureSettings

_DEAD = 0.1
# A figure is given if its interval is this narrow, or a third of its distance from healthy.
_TILT_RESOLUTION_DEG = 0.15
_GAIN_RESOLUTION = 0.07

_TILT_KEYS = ("inclination_deg", "inclination_low_deg", "inclination_high_deg")
_AZIMUTH_KEYS = ("azimuth_deg", "azimuth_error_deg")
_GAIN_KEYS = ("gain", "gain_low", "gain_high")


class Complaint(NamedTuple):
    outcome: Outcome
    reason: str
    text: str
    size: float = 0
    """In multiples of what is allowed."""

    @property
    def rank(self) -> tuple[bool, float]:
        return self.outcome is not Outcome.FAIL, -self.size


def judge_unit(
    number: int, place_mm: list[float], seen: UnitEstimate | None, limits: ExposureSettings
) -> tuple[Finding, list[Complaint]]:
    """Its complaints come worst first. With no estimate, the unit is undetermined."""
    x_mm, y_mm = (round(each, 2) for each in place_mm)
    figures: dict[str, float | None] = {"x_mm": x_mm, "y_mm": y_mm}
    figures |= dict.fromkeys((*_TILT_KEYS, *_AZIMUTH_KEYS, *_GAIN_KEYS))
    name = f"U{number} (x {x_mm:g}, y {y_mm:g} mm)"
    complaints: list[Complaint] = []
    if seen and seen.gain.error <= max(_GAIN_RESOLUTION, abs(seen.gain.value - 1) / 3):
        figures |= zip(_GAIN_KEYS, seen.gain.bounds, strict=True)
        complaints += _of_gain(name, seen, limits)
    if seen and _shows_tilt(seen, limits):
        figures |= zip(_TILT_KEYS, seen.inclination.bounds, strict=True)
        azimuth = round(seen.azimuth.value, 2) % 360, round(seen.azimuth.error, 2)
        figures |= zip(_AZIMUTH_KEYS, azimuth, strict=True)
        complaints += _of_tilt(name, seen, limits)

    complaints.sort(key=lambda complaint: complaint.rank)
    outcome: Outcome | None
    if complaints:
        label, outcome = complaints[0].reason.removesuffix("-unit"), complaints[0].outcome
    elif None in figures.values():
        label, outcome = "undetermined", None
    else:
        label, outcome = "ok", Outcome.PASS
    return Finding(label=label, outcome=outcome, ref=f"U{number}", measurements=figures), complaints


def _shows_tilt(seen: UnitEstimate, limits: ExposureSettings) -> bool:
    resolution = min(_TILT_RESOLUTION_DEG, limits.max_tilt_deg)
    narrow = seen.tilt_error <= max(resolution, seen.inclination.value / 3)
    return narrow and seen.gain.value > _DEAD


def _of_tilt(name: str, seen: UnitEstimate, limits: ExposureSettings) -> Iterator[Complaint]:
    tilt, limit, azimuth = seen.inclination, limits.max_tilt_deg, round(seen.azimuth.value)
    if seen.surely_tilted and tilt.high > limit:
        text = (
            f"{name} is tilted {tilt.value:.2f}° toward {azimuth % 360}°: "
            f"turn it that much toward {(azimuth + 180) % 360}°"
        )
        yield _complaint(tilt.low > limit, "tilted-unit", text, tilt.value / limit)


def _of_gain(name: str, seen: UnitEstimate, limits: ExposureSettings) -> Iterator[Complaint]:
    gain, least, most = seen.gain, limits.min_gain, limits.max_gain
    if not seen.surely_other_gain:
        return
    gives = f"{name} gives {gain.value:.0%} of the usual light"
    if gain.low < least:
        if gain.value <= _DEAD:
            reason, text = "dead-unit", f"{name} is dead: replace it, or check its supply"
        else:
            reason, text = "dim-unit", f"{gives}: clean or replace it"
        yield _complaint(gain.high < least, reason, text, (1 - gain.value) / (1 - least))
    elif gain.high > most:
        text = f"{gives}: lower its current"
        yield _complaint(gain.low > most, "bright-unit", text, (gain.value - 1) / (most - 1))


def _complaint(sure: bool, reason: str, text: str, size: float) -> Complaint:
    if sure:
        return Complaint(Outcome.FAIL, reason, text, size)
    return Complaint(Outcome.REVIEW, reason, f"{text} (it may be within the limit)", size)
