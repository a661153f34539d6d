"""What `train` takes with `--set`."""

from pydantic import Field

from linelens_plugins.exposure_health.module import Module


class TrainOptions(Module):
    mean_mw_cm2: float | None = Field(
        default=None, gt=0, description="What a meter read, on average, under the pictures' light."
    )
    vignetting: bool | None = Field(
        default=None,
        description="Whether a lens may shade the maps. Left out: if they are pictures.",
    )
