"""Whether the fitted model explains its map."""

from collections.abc import Sequence

import numpy as np

from linelens_plugins.exposure_health.estimates import UnitEstimate
from linelens_plugins.exposure_health.fitting import Fit
from linelens_plugins.exposure_health.maps import Map

FOREIGN = 0.03
"""A map that lies further than this from the model is not one of this module."""

_MAX_PATTERN = 0.002
_MAX_STRAY = 0.015
_FAR_OFF_DEG = 1.5


def unexplained(fit: Fit, measured: Map, units: Sequence[UnitEstimate]) -> str | None:
    """What the model leaves out, in words."""
    if measured.least == measured.most:
        return "every reading is the same"
    sizes = np.abs(fit.residuals)
    row, column = np.unravel_index(sizes.argmax(), sizes.shape)
    worst = fit.residuals[row, column]
    stray = abs(worst) > max(_MAX_STRAY, 9 * float(np.median(sizes)))
    if stray or fit.pattern > _MAX_PATTERN or fit.noise > FOREIGN or not fit.settled:
        place = f"x {measured.x_mm[column]:z.0f}, y {measured.y_mm[row]:z.0f} mm"
        return f"the map is {fit.noise:.1%} off the optical model, and {worst:+.1%} at {place}"
    if odd := [f"U{number}" for number, unit in enumerate(units, 1) if unit.misshapen]:
        return f"no tilt or gain explains the light under {', '.join(odd)}"
    far_off = sum(unit.inclination.low > _FAR_OFF_DEG for unit in units)
    if far_off > max(len(units) / 4, 3):
        return f"it would take {far_off} units tilted by over {_FAR_OFF_DEG}° to explain the map"
    return None
