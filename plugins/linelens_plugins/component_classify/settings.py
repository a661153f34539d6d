"""What a station sets, and what a frame expects."""

from pydantic import BaseModel, ConfigDict, Field, field_validator


class ClassifySettings(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    empty: list[str] | None = None
    """The classes that mean no part. Each must be in the model. By default, `background`, `empty`
    and `not_mounted`."""
    min_confidence: float | None = Field(default=None, ge=0, le=1)
    """A part with less confidence goes to review. By default, the model's own."""

    @field_validator("empty", mode="before")
    @classmethod
    def _one_or_many(cls, labels: object) -> object:
        return labels.split(",") if isinstance(labels, str) else labels


class ExpectedPart(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str | None = None
    """The class that the part must have."""
