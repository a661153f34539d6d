"""What the engine says about a whole board."""

from operator import not_
from typing import Literal

from pydantic import Field

from linelens_contracts.outcome import Outcome
from linelens_contracts.verdict import BoardResult, Message, Reason, Timestamp


class SiteSummary(Message):
    """The frame that counts for one site: the worst of the highest attempt."""

    station: str
    site: str = Field(description="Empty where the station sees the board whole.")
    frame: str
    attempt: int
    outcome: Outcome
    reason: Reason
    first_outcome: Outcome = Field(description="The worst of the lowest attempt.")
    by: str = Field(
        default="",
        exclude_if=lambda name: not name,
        description="The operator whose decision this is. Left out where it is the engine's.",
    )
    board: int = Field(default=0, exclude_if=not_, description="Its place, if it was in a panel.")
    panel: str = Field(default="", exclude_if=not_, description="That panel's serial.")
    boards: list[BoardResult] = Field(
        default_factory=list,
        exclude_if=not_,
        description="In a panel's summary: its boards, as this station numbers them.",
    )


class BoardSummary(Message):
    """The worst outcome over every site at every station of a route."""

    schema_version: Literal[1] = 1
    serial: str
    route: str
    revision: int = Field(
        description="Counts this board's summaries from 1; a restore skips some. The highest holds."
    )
    code: int = Field(ge=1, le=4, description="1 pass, 2 fail, 3 review, 4 error.")
    outcome: Outcome
    reason: Reason
    first_outcome: Outcome = Field(
        description="What it would be with no rework, and nothing accepted."
    )
    challenge: bool = Field(description="A known-bad board, which stays out of the yield.")
    missing: list[str] = Field(description="`station` or `station/site`, for each not heard of.")
    sites: list[SiteSummary]
    engine: str = Field(description="The engine that made the summary.")
    at: Timestamp


class Alarm(Message):
    """A known-bad board did not fail, or one part fails on board after board. Or that is over."""

    alarm: Literal["challenge-missed", "repeated-fault"] = "challenge-missed"
    active: bool = Field(
        description="False once a challenge fails as it should, or the part passes."
    )
    engine: str
    station: str
    frame: str
    serial: str
    site: str
    ref: str = Field(
        default="",
        exclude_if=lambda ref: not ref,
        description="The parts of a repeated fault, such as `C7, C9`.",
    )
    at: Timestamp
