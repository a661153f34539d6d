"""Lays a design by parts whose pixels the user has named."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from linelens.sdk import LinelensError, suggest
from linelens_plugins.assembly_detect.design.fitting import Rated, luck, rate
from linelens_plugins.assembly_detect.design.laying import View
from linelens_plugins.assembly_detect.design.matching import Match, Pattern, refine
from linelens_plugins.assembly_detect.design.photo import Photo, project
from linelens_plugins.assembly_detect.placements.geometry import Point, Points

Anchors = str | dict[str, Any] | Sequence[Any]

_NUMBER = r"-?\d+(?:\.\d+)?"
_ANCHOR = re.compile(
    rf"([^\s:=@,;]+)[\s:=@,]+({_NUMBER})(?:[\s,;/]+|\s*[x×]\s*)({_NUMBER})(?![\w.])"
)
_ORNAMENT = re.compile(r"""[][(){}"']|\b[xy]["']?\s*[=:]|(?<=\d)\s*px\b|\bat\b""")
_EXAMPLE = "as in anchors='U1:812,455 J1:510,520'"
_SLACK_MM = 1.5


def read_anchors(anchors: Anchors) -> dict[str, Point]:
    if not isinstance(anchors, str):
        anchors = json.dumps(
            anchors, ensure_ascii=False, default=lambda each: np.array(each).tolist()
        )
    text = _ORNAMENT.sub(" ", anchors)
    if rest := _ANCHOR.sub("", text).strip(" ,;\t\r\n"):
        raise LinelensError(f"anchors: cannot read {rest!r}. Give parts and pixels, {_EXAMPLE}")
    found = [(ref, (float(x), float(y))) for ref, x, y in _ANCHOR.findall(text)]
    if len(found) < 2 or len({ref.casefold() for ref, _ in found}) < len(found):
        raise LinelensError(f"anchors: name two or more parts, each once, {_EXAMPLE}")
    return dict(found)


def anchored_view(patterns: Sequence[Pattern], photo: Photo, anchors: Mapping[str, Point]) -> Match:
    pixels = np.array(list(anchors.values()))
    if not photo.holds(pixels).all():
        ref = list(anchors)[photo.holds(pixels).argmin()]
        raise LinelensError(
            "anchors: {} is outside the photo of {:.0f} × {:.0f} pixels".format(ref, *photo.size)
        )
    planes = np.eye(3), photo.uprights()[0]
    rated = [
        each
        for pattern, spots, slack in _named(patterns, list(anchors))
        for each in _tries(pattern, photo, planes, spots, pixels, slack)
    ]
    if not rated:
        raise LinelensError(
            "anchors: they do not lie to each other as the design's parts do. Check them"
        )
    best = max(rated, key=lambda each: each.merit)
    # Any two pixels fit any design. More that agree vouch for it themselves.
    if len(anchors) == 2 and best.fit < 0.03 + 0.3 * luck(best.match):
        raise LinelensError(
            "anchors: laid by these two, the design does not fit the photo. Check them and `side`. "
            "If they are right, add a third that is far from both"
        )
    return best.match


def _named(
    patterns: Sequence[Pattern], refs: Sequence[str]
) -> list[tuple[Pattern, Points, Points]]:
    """The faces that have all these parts, with their places and how far a click may miss each."""
    known = {part.ref.casefold(): part.ref for each in patterns for part in each.face.parts}
    for ref in refs:
        if ref.casefold() not in known:
            hint = suggest(ref, list(known.values()))
            raise LinelensError(f"anchors: the design has no part {ref!r} on this side; {hint}")
    named = []
    for pattern in patterns:
        by_ref = {part.ref.casefold(): part for part in reversed(pattern.face.parts)}
        parts = [by_ref[ref.casefold()] for ref in refs if ref.casefold() in by_ref]
        if len(parts) == len(refs):
            slack = [_SLACK_MM + 0.3 * max(part.extent.sides) for part in parts]
            named.append((pattern, np.array([part.body.centre for part in parts]), np.array(slack)))
    if not named:
        raise LinelensError("anchors: these parts are not all on one side of the board")
    return named


def _tries(
    pattern: Pattern,
    photo: Photo,
    planes: Sequence[Points],
    spots: Points,
    pixels: Points,
    slack: Points,
) -> Iterator[Rated]:
    if min(np.ptp(spots, axis=0).max(), np.ptp(pixels, axis=0).max() / 10) < 1:
        raise LinelensError("anchors: they are too close together. Name parts that are far apart")
    mirrored = pattern.face.mirrored
    starts = [
        plane @ _similarity(spots, project(inverse, pixels), mirrored)
        for plane, inverse in zip(planes, np.linalg.inv(np.array(planes)), strict=True)
    ]
    if len(spots) > 4 and (direct := cv2.findHomography(spots, pixels)[0]) is not None:
        starts.append(np.asarray(direct, np.float64))
    for view in map(View, starts):
        stages = [Match(pattern, view, view, 0)]
        for level in (0, 0, 1, 1, 2, 2):
            stages.append(refine(stages[-1], photo, level))
        for match in (stages[0], stages[-1]):
            if (np.linalg.norm(match.view.steps(spots, pixels), axis=1) <= slack).all():
                yield rate(match, photo)


def _similarity(spots: Points, pixels: Points, mirrored: bool) -> Points:
    sign = -1 if mirrored else 1
    terms = np.column_stack([spots @ (sign, 1j), np.ones(len(spots))])
    unit, shift = np.linalg.lstsq(terms, pixels @ (1, 1j))[0]
    rows = [[sign * unit.real, -unit.imag, shift.real], [sign * unit.imag, unit.real, shift.imag]]
    return np.array([*rows, [0, 0, 1]])
