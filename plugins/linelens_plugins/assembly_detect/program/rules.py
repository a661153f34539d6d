"""The limits of each part, from the program and a station's settings."""

from dataclasses import dataclass

from linelens_plugins.assembly_detect.checking.naming import matches
from linelens_plugins.assembly_detect.program.model import Part, Plan
from linelens_plugins.assembly_detect.settings import AssemblySettings

_SHIFT_SHARE, _LEAST_SHIFT_MM, _MOST_SHIFT_MM = 0.48, 0.2, 0.6
_MEASURED_TO = 0.045
"""The share of a part's length within which its place is not known."""
_LEANING_MM, _LEANING_SHARE, _LEANING_DEG = 1.6, 0.3, 20
_TURN_DEG, _LARGE_TURN_DEG, _LARGE_MM = 11, 7, 4
_ROOM_OVER_PLAY = 1.2


@dataclass(frozen=True)
class Rule:
    shift: float
    """In pixels of the reference."""
    turn: float
    tolerance: float
    waived: bool
    masked: bool

    @classmethod
    def of(cls, part: Part, plan: Plan, settings: AssemblySettings) -> "Rule":
        """A limit that a station has set holds as it is. The others follow the part's size."""
        given = settings.model_dump(include=settings.model_fields_set)
        for pattern, limits in settings.parts.items():
            given |= limits.model_dump(exclude_none=True) if matches(part, pattern) else {}
        shift, turn = usual_limits(part, plan)
        shift, turn = (
            max(shift, _ROOM_OVER_PLAY * part.play[0]),
            max(turn, _ROOM_OVER_PLAY * part.play[1]),
        )
        return cls(
            given["max_shift_mm"] * plan.px_per_mm if "max_shift_mm" in given else shift,
            given.get("max_rotation_deg", turn),
            given.get("tolerance", 1),
            waived=any(matches(part, each) for each in settings.waive),
            masked=any(matches(part, each) for each in settings.mask),
        )


def usual_limits(part: Part, plan: Plan) -> tuple[float, float]:
    """How far a part may shift and turn. A chip may overhang its pads by under half its width."""
    px_per_mm = plan.px_per_mm
    short, long = sorted((part.body.length, part.body.width))
    if part.leans:
        shift = max(_LEANING_MM * px_per_mm, _LEANING_SHARE * short, _MEASURED_TO * long)
        return shift + plan.parallax, _LEANING_DEG * (1.5 if plan.parallax else 1)
    shift = min(max(_SHIFT_SHARE * short, _LEAST_SHIFT_MM * px_per_mm), _MOST_SHIFT_MM * px_per_mm)
    turn = _LARGE_TURN_DEG if long > _LARGE_MM * px_per_mm else _TURN_DEG
    return max(shift, _MEASURED_TO * long), turn
