"""What a station sets, and what a frame expects."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    TypeAdapter,
    model_validator,
)

from linelens.sdk import LinelensError, NamedFile
from linelens_plugins.assembly_detect.placements import (
    MOST_PLACEMENTS,
    BottomRule,
    Placement,
    Side,
    Unit,
    read_placements,
)

_UNIT: TypeAdapter[Unit | None] = TypeAdapter(Unit | None)
_SIDE: TypeAdapter[Side | None] = TypeAdapter(Side | None)

Patterns = Annotated[
    list[str],
    BeforeValidator(lambda text: text.replace(",", " ").split() if isinstance(text, str) else text),
]


class PartLimits(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    max_shift_mm: float | None = Field(default=None, gt=0)
    """Takes the place of the setting of that name."""
    max_rotation_deg: float | None = Field(default=None, gt=0, le=90)
    """Takes the place of the setting of that name."""
    tolerance: float | None = Field(default=None, gt=0)
    """Takes the place of the setting of that name."""


class AssemblySettings(BaseModel):
    """A pattern, such as `J*`, matches a placement's reference, value or footprint."""

    model_config = ConfigDict(allow_inf_nan=False)

    max_shift_mm: float = Field(default=0.6, gt=0)
    """A part that is farther from its place is `shifted`. A program's default goes by size."""
    max_rotation_deg: float = Field(default=18, gt=0, le=90)
    """A part that is turned by more is `rotated`. A program's default goes by its size."""
    classes: dict[str, str] = Field(default={})
    """The model's class for a placement, by pattern."""
    rotation_offsets_deg: dict[str, float] = Field(default={})
    """Degrees by pattern, for footprints whose zero is not the model's."""
    bottom_rotation: BottomRule | None = None
    """How the placement file gives rotations on the bottom, where it does not tell."""
    waive: Patterns = Field(default=[])
    """Patterns of placements that may go unchecked. What the model can judge is still judged."""
    zoom: float = Field(default=1, ge=0.1, le=8)
    """Multiplies the working size, for a camera that sees a wider field than the one trained on."""
    tolerance: float = Field(default=1, gt=0)
    """Multiplies a program's limits for looks. What teaching proved holds at 1 and below."""
    parts: dict[str, PartLimits] = Field(default={})
    """A program's limits for some parts, by pattern. A later pattern wins."""
    mask: Patterns = Field(default=[])
    """Patterns of parts that a program does not judge at all."""
    mask_boxes: list[tuple[int, int, PositiveInt, PositiveInt]] = Field(default=[])
    """Places that a program does not watch, as x, y, width, height on the first taught photo."""
    bad_mark: tuple[int, int, PositiveInt, PositiveInt] | None = None
    """The place that is inked or covered on a board that is not to be used, as in `mask_boxes`."""
    other_boards: Literal["review", "ignore"] = "review"
    """What a program does with a board of another product that lies beside the taught ones."""
    findings: Literal["faults", "all"] = "faults"
    """With `all`, a program also lists the parts that pass."""


class ExpectedBoard(BaseModel):
    """Any other key is a class, and its value is how many of it there must be."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[int, Field(ge=0, le=MOST_PLACEMENTS)]]

    placements: list[Placement] | None = Field(default=None, max_length=MOST_PLACEMENTS)
    """A pick-and-place file, or the list of its entries."""
    side: Side | None = None
    """The side in view. By default, the top, if it has parts."""
    unit: Unit | None = None
    """The unit of a file that states none."""
    boards: int | None = Field(default=None, ge=1, le=1000)
    """How many boards a program must find in the frame. By default, as many as it was taught."""

    @model_validator(mode="before")
    @classmethod
    def _read_file(cls, values: Any) -> Any:
        if not isinstance(file := values.get("placements"), NamedFile):
            return values
        try:
            unit = _UNIT.validate_python(values.get("unit"))
            side = _SIDE.validate_python(values.get("side"))
            return {**values, "placements": read_placements(file, unit, side)}
        except LinelensError as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _something_to_check(self) -> Self:
        if self.placements is None and (self.side or self.unit):
            raise ValueError("`side` and `unit` need `placements`")
        if self.placements is not None and not self.facing():
            raise ValueError(f"no placement is on the {self.side or 'top'} side")
        return self

    @property
    def counts(self) -> dict[str, int]:
        return self.__pydantic_extra__

    def facing(self) -> list[Placement]:
        """The placements of the side that the camera sees."""
        placements = self.placements or []
        side = self.side or ("top" if any(each.side == "top" for each in placements) else "bottom")
        return [each for each in placements if each.side == side]
