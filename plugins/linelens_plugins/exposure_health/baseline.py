"""Learns a healthy machine from its mean map: the beam, each unit, and any fixed pattern."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from linelens_plugins.exposure_health import misfit
from linelens_plugins.exposure_health.calibration import Calibration, Conditions
from linelens_plugins.exposure_health.fitting import Fit, Fitter, Prior
from linelens_plugins.exposure_health.maps import Map
from linelens_plugins.exposure_health.module import Floats
from linelens_plugins.exposure_health.optics import Optics

_TOLERANCE = 0.05
_LEAST_PATTERN = 0.0002
_SCATTERS = ((0.002, 0.001, 0.0005), (0.02, 0.01, 0.003), (0.04, 0.02, 0.02))
"""Of healthy units' tilt, gain and width."""
_PATTERN_LENGTHS = (0.3, 0.6, 1.2)
"""In half-widths of a spot."""
_PATTERN_SIZES = (0.001, 0.003, 0.01, 0.03)


def learn(healthy: Map, optics: Optics, conditions: Conditions) -> tuple[Calibration, Fit]:
    """The fit is the plain one, with no pattern taken out."""
    textbook = Prior.textbook(optics.layout)
    fitter = Fitter(optics, textbook)
    plain = fit = fitter.fit(healthy, _TOLERANCE)
    pattern, hidden = np.ones_like(healthy.values), np.zeros_like(fit.state)
    if misfit.pattern(fit.residuals) > _LEAST_PATTERN:
        pattern, variances = _find_pattern(healthy, optics, textbook, fit.residuals)
        fit = fitter.fit(replace(healthy, values=healthy.values / pattern), _TOLERANCE)
        hidden = np.maximum(variances - fit.covariance.diagonal(), 0)
    prior = Prior(fit.state, fit.covariance)
    return Calibration(conditions, prior, pattern, healthy.x_mm, healthy.y_mm, hidden), plain


def _find_pattern(
    healthy: Map, optics: Optics, textbook: Prior, residuals: Floats
) -> tuple[Floats, Floats]:
    """The likeliest Gaussian process beside healthy optics, and each parameter's variance then."""
    at = optics.layout
    predicted, jacobian = optics.render(textbook.mean, healthy.x_mm, healthy.y_mm)
    excess = healthy.relative.ravel() / predicted - 1
    # Second differences hold little of a smooth pattern.
    bends = np.diff(np.diff(residuals, 2, axis=0), 2, axis=1)
    noise = max(float(np.median(np.abs(bends))) / (6 * 0.6745), 0.0003)
    places = (healthy.x_mm + 1j * healthy.y_mm[:, None]).ravel() / optics.module.spot_radius_mm
    distances = np.abs(places - places[:, None])

    def explain(
        scatter: tuple[float, ...], length: float, size: float
    ) -> tuple[float, Floats, Floats]:
        spread = np.sqrt(textbook.covariance.diagonal())
        spread[at.tilt_x], spread[at.gain], spread[at.width] = scatter
        spread[at.tilt_y], spread[at.level], spread[at.common_width] = scatter[0], 0.3, 0.02
        effects = jacobian * spread[:, None]
        kernel = size**2 * np.exp(-((distances / length) ** 2) / 2)
        factor = cho_factor(effects.T @ effects + kernel + noise**2 * np.eye(len(excess)))
        weights = cho_solve(factor, excess)
        cost = excess @ weights / 2 + np.log(factor[0].diagonal()).sum()
        known = np.einsum("pc,cp->p", effects, cho_solve(factor, effects.T))
        return cost, kernel @ weights, spread**2 * (1 - known)

    cases = product(_SCATTERS, _PATTERN_LENGTHS, _PATTERN_SIZES)
    _, pattern, variances = min((explain(*case) for case in cases), key=lambda each: each[0])
    return 1 + pattern.reshape(healthy.values.shape), variances
