"""An exposure machine, and the irradiance that it gives on its plane."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from linelens_sim.scenes.exposure.beams import BEAMS, Beam, Floats

INNER = (6, 7, 10, 11, 12, 15, 16)
"""The seven units of the default module that are not on its edge, counted from 0."""
_COUNTS_PER_MW_CM2 = 1000


@dataclass(frozen=True)
class Faults:
    """By unit, counted from 0 in reading order. Each takes the place of the healthy value."""

    tilts: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    """Inclination and azimuth, in degrees."""
    gains: Mapping[int, float] = field(default_factory=dict)
    ageing: float = 1
    """What is left of the light of all units."""
    widening: float = 1


@dataclass(frozen=True)
class Machine:
    beam: Beam = BEAMS["lens"]
    rows: tuple[int, ...] = (5, 4, 5, 4, 5)
    pitch_mm: float = 51.4
    height_mm: float = 400
    area_mm: tuple[float, float] = (150, 150)
    half_angle_deg: float = 3.8
    peak_mw_cm2: float = 18
    """Under one unit alone."""
    obliquity: float = 3
    """The power of the cosine: 3 for the inverse square and a flat detector."""
    tilt_scatter_deg: float = 0
    gain_scatter: float = 0
    width_scatter: float = 0
    seed: int = 0
    """Of the scatter among healthy units."""

    @property
    def places_mm(self) -> Floats:
        middle = (len(self.rows) - 1) / 2
        return np.array(
            [
                (x * self.pitch_mm, (middle - row) * self.pitch_mm * math.sin(math.pi / 3))
                for row, count in enumerate(self.rows)
                for x in np.arange(count) - (count - 1) / 2
            ]
        )

    def units(self, faults: Faults) -> tuple[Floats, Floats, Floats, Floats]:
        """Every unit's inclination, azimuth, gain and half-angle."""
        across, up, gains, widths = np.random.default_rng(self.seed).normal(
            size=(4, sum(self.rows))
        )
        inclinations = self.tilt_scatter_deg * np.hypot(across, up)
        azimuths = np.degrees(np.arctan2(up, across)) % 360
        gains = 1 + self.gain_scatter * gains
        for unit, (inclination, azimuth) in faults.tilts.items():
            inclinations[unit], azimuths[unit] = inclination, azimuth
        for unit, gain in faults.gains.items():
            gains[unit] = gain
        half_angles = self.half_angle_deg * faults.widening * (1 + self.width_scatter * widths)
        return inclinations, azimuths, gains, half_angles

    def irradiance(self, faults: Faults, cells: tuple[int, int] = (25, 25)) -> Floats:
        """In mW/cm² at the centres of rows × columns of cells. Row 0 is +y."""
        rows, columns = ((np.arange(count) + 0.5) / count - 0.5 for count in cells)
        x, y = np.meshgrid(columns * self.area_mm[0], -rows * self.area_mm[1])
        inclination, azimuth, gain, half_angle = (
            each[:, None, None] for each in self.units(faults)
        )
        places = self.places_mm.T[..., None, None]
        # Each ray, turned into the frame of its unit's own axis.
        toward = np.exp(1j * np.radians(azimuth))
        ray = (x - places[0] + 1j * (y - places[1])) / self.height_mm / toward
        cos, sin = np.cos(np.radians(inclination)), np.sin(np.radians(inclination))
        sideways = (ray.real * cos - sin + 1j * ray.imag) * toward
        off_axis = np.degrees(np.arctan2(abs(sideways), ray.real * sin + cos)) / half_angle
        around = np.angle(sideways)
        intensity = self.beam.intensity(off_axis * np.cos(around), off_axis * np.sin(around))
        power = gain * (self.half_angle_deg / half_angle) ** 2 * faults.ageing * self.peak_mw_cm2
        return np.asarray((power * intensity * (1 + abs(ray) ** 2) ** (-self.obliquity / 2)).sum(0))

    def measure(
        self,
        faults: Faults,
        rng: np.random.Generator,
        noise: float = 0.002,
        cells: tuple[int, int] = (25, 25),
    ) -> Floats:
        return self.irradiance(faults, cells) * rng.normal(1, noise, cells)


def photograph(
    irradiance: Floats, corner_deg: float, rng: np.random.Generator, off_centre: float = 0
) -> bytes:
    """A 16-bit PNG, through a lens that sees a corner at `corner_deg` and dims by the cosine⁴.

    `off_centre` is how far right its axis lies, as a share of the way to a corner.
    """
    rows, columns = (np.arange(count) - (count - 1) / 2 for count in irradiance.shape)
    places = (columns + 1j * rows[:, None]) / (np.hypot(*irradiance.shape) / 2) - off_centre
    shade = np.cos(np.arctan(abs(places) * math.tan(math.radians(corner_deg)))) ** 4
    counts = _COUNTS_PER_MW_CM2 * irradiance * shade * rng.normal(1, 0.004, irradiance.shape)
    return cv2.imencode(".png", counts.round().astype(np.uint16))[1].tobytes()
