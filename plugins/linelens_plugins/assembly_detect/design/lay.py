"""Lays a design on one photo."""

from collections.abc import Iterator
from dataclasses import replace

from linelens.sdk import LinelensError, NeedsAnchors
from linelens_plugins.assembly_detect.design.anchors import Anchors, anchored_view, read_anchors
from linelens_plugins.assembly_detect.design.centring import centred, trimmed
from linelens_plugins.assembly_detect.design.closeups import Closeups
from linelens_plugins.assembly_detect.design.fitting import find_view
from linelens_plugins.assembly_detect.design.laying import LaidPart, Laying
from linelens_plugins.assembly_detect.design.matching import Match, Pattern, refine
from linelens_plugins.assembly_detect.design.model import Artwork, Design, Part
from linelens_plugins.assembly_detect.design.photo import Photo
from linelens_plugins.assembly_detect.design.poses import posed
from linelens_plugins.assembly_detect.design.sketch import Bytes, Face
from linelens_plugins.assembly_detect.design.survey import Survey
from linelens_plugins.assembly_detect.placements import Side

_SIDES: tuple[Side, ...] = ("top", "bottom")
_ADVICE = (
    "Check that it is this board's design, and `side` and `unit`. If they are right, name two "
    "parts and their pixels with `anchors`, as in --set anchors='U1:812,455 J1:510,520'"
)


def lay_design(design: Design, picture: Bytes, anchors: Anchors | None = None) -> Laying:
    """`picture` is grey or RGB. Raises LinelensError where the design does not fit it."""
    photo = Photo(picture)
    patterns = [Pattern(face) for face in _faces(design)]
    if anchors:
        wanted = [each for each in patterns if design.side in (None, each.face.side)]
        return _laying(anchored_view(wanted, photo, read_anchors(anchors)), photo)
    try:
        match = find_view(patterns, photo)
        face = match.pattern.face
        if design.side not in (None, face.side):
            raise LinelensError(f"the photo shows the {face.side} side, not the {design.side}")
        if not face.parts:
            raise LinelensError(f"the photo shows the {face.side} side, which has no parts")
    except LinelensError as error:
        raise NeedsAnchors(f"{design.name} does not fit the photo: {error}", _ADVICE) from None
    return _laying(match, photo)


def _faces(design: Design) -> Iterator[Face]:
    for side in _SIDES:
        parts = tuple(part for part in design.parts + design.other_side if part.side == side)
        artwork = design.artwork.get(side, Artwork())
        if parts or (artwork.pads and design.outline is not None):
            yield Face(side, side == "bottom", parts, artwork, design.outline)
        if parts and side == "bottom" and not design.artwork:  # Some tools negate x down there.
            yield Face(side, False, tuple(map(_flipped, parts)), artwork, None)


def _flipped(part: Part) -> Part:
    return part.moved(lambda points: points * (-1, 1) + (2 * part.origin[0], 0))


def _laying(match: Match, photo: Photo) -> Laying:
    face, view, level = match.pattern.face, match.view, match.pattern.level(2)
    colour = level.mask_colour(photo.flatten(view, level.sheet))
    by_names = not face.artwork.pads
    if by_names:
        face = replace(face, parts=tuple(posed(face.parts, Closeups(photo, view, colour))))
        match = replace(match, pattern=Pattern(face))
    if match.score > 0:  # Else the anchors alone laid it.
        view = refine(match, photo, 2).view
    if by_names:
        view = trimmed(face.parts, Closeups(photo, view, colour))
    face = replace(face, parts=tuple(centred(face.parts, Closeups(photo, view, colour))))
    survey = Survey(face, photo, view, colour)
    parts = survey.sized(face.parts)
    outline = None if face.outline is None else view.to_pixels(face.outline)
    laid = (LaidPart.of(part, view, survey.state(part)) for part in parts)
    return Laying(view, face.side, view.px_per_mm(face.bounds.centre), outline, tuple(laid))
