"""What a sender says about a frame."""

from datetime import datetime
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field, field_validator
from pydantic_core import from_json

DEFAULT_RECIPE = "default"

Text = Annotated[str, Field(max_length=256)]
Counter = Annotated[int, Field(ge=0, lt=2**63)]
Pixels = Annotated[int, Field(gt=0, lt=2**31)]
Sites = Counter | list[Text]


class Part(BaseModel):
    """What is known of the part in a frame, whoever takes the picture."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    serial: Text | None = Field(None, description="The serial number of the board.")
    attempt: Counter | None = Field(None, description="A new value asks for a fresh inspection.")
    recipe: Text | None = Field(None, description="Switches the station to this recipe.")
    site: Text | None = Field(None, description="Which place on the board this frame shows.")
    sites: Sites | None = Field(None, description="All sites at this station, or their number.")
    expect: dict[str, Any] = Field(
        default_factory=dict, description="Overrides the station's expectation, key by key."
    )
    meta: dict[str, Any] = Field(default_factory=dict, description="Copied into the verdict.")
    skip: tuple[Annotated[int, Field(ge=1)], ...] = Field(
        (), description="The boards of a panel that are not to be inspected, counted from 1."
    )
    serials: tuple[Text, ...] = Field(
        (), description="The serial number of each board of a panel, in reading order."
    )
    challenge: bool = Field(False, description="A known-bad part, which must fail.")
    simulated: bool = False

    @field_validator("expect", "meta", mode="before")
    @classmethod
    def _null_is_empty(cls, value: object) -> object:
        return {} if value is None else value

    @field_validator("skip", "serials", mode="before")
    @classmethod
    def _flat_is_a_list(cls, value: object) -> object:
        """A PLC has no lists. It sends one number, or text with commas."""
        if isinstance(value, int):
            value = str(value or "")
        if not isinstance(value, str):
            return value or ()
        if (text := value.strip()).startswith("["):
            return from_json(text)
        return [unquote(each.strip()) for each in text.split(",")] if text else ()

    @field_validator("challenge", mode="before")
    @classmethod
    def _blank_is_false(cls, value: object) -> object:
        return value or False


class _Identified(BaseModel):
    """A base of its own, so that `id` is written first, where a damaged header still shows it."""

    id: Text = Field(min_length=1, description="Comes back as `frame` in verdict and result.")


class FrameHeader(Part, _Identified):
    """The header of a frame message. Only `id` is needed."""

    view: Text | None = Field(None, description="Messages with one id and several views join.")
    seq: Counter | None = Field(None, description="Rises by one; a gap is reported as `missed`.")
    sender: Text | None = Field(None, description="`seq` is followed per station and sender.")
    captured_at: datetime | None = None
    encoding: Text | None = Field(None, description="A GenICam pixel format; none for a file.")
    width: Pixels | None = None
    height: Pixels | None = None

    @field_validator("captured_at", "width", "height", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: object) -> object:
        """A PLC fills in every field, with a blank where it has nothing to say."""
        return None if value in ("", 0) else value
