"""Carries the promise to a controller: no pass that is stale, late or another trigger's."""

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from pydantic import ValidationError

from linelens.plugin.adapter import Line, StationState
from linelens_contracts import Outcome, Reply, Result, Verdict
from linelens_contracts.commands import Trigger

_STALL_S = 0.1
# After a stall, the requests that waited in sockets take a few turns to be read.
_TICKS_AFTER_STALL = 5


class Shown(NamedTuple):
    """All that a controller may be told at one moment."""

    beat: int
    ready: bool
    recipe: str
    frame: str
    """Of the last trigger. Empty before the first."""
    busy: bool
    result: Result | None
    """Of that trigger, until it is taken or cleared."""
    verdicts: Sequence[Verdict]


@dataclass
class _Job:
    frame: str = ""
    serial: str = ""
    since: float = 0
    due: float = 0
    reply: Reply | None = None
    """The one field that another thread sets."""
    result: Result | None = None
    verdicts: Sequence[Verdict] = ()
    clear_at: float = math.inf
    cleared: bool = False

    def fail(self, reason: str) -> None:
        error, self.verdicts = Outcome.ERROR, ()
        self.result = Result(
            frame=self.frame, serial=self.serial, n=0, code=error.code, outcome=error, reason=reason
        )


class Handshake:
    """One station's trigger and result. It belongs to the thread that talks to the controller.

    That thread calls `tick` every `TICK_S`, which is how a freeze of this process is noticed, and
    calls `show` afresh for everything that it tells the controller. `on_reply` is called on another
    thread when a result has come: unless `show` follows within the deadline, it is the error
    `late`. A result that is not taken goes after `hold_s`.
    """

    TICK_S = 0.02

    def __init__(
        self,
        line: Line,
        station: str,
        hold_s: float = 10,
        on_reply: Callable[[], object] = lambda: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.station = station
        self._line = line
        self._hold_s = hold_s
        self._on_reply = on_reply
        self._clock = clock
        self._job = _Job(cleared=True)
        self._state = StationState(0, False, "", 0)
        self._awake_at = self._stalled_at = clock()
        self._ticks_to_settle = 0

    def tick(self) -> None:
        self._ticks_to_settle = max(0, self._ticks_to_settle - 1)
        self._wake()

    def trigger(self, label: str = "", sent_after: float | None = None, **part: Any) -> str:
        """Have the part inspected, in place of any before it. Returns the frame's id.

        `part` has a trigger command's keys, such as `serial`. `label` becomes part of the id.
        """
        now = self._wake()
        sent_after = min(self._stalled_at if self._ticks_to_settle else now, sent_after or now)
        job = self._begin(label, part.get("serial"))
        try:
            command = Trigger(id=job.frame, command="trigger", station=self.station, **part)
        except ValidationError as error:
            self._refuse("bad-command", error.errors()[0]["msg"])
            return job.frame
        if (state := self._line.stations.get(self.station)) is None:
            self._refuse("not-ready", "the engine is silent")
            return job.frame
        job.since, job.due = state.since, sent_after + state.deadline_s
        self._line.command(command, sent_after).add_done_callback(partial(self._hear, job))
        return job.frame

    def refuse(self, reason: str, cause: str, label: str = "") -> str:
        """Answer a trigger with an error, and take no picture."""
        self._begin(label, None)
        self._refuse(reason, cause)
        return self._job.frame

    def take(self) -> None:
        """The controller has the result, or has given up on it."""
        self._job.cleared = True

    def show(self) -> Shown:
        now, job = self._wake(), self._job
        state = self._line.stations.get(self.station)
        self._state = state or self._state._replace(ready=False)
        if not job.cleared:
            self._settle(job, state, now)
        result = job.result if state and not job.cleared else None
        busy = bool(state) and not (job.cleared or result)
        verdicts = job.verdicts if result else ()
        return Shown(*self._state[:3], job.frame, busy, result, verdicts)

    def _settle(self, job: _Job, state: StationState | None, now: float) -> None:
        unbroken = state is not None and state.since == job.since
        if job.clear_at < math.inf:  # It has been shown.
            job.cleared = now > job.clear_at or not unbroken
            return
        if state is None:
            return
        if job.result is None:
            in_time, reply = unbroken and now <= job.due, job.reply
            if reply and reply.result is None:
                job.fail(reply.reason)
            elif reply and reply.result and (in_time or reply.result.outcome is Outcome.ERROR):
                job.result, job.verdicts = reply.result, reply.verdicts
            elif in_time:
                return
            else:
                job.fail("late")
        job.since, job.clear_at = state.since, now + self._hold_s

    def _wake(self) -> float:
        now, job = self._clock(), self._job
        if now - self._awake_at > _STALL_S:
            if not self._ticks_to_settle:
                self._stalled_at = self._awake_at
            self._ticks_to_settle = _TICKS_AFTER_STALL
            # The controller may have asked in time, and would get its answer too late.
            if self._awake_at <= job.due < now and job.result and job.result.code == 1:
                job.fail("late")
        self._awake_at = now
        return now

    def _begin(self, label: str, serial: object) -> _Job:
        """An id that nobody else can have used, so no other frame's result can be taken for it."""
        frame = "-".join(filter(None, (self._line.name, label, os.urandom(8).hex())))
        self._job = _Job(frame, serial if isinstance(serial, str) else "")
        return self._job

    def _refuse(self, reason: str, cause: str) -> None:
        self._line.warn("refused a trigger", station=self.station, reason=reason, cause=cause)
        self._job.fail(reason)

    def _hear(self, job: _Job, reply: Future[Reply]) -> None:
        job.reply = reply.result()
        self._on_reply()
