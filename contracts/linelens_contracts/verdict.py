"""What the engine says about a frame: a verdict per inspection, and one flat result."""

from collections.abc import Sequence
from datetime import UTC, datetime
from operator import not_
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from linelens_contracts.frame import Sites
from linelens_contracts.outcome import Outcome


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


Timestamp = Annotated[datetime, PlainSerializer(rfc3339, when_used="json")]
Reason = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=24)]
Measurements = dict[str, int | float | None]


class Message(BaseModel):
    """Anything that the engine publishes."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def to_json(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)


class Finding(Message):
    """One thing that an inspector saw."""

    label: str
    confidence: float | None = Field(default=None, ge=0, le=1)
    outcome: Outcome | None = Field(default=None, description="Null if it only informs.")
    box: tuple[int, int, int, int] | None = Field(
        default=None, description="x, y, width, height, in the pixels of the frame as sent."
    )
    view: str | None = Field(
        default=None, exclude_if=not_, description="The view that `box` is in, if not in all."
    )
    text: str | None = None
    ref: str | None = Field(default=None, description="A reference designator, such as C7.")
    measurements: Measurements = Field(default_factory=dict)


class BoardResult(Message):
    """One board of a panel."""

    board: int = Field(ge=1, description="Its place in the panel, from 1 in reading order.")
    outcome: Outcome | Literal["skipped"]
    reason: Reason = Field(description="If skipped: `listed`, `crossed-out` or `bad-mark`.")
    box: tuple[int, int, int, int] | None = Field(
        default=None,
        exclude_if=not_,
        description="x, y, width, height, in the pixels of the frame as sent.",
    )
    serial: str = Field(default="", exclude_if=not_, description="Its own, if it has one.")

    @property
    def skipped(self) -> bool:
        return not isinstance(self.outcome, Outcome)


_BY_DIGIT: dict[str, Outcome | Literal["skipped"]] = {str(each.code): each for each in Outcome}
_BY_DIGIT["0"] = "skipped"
_DIGITS = {outcome: digit for digit, outcome in _BY_DIGIT.items()}


class ModelRef(Message):
    """The model version that decided. Version 0 is an inspector's shipped model."""

    name: str
    version: int
    sha256: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


class Result(Message):
    """One per frame, over all of the station's inspections. Flat ASCII, with no nulls."""

    frame: str
    serial: str
    n: int = Field(description="Counts the station's results from 1, so that a loss shows.")
    code: int = Field(ge=1, le=4, description="1 pass, 2 fail, 3 review, 4 error.")
    outcome: Outcome
    reason: Reason
    boards: str = Field(
        default="",
        exclude_if=not_,
        pattern="^[0-4]*$",
        description="Of a panel: each board's code as one digit, in reading order. 0 is skipped.",
    )
    reasons: str = Field(
        default="", exclude_if=not_, description="Each board's reason, with commas between."
    )
    serials: str = Field(
        default="",
        exclude_if=not_,
        description="Each board's serial, with commas between. In one, %2C is a comma and %25 a %.",
    )

    @property
    def panel(self) -> list[BoardResult]:
        """Its boards. Empty unless it is of a panel."""
        texts = zip(self.boards, self.reasons.split(","), strict=False)
        serials = dict(enumerate(self.board_serials, 1))
        return [
            BoardResult(board=n, outcome=_BY_DIGIT[digit], reason=reason, serial=serials.get(n, ""))
            for n, (digit, reason) in enumerate(texts, 1)
        ]

    @property
    def board_serials(self) -> list[str]:
        return [unquote(each) for each in self.serials.split(",")] if self.serials else []

    def with_panel(self, boards: Sequence[BoardResult]) -> Self:
        serials = [each.serial.replace("%", "%25").replace(",", "%2C") for each in boards]
        flat = {
            "boards": "".join(_DIGITS[each.outcome] for each in boards),
            "reasons": ",".join(each.reason for each in boards),
            "serials": ",".join(serials) if any(serials) else "",
        }
        return self.model_copy(update=flat)

    def to_json(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self, ensure_ascii=True)


class Verdict(Message):
    """The decision of one inspection on one frame."""

    schema_version: Literal[1] = 1
    id: str = Field(description="Unique; a verdict that is delivered again keeps it.")
    frame: str
    serial: str | None
    engine: str
    station: str
    recipe: str
    inspection: str
    inspector: str
    expect: dict[str, Any]
    outcome: Outcome
    reason: Reason
    summary: str
    findings: list[Finding]
    measurements: Measurements
    model: ModelRef | None
    meta: dict[str, Any]
    simulated: bool
    latency_ms: float = Field(description="From acceptance to decision.")
    decided_at: Timestamp
    settings: dict[str, Any] | None = Field(
        default=None,
        exclude_if=lambda settings: settings is None,
        description="The inspector's, as far as they were set. Left out by version 0.1.0.",
    )
    files: dict[str, str] | None = Field(
        default=None,
        exclude_if=lambda files: not files,
        description="The SHA-256 of each file that the inspection was configured with, by name.",
    )
    region: tuple[int, int, int, int] | None = Field(
        default=None,
        exclude_if=lambda box: box is None,
        description="Where the inspection's region lay: a box in the pixels of the frame as sent.",
    )
    boards: list[BoardResult] = Field(
        default_factory=list,
        exclude_if=not_,
        description="Each board of a panel, as this inspection judged it.",
    )
    site: str | None = None
    sites: Sites | None = None
    attempt: int | None = None
    challenge: bool = Field(default=False, description="A known-bad board; not part of the yield.")
    observed: bool = Field(default=False, description="Its station only observes.")
    result: Result | None = Field(
        default=None, description="The frame's, over all inspections. Null where no engine ran."
    )
