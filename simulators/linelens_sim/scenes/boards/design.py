"""A board's design, and what an assembler makes of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linelens_sim.scenes.boards.parts import CHIPS, LEADED, Leaded, Part

FAULTS = ("missing", "wrong-part", "shifted", "rotated", "reversed", "extra")

_LENGTH_MM, _WIDTH_MM = (72, 86), (48, 56)
_GAP_MM = 2.0
_TRIES = 150
# How far a good part strays, as standard deviations, and how far a bad one does.
_PLAY_MM, _PLAY_DEG = 0.05, 1.5
_SHIFT_MM, _TURN_DEG = (1.0, 2.2), (30, 90)


@dataclass(frozen=True)
class Site:
    ref: str
    part: Part
    place: complex
    """In millimetres from the board's centre."""
    degrees: float
    fit: bool = True


@dataclass(frozen=True)
class Design:
    length: float
    width: float
    sites: tuple[Site, ...]
    artwork: int
    """The seed of its colours, tracks and print."""

    def placements(self) -> list[dict[str, Any]]:
        """As a pick-and-place file lists them, from the lower left corner."""
        return [
            {
                "ref": site.ref,
                "value": site.part.value,
                "footprint": site.part.footprint,
                "x_mm": round(site.place.real + self.length / 2, 3),
                "y_mm": round(site.place.imag + self.width / 2, 3),
                "rotation_deg": site.degrees,
                "fit": site.fit,
            }
            for site in self.sites
        ]


def new_design(rng: np.random.Generator) -> Design:
    """One or two of each part where there is room, and one place that is not to be fitted."""
    length, width = round(rng.uniform(*_LENGTH_MM)), round(rng.uniform(*_WIDTH_MM))
    parts = sorted((*CHIPS, *LEADED), key=lambda part: -part.reach)
    parts += [LEADED[index] for index in rng.permutation(len(LEADED))] + [*CHIPS[2:], *LEADED]
    sites: list[Site] = []
    counts: Counter[str] = Counter()
    for part in parts:
        room = np.array([length, width]) / 2 - part.reach - _GAP_MM
        places = (rng.uniform(-room, room, (_TRIES, 2)) @ np.array([1, 1j])).round(2)
        for site in sites:
            places = places[abs(places - site.place) > part.reach + site.part.reach + _GAP_MM]
        if len(places):
            counts[part.prefix] += 1
            ref = f"{part.prefix}{counts[part.prefix]}"
            sites.append(Site(ref, part, complex(places[0]), 90 * int(rng.integers(4))))
    spare = rng.choice([index for index, site in enumerate(sites) if site.part in LEADED])
    sites[spare] = replace(sites[spare], fit=False)
    return Design(length, width, tuple(sites), int(rng.integers(2**32)))


def can_have(site: Site, fault: str) -> bool:
    return site.fit != (fault == "extra") and (site.part.polarised or fault != "reversed")


def assemble(site: Site, fault: str | None, rng: np.random.Generator) -> Site | None:
    """What ends up at `site`. A part with no polarity goes in either way round."""
    if fault == "missing" or not (site.fit or fault):
        return None
    part, place = site.part, site.place + complex(*rng.normal(0, _PLAY_MM, 2))
    degrees = site.degrees + rng.normal(0, _PLAY_DEG)
    if fault == "reversed" or (not part.polarised and rng.random() < 0.5):
        degrees += 180
    if fault == "wrong-part":
        family: Sequence[Part] = LEADED if isinstance(part, Leaded) else CHIPS
        others = sorted(family, key=lambda other: abs(other.reach - part.reach))
        part = [other for other in others if other != part][rng.integers(2)]
    elif fault == "shifted":
        place += rng.uniform(*_SHIFT_MM) * np.exp(2j * np.pi * rng.random())
    elif fault == "rotated":
        degrees += rng.uniform(*_TURN_DEG) * rng.choice((-1, 1))
    return Site(site.ref, part, place, degrees)
