"""A trigger that has been held up would picture whatever board is under the camera by now."""

from typing import Protocol

from linelens.inspection.jobs import Payload
from linelens.inspection.plans import Plan
from linelens.plugin.inspector import Report, error_report
from linelens.plugin.source import STALE_TRIGGER_S
from linelens.stations.frames import AcceptedFrame
from linelens_contracts import FrameHeader

_LEAST_S = 0.5


def is_stale(sent_after: float | None, plan: Plan, now: float) -> bool:
    """A controller holds its board for the deadline, and under half a second cannot be told."""
    longest_s = min(max(plan.deadline_s, _LEAST_S), STALE_TRIGGER_S)
    return sent_after is not None and now - sent_after > longest_s


def stale_report(where: str) -> Report:
    summary = f"the trigger was held up {where}, so its board may have moved on"
    return error_report("stale-trigger", summary)


class Triggers(Protocol):
    """A station's frames that wait for its cameras."""

    def trigger(self, header: FrameHeader, now: float) -> AcceptedFrame: ...
    def supply(self, key: int, view: str, payload: Payload) -> None: ...
    def miss(self, key: int, report: Report) -> None: ...
    def fail_triggered(self, view: str, report: Report) -> None: ...
