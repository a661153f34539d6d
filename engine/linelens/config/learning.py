"""`[kept]`."""

from pydantic import BaseModel, ConfigDict, Field


class KeptConfig(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    budget_mb: float = Field(default=2000, ge=0)
    """The room for kept pictures. With 0, nothing new is kept."""
    passes: float = Field(default=0.02, ge=0, le=1)
    """The share of passes whose pictures are kept."""
    spare_mb: float | None = Field(default=None, ge=0)
    """Kept pictures are deleted until the disk has this much free. By default, 1,000, or a tenth of
    a smaller disk."""
    small_pictures: bool = True
    """Keep a small picture of every passed frame, in up to a quarter of the budget."""
