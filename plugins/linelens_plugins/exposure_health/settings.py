"""What a station sets."""

from pydantic import Field

from linelens_plugins.exposure_health.module import Module


class ExposureSettings(Module):
    min_uniformity: float = Field(default=0.9, ge=0, le=1)
    """The limit for the lowest reading divided by the highest."""
    min_irradiance_mw_cm2: float = Field(default=20, ge=0)
    """The limit for the irradiance. With 0, a picture can pass with no scale."""
    max_half_angle_deg: float = Field(default=4, gt=0)
    """The limit for the beam's half-angle."""
    max_tilt_deg: float = Field(default=0.2, gt=0)
    """The limit for a unit's tilt."""
    min_gain: float = Field(default=0.9, ge=0, lt=1)
    """A unit with less is dim, or dead at 0.1 or less. The usual unit's gain is 1."""
    max_gain: float = Field(default=1.1, gt=1)
    """A unit with more is too bright."""
    mw_cm2_per_count: float | None = Field(default=None, gt=0)
    """A camera's scale. By default, the model's, if it has one."""
