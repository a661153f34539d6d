"""The LED module's geometry."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Floats = NDArray[np.float64]

MAX_UNITS = 200
SHADING_TERMS = 4


class Module(BaseModel):
    """Rows of LED units, each centred, above the middle of the exposed area."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    rows: tuple[Annotated[int, Field(ge=1)], ...] = Field(default=(5, 4, 5, 4, 5), min_length=1)
    """The number of units in each row, from +y down, and at most 200 in all. Rows run along x."""
    pitch_mm: float = Field(default=51.4, gt=0)
    """The distance between the units of a row."""
    row_pitch_mm: float | None = Field(default=None, gt=0)
    """The distance between rows. By default, that of a hexagonal layout."""
    height_mm: float = Field(default=400, gt=0)
    """The distance from the units to the exposure plane."""
    area_mm: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] = (150, 150)
    """The width and height of the exposed area."""
    half_angle_deg: float = Field(default=3.8, gt=0, le=20)
    """The beam's nominal half-angle, at half its maximum."""

    @field_validator("rows", "area_mm", mode="before")
    @classmethod
    def _as_people_write_them(cls, value: object) -> object:
        if isinstance(value, str):
            return value.translate(str.maketrans("-,x×", "    ")).split()
        return value

    @model_validator(mode="after")
    def _not_too_many(self) -> "Module":
        if sum(self.rows) > MAX_UNITS:
            raise ValueError(f"a module has at most {MAX_UNITS} units")
        return self

    @property
    def row_spacing_mm(self) -> float:
        return self.row_pitch_mm or self.pitch_mm * math.sqrt(3) / 2

    @property
    def places_mm(self) -> Floats:
        """x and y of each unit, in reading order."""
        top = (len(self.rows) - 1) / 2
        return np.array(
            [
                ((place - (count - 1) / 2) * self.pitch_mm, (top - row) * self.row_spacing_mm)
                for row, count in enumerate(self.rows)
                for place in range(count)
            ]
        )

    @property
    def spot_radius_mm(self) -> float:
        return self.height_mm * math.tan(math.radians(self.half_angle_deg))

    def shading_terms(self, x_mm: Floats, y_mm: Floats) -> Floats:
        """Rows × columns × (x, y, r², r⁴), with r at 1 in a corner: a vignetting's logarithm."""
        reach = math.hypot(*self.area_mm) / 2
        x, y = np.meshgrid(x_mm / reach, y_mm / reach)
        squares = x * x + y * y
        return np.dstack([x, y, squares, squares**2])
