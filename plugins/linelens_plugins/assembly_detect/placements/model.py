"""One line of a pick-and-place file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Side = Literal["top", "bottom"]
Unit = Literal["mm", "mil", "inch"]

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
