"""Simulated maps with their truth, and what exposure-health makes of them."""

import io
import math
from contextlib import redirect_stderr
from typing import NamedTuple

import numpy as np

from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.steps import make_step, unregistered_model
from linelens_plugins.exposure_health.inspector import ExposureHealth
from linelens_sim.scenes.exposure import as_csv
from linelens_sim.scenes.exposure.machine import INNER, Faults, photograph

SPLITS = (0.55, 0.85)


class TrueMap(NamedTuple):
    values: np.ndarray
    tilts: dict
    gains: np.ndarray
    picture: bytes | None = None

    @property
    def file(self):
        return self.picture or as_csv(self.values)

    @property
    def uniformity(self):
        return self.values.min() / self.values.max()


class SeenTilt(NamedTuple):
    true_inclination: float
    true_azimuth: float
    inclination: float = math.nan
    azimuth: float = math.nan
    holds: dict | None = None

    @property
    def determined(self):
        return self.holds is not None

    @property
    def error(self):
        return abs(self.inclination - self.true_inclination)

    @property
    def turn(self):
        return turn_between(self.azimuth, self.true_azimuth)


class Reader:
    """The pipeline of a station's worker."""

    def __init__(self, model=ExposureHealth.shipped_model):
        self._step = make_step(ExposureHealth.name, ExposureHealth, unregistered_model(model))
        self._pipeline = Pipeline(lambda _: ExposureHealth)
        self._pipeline.load(self._step)

    @classmethod
    def calibrated(cls, machine, rng, folder, lens=None, **options):
        for name in ("maps", "model"):
            (folder / name).mkdir()
        for index, each in enumerate(make_maps(machine, rng, 5, 0, lens=lens)):
            (folder / "maps" / f"{index}.{'png' if lens else 'csv'}").write_bytes(each.file)
        with redirect_stderr(io.StringIO()):
            return cls(ExposureHealth.train(folder / "maps", folder / "model", options).folder)

    def report(self, file):
        return self._pipeline.run([self._step], [Job({"": Payload(file)}, {})])[0][0].report


def make_maps(machine, rng, count, tilted, least_deg=0.1, lens=None):
    """With `lens`, the angle of a corner and how far it is off centre, they are pictures."""
    maps = []
    for _ in range(count):
        units = rng.choice(INNER, tilted, replace=False).tolist()
        faults = Faults({unit: (rng.uniform(least_deg, 1), rng.uniform(0, 360)) for unit in units})
        gains = machine.units(faults)[2]
        if lens:
            values = machine.irradiance(faults, (50, 50))
            picture = photograph(values, lens[0], rng, lens[1])
            maps.append(TrueMap(values, faults.tilts, gains, picture))
        else:
            maps.append(TrueMap(machine.measure(faults, rng), faults.tilts, gains))
    return maps


def tilts_seen(reader, maps):
    seen = []
    for each in maps:
        by_ref = {found.ref: found.measurements for found in reader.report(each.file).findings}
        for unit, (inclination, azimuth) in each.tilts.items():
            said = by_ref[f"U{unit + 1}"]
            if None in said.values():
                seen.append(SeenTilt(inclination, azimuth))
                continue
            low, high = said["inclination_low_deg"], said["inclination_high_deg"]
            holds = {
                "inclination": low <= inclination <= high,
                "azimuth": turn_between(said["azimuth_deg"], azimuth) <= said["azimuth_error_deg"],
                "gain": said["gain_low"] <= each.gains[unit] <= said["gain_high"],
            }
            found = said["inclination_deg"], said["azimuth_deg"]
            seen.append(SeenTilt(inclination, azimuth, *found, holds))
    return seen


def turn_between(one_deg, other_deg):
    return abs((one_deg - other_deg + 180) % 360 - 180)


def clear_of_splits(inclination):
    return all(abs(inclination - split) >= 0.05 for split in SPLITS)
