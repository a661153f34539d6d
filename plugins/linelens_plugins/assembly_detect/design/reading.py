"""Reads a design file of any kind, with its BOM."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from linelens.sdk import LinelensError, NamedFile
from linelens_plugins.assembly_detect.design import kinds
from linelens_plugins.assembly_detect.design.bom import Entry, apply_bom, read_bom
from linelens_plugins.assembly_detect.design.kicad import read_kicad
from linelens_plugins.assembly_detect.design.model import Design, Part
from linelens_plugins.assembly_detect.design.panels import number_boards
from linelens_plugins.assembly_detect.placements import Placement, Side, Unit, read_placements
from linelens_plugins.assembly_detect.placements.footprints import block, shape_of
from linelens_plugins.assembly_detect.placements.geometry import placing

_UNREAD = (".kicad_pro", ".kicad_sch", ".kicad_mod", ".brd", ".pcbdoc", ".zip", ".gbr", ".pdf")
_GUESSED_MM = {"resistor": (1.6, 0.8), "capacitor": (1.6, 0.8), "led": (1.6, 0.8)}


def read_design(
    path: Path, side: Side | None = None, bom: Path | None = None, unit: Unit | None = None
) -> Design:
    """`unit` is for a placement file that states none."""
    file = NamedFile.read(path)
    entries = read_bom(NamedFile.read(bom)) if bom else {}
    if file.data.lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(b"(kicad_pcb"):
        design = read_kicad(file)
    elif path.suffix.casefold() in _UNREAD:
        raise LinelensError(
            f"{file.name}: this is neither a KiCad board (.kicad_pcb) nor a placement file. "
            "Export a pick-and-place file from the design tool"
        )
    else:
        placements = read_placements(file, unit, side)
        design = Design(file.name, tuple(_parts(placements, entries)))
    parts = number_boards(apply_bom(design.parts, entries, bom.name) if bom else design.parts)
    shown = tuple(part for part in parts if side in (None, part.side))
    if not shown:
        raise LinelensError(f"{file.name}: it has no parts" + (f" on the {side}" if side else ""))
    others = tuple(part for part in parts if side not in (None, part.side))
    return replace(design, parts=shown, side=side, other_side=others)


def _parts(placements: Sequence[Placement], entries: Mapping[str, Entry]) -> Iterator[Part]:
    for placement in placements:
        entry = entries.get(placement.ref.casefold())
        if entry and entry.footprint and not shape_of(placement.footprint):
            placement = placement.model_copy(update={"footprint": entry.footprint})
        if kinds.is_part(placement.ref, placement.value, placement.footprint):
            yield _part(placement)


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
    degrees = placement.seen_rotations()[0]
    degrees = degrees if placement.side == "top" else 180 - degrees
    origin = placement.x_mm, -placement.y_mm
    return part.moved(placing(origin, -degrees, placement.side == "bottom"))
