"""Irradiance maps of an LED exposure machine, as a meter saves them."""

import io

import numpy as np

from linelens.sdk import Shot
from linelens_sim.scenes.exposure.beams import Floats
from linelens_sim.scenes.exposure.machine import INNER, Faults, Machine

_FAULTS = (
    "tilted-unit",
    "dim-unit",
    "tilted-unit",
    "dead-unit",
    "low-irradiance",
    "not-collimated",
)
_USUAL_MACHINE = Machine(tilt_scatter_deg=0.005, gain_scatter=0.002)


class ExposureScene:
    """All maps are of one machine, so that the healthy ones can calibrate for the rest."""

    name = "exposure-health"
    bad_share = 0.5

    def __init__(self, machine: Machine = _USUAL_MACHINE, noise: float = 0.002) -> None:
        self._machine, self._noise = machine, noise

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        label = _FAULTS[index % len(_FAULTS)] if bad else "healthy"
        faults = _faults(label, rng)
        values = self._machine.measure(faults, rng, self._noise)
        columns = zip(
            ("inclination_deg", "azimuth_deg", "gain"), self._machine.units(faults), strict=False
        )
        row = {key: "|".join(f"{each:.4f}" for each in column) for key, column in columns}
        files = {"": as_csv(values)}
        return Shot({}, label, {}, not bad, {"text": label, **row}, files=files, suffix=".csv")


def as_csv(values: Floats) -> bytes:
    np.savetxt(file := io.BytesIO(), values, "%.3f", ",")
    return file.getvalue()


def _faults(label: str, rng: np.random.Generator) -> Faults:
    first, *others = rng.permutation(INNER).tolist()
    match label:
        case "tilted-unit":
            # The first is tilted beyond any usual limit, so that the map should not pass.
            least = {first: 0.35} | dict.fromkeys(others[: rng.choice([0, 0, 2, 6])], 0.1)
            return Faults(
                {u: (rng.uniform(low, 1), rng.uniform(0, 360)) for u, low in least.items()}
            )
        case "dim-unit":
            return Faults(gains={first: rng.uniform(0.4, 0.85)})
        case "dead-unit":
            return Faults(gains={first: 0})
        case "low-irradiance":
            return Faults(ageing=rng.uniform(0.55, 0.75))
        case "not-collimated":
            return Faults(widening=rng.uniform(1.2, 1.4))
    return Faults(ageing=rng.uniform(0.95, 1))
