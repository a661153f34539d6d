"""Learns how a camera darkens the edges of its picture, together with the machine's own light.

A lens's shading is smooth across the whole area. What a unit does is confined to its spot, and
the optical model knows how the light itself falls off, so the two can be told apart.
"""

import numpy as np

from linelens_plugins.exposure_health.beam import Beams
from linelens_plugins.exposure_health.fitting import Fitter, Prior
from linelens_plugins.exposure_health.maps import Map
from linelens_plugins.exposure_health.module import Module
from linelens_plugins.exposure_health.optics import Optics

_TOLERANCE = 0.05
_LEAST_DARKENING = 0.02
"""The logarithm of centre over corner. Less could as well be the units' own scatter."""


def learn_vignetting(healthy: Map, module: Module, beams: Beams) -> list[float]:
    """The factors of the module's `shading_terms`, or none for a flat field."""
    optics = Optics(module, beams, shaded=True)
    at, prior = optics.layout, Prior.textbook(optics.layout)
    # A start near the answer, or the first steps would give the shading to the units.
    light = optics.render(prior.mean, healthy.x_mm, healthy.y_mm)[0]
    squares = module.shading_terms(healthy.x_mm, healthy.y_mm)[..., 2].ravel()
    excess = np.log(np.maximum(healthy.relative.ravel(), 0.01) / np.maximum(light, 0.01))
    slope, prior.mean[at.level] = np.polyfit(squares, excess, 1)
    bend = slope**2 / 4  # As the cosine's fourth power has it.
    prior.mean[at.shading[2:]] = slope - 0.7 * bend, bend
    factors = Fitter(optics, prior).fit(healthy, _TOLERANCE).state[at.shading]
    return factors.round(6).tolist() if -factors[2:].sum() > _LEAST_DARKENING else []
