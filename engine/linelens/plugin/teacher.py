"""What lets the console teach a product to an inspector, and show what was taught."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from linelens.base.errors import LinelensError

if TYPE_CHECKING:
    from linelens.imaging.pictures import Picture
    from linelens.models.bundle import Bundle

Corners = list[tuple[float, float]]
PartState = Literal["checked", "unchecked", "waived", "masked"]


class NeedsAnchors(LinelensError):
    """Training could not lay a design on the photo. The console has the user click parts."""

    def __init__(self, cause: str, advice: str) -> None:
        """`advice` is for the command line."""
        super().__init__(f"{cause}. {advice}")
        self.cause = cause


@dataclass(frozen=True)
class Landmark:
    """A designed part, as its side of the board is seen: in any unit, with y down."""

    ref: str
    corners: Corners
    about: str = ""
    side: str = ""


@dataclass(frozen=True)
class Reading:
    """What a teacher makes of the files that it was given."""

    summaries: Mapping[str, str] = field(default_factory=dict)
    """A few words on each file, by its option."""
    landmarks: Sequence[Landmark] = ()
    """Those that the user clicks reach `train` as the option `anchors`: `{ref: [x, y]}`."""


@dataclass(frozen=True)
class Adjustable:
    title: str
    value: float | str | bool | None
    usual: float | None = None
    """What holds while a limit has no value."""


@dataclass(frozen=True)
class TaughtPart:
    ref: str
    corners: Corners
    about: str = ""
    state: PartState = "checked"
    doubt: str = ""
    """Why it cannot be vouched for."""
    caught: Mapping[str, bool] = field(default_factory=dict)
    """For each fault, whether teaching has proven that it is seen here."""
    limits: Mapping[str, Adjustable] = field(default_factory=dict)
    """Numbers that `Teacher.edit` can set."""
    facts: Mapping[str, Adjustable] = field(default_factory=dict)
    """Texts and flags. Changed ones reach `train` as `corrections`: `{ref: {key: value}}`."""


@dataclass(frozen=True)
class Layout:
    """A good board, with all that a model knows on it. Corners are in the picture's pixels."""

    picture: Picture
    parts: Sequence[TaughtPart]
    masks: Sequence[Corners] = ()
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    """To stand below the coverage."""


class LayoutEdit(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    refs: list[str] = Field(default=[], description="The parts that the next three are about.")
    waive: bool | None = None
    mask: bool | None = None
    limits: dict[str, float | None] = Field(default={}, description="Null takes a limit away.")
    add_mask: tuple[float, float, float, float] | None = Field(
        default=None, description="A place's x, y, width and height."
    )
    drop_mask: int | None = Field(default=None, ge=0, description="Counted from 0.")


class Teacher:
    """Set an instance as an inspector's `teacher`. The console gathers pictures in folders, and
    files, and gives them to the inspector's `train` in a process of its own.
    """

    title: ClassVar[str]
    """What is to be inspected, as in "A whole board"."""
    about: ClassVar[str] = ""
    inspection: ClassVar[str] = "check"
    """The name of the inspection in the product's recipe."""
    folders: ClassVar[Mapping[str, str]] = {}
    """The dataset's folders with their titles. The first needs a picture. With none, the user
    names classes, and chooses the one that the recipe expects as its `label`."""
    files: ClassVar[Mapping[str, str]] = {}
    """The options of `train` that name a file, with their titles."""
    choices: ClassVar[Mapping[str, Sequence[str]]] = {}
    """Other options of `train`, with the values that they may have."""

    def read(self, options: Mapping[str, Any]) -> Reading:
        """Raise `LinelensError` to refuse the files and choices. It has a process of its own."""
        return Reading()

    def layout(self, bundle: Bundle, settings: Any) -> Layout | None:
        """For a model that knows its board part by part."""
        return None

    def edit(self, bundle: Bundle, settings: dict[str, Any], edit: LayoutEdit) -> dict[str, Any]:
        """The inspection's settings after the edit, as the configuration is to have them."""
        raise LinelensError("this model has no parts to edit")

    def carried_over(self, old: Bundle, new: Bundle, settings: dict[str, Any]) -> dict[str, Any]:
        """Those of the settings that mean the same for a model that was taught anew."""
        return settings
