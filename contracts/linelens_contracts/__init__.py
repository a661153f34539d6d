"""The messages, topics and wire format of linelens. Needs only pydantic."""

from linelens_contracts.frame import FrameHeader
from linelens_contracts.outcome import Outcome, worst
from linelens_contracts.status import InspectionStatus, Ready, State, StationStatus, Status
from linelens_contracts.topics import DEFAULT_PREFIX, Topics
from linelens_contracts.verdict import Finding, ModelRef, Result, Verdict

__all__ = [
    "DEFAULT_PREFIX",
    "Finding",
    "FrameHeader",
    "InspectionStatus",
    "ModelRef",
    "Outcome",
    "Ready",
    "Result",
    "State",
    "StationStatus",
    "Status",
    "Topics",
    "Verdict",
    "worst",
]
