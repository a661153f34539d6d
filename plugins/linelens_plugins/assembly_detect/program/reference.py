"""From one good photo, and the design if there is one, to a program that is yet to be proven."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from linelens.sdk import Picture, Sighting
from linelens_plugins.assembly_detect.boxes import Floats
from linelens_plugins.assembly_detect.design.laying import LaidPart, Laying
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.comparing import PARTS_FILE, SHIPPED, SURFACE_FILE
from linelens_plugins.assembly_detect.program.finding import FoundPart, find_parts
from linelens_plugins.assembly_detect.program.model import (
    OUT_OF_VIEW,
    SURFACE_LIMIT,
    Mask,
    Part,
    Plan,
    Program,
    surface_cells,
)

# Pixels a millimetre: a chip's code is read from 20, and a bridge at 0.5 mm pitch shows from 14.
_PARTS_SCALE, _SURFACE_SCALE, _LEAST_SCALE = 22, 14, 8
_SMALLEST_PART_PIXELS = 16
_UNSCALED_AREAS = (120_000, 1_000_000)
_MOST_ENLARGED, _MOST_PIXELS = 2.5, 30e6
_WHOLE_PICTURE = 0.9
_MARGIN = 12
_TALL_MM, _SURE = 5, 0.75
LACKING = "the taught board lacks it"
_CHIPS = ("resistor", "capacitor")
_ABSENT = {
    "absent": LACKING,
    "out-of-view": OUT_OF_VIEW,
}


def draft_program(
    photo: Picture, mask: Mask, name: str, laying: Laying | None, megapixels: float, alone: bool
) -> Program:
    """`mask` is the board. If it is `alone` and fills the photo, the whole picture is judged."""
    if laying:
        mask, px_per_mm = _with_the_design(mask, laying), laying.px_per_mm
        parts = [_designed(each, px_per_mm) for each in laying.parts]
    else:
        found = find_parts(photo, mask)
        area = np.count_nonzero(mask)
        px_per_mm = (
            found.px_per_mm or _SURFACE_SCALE * (area / np.clip(area, *_UNSCALED_AREAS)) ** 0.5
        )
        parts = _numbered([it for it in found.parts if it.confidence > _SURE], px_per_mm)
    fixed = alone and bool(mask.mean() > _WHOLE_PICTURE)
    zoom = _zoom(px_per_mm, parts, int(mask.sum()))
    cut_out = _cut_out(np.ones_like(mask) if fixed else mask, zoom, fixed)
    reference = cut_out.straighten(photo)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    mask = (
        cv2.warpAffine(mask.astype(np.uint8) | fixed, cut_out.pose[:2], cut_out.size, flags=flags)
        > 0
    )
    px_per_mm *= zoom
    surface_zoom = min(
        1, _SURFACE_SCALE / px_per_mm, (megapixels * 1e6 / np.count_nonzero(mask)) ** 0.5
    )
    plan = Plan(
        frame_size=(round(photo.shape[1] * zoom), round(photo.shape[0] * zoom)),
        to_photo=cut_out.pose.tolist(),
        px_per_mm=px_per_mm,
        designed=laying is not None,
        surface_limit=SURFACE_LIMIT,
        fixed=fixed,
        parts=[_moved(each, np.linalg.inv(cut_out.pose)) for each in parts],
        looks=[name],
    )
    cells = surface_cells(cut_out.size, surface_zoom)[::-1]
    networks = {each: (SHIPPED / each).read_bytes() for each in (PARTS_FILE, SURFACE_FILE)}
    limits = np.full(cells, SURFACE_LIMIT, np.float32)
    return Program(plan, [reference], mask, limits, np.zeros((1, *cells), bool), networks)


def _with_the_design(mask: Mask, laying: Laying) -> Mask:
    """Whatever the design has is watched. Its outline also says what is only ground."""
    known = np.zeros(mask.shape, np.uint8)
    shapes = [each.extent.corners() for each in laying.parts]
    for shape in shapes if laying.outline is None else [*shapes, laying.outline]:
        cv2.fillPoly(known, [np.rint(shape).astype(np.int32)], (1,))
    if laying.outline is not None:
        return known > 0
    _, pieces = cv2.connectedComponents(mask.astype(np.uint8) | known)
    return np.asarray(np.isin(pieces, np.unique(pieces[known > 0])))


def _designed(laid: LaidPart, px_per_mm: float) -> Part:
    part = laid.part
    absent = _ABSENT.get(laid.state, "") if part.fit else ""
    filled = not part.fit and laid.state == "fitted"
    return Part(
        ref=part.ref,
        value=part.value,
        alternates=part.alternates,
        footprint=part.footprint,
        kind=part.kind,
        body=laid.body,
        extent=laid.extent,
        pads=[pad.box for pad in laid.pads],
        polarised=part.polarised,
        fitted=filled or (part.fit and not absent),
        leans=part.through_hole or part.kind == "connector",
        twins=f"{part.value} {part.footprint}" if part.value and part.fit and not absent else "",
        unchecked="it is not to be fitted, yet the taught board has it" if filled else absent,
    )


def _numbered(found: Sequence[FoundPart], px_per_mm: float) -> list[Part]:
    """In reading order."""
    ordered = sorted(
        found, key=lambda it: (it.body.centre[1] // (4 * px_per_mm), it.body.centre[0])
    )
    return [
        Part(
            ref=f"P{number}",
            kind=each.kind,
            body=each.body,
            extent=replace(
                each.body, length=each.body.length + px_per_mm, width=each.body.width + px_per_mm
            ),
            polarised=each.kind not in _CHIPS,
            leans=each.kind in ("through-hole", "connector")
            or (
                each.kind != "ic" and max(each.body.length, each.body.width) > _TALL_MM * px_per_mm
            ),
        )
        for number, each in enumerate(ordered, 1)
    ]


def _zoom(px_per_mm: float, parts: Sequence[Part], area: int) -> float:
    """A power of two where that is near: a JPEG is decoded at such a size for nothing."""
    smallest = min((max(it.body.length, it.body.width) for it in parts), default=np.inf)
    wanted = max(_PARTS_SCALE / px_per_mm, _SMALLEST_PART_PIXELS / smallest)
    if wanted >= 1:
        zoom = min(max(1, _LEAST_SCALE / px_per_mm), _MOST_ENLARGED)
    else:
        zoom = 2.0 ** np.ceil(np.log2(wanted) - 0.45)
    return float(min(zoom, (_MOST_PIXELS / area) ** 0.5))


def _cut_out(mask: Mask, zoom: float, whole: bool) -> Sighting:
    """A window that lies square to the board, and is turned as little as that allows."""
    outlines, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    middle, sides, degrees = cv2.minAreaRect(np.concatenate(outlines))
    quarters = round(degrees / 90)
    extent = (np.array(sides[:: -1 if quarters % 2 else 1]) + 1) * zoom + 2 * _MARGIN * (not whole)
    size = np.maximum(extent.round(), 16).astype(int)
    linear = np.asarray(cv2.getRotationMatrix2D((0, 0), 90 * quarters - degrees, 1 / zoom))[:, :2]
    pose = np.vstack([np.column_stack([linear, middle - linear @ (size - 1) / 2]), (0, 0, 1)])
    return Sighting((int(size[0]), int(size[1])), pose, 1)


def _moved(part: Part, transform: Floats) -> Part:
    along = complex(*transform[:2, 0])

    def box(it: Box) -> Box:
        x, y, _ = (transform @ (*it.centre, 1)).tolist()
        degrees = it.angle_deg + float(np.angle(along, deg=True))
        return Box((x, y), float(it.length * abs(along)), float(it.width * abs(along)), degrees)

    boxes = {"body": box(part.body), "extent": box(part.extent), "pads": [*map(box, part.pads)]}
    return part.model_copy(update=boxes)
