"""What a station and `train` can be told."""

from pydantic import Field

from linelens_plugins.exposure_health.module import Module


class ExposureSettings(Module):
    min_uniformity: float = Field(default=0.9, ge=0, le=1, description="Least over most.")
    min_irradiance_mw_cm2: float = Field(default=20, ge=0)
    max_half_angle_deg: float = Field(default=4, gt=0)
    max_tilt_deg: float = Field(default=0.2, gt=0)
    min_gain: float = Field(default=0.9, ge=0, lt=1, description="1 is the usual unit's light.")
    max_gain: float = Field(default=1.1, gt=1)
    mw_cm2_per_count: float | None = Field(
        default=None, gt=0, description="A camera's scale. Left out: the model's, if it has one."
    )


class TrainOptions(Module):
    mean_mw_cm2: float | None = Field(
        default=None, gt=0, description="What a meter read, on average, under the pictures' light."
    )
