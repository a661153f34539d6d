"""Beam shapes of collimated LEDs, as intensity against angle."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Profile = Callable[[Floats], Floats]


def flat_top(exponent: float) -> Profile:
    return lambda angle: 0.5 ** (angle**exponent)


def with_halo(core: Profile, height: float, width: float) -> Profile:
    return lambda angle: core(angle) + height / (1 + (angle / width) ** 2) ** 2


def with_ring(core: Profile, height: float, radius: float, width: float) -> Profile:
    return lambda angle: core(angle) + height * np.exp(-(((angle - radius) / width) ** 2))


def _raised_cosine(angle: Floats) -> Floats:
    return np.cos(np.minimum(angle / 2.7, 1) * math.pi / 2) ** 4


def _soft_disc(angle: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp((angle - 0.9) / 0.33)))


@dataclass(frozen=True)
class Beam:
    profile: Profile
    """In any unit of angle: it is scaled to the machine's half-angle."""
    aspect: float = 1
    """The long axis over the short one."""
    turn_deg: float = 0
    squareness: float = 0
    """How much further the beam reaches on its diagonals, as the image of a square die does."""

    def intensity(self, across: Floats, up: Floats) -> Floats:
        """At angles in units of the half-angle, as a share of that on the axis."""
        turned = (across + 1j * up) * np.exp(-1j * math.radians(self.turn_deg))
        angle = np.hypot(turned.real / self.aspect**0.5, turned.imag * self.aspect**0.5)
        angle *= 1 + self.squareness / 2 * np.cos(4 * np.angle(turned))
        return self.profile(angle * self._half) / self.profile(np.zeros(1))

    @cached_property
    def _half(self) -> float:
        angles = np.linspace(0, 3, 30_001)
        levels = self.profile(angles)
        return float(angles[np.argmax(levels < levels[0] / 2)])


BEAMS = {
    "lens": Beam(with_halo(flat_top(2.1), 0.02, 2)),
    "gaussian": Beam(flat_top(2)),
    "flat-top": Beam(flat_top(2.4)),
    "tails": Beam(with_halo(flat_top(2.3), 0.08, 2)),
    "ring": Beam(with_ring(flat_top(2.2), 0.015, 2.2, 0.35)),
    "cosine": Beam(_raised_cosine),
    "soft-disc": Beam(_soft_disc),
    "elliptical": Beam(flat_top(2.2), aspect=1.06, turn_deg=25),
    "square": Beam(flat_top(2.2), squareness=0.03),
}
