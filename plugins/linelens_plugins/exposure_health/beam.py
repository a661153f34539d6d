"""Beams of any smooth shape: a usual one, plus a weighted sum of the ways in which they differ.

Radii are in half-widths. The weights are standard normal before any map is seen.
"""

import math
from dataclasses import dataclass

import numpy as np

from linelens_plugins.exposure_health.module import Floats

SHAPES = 16
STEP = 1 / 96
RADII = np.arange(960) * STEP

_WIDTH = 0.08
_EXPONENT = 0.5
"""How far these may be off. A Gaussian's exponent is 2."""
_PEAK = 0.02
"""The height of a pointed top."""
_HALOS = ((1.6, 0.04), (2.5, 0.015), (5.0, 0.002))
"""Half-width and height."""
_RIPPLES = ((0.6, 0.025, 2.5), (0.25, 0.01, 2.0))
"""Length, height and reach of shoulders and rings."""


@dataclass(frozen=True)
class Beams:
    usual: Floats
    shapes: Floats
    """Radii × SHAPES."""

    @classmethod
    def plausible(cls) -> "Beams":
        """The shapes are the leading eigenfunctions of the prior."""
        gaussian = 0.5 ** (RADII**2)
        fall = math.log(2) * RADII**2 * gaussian
        ways = [2 * _WIDTH * fall, _EXPONENT * np.log(RADII + 1e-9) * fall]
        ways += [height * gaussian ** (1 / width**2) for width, height in _HALOS]
        ways.append(_PEAK * np.exp(-4 * RADII))
        for length, height, reach in _RIPPLES:
            for centre in np.arange(0, 2 * reach, length / 2):
                # Mirrored, so that the top is smooth. Overlapping, they add up to `height`.
                bump = sum(np.exp(-(((RADII - side) / length) ** 2)) for side in (centre, -centre))
                ways.append(0.63 * height * np.exp(-((centre / reach) ** 4)) * bump)
        table = np.column_stack(ways)
        # A change of shape keeps the flux near the unit, so it leaves the map's level alone.
        near = RADII * np.exp(-((RADII / 4) ** 4))
        table -= np.outer(gaussian, near @ table / (near @ gaussian))
        functions, sizes, _ = np.linalg.svd(table, full_matrices=False)
        usual = 0.5 ** (RADII**2.15) + 0.01 * 0.5 ** ((RADII / 2.5) ** 2)
        # Rounded, since arithmetic on vanishingly small numbers is very slow.
        return cls(usual.round(9), (functions * sizes)[:, :SHAPES].round(9))

    def profile(self, weights: Floats) -> Floats:
        return self.usual + self.shapes @ weights

    def steepening(self) -> Floats:
        """How much each weight adds to the logarithm of a spot's mean slope."""
        slope = np.gradient(self.usual)
        return np.asarray((RADII * slope) @ np.gradient(self.shapes, axis=0) / (RADII @ slope**2))

    def half_width(self, weights: Floats) -> tuple[float, Floats]:
        """Where the beam falls to half of its centre's level, and the gradient of that."""
        profile = self.profile(weights)
        over = profile - profile[0] / 2
        after = max(int(np.argmax(over < 0)), 1)
        fall = max((over[after - 1] - over[after]) / STEP, 1e-3)
        gradient = (self.shapes[after] - self.shapes[0] / 2) / fall
        return max(RADII[after] + over[after] / fall, STEP), gradient
