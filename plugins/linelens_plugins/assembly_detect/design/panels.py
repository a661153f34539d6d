"""A panel's design, in which references repeat from board to board."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linelens_plugins.assembly_detect.design.model import Artwork, Design, Part
from linelens_plugins.assembly_detect.placements.geometry import Points

_Spots = NDArray[np.complex128]

_SAME_PLACE_MM, _AROUND_MM = 0.1, 2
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


def one_board(design: Design) -> tuple[Design, list[Points]]:
    """The first board of a panel, and the pose that leads from it to each board.

    A design whose boards are not all alike stays whole, so that none of its parts goes unchecked.
    """
    everything = design.parts + design.other_side
    boards: dict[int, dict[tuple[str, str], Part]] = defaultdict(dict)
    for part in everything:
        boards[part.board][part.side, part.ref] = part
    first = boards[1]
    if len(boards) == 1 or any(_bill(each) != _bill(first) for each in boards.values()):
        return design, []
    poses = [_pose(first, boards[number]) for number in sorted(boards)]
    corners = np.concatenate([part.extent.corners() for part in first.values()])
    low, high = corners.min(0) - _AROUND_MM, corners.max(0) + _AROUND_MM

    def on_it(points: ArrayLike) -> bool:
        return bool(((low < points) & (points < high)).all())

    artwork = {
        side: Artwork(
            tuple(pad for pad in each.pads if on_it(pad.box.centre)),
            tuple(stroke for stroke in each.silkscreen if on_it(stroke.points)),
        )
        for side, each in design.artwork.items()
    }
    parts, others = (
        tuple(part for part in some if part.board == 1)
        for some in (design.parts, design.other_side)
    )
    return replace(design, parts=parts, other_side=others, artwork=artwork, outline=None), poses


def _bill(board: Mapping[tuple[str, str], Part]) -> dict[tuple[str, str], tuple[object, ...]]:
    return {key: (it.value, it.footprint, it.fit) for key, it in board.items()}


def _pose(first: Mapping[tuple[str, str], Part], other: Mapping[tuple[str, str], Part]) -> Points:
    key, part = next(iter(first.items()))
    way = 1j ** ((other[key].body.angle_deg - part.body.angle_deg) / 90)
    move = complex(*other[key].origin) - way * complex(*part.origin)
    return np.array([(way.real, -way.imag, move.real), (way.imag, way.real, move.imag), (0, 0, 1)])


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
