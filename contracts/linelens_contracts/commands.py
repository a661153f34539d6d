"""What a controller may ask of an engine, and the answer."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, RootModel

from linelens_contracts.disposition import Disposition
from linelens_contracts.frame import FrameHeader, Part, Text
from linelens_contracts.verdict import Message, Reason, Result, Verdict


class _Command(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, extra="forbid")

    id: Text = Field(min_length=1, description="A repeat of an id acts once.")


class Trigger(Part, _Command):
    """Take a picture with each of the station's cameras, and inspect them as one frame."""

    command: Literal["trigger"]
    station: Text
    frame: Text | None = Field(None, description="The frame's id; the command's, if left out.")

    @property
    def header(self) -> FrameHeader:
        fields: dict[str, Any] = {key: getattr(self, key) for key in Part.model_fields}
        return FrameHeader(id=self.frame or self.id, **fields)


class Change(_Command):
    by: Text | None = Field(None, description="Who asks for it, for the record.")


class ChangeRecipe(Change):
    """Switch a station to another recipe. The reply comes once its models are warm."""

    command: Literal["recipe"]
    station: Text
    recipe: Text = Field(min_length=1)


class Promote(Change):
    """Make a version of a model active. The reply comes once it serves."""

    command: Literal["promote"]
    model: Text = Field(pattern="@", description="NAME@VERSION")
    confirm: bool = Field(False, description="Even if it lets through defects that were caught.")
    despite: list[str] = Field(
        default_factory=list, description="Confirms only these kinds of concern, such as `escapes`."
    )
    active: int | None = Field(None, description="Refused unless this version is the active one.")


class Rollback(Change):
    """Undo the last promotion of a model. The reply comes once the version before serves."""

    command: Literal["rollback"]
    model: Text = Field(description="NAME")
    active: int | None = Field(None, description="Refused unless this version is the active one.")
    version: int | None = Field(None, description="Refused unless it would go back to this one.")


class FetchResult(_Command):
    """Ask for the newest result of a frame, with its verdicts, as they now stand."""

    command: Literal["result"]
    station: Text
    frame: Text
    serial: Text | None = Field(None, description="Tells apart frames that had one id.")


AnyCommand = Trigger | ChangeRecipe | Promote | Rollback | FetchResult


class Command(RootModel[Annotated[AnyCommand, Field(discriminator="command")]]):
    """Something that a controller asks of one engine."""


class Reply(Message):
    """The answer to a command. Flat, unless it carries a fetched result."""

    id: str = Field(description="The command's. Empty if none could be read.")
    ok: bool
    reason: Reason = Field(description="`ok`, or why not.")
    message: str = Field(description="For people.")
    result: Result | None = Field(default=None, exclude_if=lambda value: value is None)
    verdicts: list[Verdict] = Field(default_factory=list, exclude_if=lambda value: not value)
    dispositions: list[Disposition] = Field(
        default_factory=list,
        exclude_if=lambda value: not value,
        description="Every decision of an operator on the fetched frame, oldest first.",
    )
