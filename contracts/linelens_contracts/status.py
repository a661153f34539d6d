"""What the engine says about itself."""

from typing import Literal

from pydantic import Field

from linelens_contracts.verdict import Message, ModelRef, Timestamp

State = Literal["starting", "ready", "degraded", "offline"]
Mode = Literal["live", "observe"]


class Ready(Message):
    """A station's beat, once a second. Three missed mean that the engine is down."""

    ready: bool
    beat: int
    recipe: str


class InspectionStatus(Message):
    inspector: str
    model: ModelRef | None


class SourceStatus(Message):
    source: str
    up: bool
    problem: str | None


class Drift(Message):
    """Something that has moved away from how it was when the recipe first ran."""

    inspection: str
    view: str = Field(description="Empty for a frame of one picture, and for confidence.")
    signal: Literal["light", "focus", "confidence"]
    summary: str = Field(description="For people.")


class StationStatus(Message):
    ready: bool
    recipe: str
    deadline_ms: float
    inspections: dict[str, InspectionStatus]
    recipes: list[str] = Field(default_factory=list, description="All that it can switch to.")
    mode: Mode = "live"
    sources: dict[str, SourceStatus] = Field(default_factory=dict)
    drift: list[Drift] = Field(default_factory=list, description="Empty while it is steady.")


class Status(Message):
    """The engine's retained status, and its will."""

    schema_version: Literal[1] = 1
    engine: str
    state: State
    stations: dict[str, StationStatus] = Field(default_factory=dict)
    problems: list[str] = Field(default_factory=list, description="Why the state is `degraded`.")
    at: Timestamp | None = Field(default=None, description="Null in the will.")
