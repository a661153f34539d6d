"""A program's parts on its reference, as a station with given settings would judge them."""

from typing import Literal

from linelens.sdk import Adjustable, Bundle, Layout, Picture, TaughtPart
from linelens_plugins.assembly_detect.checking.naming import matches
from linelens_plugins.assembly_detect.placements.geometry import Box, Point
from linelens_plugins.assembly_detect.program.model import Part, Plan, Program
from linelens_plugins.assembly_detect.program.rules import Rule
from linelens_plugins.assembly_detect.settings import AssemblySettings, PartLimits

_COARSE_PX_PER_MM = 15
_AS_TAUGHT = AssemblySettings()
_latest: dict[str, tuple[Plan, Picture]] = {}


def taught(bundle: Bundle) -> tuple[Plan, Picture]:
    """Remembers one program, since each click asks for it again."""
    if (known := _latest.get(bundle.sha256)) is None:
        program = Program.load(bundle)
        _latest.clear()
        _latest[bundle.sha256] = known = program.plan, program.looks[0]
    return known


def layout_of(bundle: Bundle, settings: AssemblySettings) -> Layout:
    plan, reference = taught(bundle)
    masks = [_corners(plan.from_photo(box)) for box in settings.mask_boxes]
    warnings = []
    if not plan.designed:
        warnings.append(
            "With no design, the parts were found in the photo and their polarity is a guess. "
            "Add the placement file, or teach a dozen boards."
        )
    elif (scale := plan.px_per_mm * plan.photo_scale) < _COARSE_PX_PER_MM:
        warnings.append(
            f"The photo has {scale:.0f} pixels a millimetre. Small faults need {_COARSE_PX_PER_MM}."
        )
    blobs = bundle.manifest.metrics.get("surface_covered", 0)
    notes = [f"Of the blobs that it drew between the parts, {blobs:.0%} were seen."]
    if (count := len(plan.layout)) > 1:
        notes.append(f"It was taught a panel of {count} boards, and judges each like this one.")
    parts = [_shown(part, plan, settings) for part in plan.parts]
    return Layout(reference, parts, masks, warnings, notes)


def _corners(box: Box) -> list[Point]:
    return [(round(x, 1), round(y, 1)) for x, y in box.corners().tolist()]


def _shown(part: Part, plan: Plan, settings: AssemblySettings) -> TaughtPart:
    rule = Rule.of(part, plan, settings)
    others = {key: each for key, each in settings.parts.items() if not is_own(key, part)}
    usual = Rule.of(part, plan, settings.model_copy(update={"parts": others}))
    own = next((it for key, it in settings.parts.items() if is_own(key, part)), PartLimits())
    limits = {
        "max_shift_mm": Adjustable(
            "Most shift, mm", own.max_shift_mm, round(usual.shift / plan.px_per_mm, 2)
        ),
        "max_rotation_deg": Adjustable(
            "Most turn, degrees", own.max_rotation_deg, round(usual.turn, 1)
        ),
        "tolerance": Adjustable("Tolerance of its look", own.tolerance, usual.tolerance),
    }
    facts = {
        "value": Adjustable("Value", part.value),
        "fit": Adjustable("It is to be fitted", _is_to_be_fitted(part)),
        "polarised": Adjustable("It has a polarity", part.polarised),
    }
    if not plan.designed:
        del limits["max_shift_mm"]
    about = f"{part.value} {part.footprint}".strip() or part.kind
    return TaughtPart(
        part.ref,
        _corners(part.body),
        about if _is_to_be_fitted(part) else f"{about}, not to be fitted",
        _state(part, rule),
        part.unchecked,
        _still_caught(part, rule, Rule.of(part, plan, _AS_TAUGHT)),
        limits,
        facts if plan.designed else {},
    )


def _state(part: Part, rule: Rule) -> Literal["checked", "unchecked", "waived", "masked"]:
    if rule.masked:
        return "masked"
    return ("waived" if rule.waived else "unchecked") if part.unchecked else "checked"


def _still_caught(part: Part, rule: Rule, proven: Rule) -> dict[str, bool]:
    """What teaching proved holds only within the limits that it proved it with."""
    loosened = {"shifted": rule.shift > proven.shift, "rotated": rule.turn > proven.turn}
    void = rule.masked or rule.tolerance > 1
    return {key: seen and not (void or loosened.get(key)) for key, seen in part.caught.items()}


def is_own(pattern: str, part: Part) -> bool:
    return pattern.casefold() == pattern_for(part.ref).casefold() and matches(part, pattern)


def pattern_for(ref: str) -> str:
    return "".join(f"[{char}]" if char in "*?[" else char for char in ref)


def _is_to_be_fitted(part: Part) -> bool:
    """`fitted` tells of the taught board, and a part is unchecked where the design differs."""
    return not part.unchecked.startswith("it is not to be fitted") and (
        part.fitted or bool(part.unchecked)
    )
