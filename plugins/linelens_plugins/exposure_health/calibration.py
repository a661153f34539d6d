"""What a model bundle holds: the family of beams, and what was learnt of one machine."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from linelens.sdk import Bundle, LinelensError, validate
from linelens_plugins.exposure_health.beam import Beams
from linelens_plugins.exposure_health.fitting import Prior
from linelens_plugins.exposure_health.maps import Map
from linelens_plugins.exposure_health.module import Floats, Module

_BEAMS = "beams.npz"
_MACHINE = "machine.npz"


class Conditions(BaseModel):
    """Of the healthy maps."""

    module: Module
    from_camera: bool
    mean: float
    mw_cm2_per_count: float | None
    vignetting: list[float] = []
    """The factors of `shading_terms`, if the camera darkens its edges."""

    def unshaded(self, measured: Map) -> Map:
        """A meter's readings stay as they are, though the model was calibrated on pictures."""
        if self.vignetting and measured.from_camera == self.from_camera:
            return measured.unshaded(self.vignetting, self.module)
        return measured

    def check(self, settings: Module) -> None:
        for key in sorted(settings.model_fields_set & set(Module.model_fields)):
            if (learnt := getattr(self.module, key)) != getattr(settings, key):
                raise LinelensError(
                    f"settings.{key}: the model was calibrated with {learnt}; leave the setting "
                    "out, or train again with it"
                )


@dataclass(frozen=True)
class Calibration:
    conditions: Conditions
    prior: Prior
    pattern: Floats
    """What the healthy maps show and the optics do not explain, as a factor for each cell."""
    x_mm: Floats
    y_mm: Floats
    pattern_variances: Floats
    """How much of each parameter the pattern may hide."""

    @classmethod
    def read(cls, bundle: Bundle) -> "Calibration | None":
        if _MACHINE not in bundle.manifest.files:
            return None
        arrays = dict(np.load(io.BytesIO(bundle.read(_MACHINE))))
        conditions = validate(Conditions, bundle.manifest.preprocessing, "preprocessing")
        return cls(conditions, Prior(arrays.pop("mean"), arrays.pop("covariance")), **arrays)

    def write(self, out: Path) -> None:
        """The conditions go in the manifest."""
        arrays: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        np.savez(out / _MACHINE, **vars(self.prior), **arrays)

    @property
    def has_pattern(self) -> bool:
        return bool(np.ptp(self.pattern))

    def without_pattern(self, measured: Map) -> Map:
        """The pattern may be the instrument's, so it is not applied to another kind."""
        if measured.from_camera != self.conditions.from_camera or not self.has_pattern:
            return measured
        rows = np.array([np.interp(measured.x_mm, self.x_mm, row) for row in self.pattern])
        columns = [np.interp(-measured.y_mm, -self.y_mm, column) for column in rows.T]
        return replace(measured, values=measured.values / np.transpose(columns))


def read_beams(bundle: Bundle) -> Beams:
    return Beams(**np.load(io.BytesIO(bundle.read(_BEAMS))))


def write_beams(beams: Beams, out: Path) -> None:
    np.savez_compressed(out / _BEAMS, usual=beams.usual, shapes=beams.shapes)
