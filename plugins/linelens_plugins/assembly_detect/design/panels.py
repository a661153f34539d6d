"""Tells which board of a panel each part is on, where references repeat from board to board."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from linelens_plugins.assembly_detect.design.model import Part

_Spots = NDArray[np.complex128]

_SAME_PLACE_MM = 0.1
_MOST_BOARDS = 200


def number_boards(parts: Sequence[Part]) -> list[Part]:
    """From 1, in the design's reading order. Boards may be turned to each other."""
    numbered = list(parts)
    for side in {part.side for part in parts}:
        twins: dict[str, list[int]] = defaultdict(list)
        for at, part in enumerate(parts):
            if part.side == side:
                twins[part.ref].append(at)
        count = Counter(map(len, twins.values())).most_common(1)[0][0]
        groups = [group for group in twins.values() if len(group) == count]
        if not 1 < count <= _MOST_BOARDS:
            continue
        spots = np.array([[complex(*parts[at].origin) for at in group] for group in groups])
        turns = np.exp(1j * np.radians([parts[at].body.angle_deg for at in groups[0]]))
        orders = np.array([_order(spots[0], turns, each) for each in spots])
        middles = np.take_along_axis(spots, orders, 1).mean(0)
        rows = np.rint((middles.imag - middles.imag.min()) / _row_height(middles))
        for number, board in enumerate(np.lexsort((middles.real, rows)).tolist(), 1):
            for group, order in zip(groups, orders, strict=True):
                numbered[group[order[board]]] = replace(parts[group[order[board]]], board=number)
    return numbered


def _order(anchors: _Spots, turns: _Spots, spots: _Spots) -> NDArray[np.intp]:
    """For each anchor, the spot that lies to it as every other anchor's does to that."""
    offsets = (spots - anchors[:, None]) / turns[:, None]
    for offset in sorted(offsets[0], key=abs):
        misses = abs(offsets - offset)
        if misses.min(1).max() < _SAME_PLACE_MM:
            return np.asarray(misses.argmin(1))
    return np.arange(len(spots))


def _row_height(middles: _Spots) -> float:
    gaps = abs(middles - middles[:, None])
    return float(gaps[gaps > 0].min(initial=np.ptp(middles.imag) + 1))
