"""What `train` takes with `--set`."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from linelens_plugins.assembly_detect.placements import Side, Unit


class DetectorOptions(BaseModel):
    steps: int | None = Field(default=None, ge=1, description="Left out: by the set's size.")
    seed: int = Field(default=0, ge=0, lt=2**32)
    size: int | None = Field(
        default=None, ge=64, le=8192, description="The working size. Left out: by the boxes."
    )
    start: Literal["shipped", "imagenet"] = "shipped"
    flips: bool = Field(default=True, description="Also learn from mirrored and turned pictures.")
    allocation: Literal["field", "even"] = "field"
    aspp: bool = True
    attention: bool = True


class Correction(BaseModel, coerce_numbers_to_str=True):
    value: str | None = None
    fit: bool | None = None
    polarised: bool | None = None


class TeachingOptions(BaseModel):
    design: Path | None = Field(default=None, description="A KiCad board or a placement file.")
    side: Side | None = Field(default=None, description="Left out: whichever fits the photo.")
    bom: Path | None = None
    unit: Unit | None = Field(default=None, description="For a placement file that states none.")
    anchors: str | dict[str, Any] | None = Field(
        default=None, description="Two or more parts, with their pixels on the first photo."
    )
    corrections: dict[str, Correction] | None = Field(
        default=None, description="By part, its true `value`, `fit` or `polarised`."
    )
    boards: int | None = Field(
        default=None, ge=1, le=400, description="How many the photos show. Left out: as it seems."
    )
    views: list[str] = Field(
        default=[], max_length=16, description="Of a board that takes several pictures."
    )
    megapixels: float = Field(
        default=8, ge=0.02, le=40, description="A larger board's surface is judged in this many."
    )

    @field_validator("side", "unit", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        return given.strip().lower() if isinstance(given, str) else given

    @field_validator("views", mode="before")
    @classmethod
    def _as_a_list(cls, given: object) -> object:
        return given.replace(",", " ").split() if isinstance(given, str) else given

    @model_validator(mode="after")
    def _views_of_one_board(self) -> Self:
        if len({view.casefold() for view in self.views}) < max(
            len(self.views), 2 * bool(self.views)
        ):
            raise ValueError("`views` needs two or more names, each once")
        if self.views and (self.boards or 1) > 1:
            raise ValueError("with `views`, a panel is taught as one board")
        return self

    @model_validator(mode="after")
    def _with_a_design(self) -> Self:
        given = [
            key for key in ("side", "bom", "unit", "anchors", "corrections") if getattr(self, key)
        ]
        if given and self.design is None:
            raise ValueError(f"`{given[0]}` needs `design`")
        return self
