"""Tells a file's unit by whether its parts would then fit between each other, and on a board."""

from collections.abc import Sequence

import numpy as np

from linelens.sdk import LinelensError
from linelens_plugins.assembly_detect.placements.columns import MM_PER
from linelens_plugins.assembly_detect.placements.footprints import shape_of
from linelens_plugins.assembly_detect.placements.model import Unit

_LEAST_PLACES, _MOST_TRIED = 4, 300
_NARROWEST_MM, _LEAST_SPAN_MM, _MOST_SPAN_MM = 0.5, 4, 1500
# The usual gap from a part's centre to the nearest other, in widths of the part.
_LEAST_ROOM, _MOST_USUAL_ROOM = 0.6, 25
GIVE_A_UNIT = "Give mm, mil or inch, with `--unit`, `expect.unit` or `--set unit=`"


def choose_unit(
    places: Sequence[tuple[float, float, str]], given: Unit | None, usual: Sequence[Unit]
) -> Unit:
    """`places` are the x, y and footprint of each part of one side, in the file's own numbers.

    `usual` are the units in which its design tool writes, the likeliest first.
    """
    if len(unique := {(x, y): name for x, y, name in places}) < _LEAST_PLACES:
        if unit := given or next(iter(usual), None):
            return unit
        raise LinelensError(f"the file states no unit. {GIVE_A_UNIT}")
    spots = np.array(list(unique))
    step = len(spots) // _MOST_TRIED + 1
    gaps = [np.partition(np.hypot(*(spots - spot).T), 1)[1] for spot in spots[::step]]
    shapes = map(shape_of, list(unique.values())[::step])
    widths = [min(shape.body.sides) if shape else _NARROWEST_MM for shape in shapes]
    room, span = np.median(np.divide(gaps, widths)), np.ptp(spots, axis=0).max()
    possible = [
        unit
        for unit, mm in MM_PER.items()
        if room * mm >= _LEAST_ROOM and _LEAST_SPAN_MM <= span * mm <= _MOST_SPAN_MM
    ]
    if given and given not in possible:
        hint = f"; it seems to be in {possible[0]}" if possible else ""
        raise LinelensError(
            f"the unit cannot be {given}: the parts would span {span * MM_PER[given]:,.1f} mm{hint}"
        )
    # A sparse board in millimetres must not be taken for a small one in mil.
    likely = [each for each in possible if room * MM_PER[each] <= _MOST_USUAL_ROOM or each == "mm"]
    chosen = [unit for unit in usual if unit in possible] or (likely if len(likely) == 1 else [])
    if unit := given or next(iter(chosen), None):
        return unit
    raise LinelensError(f"the file states no unit, and its parts do not tell. {GIVE_A_UNIT}")
