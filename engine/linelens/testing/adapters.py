"""What an adapter is given, made up: a line with no engine behind it, and events of every kind."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from linelens.journal.events import Changed
from linelens.plugin.adapter import Event, StationState
from linelens_contracts import (
    Alarm,
    BoardSummary,
    Disposition,
    Finding,
    Outcome,
    Reply,
    Result,
    SiteSummary,
    Verdict,
)
from linelens_contracts.commands import AnyCommand

_ENGINE = "test"


@dataclass
class FakeLine:
    """It keeps the commands that it is given. A test answers them through their futures."""

    folder: Path
    names: Collection[str] = ("bench",)
    """Of its stations."""
    allow: Collection[str] = ("trigger",)
    engine: str = _ENGINE
    name: str = "test"
    deadline_s: float = 1
    silent: bool = False
    since: float = 0
    commands: list[tuple[AnyCommand, Future[Reply]]] = field(default_factory=list)
    decisions: dict[str, Disposition] = field(default_factory=dict)
    """By frame."""
    warnings: list[str] = field(default_factory=list)

    @property
    def stations(self) -> Mapping[str, StationState]:
        state = StationState(
            int(time.monotonic() * 5), True, "default", self.deadline_s, self.since
        )
        return {} if self.silent else dict.fromkeys(self.names, state)

    def allows(self, command: str) -> bool:
        return command in self.allow

    def command(self, command: AnyCommand, sent_after: float | None = None) -> Future[Reply]:
        self.commands.append((command, future := Future[Reply]()))
        return future

    def decision(self, station: str, frame: str) -> Disposition | None:
        return self.decisions.get(frame)

    def warn(self, event: str, **fields: object) -> None:
        self.warnings.append(event)


def sample_events(
    serial: str,
    outcome: Outcome = Outcome.FAIL,
    findings: Sequence[Finding] | None = None,
    station: str = "bench",
) -> list[Event]:
    """A simulated frame's result, its rejection, its board's summary, an alarm and a change.

    `serial` is also their other text, such as the operator's name.
    """
    now, name = datetime.now(UTC), os.urandom(16).hex()
    reason = {Outcome.PASS: "ok", Outcome.ERROR: "timeout"}.get(outcome, "missing")
    if findings is None:
        fault = Finding(label="missing", ref="C7", text=serial, outcome=outcome, box=(1, 2, 3, 4))
        findings = [fault] if reason == "missing" else []
    frame = f"frame-{name[:8]}"
    result = Result(
        frame=frame, serial=serial, n=1, code=outcome.code, outcome=outcome, reason=reason
    )
    verdict = Verdict(
        id=name, frame=frame, serial=serial or None, engine=_ENGINE, station=station,
        recipe="default", inspection="parts", inspector="sample", expect={}, outcome=outcome,
        reason=reason, summary=serial, findings=list(findings), measurements={}, model=None,
        meta={"note": serial}, simulated=True, latency_ms=1, decided_at=now, result=result,
    )  # fmt: skip
    word = {"outcome": Outcome.FAIL, "reason": "rejected"}
    told = dict(result) | word | {"code": Outcome.FAIL.code}
    decision = Disposition(**told, site="", attempt=0, revision=1, by=serial or "operator")
    site = SiteSummary(
        station=station, site="", frame=frame, attempt=0, outcome=outcome, reason=reason,
        first_outcome=outcome,
    )  # fmt: skip
    board = BoardSummary(
        serial=serial or frame, route="line", revision=1, code=outcome.code, outcome=outcome,
        reason=reason, first_outcome=outcome, challenge=False, missing=[], sites=[site],
        engine=_ENGINE, at=now,
    )  # fmt: skip
    alarm = Alarm(
        active=False, engine=_ENGINE, station=station, frame=frame, serial=serial, site="", at=now
    )
    change = Changed(at=now, by=serial, command="recipe", message=serial)
    rejected = [verdict.model_copy(update=word)]
    return [
        Event(name, "result", station, now, result, [verdict], result),
        Event(f"{name}-1", "decision", station, now, decision, rejected, result),
        Event(os.urandom(16).hex(), "board", "", now, board, [verdict]),
        Event(os.urandom(16).hex(), "alarm", station, now, alarm),
        Event(os.urandom(16).hex(), "change", "", now, change),
    ]
