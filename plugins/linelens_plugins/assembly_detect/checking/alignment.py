"""Lays a design over the parts that were seen, at any angle and scale. Places are complex."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from linelens_plugins.assembly_detect.boxes import Indexes

Places = NDArray[np.complex128]
Pairings = NDArray[np.bool_]

LEAST_MATCHED = 3

_PLACES_TO_PAIR, _PAIRS_TO_TRY, _MOST_GUESSES = 10, 12, 200_000
_PROBES, _GUESSES_TO_REFINE = 24, 6
_GOOD_ENOUGH = 0.8
_MOST_CELLS = 1024


@dataclass(frozen=True)
class Pose:
    origin: complex
    unit: complex
    """One millimetre along the design's x: its length in pixels, and its bearing."""
    matched: int
    error: float

    def to_picture(self, design: Places) -> Places:
        return self.origin + design * self.unit


def align(design: Places, seen: Places, may_be: Pairings, reach: float) -> Pose | None:
    """The pose that puts most places within `reach` pixels of something that they `may_be`.

    Two places and two sightings fix a pose, so poses are guessed from pairs, rarest parts first.
    None unless half of the design is found.
    """
    choices = may_be.sum(1)
    usable = np.flatnonzero(choices)
    if len(usable) < LEAST_MATCHED:
        return None
    probes = usable[:: len(usable) // _PROBES + 1]
    chart = _Chart(seen, may_be[probes], reach)
    best = None
    for first, second in _pairs(design, choices):
        starts, ends = np.meshgrid(seen[may_be[first]], seen[may_be[second]])
        step = starts.size // _MOST_GUESSES + 1
        units = (ends - starts).ravel()[::step] / (design[second] - design[first])
        origins = starts.ravel()[::step] - design[first] * units
        apart = abs(units * (design[second] - design[first])) > 2 * reach
        hits = chart.hits(origins[:, None] + units[:, None] * design[probes]) * apart
        for guess in np.argsort(-hits, kind="stable")[:_GUESSES_TO_REFINE]:
            pose = _refine(Pose(origins[guess], units[guess], 0, 0), design, seen, may_be, reach)
            if pose and (not best or (pose.matched, -pose.error) > (best.matched, -best.error)):
                best = pose
        if best and best.matched >= _GOOD_ENOUGH * len(design):
            break
    return best if best and 2 * best.matched >= len(design) else None


class _Chart:
    """For each probe, a grid that says where something that it may be is near."""

    def __init__(self, seen: Places, may_be: Pairings, reach: float) -> None:
        self._cell = max(
            reach / 1.5, np.ptp(seen.real) / _MOST_CELLS, np.ptp(seen.imag) / _MOST_CELLS
        )
        self._corner = complex(seen.real.min(), seen.imag.min()) - 2.5 * self._cell * (1 + 1j)
        x, y = self._cells(seen)
        self._near = np.zeros((len(may_be), x.max() + 3, y.max() + 3), bool)
        probe, sighting = np.nonzero(may_be)
        for right, up in np.ndindex(3, 3):
            self._near[probe, x[sighting] + right - 1, y[sighting] + up - 1] = True

    def hits(self, places: Places) -> Indexes:
        probes, columns, rows = self._near.shape
        x, y = self._cells(places)
        near = self._near[np.arange(probes), x.clip(0, columns - 1), y.clip(0, rows - 1)]
        return np.asarray(near.sum(1))

    def _cells(self, places: Places) -> tuple[Indexes, Indexes]:
        cells = (places - self._corner) / self._cell
        return cells.real.astype(np.int64), cells.imag.astype(np.int64)


def _pairs(design: Places, choices: Indexes) -> list[tuple[int, int]]:
    """Far apart, since a short baseline gives a poor angle."""
    rarest = np.lexsort((-abs(design - design.mean()), choices))
    chosen = rarest[choices[rarest] > 0][:_PLACES_TO_PAIR].tolist()
    pairs = [(a, b) for a, b in combinations(chosen, 2) if design[a] != design[b]]
    return sorted(pairs, key=lambda pair: -abs(design[pair[0]] - design[pair[1]]))[:_PAIRS_TO_TRY]


def _refine(
    pose: Pose, design: Places, seen: Places, may_be: Pairings, reach: float
) -> Pose | None:
    """Least squares, without the strays: a shifted part must not pull the board after it."""
    for _ in range(4):
        gaps = np.where(may_be, abs(pose.to_picture(design)[:, None] - seen), np.inf)
        nearest, gap = gaps.argmin(1), gaps.min(1)
        matched = (gap <= reach) & (gaps.argmin(0)[nearest] == np.arange(len(design)))
        if matched.sum() < LEAST_MATCHED:
            return None
        steady = matched & (gap <= max(2.5 * np.median(gap[matched]), reach / 10))
        source, target = design[steady], seen[nearest[steady]]
        if not (spread := source - source.mean()).any():
            return None
        unit = np.vdot(spread, target) / np.vdot(spread, spread)
        origin = target.mean() - unit * source.mean()
        pose = Pose(origin, unit, int(matched.sum()), float(gap[matched].mean()))
    return pose
