"""`[kept]`."""

from pydantic import BaseModel, ConfigDict, Field


class KeptConfig(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    budget_mb: float = Field(default=2000, ge=0, description="0 keeps nothing new.")
    passes: float = Field(default=0.02, ge=0, le=1, description="The share that is kept.")
    spare_mb: float | None = Field(
        default=None, ge=0, description="Left free. Left out: 1,000, or a tenth of a small disk."
    )
