"""What `train` takes with `--set`."""

from typing import Literal

from pydantic import BaseModel, Field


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


class TeachingOptions(BaseModel):
    megapixels: float = Field(
        default=0.8, ge=0.02, le=6, description="A larger board is looked at in this many."
    )
