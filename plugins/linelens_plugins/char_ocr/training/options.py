"""The options of `train`."""

from typing import Literal

from pydantic import BaseModel, Field, NonNegativeInt

Coreset = Literal["grid", "n-pick", "random"]


class Options(BaseModel):
    start: str = Field(default="shipped", description="shipped, scratch, or a bundle's folder.")
    steps: NonNegativeInt = Field(default=300, description="Of the reader.")
    finder_steps: NonNegativeInt = Field(default=0, description="Needs the `lines` column.")
    batch: int = Field(default=32, ge=8, description="Lines a step; the finder takes an eighth.")
    rate: float | None = Field(default=None, gt=0, description="The peak learning rate.")
    thorough: bool = Field(default=False, description="Learn as from scratch, from any start.")
    rehearse: bool = Field(default=True, description="Mix in the starting model's own lines.")
    coreset: Coreset | None = Field(default=None, description="Learn from `share` of the lines.")
    share: float = Field(default=0.25, gt=0, le=1)
    seed: NonNegativeInt = 0
