"""Turns what the user does to a part into the settings that a hand edit would write."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from linelens import sdk
from linelens.sdk import LayoutEdit, LinelensError, Picture
from linelens_plugins.assembly_detect.checking.naming import matches
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.model import Part, Plan
from linelens_plugins.assembly_detect.settings import AssemblySettings
from linelens_plugins.assembly_detect.teacher.layout import is_own, pattern_for


def edited(plan: Plan, given: Mapping[str, Any], edit: LayoutEdit) -> dict[str, Any]:
    settings = sdk.validate(AssemblySettings, given)
    known = {part.ref: part for part in plan.parts}
    for ref in set(edit.refs) - known.keys():
        raise LinelensError(f"the program has no part {ref[:100]!r}")
    parts, changed = [known[ref] for ref in dict.fromkeys(edit.refs)], dict[str, Any]()
    if edit.waive is not None:
        changed["waive"] = _listed(settings.waive, plan, parts, edit.waive)
    if edit.mask is not None:
        changed["mask"] = _listed(settings.mask, plan, parts, edit.mask)
    if edit.limits:
        changed["parts"] = _limited(given.get("parts", {}), plan, parts, edit.limits)
    if edit.add_mask or edit.drop_mask is not None:
        boxes = [list(it) for at, it in enumerate(settings.mask_boxes) if at != edit.drop_mask]
        boxes += [_on_the_photo(edit.add_mask, plan)] if edit.add_mask else []
        changed["mask_boxes"] = boxes
    result = {key: it for key, it in {**given, **changed}.items() if it or key not in changed}
    sdk.validate(AssemblySettings, result)
    return result


def carried_over(
    old: tuple[Plan, Picture], new: tuple[Plan, Picture], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """A mask on another photo, or a number that is now another part's, would hide faults."""
    same_photo = old[1].shape == new[1].shape and np.array_equal(old[1], new[1])
    same_place = same_photo and np.allclose(old[0].to_photo, new[0].to_photo)
    stale = set() if same_place else {"mask_boxes", "bad_mark"}
    if not (old[0].designed and new[0].designed):
        stale |= {"waive", "mask", "parts"}
    kept = {key: value for key, value in settings.items() if key not in stale}
    if "waive" in kept:
        given = sdk.validate(AssemblySettings, {"waive": kept.pop("waive")}).waive
        if waive := [each for each in given if _has_its_cause(each, old[0], new[0])]:
            kept["waive"] = waive
    return kept


def _has_its_cause(waiver: str, old: Plan, new: Plan) -> bool:
    """A waiver holds only for the parts and the doubts that it was given for."""
    before, after = (
        {(it.ref, it.unchecked) for it in plan.parts if it.unchecked and matches(it, waiver)}
        for plan in (old, new)
    )
    return bool(after) and after <= before


def _listed(patterns: Sequence[str], plan: Plan, parts: Sequence[Part], wanted: bool) -> list[str]:
    if wanted:
        new = (it for it in parts if not any(matches(it, pattern) for pattern in patterns))
        return [*patterns, *(_only(part, plan) for part in new)]
    # A pattern that names others too gives way to a list of those others.
    kept, refs = list[str](), {part.ref for part in parts}
    for pattern in patterns:
        if any(matches(part, pattern) for part in parts):
            others = (it for it in plan.parts if matches(it, pattern) and it.ref not in refs)
            kept += (_only(part, plan) for part in others)
        else:
            kept.append(pattern)
    return [*dict.fromkeys(kept)]


def _limited(
    given: Mapping[str, Any], plan: Plan, parts: Sequence[Part], limits: Mapping[str, float | None]
) -> dict[str, Any]:
    """A part's own entry goes last, where it wins."""
    table = dict(given)
    for part in parts:
        own: dict[str, float | None] = {}
        for pattern in [each for each in table if is_own(each, part)]:
            own |= table.pop(pattern)
        if own := {key: it for key, it in {**own, **limits}.items() if it is not None}:
            table[_only(part, plan)] = own
    return table


def _only(part: Part, plan: Plan) -> str:
    """A pattern also matches values, and one click must never loosen a second part."""
    pattern = pattern_for(part.ref)
    for other in plan.parts:
        if other.ref != part.ref and matches(other, pattern):
            raise LinelensError(
                f"{part.ref} is also the value or the footprint of {other.ref}, so a setting would "
                f"apply to both. Correct {other.ref}, and teach again"
            )
    return pattern


def _on_the_photo(box: tuple[float, float, float, float], plan: Plan) -> list[int]:
    x, y, width, height = box
    corners = Box((x + width / 2, y + height / 2), width, height).corners()
    points = np.column_stack([corners, np.ones(4)]) @ np.array(plan.to_photo)[:2].T
    low, high = points.min(0), points.max(0)
    return [*map(math.floor, low), *map(math.ceil, high - low)]
