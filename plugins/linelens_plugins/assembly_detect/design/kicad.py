"""Reads a KiCad board, of any version from 4 on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from linelens.sdk import LinelensError, NamedFile, decode_text
from linelens_plugins.assembly_detect.design import kinds
from linelens_plugins.assembly_detect.design.kicad_shapes import outline, strokes
from linelens_plugins.assembly_detect.design.model import Artwork, Design, Part, Stroke
from linelens_plugins.assembly_detect.design.sexpressions import (
    Node,
    child,
    children,
    numbers,
    parse,
)
from linelens_plugins.assembly_detect.placements import MOST_PLACEMENTS, Side
from linelens_plugins.assembly_detect.placements.columns import fitted_by_fields
from linelens_plugins.assembly_detect.placements.footprints import shape_of
from linelens_plugins.assembly_detect.placements.geometry import (
    Box,
    Pad,
    Points,
    box_around,
    placing,
)

_LETTER: Mapping[Side, str] = {"top": "F", "bottom": "B"}
_FARTHEST_MM = 10_000
_COURTYARD_MARGIN_MM = 0.25


def read_kicad(file: NamedFile) -> Design:
    try:
        return _design(file.name, parse(decode_text(file.data)))
    except LinelensError as error:
        raise error.under(f"{file.name}: ") from None
    except (ValueError, IndexError, TypeError, AttributeError, ArithmeticError) as error:
        problem = f"it is damaged, or not as KiCad writes a board ({error})"
        raise LinelensError(f"{file.name}: {problem}") from None


def _design(name: str, board: Node) -> Design:
    # Up to KiCad 5 a copper layer goes by the name that its user gave it. The front is number 0.
    front = {"F.Cu", *(layer[1] for layer in children(child(board, "layers"), "0"))}
    drawn = list(strokes(board))
    parts: list[Part] = []
    metal: dict[Side, list[Pad]] = {"top": [], "bottom": []}
    for node in children(board, "module", "footprint"):
        x, y, angle = [*numbers(node, "at"), 0.0][:3]
        place = placing((x, y), -angle)
        own, pads = list(strokes(node)), list(_pads(node, angle))
        drawn += [(layer, replace(each, points=place(each.points))) for layer, each in own]
        for pad, sides in pads:
            for side in sides:
                metal[side].append(pad.moved(place))
        side = "top" if child(node, "layer")[0] in front else "bottom"
        if part := _part(node, side, [pad for pad, sides in pads if side in sides], own):
            parts.append(part.moved(place))
    if len(parts) > MOST_PLACEMENTS:
        raise LinelensError(f"it has {len(parts):,} parts; up to {MOST_PLACEMENTS:,} fit")
    spots = [each.points for _, each in drawn] + [part.extent.corners() for part in parts]
    spots += [pad.box.corners() for pads_of_side in metal.values() for pad in pads_of_side]
    if spots and not abs(np.vstack(spots)).max() < _FARTHEST_MM:
        raise ValueError(f"something lies over {_FARTHEST_MM:,} mm from the origin")
    artwork = {
        side: Artwork(tuple(metal[side]), tuple(_on(drawn, f"{letter}.SilkS")))
        for side, letter in _LETTER.items()
    }
    return Design(name, tuple(parts), None, outline(_on(drawn, "Edge.Cuts")), artwork)


def _on(drawn: Sequence[tuple[str, Stroke]], layer: str) -> list[Stroke]:
    return [stroke for name, stroke in drawn if name == layer]


def _pads(footprint: Node, footprint_angle: float) -> Iterator[tuple[Pad, list[Side]]]:
    """Each pad in its footprint's axes, and the sides on which it shows."""
    for node in children(footprint, "pad"):
        x, y, angle = [*numbers(node, "at"), 0.0][:3]
        length, width = numbers(node, "size")[:2]
        drill = min(numbers(node, "drill"), default=0.0) if "thru_hole" in node[2] else 0.0
        layers = set(child(node, "layers"))
        sides = [
            side
            for side, letter in _LETTER.items()
            if drill or layers & {f"{letter}.Mask", f"{letter}.Cu", "*.Mask", "F&B.Mask"}
        ]
        # A pad's angle includes its footprint's, though its place does not.
        box = Box((x, y), length, width, footprint_angle - angle)
        name = "" if node[2] in ("np_thru_hole", "connect") else node[1]
        yield Pad(name, box, node[3] in ("circle", "oval"), drill), sides


def _part(
    node: Node, side: Side, pads: Sequence[Pad], drawn: Sequence[tuple[str, Stroke]]
) -> Part | None:
    """In the footprint's own axes. None for what is only copper or print."""
    fields = {each[1].casefold(): each[2] for each in children(node, "fp_text", "property")}
    ref, value = fields.get("reference", ""), fields.get("value", "")
    footprint = node[1].rpartition(":")[2]
    flags = child(node, "attr")
    pins = [pad for pad in pads if pad.name]
    copper_only = child(node, "net_tie_pad_groups") or "board_only" in flags
    if not pins or copper_only or not kinds.is_part(ref, value, footprint):
        return None
    # Thermal vias do not make a part a through-hole one, nor do a socket's shield pins.
    surface = {pad.name for pad in pins if not pad.drill}
    through_hole = len({pad.name for pad in pins} - surface) > len(surface)
    body, from_drawing = _body(footprint, pads, drawn, _LETTER[side])
    kind = kinds.kind_of(ref, value, footprint, through_hole)
    names = {pad.name for pad in pins}
    first = (pad.box.centre for name in ("1", "A1") for pad in pins if pad.name == name)
    return Part(
        ref=ref,
        side=side,
        body=body,
        extent=box_around([body.corners(), *(pad.box.corners() for pad in pads)]),
        value=value,
        footprint=footprint,
        fit="dnp" not in flags and fitted_by_fields(fields) and not kinds.stays_empty(footprint),
        polarised=kinds.is_polarised(ref, value, footprint, len(names)),
        kind=kind,
        through_hole=through_hole,
        pads=tuple(pads),
        pin1=next(first, None),
        sized_by="drawing" if from_drawing else "name",
    )


def _body(
    footprint: str, pads: Sequence[Pad], drawn: Sequence[tuple[str, Stroke]], letter: str
) -> tuple[Box, bool]:
    """From the best source that the footprint has, and whether that was a drawing."""
    copper = box_around(pad.box.corners() for pad in pads)

    def around(layer: str) -> Box | None:
        points: list[Points] = [each.points for each in _on(drawn, f"{letter}.{layer}")]
        box = box_around(points) if points else None
        # A mark for pin 1 is no outline.
        large = box and box.length * box.width > 0.15 * copper.length * copper.width
        return box if large else None

    if fab := around("Fab"):
        return fab, True
    shape = shape_of(footprint)
    if shape and not any(pad.drill for pad in pads):
        sides = sorted((shape.body.length, shape.body.width), reverse=copper.length > copper.width)
        if len(pads) <= 2 or abs(sides[0] - sides[1]) < 0.1:
            return Box(copper.centre, sides[0], sides[1]), False
    if silk := around("SilkS"):
        leads = [pad.box.corners() for pad in pads if pad.drill and len(pads) > 3]
        return box_around([silk.corners(), *leads]), True
    if court := around("CrtYd"):
        length, width = (max(side - 2 * _COURTYARD_MARGIN_MM, side / 2) for side in court.sides)
        return Box(court.centre, length, width), True
    return copper, True
