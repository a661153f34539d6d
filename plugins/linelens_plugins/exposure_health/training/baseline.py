"""Learns a healthy machine from its mean map: the beam, each unit, and any fixed pattern."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from linelens_plugins.exposure_health.calibration import Calibration, Conditions
from linelens_plugins.exposure_health.fitting import LEAST_NOISE, Fit, Fitter, Prior
from linelens_plugins.exposure_health.maps import Map
from linelens_plugins.exposure_health.module import Floats
from linelens_plugins.exposure_health.optics import Layout, Optics

_TOLERANCE = 0.05
_DOUBT_KEPT = 0.08
"""Of the beam. Healthy maps fit a curved ridge of beams, which a Gaussian follows only so far."""
_LEAST_PATTERN = 0.0006
"""Less is lost in the noise of a single map."""
_SCATTERS = ((0.002, 0.001, 0.0005), (0.02, 0.01, 0.003), (0.04, 0.02, 0.02))
"""Of healthy units' tilt, gain and width."""
_COST_OF_A_FAULT = 5
"""The logarithm of the odds against one, in a machine that is said to be healthy."""
_PATTERN_LENGTHS = (0.3, 0.6, 1.2)
"""In half-widths of a spot."""
_PATTERN_SIZES = (0.001, 0.003, 0.01, 0.03)


class _Account(NamedTuple):
    """One way to explain the map, as a Gaussian process over its cells."""

    cost: float
    root: Floats
    kernel: Floats
    """The pattern's part of the covariance."""
    spread: Floats
    """Of the parameters."""


class _Linearised:
    def __init__(self, healthy: Map, optics: Optics, state: Floats, noise: float) -> None:
        predicted, jacobian = optics.render(state, healthy.x_mm, healthy.y_mm)
        self._jacobian, self._noise, self._at = jacobian / predicted, noise, optics.layout
        self._excess = healthy.relative.ravel() / predicted - 1 + state @ self._jacobian
        places = (healthy.x_mm + 1j * healthy.y_mm[:, None]).ravel() / optics.module.spot_radius_mm
        self._squares = np.abs(places - places[:, None]) ** 2

    def account(self, spread: Floats, kernel: Floats) -> _Account:
        effects = self._jacobian * spread[:, None]
        covariance = effects.T @ effects + kernel + self._noise**2 * np.eye(len(self._excess))
        root = cholesky(covariance, lower=True)
        misfit = self._excess @ cho_solve((root, True), self._excess)
        return _Account(misfit / 2 + np.log(root.diagonal()).sum(), root, kernel, spread)

    def likeliest_pattern(self) -> tuple[float, Floats, Floats]:
        """Beside healthy optics: its cost, its factors, and each parameter's variance then."""
        cost, root, kernel, spread = min(self._accounts(), key=lambda each: each.cost)
        effects = self._jacobian * spread[:, None]
        known = (solve_triangular(root, effects.T, lower=True) ** 2).sum(0)
        return cost, 1 + kernel @ cho_solve((root, True), self._excess), spread**2 * (1 - known)

    def _accounts(self) -> Iterator[_Account]:
        for length in _PATTERN_LENGTHS:
            likeness = np.exp(-np.minimum(self._squares / (2 * length**2), 50))
            for scatter, size in product(_SCATTERS, _PATTERN_SIZES):
                yield self.account(_healthy_spread(self._at, *scatter), size**2 * likeness)


def learn(healthy: Map, optics: Optics, conditions: Conditions) -> tuple[Calibration, Fit]:
    """Faults in the maps stay faults, unless a pattern is the likelier account of them."""
    at, textbook = optics.layout, Prior.textbook(optics.layout)
    fitter = Fitter(optics, textbook)
    fit = fitter.fit(healthy, _TOLERANCE)
    pattern, hidden = np.ones_like(healthy.values), np.zeros_like(fit.state)
    strained = np.abs(fit.state) > 3 * _healthy_spread(at, *_SCATTERS[-1])
    faults = int(strained[: at.level].sum())
    if faults or fit.pattern > _LEAST_PATTERN:
        noise = _white_noise(fit.residuals)
        spread = np.sqrt(fit.prior_covariance.diagonal())
        plain = _Linearised(healthy, optics, fit.state, noise).account(spread, np.zeros(1))
        state = textbook.mean  # The plain fit is bent by any pattern, so it is no place to start.
        for _ in range(2):
            linearised = _Linearised(healthy, optics, state, noise)
            cost, factors, variances = linearised.likeliest_pattern()
            factors = factors.reshape(pattern.shape)
            refit = fitter.fit(replace(healthy, values=healthy.values / factors), _TOLERANCE)
            state = refit.state
        if cost < plain.cost + _COST_OF_A_FAULT * faults:
            fit, pattern = refit, factors
            hidden = np.maximum(variances - fit.covariance.diagonal(), 0)
    prior = Prior(fit.state, fit.covariance + _DOUBT_KEPT**2 * textbook.covariance)
    return Calibration(conditions, prior, pattern, healthy.x_mm, healthy.y_mm, hidden), fit


def _healthy_spread(at: Layout, tilt: float, gain: float, width: float) -> Floats:
    spread: Floats = np.sqrt(Prior.textbook(at).covariance.diagonal())
    spread[at.tilt_x] = spread[at.tilt_y] = tilt
    spread[at.gain], spread[at.width], spread[at.level] = gain, width, 0.3
    return spread


def _white_noise(residuals: Floats) -> float:
    """From second differences, which hold little of a smooth pattern."""
    bends = np.diff(np.diff(residuals, 2, axis=0), 2, axis=1)
    return max(float(np.median(np.abs(bends))) / (6 * 0.6745), LEAST_NOISE)
