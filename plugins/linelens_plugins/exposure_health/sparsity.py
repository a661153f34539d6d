"""The prior that most units are in line, and a few, or all, are far off.

Each unit's departure is Gaussian with a variance of its own, chosen by what the map says of that
unit. How widely healthy units scatter, and what share is faulty, is weighed from the same map.
"""

from collections.abc import Mapping
from itertools import product

import numpy as np
from numpy.typing import NDArray

from linelens_plugins.exposure_health.module import Floats
from linelens_plugins.exposure_health.optics import Layout

_INDEPENDENCE = 0.5
"""Neighbours are judged from the same cells, so each unit counts for less than one witness."""


class Group:
    """One kind of departure, for every unit. Tables map a value to its prior probability."""

    def __init__(
        self,
        members: NDArray[np.intp],
        scatters: Mapping[float, float],
        faults: Mapping[float, float],
        shares: Mapping[float, float],
    ) -> None:
        self.members = members
        """Parameters, as components × units."""
        self._variances = np.array([*scatters, *faults]) ** 2
        cases = list(product(scatters, shares))
        self._mixtures = np.array(
            [
                [(1 - share) * (each == scatter) for each in scatters]
                + [share * odds for odds in faults.values()]
                for scatter, share in cases
            ]
        )
        self._log_odds = np.log([scatters[scatter] * shares[share] for scatter, share in cases])
        self.usual_variance = float(np.exp(self._log_odds) @ self._mixtures @ self._variances)

    def variances(self, precision: Floats, pull: Floats, present: Floats) -> Floats:
        """For each unit, given the precision of the data and their pull on the prior."""
        own, pulls = precision[self.members, self.members], pull[self.members]
        if len(self.members) == 2:  # To the axes of each unit's error ellipse.
            cross = precision[self.members[0], self.members[1]]
            turn = np.arctan2(2 * cross, own[0] - own[1]) / 2
            cos, sin = np.cos(turn), np.sin(turn)
            major = own[0] * cos**2 + own[1] * sin**2 + 2 * cross * cos * sin
            own = np.array([major, own.sum(0) - major])
            pulls = np.array([cos * pulls[0] + sin * pulls[1], cos * pulls[1] - sin * pulls[0]])
        # What the map and the other units say of this one, without its own prior.
        doubt = np.maximum(1 / own - present[self.members], 0)
        spread = doubt[..., None] + self._variances
        cost = ((pulls / own)[..., None] ** 2 / spread + np.log(spread)).sum(0) / 2
        likelihood = np.exp(cost.min(1, keepdims=True) - cost) + 1e-100
        by_case = likelihood @ self._mixtures.T
        log_odds = self._log_odds + _INDEPENDENCE * np.log(by_case).sum(0)
        odds = np.exp(log_odds - log_odds.max())
        weights = (odds / odds.sum() / by_case) @ self._mixtures * likelihood
        return np.asarray(weights @ self._variances)


def groups(at: Layout) -> list[Group]:
    return [
        Group(
            np.array([at.tilt_x, at.tilt_y]),
            scatters={0.001: 0.5, 0.004: 0.1, 0.012: 0.15, 0.024: 0.15, 0.05: 0.1},
            faults={0.15: 0.35, 0.5: 0.62, 1.5: 0.03},
            shares={0.01: 0.6, 0.08: 0.3, 0.3: 0.08, 0.9: 0.02},
        ),
        Group(
            at.gain[None],
            scatters={0.0003: 0.5, 0.0015: 0.1, 0.005: 0.15, 0.01: 0.15, 0.025: 0.09, 0.06: 0.01},
            faults={0.08: 0.6, 0.5: 0.4},
            # Gains are told from the usual one, so most are usual.
            shares={0.005: 0.7, 0.06: 0.28, 0.25: 0.02},
        ),
        Group(
            at.width[None],
            scatters={0.0002: 0.7, 0.003: 0.15, 0.01: 0.1, 0.025: 0.05},
            faults={0.15: 1},
            shares={0.001: 0.97, 0.05: 0.03},
        ),
        Group(np.array([[at.common_width]]), {0.001: 1}, {0.03: 0.3, 0.3: 0.7}, {0.1: 1}),
    ]
