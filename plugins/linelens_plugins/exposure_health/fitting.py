"""Fits the optical model to one map: Gauss-Newton steps on the posterior, under a sparse prior."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import lapack

from linelens_plugins.exposure_health import sparsity
from linelens_plugins.exposure_health.maps import Map
from linelens_plugins.exposure_health.module import Floats
from linelens_plugins.exposure_health.optics import Layout, Optics

_USUAL_NOISE = 0.003
_USUAL_NOISE_CELLS = 4
"""The usual noise counts for as much as so many cells."""
LEAST_NOISE = 0.0008
"""The model's own error: a map with no noise gets no narrower intervals than this gives."""
_FIRST_GUESS_ERROR = 0.01
_MAX_STEPS = 25
_SHADING_SPREADS = (0.02, 0.02, 0.1, 0.02)
"""About a first guess at a lens's vignetting, whose middle may lie a little off the area's."""


@dataclass(frozen=True)
class Prior:
    """What is known before a map is seen. Any unit may depart from it."""

    mean: Floats
    covariance: Floats

    @classmethod
    def textbook(cls, at: Layout) -> "Prior":
        spread = np.zeros(at.size)
        spread[at.ellipse], spread[at.square], spread[at.shape] = 0.04, 0.01, 1
        spread[at.common_width] = 0.08
        spread[at.shading] = _SHADING_SPREADS[: len(at.shading)]
        return cls(np.zeros(at.size), np.diag(spread**2))


@dataclass(frozen=True)
class Fit:
    state: Floats
    residuals: Floats
    """Rows × columns, as shares of the map's mean."""
    noise: float
    settled: bool
    variances: Floats
    """Of each parameter's departure from the prior."""
    prior_covariance: Floats
    """With those added."""
    precision: Floats
    """Of the difference between what the map alone says and the prior's mean."""
    pull: Floats
    """That difference, times its precision."""

    @property
    def covariance(self) -> Floats:
        prior = self.prior_covariance
        return prior - prior @ self.precision @ prior

    @cached_property
    def pattern(self) -> float:
        """The size of what neighbouring residuals share beyond chance. Noise has none."""
        left, cells = self.residuals, self.residuals.size
        shared = max(abs(np.vdot(each[1:], each[:-1])) for each in (left, left.T))
        return math.sqrt(max(shared - 4 * np.vdot(left, left) / math.sqrt(cells), 0) / cells)


class Fitter:
    def __init__(self, optics: Optics, prior: Prior) -> None:
        self._optics, self._prior = optics, prior
        at = optics.layout
        self._groups = sparsity.groups(at)
        self._usual_variances = np.zeros(at.size)
        for group in self._groups:
            self._usual_variances[group.members] = group.usual_variance
        self._usual_variances[at.level] = 0.3**2
        self._longest_step = np.ones(at.size)
        self._longest_step[[*at.width, at.common_width, *at.ellipse, *at.square]] = 0.15
        self._longest_step[at.shape] = 4
        self._steepening = np.zeros(at.size)
        self._steepening[[at.level, at.common_width]] = 1, -2
        self._steepening[at.shape] = optics.beams.steepening()
        # Once it has freed so large a block, glibc stops giving a fit's arrays back to the system
        # after every map. Getting them anew took a fifth of the time.
        np.empty(1 << 20)
        self._guesser = lru_cache(maxsize=4)(self._linear_guesser)

    def fit(self, measured: Map, tolerance: float = 1) -> Fit:
        """A step that moves the map by less than `tolerance` times its noise is the last."""
        prior, readings = self._prior, measured.relative.ravel()
        # Noise lies between a share of each reading and a share of the mean.
        weights = np.sqrt(2 / (readings**2 + 1))
        healthy, guesser = self._guesser(tuple(measured.x_mm), tuple(measured.y_mm))
        state = prior.mean + self._shortened(guesser @ (readings - healthy))
        variances, noise = self._usual_variances.copy(), _USUAL_NOISE
        precision = pull = np.empty(0)
        of_units = slice(self._optics.layout.level)
        for count in range(_MAX_STEPS):
            predicted, jacobian = self._optics.render(state, measured.x_mm, measured.y_mm)
            jacobian *= weights
            misfit = (readings - predicted) * weights
            # Far from the answer, the linear model is itself a source of error.
            noise = max(noise, 0.1 * _rms(misfit))
            curvature = jacobian @ jacobian.T
            damping = 0.02 * (noise / self._longest_step) ** 2 + 1e-10 * curvature.diagonal()
            doubt = _invert(curvature, damping)
            offset = state - prior.mean + doubt @ (jacobian @ misfit)
            steeper = doubt @ self._steepening

            for _ in range(2):
                for group in self._groups if len(pull) else ():
                    variances[group.members] = group.variances(precision, pull, variances)
                precision = _invert(noise**2 * doubt + prior.covariance, variances)
                pull = precision @ offset
                seen = variances * precision.diagonal()
                # The posterior's peak favours a steep beam, which needs smaller departures. This
                # term, from integrating over the units, takes that bias away. It is capped by the
                # departures that are there, since their variances start far too wide.
                bias = min(seen[of_units].sum(), 1.5 * (variances * pull**2)[of_units].sum())
                pull -= bias * noise**2 * (precision @ steeper)
                step = prior.mean + prior.covariance @ pull + variances * pull - state
                moved = step @ jacobian
                used = float(seen.sum() + np.vdot(prior.covariance, precision))
                assumed, noise = noise, _noise(misfit - moved, used)

            state = state + self._shortened(step)
            steady = _rms(moved) < tolerance * noise and abs(noise / assumed - 1) < 0.05
            if settled := count > 0 and steady:
                break
        residuals = ((misfit - moved) / weights).reshape(measured.values.shape)
        covariance = prior.covariance + np.diag(variances)
        return Fit(state, residuals, noise, settled, variances, covariance, precision, pull)

    def _shortened(self, step: Floats) -> Floats:
        return step / max(1, float(np.abs(step / self._longest_step).max()))

    def _linear_guesser(
        self, x_mm: tuple[float, ...], y_mm: tuple[float, ...]
    ) -> tuple[Floats, Floats]:
        """The healthy map and the first step from it, which all maps of these cells share."""
        healthy, jacobian = self._optics.render(self._prior.mean, np.array(x_mm), np.array(y_mm))
        spread = (self._prior.covariance + np.diag(self._usual_variances)) @ jacobian
        system = spread @ jacobian.T + _FIRST_GUESS_ERROR**2 * np.eye(len(spread))
        return healthy, np.linalg.inv(system) @ spread


def _rms(values: Floats) -> float:
    return math.sqrt(values @ values / len(values))


def _noise(residuals: Floats, parameters_used: float) -> float:
    squares = residuals @ residuals + _USUAL_NOISE_CELLS * _USUAL_NOISE**2
    freedom = max(len(residuals) - parameters_used, 0) + _USUAL_NOISE_CELLS
    return max(math.sqrt(squares / freedom), LEAST_NOISE)


def _invert(matrix: Floats, diagonal: Floats) -> Floats:
    """Of a positive definite sum, faster than the general routine. `matrix` is overwritten."""
    matrix.flat[:: len(matrix) + 1] += diagonal
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    return np.asarray(root.T @ root)
