"""The optical model: from every unit's aim, gain and beam to a map, with its derivatives."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linelens_plugins.exposure_health import beam
from linelens_plugins.exposure_health.module import SHADING_TERMS, Floats, Module

Singles = NDArray[np.float32]

_SHIFT = 0.995
"""Slanting light is weaker, so a spot seems to move a little less than its axis does."""
_FINER = 8
"""Steps in a coarser table of derivatives would pass for knowledge of the beam."""


class Layout:
    """Where each parameter lies in the state. All are zero for the textbook module."""

    def __init__(self, units: int, shaded: bool = False) -> None:
        self.tilt_x, self.tilt_y, self.gain, self.width = np.arange(4 * units).reshape(4, units)
        """Of each unit: degrees, degrees, its gain less one, and the logarithm of a ratio."""
        self.level, self.common_width = 4 * units, 4 * units + 1
        self.ellipse, self.square = np.arange(4).reshape(2, 2) + self.common_width + 1
        self.shape = np.arange(beam.SHAPES) + self.common_width + 5
        self.shading = np.arange(SHADING_TERMS * shaded) + self.shape[-1] + 1
        """The factors of a camera's `shading_terms`."""
        self.size = int(self.shape[-1]) + 1 + len(self.shading)


class _Rays(NamedTuple):
    """From each unit's axis to each cell, as units × cells."""

    radii: Singles
    """In half-widths of a spot that may be elliptical or squarish."""
    by_x: Singles
    by_y: Singles
    """Derivatives of the radius's logarithm."""
    harmonics: tuple[Singles, ...]
    """The cosine and sine of twice, then of four times, the bearing."""


class Optics:
    """A tilt moves a unit's spot and keeps its shape."""

    def __init__(self, module: Module, beams: beam.Beams, shaded: bool = False) -> None:
        radius, places = module.spot_radius_mm, module.places_mm
        self.module, self.beams = module, beams
        self.layout = Layout(len(places), shaded)
        self._places = places.T / radius
        self._shift = _SHIFT * module.height_mm * math.radians(1) / radius
        fine = np.arange(len(beam.RADII) * _FINER) * beam.STEP / _FINER
        columns = [np.interp(fine, beam.RADII, shape) for shape in beams.shapes.T]
        self._fine_shapes = np.column_stack(columns).astype(np.float32)
        flux = 2 * math.pi * beam.STEP * float(beam.RADII @ beams.usual) * radius**2
        self._usual_mean = flux / max(module.pitch_mm * module.row_spacing_mm, radius**2)

    def render(self, state: Floats, x_mm: Floats, y_mm: Floats) -> tuple[Floats, Floats]:
        """The map, near 1 and flattened; and its derivatives, as parameters × cells."""
        at = self.layout
        shrink = np.exp(-state[at.width] - state[at.common_width])[:, None]
        rays = self._rays(state, shrink, x_mm, y_mm)
        steps = np.minimum(rays.radii * (1 / beam.STEP), len(beam.RADII) - 2)
        whole = np.floor(steps)
        index, part = whole.astype(np.intp), steps - whole

        def look_up(table: Floats) -> Singles:
            values = table.astype(np.float32)
            return np.asarray(
                values.take(index, mode="clip") + np.diff(values).take(index, mode="clip") * part
            )

        profile = self.beams.profile(state[at.shape])
        height = (math.exp(state[at.level]) / self._usual_mean * shrink**2).astype(np.float32)
        gain = (1 + state[at.gain, None]).astype(np.float32)
        spots = look_up(profile) * height
        swell = look_up(-beam.RADII * np.gradient(profile, beam.STEP)) * (height * gain)
        lit, moved = spots * gain, swell * (self._shift * shrink).astype(np.float32)

        jacobian = np.empty((at.size, index.shape[1]))
        by_unit = jacobian[: at.level].reshape(4, *index.shape)
        by_unit[0], by_unit[1] = moved * rays.by_x, moved * rays.by_y
        by_unit[2], by_unit[3] = spots, swell - 2 * lit
        total, swelling = lit.sum(0), swell.sum(0)
        jacobian[at.level], jacobian[at.common_width] = total, swelling - 2 * total
        by_harmonic = np.array([np.einsum("uc,uc->c", swell, each) for each in rays.harmonics])
        jacobian[at.ellipse] = (by_harmonic[:2] - state[at.ellipse, None] * swelling) / 2
        jacobian[at.square] = by_harmonic[2:]
        shapes = self._fine_shapes.take((steps * _FINER + 0.5).astype(np.intp), 0, mode="clip")
        by_shape = (height * gain).T @ shapes.reshape(len(gain), -1)
        jacobian[at.shape] = by_shape.reshape(-1, beam.SHAPES).T
        if not len(at.shading):
            return total.astype(np.float64), jacobian
        terms = self.module.shading_terms(x_mm, y_mm).reshape(-1, SHADING_TERMS).T
        jacobian[at.shading] = terms * total
        shade = np.exp(state[at.shading] @ terms)
        return total * shade, jacobian * shade

    def _rays(self, state: Floats, shrink: Floats, x_mm: Floats, y_mm: Floats) -> _Rays:
        at, radius = self.layout, self.module.spot_radius_mm
        centres = self._places + self._shift * state[np.array([at.tilt_x, at.tilt_y])]
        across = ((x_mm / radius - centres[0, :, None]) * shrink).astype(np.float32)
        up = ((y_mm / radius - centres[1, :, None]) * shrink).astype(np.float32)
        dx, dy = np.tile(across, len(y_mm)), np.repeat(up, len(x_mm), 1)

        stretch, skew = state[at.ellipse].tolist()
        round_ = math.hypot(1, stretch, skew)  # Keeps the spot's area.
        ex, ey = (round_ - stretch) * dx - skew * dy, (round_ + stretch) * dy - skew * dx
        squares = ex * dx + ey * dy + 1e-9
        inverse = 1 / squares
        cos2, sin2 = (dx * dx - dy * dy) * inverse, 2 * dx * dy * inverse
        cos_squared, sin_squared = cos2 * cos2, sin2 * sin2
        whole = cos_squared + sin_squared + 1e-9  # Not quite 1, for an ellipse.
        cos4, sin4 = (cos_squared - sin_squared) / whole, 2 * cos2 * sin2 / whole
        upright, diagonal = state[at.square].tolist()
        radii = np.sqrt(squares) * (1 - upright * cos4 - diagonal * sin4)
        turning = 4 * upright * sin4 - 4 * diagonal * cos4
        by_x, by_y = (ex - turning * dy) * inverse, (ey + turning * dx) * inverse
        return _Rays(radii, by_x, by_y, (cos2, sin2, cos4, sin4))
