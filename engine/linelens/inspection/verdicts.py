"""Puts an answer together with its frame and its inspection, as a verdict."""

import os
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from linelens.inspection.jobs import Answer
from linelens_contracts import DEFAULT_RECIPE, FrameHeader, ModelRef, Outcome, Result, Verdict
from linelens_contracts.spelling import canonical

MAX_SUMMARY_LENGTH = 1000


class Inspection(BaseModel, frozen=True):
    """Who decides: the part of a verdict that is fixed when a frame is accepted."""

    engine: str
    station: str
    recipe: str = DEFAULT_RECIPE
    name: str
    inspector: str
    model: ModelRef | None
    expect: dict[str, Any] = {}
    settings: dict[str, Any] | None = None
    files: dict[str, str] | None = None


def make_verdict(
    inspection: Inspection,
    header: FrameHeader,
    answer: Answer,
    latency_s: float,
    result: Result | None = None,
    challenge: bool = False,
    observed: bool = False,
) -> Verdict:
    report = answer.report
    return Verdict(
        id=os.urandom(16).hex(),
        frame=header.id,
        serial=serial_of(header, answer),
        engine=inspection.engine,
        station=inspection.station,
        recipe=inspection.recipe,
        inspection=inspection.name,
        inspector=inspection.inspector,
        expect=dict(answer.expect),
        outcome=report.outcome,
        reason=report.reason,
        summary=report.summary[:MAX_SUMMARY_LENGTH],
        findings=report.findings,
        measurements=report.measurements,
        region=answer.region,
        boards=report.boards,
        model=inspection.model,
        settings=inspection.settings,
        files=inspection.files,
        meta=header.meta,
        simulated=header.simulated,
        latency_ms=round(latency_s * 1000, 2),
        decided_at=datetime.now(UTC),
        site=header.site,
        sites=header.sites,
        attempt=header.attempt,
        challenge=challenge,
        observed=observed,
        result=result,
    )


def serial_of(header: FrameHeader, answer: Answer) -> str | None:
    """A code that agrees with the header leaves the header's spelling."""
    return answer.serial if answer.serial and not canonical(header.serial) else header.serial


def make_result(frame: str, serial: str | None, n: int, outcome: Outcome, reason: str) -> Result:
    return Result(
        frame=frame, serial=serial or "", n=n, code=outcome.code, outcome=outcome, reason=reason
    )
