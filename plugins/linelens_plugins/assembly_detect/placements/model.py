"""One line of a pick-and-place file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Side = Literal["top", "bottom"]
Unit = Literal["mm", "mil", "inch"]
BottomRule = Literal["kicad", "from-below", "from-top"]

BOTTOM_RULES: tuple[BottomRule, ...] = ("kicad", "from-below", "from-top")
MOST_PLACEMENTS = 20_000

_FARTHEST_MM = 100_000


class Placement(BaseModel):
    """In the file's own origin and axes."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    ref: str = Field(min_length=1)
    x_mm: float = Field(ge=-_FARTHEST_MM, le=_FARTHEST_MM)
    y_mm: float = Field(ge=-_FARTHEST_MM, le=_FARTHEST_MM)
    rotation_deg: float = 0
    side: Side = "top"
    value: str = ""
    footprint: str = ""
    fit: bool = Field(default=True, description="False for a place that must stay empty.")
    from_below: bool = Field(
        default=False, description="Its rotation is as seen from under the board, not from above."
    )
    possible_rules: tuple[BottomRule, ...] = Field(
        default=(),
        description="On the bottom, where its file does not tell how it gives rotations.",
    )

    def seen_rotations(self, rule: BottomRule | None = None) -> list[float]:
        """Anticlockwise as a camera on its side sees it, by each rule that the file may follow."""
        if self.side == "top":
            return [self.rotation_deg]
        own = self.possible_rules or ("from-below" if self.from_below else "kicad",)
        turn = self.rotation_deg
        seen = {"kicad": 180 - turn, "from-below": turn, "from-top": -turn}
        return [seen[each] % 360 for each in ([rule] if rule else own)]
