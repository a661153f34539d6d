"""Whether the fitted model explains its map."""

import math

import numpy as np

from linelens_plugins.exposure_health.fitting import Fit
from linelens_plugins.exposure_health.maps import Map
from linelens_plugins.exposure_health.module import Floats

FOREIGN = 0.03
"""A map that lies further than this from the model is not one of this module."""

_MAX_PATTERN = 0.002
_MAX_STRAY = 0.015


def pattern(residuals: Floats) -> float:
    """The size of what neighbouring cells share beyond chance. Noise has none."""
    shared = max(abs(np.mean(each[1:] * each[:-1])) for each in (residuals, residuals.T))
    chance = 4 * np.mean(residuals**2) / math.sqrt(residuals.size)
    return math.sqrt(max(shared - chance, 0))


def unexplained(fit: Fit, measured: Map) -> str | None:
    """What the model leaves out, in words."""
    sizes = np.abs(fit.residuals)
    row, column = np.unravel_index(sizes.argmax(), sizes.shape)
    worst = fit.residuals[row, column]
    stray = abs(worst) > max(_MAX_STRAY, 9 * float(np.median(sizes)))
    if stray or pattern(fit.residuals) > _MAX_PATTERN or fit.noise > FOREIGN or not fit.settled:
        place = f"x {measured.x_mm[column]:.0f}, y {measured.y_mm[row]:.0f} mm"
        return f"the map is {fit.noise:.1%} off the optical model, and {worst:+.1%} at {place}"
    return None
