"""Settles from the photo what a footprint's name leaves open: its zero angle, origin and reach."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from linelens_plugins.assembly_detect.design.closeups import Closeups
from linelens_plugins.assembly_detect.design.model import Part
from linelens_plugins.assembly_detect.design.sketch import is_sure
from linelens_plugins.assembly_detect.placements.geometry import Box, Points, as_point

_VOTERS = 6
_SLACK_MM = np.dstack(np.meshgrid(*[np.linspace(-0.5, 0.5, 5)] * 2))
_CLEARLY_BETTER, _WORTH_OF_COVER, _COST_OF_OVERLAP = 0.08, 0.25, 0.3
_PINS_PX_PER_MM = 8


def posed(parts: Sequence[Part], closeups: Closeups) -> list[Part]:
    """Libraries differ in a footprint's zero angle and origin. Its parts vote on them."""
    groups: dict[str, list[int]] = defaultdict(list)
    for at, part in enumerate(parts):
        if part.sized_by == "name":
            groups[part.footprint].append(at)
    settled = list(parts)
    for members in groups.values():
        if not (voters := [parts[at] for at in members if parts[at].fit][:_VOTERS]):
            continue
        votes = np.mean([_votes(voter, parts, closeups) for voter in voters], 0)
        winner = votes.argmax() if votes.max() > votes[0] + _CLEARLY_BETTER else 0
        for at in members:
            settled[at] = _cut_to_length(list(_poses(parts[at]))[winner], closeups)
    return settled


def _votes(part: Part, parts: Sequence[Part], closeups: Closeups) -> list[float]:
    reach = max(part.extent.sides) * 1.5
    near = [
        other.origin
        for other in parts
        if 0.5 < abs(complex(*other.origin) - complex(*part.origin)) < reach and other.fit
    ]
    return [
        closeups.likeness(pose, _SLACK_MM).max()
        + _WORTH_OF_COVER * closeups.cover(pose.body)
        - _COST_OF_OVERLAP * any(map(pose.body.holds, near))
        for pose in _poses(part)
    ]


def _poses(part: Part) -> Iterator[Part]:
    """As it is, first. Then at each quarter turn, and with its origin on pin 1 or mid-body."""
    pivots = [part.origin]
    if part.through_hole and part.pads:
        pivots.append(part.pads[0].box.centre)
    if not part.body.grown(-0.4 * min(part.body.sides)).holds(part.origin):
        pivots.append(part.body.centre)
    for pivot in pivots:
        for turn in (0, 90) if is_sure(part) and len(part.pads) % 2 == 0 else (0, 90, 180, 270):
            yield _pose(part, np.array(pivot), Box(part.origin, 0, 0, turn))


def _pose(part: Part, pivot: Points, frame: Box) -> Part:
    return replace(part.moved(lambda points: frame.at(points - pivot)), origin=part.origin)


def _cut_to_length(part: Part, closeups: Closeups) -> Part:
    """A right-angled header's pins come in many lengths. They end where their edges do."""
    if part.kind != "connector" or not part.through_hole or not part.pads:
        return part
    body, holes = part.body, np.mean([pad.box.centre for pad in part.pads], 0)
    outwards = float(np.subtract(body.centre, holes) @ (body.at(np.array([1, 0])) - body.centre))
    if abs(outwards) < 1:
        return part
    size = round(body.length * _PINS_PX_PER_MM), round(body.width * _PINS_PX_PER_MM)
    lab = closeups.cut(body, size, _PINS_PX_PER_MM).astype(np.float32)
    edges = abs(np.diff(lab, axis=0)).sum((0, 2))[:: 1 if outwards > 0 else -1]
    half = len(edges) // 2
    last = np.flatnonzero(edges >= 0.4 * np.median(edges[:half]))[-1]
    spare = (len(edges) - max(last, half)) / _PINS_PX_PER_MM - 0.3
    if spare <= 0:
        return part
    centre = as_point(body.at(np.array([-np.copysign(spare / 2, outwards), 0])))
    body = replace(body, centre=centre, length=body.length - spare)
    return replace(part, body=body, extent=body)
