"""Checks what was seen against a pick-and-place file, reference by reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linelens.sdk import Finding, Outcome
from linelens_plugins.assembly_detect.boxes import (
    Floats,
    about,
    areas,
    as_boxes,
    as_finding_box,
    intersections,
    sides,
)
from linelens_plugins.assembly_detect.checking.alignment import LEAST_MATCHED, Places, Pose, align
from linelens_plugins.assembly_detect.checking.counts import extra_finding, unsure_finding
from linelens_plugins.assembly_detect.checking.naming import Naming, is_part, matches, shows
from linelens_plugins.assembly_detect.classes import PartClass
from linelens_plugins.assembly_detect.detection.detector import Detection
from linelens_plugins.assembly_detect.placements import Placement
from linelens_plugins.assembly_detect.placements.footprints import shape_of
from linelens_plugins.assembly_detect.reports import CUT_OFF, SURE, Doubt, list_parts, part_finding
from linelens_plugins.assembly_detect.settings import AssemblySettings

_OTHER_BOARD = Doubt("unknown-board", "what is in the picture does not match the placements")
_OTHER_UNIT = Doubt("unknown-board", "the parts' sizes contradict the placements' unit")
_MOST_SCALE_ERROR, _LEAST_PART_MM, _MOST_PART_MM = 5, 0.5, 100
_TOO_FEW = Doubt("unchecked", f"the model knows fewer than {LEAST_MATCHED} of the placements")
# As shares of a part's longer side: how far it may lie from a place and still belong to it.
_REACH_TO_ALIGN, _REACH_OF_ANOTHER, _REACH_OF_ITS_OWN = 0.3, 0.5, 1.0
_REVERSED_DEG = 135
_LEAST_TURN_CERTAINTY = 0.45
_BOARD_MARGIN_MM = 2
_BEYOND_DOUBT, _MOST_COVERED = 0.9, 0.3


@dataclass(frozen=True)
class _Site:
    """A placement as the camera sees it."""

    placement: Placement
    kind: PartClass | None
    place: complex
    degrees: tuple[float, ...]
    """Several, where the file does not tell how it gives rotations on the bottom."""


class DesignCheck:
    """Of one picture. `found` has only what is at least possible, the likeliest first."""

    def __init__(
        self, found: Sequence[Detection], frame: Floats, naming: Naming, settings: AssemblySettings
    ) -> None:
        self._found, self._frame, self._naming, self._settings = found, frame, naming, settings
        self._parts = [each for each in found if each.kind.role != "board"]
        self._lengths = sides(as_boxes([each.box for each in self._parts])).max(1)
        self._places = np.array([each.place for each in self._parts])

    def run(self, placements: Sequence[Placement]) -> tuple[list[Finding], Doubt | None]:
        sites = [self._site(each) for each in placements if is_part(each)]
        if sum(site.kind is not None for site in sites) < LEAST_MATCHED:
            unknown = [self._unchecked(site, None) for site in sites if not site.kind]
            return unknown + list_parts(self._found), _TOO_FEW
        views = [sites]
        if placements[0].side == "bottom":  # Most files give it as seen from above, but not all.
            views.insert(0, [replace(site, place=-site.place.conjugate()) for site in sites])
        poses = [(pose, view) for view in views if (pose := self._align(view))]
        if not poses:
            return list_parts(self._found), _OTHER_BOARD
        pose, sites = max(poses, key=lambda each: each[0].matched)
        places = pose.to_picture(np.array([site.place for site in sites]))
        owned = self._assign(sites, places)
        if _is_out_of_scale(sites, owned, pose):
            return list_parts(self._found), _OTHER_UNIT
        findings, doubt = [], None
        for index, (site, place) in enumerate(zip(sites, places, strict=True)):
            middle = np.array([place.real, -place.imag])
            box = about(middle, np.full(2, np.median(self._lengths))).clip(
                0, np.tile(self._frame, 2)
            )
            if not ((middle >= 0) & (middle < self._frame)).all():
                findings.append(_fault(site, "unchecked", "out of view", None, Outcome.REVIEW))
                doubt = CUT_OFF
            elif finding := self._judge(site, pose, owned.get(index), box):
                findings.append(finding)
        return findings + self._others(sites, pose, list(owned.values())), doubt

    def _site(self, placement: Placement) -> _Site:
        offsets = self._settings.rotation_offsets_deg.items()
        offset = next((turn for pattern, turn in offsets if matches(placement, pattern)), 0)
        turns = placement.seen_rotations(self._settings.bottom_rotation)
        degrees = tuple(turn + offset for turn in turns)
        place = complex(placement.x_mm, placement.y_mm)
        return _Site(placement, self._naming.class_of(placement), place, degrees)

    def _align(self, sites: Sequence[_Site]) -> Pose | None:
        if len(self._parts) < LEAST_MATCHED:
            return None
        known = [(site.place, site.kind) for site in sites if site.kind and site.placement.fit]
        seen = {each.kind.name: each.kind for each in self._parts}
        names = np.array([each.kind.name for each in self._parts])
        rows = {
            name: np.isin(names, [other for other in seen if shows(seen[other], kind)])
            for name, kind in {kind.name: kind for _, kind in known}.items()
        }
        may_be = np.array([rows[kind.name] for _, kind in known]).reshape(len(known), len(names))
        reach = _REACH_TO_ALIGN * float(np.median(self._lengths))
        return align(np.array([place for place, _ in known]), self._places, may_be, reach)

    def _assign(self, sites: Sequence[_Site], places: Places) -> dict[int, Detection]:
        """The fitted part at each site, nearest pairs first."""
        gaps = abs(places[:, None] - self._places)
        shares = gaps / np.maximum(self._lengths, 1)
        owned: dict[int, int] = {}
        within = shares <= _REACH_OF_ITS_OWN
        for site, part in np.argwhere(within)[np.argsort(gaps[within], kind="stable")].tolist():
            kind = self._parts[part].kind
            near = kind is sites[site].kind or shares[site, part] <= _REACH_OF_ANOTHER
            if kind.role == "fitted" and near and site not in owned and part not in owned.values():
                owned[site] = part
        return {site: self._parts[part] for site, part in owned.items()}

    def _judge(
        self, site: _Site, pose: Pose, seen: Detection | None, box: Floats
    ) -> Finding | None:
        ref, kind = site.placement.ref, site.kind
        if seen and not site.placement.fit:
            return extra_finding(seen, ref)
        if kind is None:
            return self._unchecked(site, box)
        if seen is None:
            return (
                _fault(site, "missing", f"missing {kind.name}", box) if site.placement.fit else None
            )
        if seen.confidence < SURE:
            return unsure_finding(seen, ref)
        if seen.kind is not kind:
            text = f"wrong-part: {seen.kind.name} for {kind.name}"
            return part_finding(seen, label="wrong-part", outcome=Outcome.FAIL, text=text, ref=ref)
        findings = [self._judge_pose(site, pose, seen, degrees) for degrees in site.degrees]
        if len({each.outcome for each in findings}) > 1:
            text = (
                "perhaps rotated or reversed: set `bottom_rotation`, which the file does not tell"
            )
            return part_finding(seen, label="unsure", outcome=Outcome.REVIEW, text=text, ref=ref)
        return findings[0]

    def _judge_pose(self, site: _Site, pose: Pose, seen: Detection, degrees: float) -> Finding:
        shift = abs((seen.place - pose.origin) / pose.unit - site.place)
        period = 360 if seen.kind.polarised else 180
        turn = seen.degrees - float(np.angle(pose.unit, deg=True)) - degrees
        turn = (turn + period / 2) % period - period / 2
        turn_known = seen.kind.turned and seen.turn_certainty >= _LEAST_TURN_CERTAINTY
        figures = {"shift_mm": round(shift, 2), "turn_deg": round(turn, 1) if turn_known else None}
        outcome: Outcome | None = Outcome.FAIL
        text: str | None
        if turn_known and abs(turn) > _REVERSED_DEG:
            label, text = "reversed", f"reversed {seen.kind.name}"
        elif turn_known and abs(turn) > self._settings.max_rotation_deg:
            label, text = "rotated", f"rotated by {abs(turn):.0f} degrees"
        elif shift > self._settings.max_shift_mm:
            label, text = "shifted", f"shifted by {shift:.1f} mm"
        elif turn_known:
            label, text, outcome = seen.kind.name, None, Outcome.PASS
        elif seen.kind.turned:
            label, text, outcome = "unsure", "perhaps rotated or reversed", Outcome.REVIEW
        else:
            label, text, outcome = "unchecked", "unchecked for rotation", self._unless_waived(site)
        verdict = {"label": label, "text": text, "outcome": outcome, "measurements": figures}
        return part_finding(seen, ref=site.placement.ref, **verdict)

    def _unchecked(self, site: _Site, box: Floats | None) -> Finding:
        text = f"unchecked: the model has no class for {site.placement.value or 'it'}"
        return _fault(site, "unchecked", text, box, self._unless_waived(site))

    def _unless_waived(self, site: _Site) -> Outcome | None:
        waived = any(matches(site.placement, pattern) for pattern in self._settings.waive)
        return None if waived else Outcome.REVIEW

    def _others(self, sites: Sequence[_Site], pose: Pose, owned: list[Detection]) -> list[Finding]:
        """A fitted part is extra wherever it is; a loose one, if it lies among the placements."""
        places = np.array([(site.place.real, site.place.imag) for site in sites])
        low, high = places.min(0) - _BOARD_MARGIN_MM, places.max(0) + _BOARD_MARGIN_MM
        taken, findings = set(map(id, owned)), []
        for each in (each for each in self._found if id(each) not in taken):
            place = (each.place - pose.origin) / pose.unit
            among = (low <= (place.real, place.imag)).all() and (
                high >= (place.real, place.imag)
            ).all()
            if each.kind.role == "fitted" and _is_phantom(each, owned):
                continue
            extra = each.kind.role == "fitted" or (each.kind.role == "loose" and among)
            findings.append(extra_finding(each) if extra else part_finding(each))
        return findings


def _is_out_of_scale(sites: Sequence[_Site], owned: Mapping[int, Detection], pose: Pose) -> bool:
    """Any scale aligns, so a wrong unit shows only in how large the parts would have to be."""
    lengths = sides(as_boxes([seen.box for seen in owned.values()])).max(1) / abs(pose.unit)
    shapes = [shape_of(sites[index].placement.footprint) for index in owned]
    named = [mm / max(each.extent.sides) for mm, each in zip(lengths, shapes, strict=True) if each]
    if named:
        return bool(abs(np.log(np.median(named))) > np.log(_MOST_SCALE_ERROR))
    return bool(owned) and not _LEAST_PART_MM < np.median(lengths) < _MOST_PART_MM


def _is_phantom(seen: Detection, owned: Sequence[Detection]) -> bool:
    """The edges of two neighbours can look like a third part, where none could be fitted."""
    covered = intersections(seen.box[None], as_boxes([each.box for each in owned])).sum()
    return bool(seen.confidence < _BEYOND_DOUBT and covered > _MOST_COVERED * areas(seen.box))


def _fault(
    site: _Site, label: str, text: str, box: Floats | None, outcome: Outcome | None = Outcome.FAIL
) -> Finding:
    place = None if box is None else as_finding_box(box)
    return Finding(label=label, outcome=outcome, text=text, ref=site.placement.ref, box=place)
