"""What a station sets, and the thresholds that travel with a model."""

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, field_validator


class OcrSettings(BaseModel):
    region: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    """Look for text only here, given as x, y, width and height. That skips the search of the whole
    frame."""
    min_confidence: float | None = Field(default=None, gt=0.5, le=1)
    """A line with less confidence goes to review. By default, the model's own, which is 0.9 for the
    shipped one."""
    max_turn_deg: float = Field(default=30, gt=0, lt=90)
    """A marking that runs further than this from `expect.angle_deg` fails as `reversed`."""
    silkscreen: bool = False
    """Let print on the board count as marking."""

    @field_validator("region", mode="before")
    @classmethod
    def _from_text(cls, region: object) -> object:
        return region.split(",") if isinstance(region, str) else region


class Thresholds(BaseModel):
    min_confidence: float = Field(default=0.9, gt=0.5, le=1)
