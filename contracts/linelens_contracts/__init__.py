"""The messages, topics and wire format of linelens. Needs only pydantic."""

from linelens_contracts.boards import Alarm, BoardSummary, SiteSummary
from linelens_contracts.commands import Command, Reply
from linelens_contracts.disposition import Disposition
from linelens_contracts.frame import DEFAULT_RECIPE, FrameHeader
from linelens_contracts.outcome import Outcome, worst
from linelens_contracts.status import (
    InspectionStatus,
    Ready,
    SourceStatus,
    State,
    StationStatus,
    Status,
)
from linelens_contracts.topics import DEFAULT_PREFIX, Topics
from linelens_contracts.verdict import BoardResult, Finding, ModelRef, Result, Verdict

__all__ = [
    "DEFAULT_PREFIX", "DEFAULT_RECIPE", "Alarm", "BoardResult", "BoardSummary", "Command",
    "Disposition", "Finding", "FrameHeader", "InspectionStatus", "ModelRef", "Outcome", "Ready",
    "Reply", "Result", "SiteSummary", "SourceStatus", "State", "StationStatus", "Status", "Topics",
    "Verdict", "worst",
]  # fmt: skip
