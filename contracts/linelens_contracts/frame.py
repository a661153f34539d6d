"""What a sender says about a frame."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

Text = Annotated[str, Field(max_length=256)]
Counter = Annotated[int, Field(ge=0, lt=2**63)]
Pixels = Annotated[int, Field(gt=0, lt=2**31)]


class FrameHeader(BaseModel):
    """The header of a frame message. Only `id` is needed."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: Text = Field(min_length=1, description="Comes back as `frame` in verdict and result.")
    serial: Text | None = Field(None, description="The serial number of the board.")
    view: Text | None = Field(None, description="Messages with one id and several views join.")
    seq: Counter | None = Field(None, description="Rises by one; a gap is reported as `missed`.")
    sender: Text | None = Field(None, description="`seq` is followed per station and sender.")
    attempt: Counter | None = Field(None, description="A new value asks for a fresh inspection.")
    recipe: Text | None = Field(None, description="The recipe that the sender expects.")
    site: Text | None = Field(None, description="Which place on the board this frame shows.")
    sites: Counter | list[Text] | None = Field(None, description="All sites, or their number.")
    captured_at: datetime | None = None
    encoding: Text | None = Field(None, description="A GenICam pixel format; none for a file.")
    width: Pixels | None = None
    height: Pixels | None = None
    expect: dict[str, Any] = Field(
        default_factory=dict, description="Overrides the station's expectation, key by key."
    )
    meta: dict[str, Any] = Field(default_factory=dict, description="Copied into the verdict.")
    simulated: bool = False

    @field_validator("captured_at", "width", "height", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: object) -> object:
        """A PLC fills in every field, with a blank where it has nothing to say."""
        return None if value in ("", 0) else value

    @field_validator("expect", "meta", mode="before")
    @classmethod
    def _null_is_empty(cls, value: object) -> object:
        return {} if value is None else value
