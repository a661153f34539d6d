"""Checks a design and a BOM as they are dropped in, long before anything is taught."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linelens.sdk import Landmark, LinelensError, NamedFile, Reading
from linelens_plugins.assembly_detect.design import Part, read_design
from linelens_plugins.assembly_detect.design.bom import read_bom
from linelens_plugins.assembly_detect.placements.units import GIVE_A_UNIT


def read_files(options: Mapping[str, Any]) -> Reading:
    summaries, bom = {}, Path(options["bom"]) if "bom" in options else None
    if bom:
        entries = read_bom(NamedFile.read(bom)).values()
        empty = sum(not entry.fit for entry in entries)
        summaries["bom"] = f"{len(entries)} parts" + f", {empty} not to be fitted" * (empty > 0)
    if "design" not in options:
        return Reading(summaries)
    try:
        design = read_design(Path(options["design"]), options.get("side"), bom, options.get("unit"))
    except LinelensError as error:
        advice = "Choose the unit, and then give the file again"
        raise LinelensError(str(error).replace(GIVE_A_UNIT, advice)) from None
    sides = sorted(Counter(part.side for part in design.parts).items(), reverse=True)
    summaries["design"] = ", ".join(f"{count} parts on the {side}" for side, count in sides)
    # An anchor is named by its reference alone, which on a panel means the first that has it.
    firsts = {(part.side, part.ref): part for part in reversed(design.parts)}
    return Reading(summaries, [*map(_landmark, reversed(firsts.values()))])


def _landmark(part: Part) -> Landmark:
    mirror = -1 if part.side == "bottom" else 1
    corners = [(round(mirror * x, 2), round(y, 2)) for x, y in part.body.corners().tolist()]
    return Landmark(part.ref, corners, f"{part.value} {part.footprint}".strip(), part.side)
