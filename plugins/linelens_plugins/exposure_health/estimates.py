"""From a fit to each unit's tilt and gain, and the beam's half-angle, with 95% intervals."""

import math
from typing import NamedTuple

import numpy as np

from linelens_plugins.exposure_health.fitting import Fit
from linelens_plugins.exposure_health.module import Floats
from linelens_plugins.exposure_health.optics import Optics

_Z95 = 1.96
_BEYOND_CHANCE = 25
"""A chi-square that a healthy unit passes less than once in 100,000 maps."""
_SCALE_ERROR = 0.003
"""Of taking a tilt for a shift, whatever the meter's response to slanting light."""
_GAIN_NARROWING = 0.85
"""Set on simulated machines, whose neighbours' gains stray less than the prior allows."""
_WIDTH_ERROR = 0.01
_CELLS_IN_A_PATCH = 25
"""A pattern does not average out over so many cells, as noise does."""
_OPEN_MINDED = np.array([1, 1, 0.5]) ** 2
_MAX_WIDTH_CHANGE = 0.08


class Interval(NamedTuple):
    value: float
    error: float

    @property
    def low(self) -> float:
        return max(self.value - self.error, 0)

    @property
    def high(self) -> float:
        return self.value + self.error

    @property
    def bounds(self) -> tuple[float, float, float]:
        """The value, then its least and most, as they are reported."""
        return round(self.value, 4), round(self.low, 4), round(self.high, 4)


class UnitEstimate(NamedTuple):
    inclination: Interval
    azimuth: Interval
    tilt_error: float
    """In the direction that the map shows least."""
    surely_tilted: bool
    gain: Interval
    surely_other_gain: bool
    misshapen: bool


def estimate_units(
    fit: Fit, optics: Optics, hidden: Floats, narrowing: float
) -> list[UnitEstimate]:
    """Each unit as it would be fitted with no belief that it is in line, the others as they are.

    The sparse prior thus settles a unit's neighbours, but neither shrinks its own figures nor
    vouches for a unit that the map barely sees. `hidden` is variance that no map takes away.
    """
    at = optics.layout
    own = np.column_stack([at.tilt_x, at.tilt_y, at.gain])
    pairs = own[:, :, None], own[:, None, :]
    taken = fit.prior_covariance @ fit.precision
    posterior = fit.prior_covariance[pairs] - taken[own] @ fit.prior_covariance[own].mT
    left = np.eye(3) - taken[pairs]
    freed = np.maximum(_OPEN_MINDED - fit.variances[own], 1e-9)
    response = left @ np.linalg.inv(fit.precision[pairs] + np.eye(3) / freed[:, None])
    means = fit.state[own] + np.einsum("uij,uj->ui", response, fit.pull[own])
    covariances = (posterior + response @ left.mT) * (_inflation(fit) * narrowing**2)
    covariances += np.eye(3) * hidden[own][:, None]

    doubts = fit.prior_covariance.diagonal() - np.vecdot(taken, fit.prior_covariance) + hidden
    least = np.maximum(_MAX_WIDTH_CHANGE**2, _BEYOND_CHANCE * doubts[at.width])
    misshapen = fit.state[at.width] ** 2 > least
    return list(map(_unit, means.tolist(), covariances.tolist(), misshapen.tolist()))


def estimate_half_angle(fit: Fit, optics: Optics, hidden: Floats) -> Interval:
    at, module = optics.layout, optics.module
    half_width, by_shape = optics.beams.half_width(fit.state[at.shape])
    gradient = np.zeros(at.size)
    gradient[at.common_width], gradient[at.width] = 1, 1 / len(at.width)
    radius_mm = module.spot_radius_mm * half_width * math.exp(gradient @ fit.state)
    gradient[at.shape] = by_shape / half_width
    spread = fit.prior_covariance @ gradient
    variance = (gradient @ spread - spread @ fit.precision @ spread) * _inflation(fit)
    variance = max(variance, 0) + hidden[at.common_width] + _WIDTH_ERROR**2
    angle = math.degrees(math.atan(radius_mm / module.height_mm))
    return Interval(angle, _Z95 * angle * math.sqrt(variance))


def _inflation(fit: Fit) -> float:
    return 1 + _CELLS_IN_A_PATCH * (fit.pattern / fit.noise) ** 2


def _unit(mean: list[float], covariance: list[list[float]], misshapen: bool) -> UnitEstimate:
    x, y, more = mean
    (xx, xy, _), (_, yy, _), (_, _, gain_variance) = covariance
    size, azimuth = math.hypot(x, y), math.atan2(y, x)
    cos, sin = math.cos(azimuth), math.sin(azimuth)
    along = xx * cos**2 + yy * sin**2 + 2 * xy * cos * sin
    across = xx + yy - along
    sideways = _Z95 * math.sqrt(across)
    worst = (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy)
    return UnitEstimate(
        inclination=Interval(
            math.degrees(math.atan(math.radians(size))),
            _Z95 * math.sqrt(along + (_SCALE_ERROR * size) ** 2),
        ),
        azimuth=Interval(
            math.degrees(azimuth) % 360,
            math.degrees(math.asin(sideways / size)) if sideways < size else 180,
        ),
        tilt_error=_Z95 * math.sqrt(worst),
        surely_tilted=size**2 * across > _BEYOND_CHANCE * (xx * yy - xy**2),
        gain=Interval(max(1 + more, 0), _Z95 * _GAIN_NARROWING * math.sqrt(gain_variance)),
        surely_other_gain=more**2 > _BEYOND_CHANCE * gain_variance,
        misshapen=misshapen,
    )
