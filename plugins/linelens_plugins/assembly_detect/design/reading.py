"""Reads a design file of any kind, with its BOM."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from linelens.sdk import LinelensError, NamedFile
from linelens_plugins.assembly_detect.design import kinds
from linelens_plugins.assembly_detect.design.kicad import read_kicad
from linelens_plugins.assembly_detect.design.model import Design, Part
from linelens_plugins.assembly_detect.placements import Placement, Side, Unit, read_placements
from linelens_plugins.assembly_detect.placements.footprints import block, shape_of
from linelens_plugins.assembly_detect.placements.geometry import placing

_GUESSED_MM = {"resistor": (1.6, 0.8), "capacitor": (1.6, 0.8), "led": (1.6, 0.8)}


def read_design(
    path: Path, side: Side | None = None, bom: Path | None = None, unit: Unit | None = None
) -> Design:
    """`unit` is for a placement file that states none."""
    file = NamedFile.read(path)
    if b"(kicad_pcb" in file.data[:100]:
        design = read_kicad(file.name, file.data.decode(errors="replace"))
    else:
        design = _from_placements(file.name, read_placements(file, unit))
    parts = tuple(part for part in design.parts if side in (None, part.side))
    if not parts:
        raise LinelensError(f"{file.name}: it has no parts" + (f" on the {side}" if side else ""))
    others = tuple(part for part in design.parts if side not in (None, part.side))
    return replace(design, parts=parts, side=side, other_side=others)


def _from_placements(name: str, placements: Sequence[Placement]) -> Design:
    placed = (each for each in placements if kinds.is_part(each.ref, each.value, each.footprint))
    return Design(name, tuple(map(_part, placed)))


def _part(placement: Placement) -> Part:
    names = placement.ref, placement.value, placement.footprint
    named = shape_of(placement.footprint)
    kind = kinds.kind_of(*names, bool(named and named.through_hole))
    shape = named or block(*_GUESSED_MM.get(kind, (2.5, 2.5)))
    part = Part(
        ref=placement.ref,
        side=placement.side,
        body=shape.body,
        extent=shape.extent,
        value=placement.value,
        footprint=placement.footprint,
        fit=placement.fit and not kinds.stays_empty(placement.footprint),
        polarised=kinds.is_polarised(*names, len(shape.pads)),
        kind=kind,
        through_hole=shape.through_hole,
        pads=shape.pads,
        sized_by="name" if named else "guess",
    )
    # The files' y runs up, and their angles anticlockwise.
    degrees = 180 - placement.rotation_deg if placement.from_below else placement.rotation_deg
    origin = placement.x_mm, -placement.y_mm
    return part.moved(placing(origin, -degrees, placement.side == "bottom"))
