"""Takes an adapter's commands to the door, and brings back replies and the results of triggers."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from linelens.adapters.protocol import Replied
from linelens.base.commands import Giver, Refused, Submit
from linelens.base.log import warn_sparingly
from linelens.base.loop import Loop
from linelens.stations.frames import Decided
from linelens_contracts import Reply
from linelens_contracts.commands import AnyCommand, Trigger

# Only a trigger whose id was used before has no result, since it does not act again.
_LONGEST_WAIT_S = 3600


@dataclass
class _Request:
    number: int
    name: str
    give_up_at: float


class Requests:
    def __init__(self, submit: Submit, loop: Loop, tell: Callable[[Replied], None]) -> None:
        self._submit = submit
        self._loop = loop
        self._tell = tell
        self._open: dict[object, _Request] = {}
        """A trigger is under its station and frame."""

    def forget(self) -> None:
        """A new process must not hear what was meant for the one before."""
        self._open = {}

    def submit(self, number: int, command: AnyCommand, giver: Giver) -> None:
        key: object = number
        if is_trigger := isinstance(command, Trigger):
            key = command.station, command.frame or command.id
        if key in self._open:
            refusal = Refused("id-reused", "a trigger for this frame is still open")
            self._tell(Replied(number, refusal.reply(command.id)))
            return
        request = _Request(number, command.id, time.monotonic() + _LONGEST_WAIT_S)
        self._open[key] = request
        self._submit(command, giver, partial(self._hear, key, request, giver, is_trigger))

    def follow(self, frames: Sequence[Decided]) -> None:
        for frame in frames if self._open else ():
            if request := self._open.get(key := (frame.plan.station, frame.header.id)):
                self._answer(key, request, _reply_with_result(request.name, frame))

    def tick(self, now: float) -> None:
        while self._open and (first := next(iter(self._open.items())))[1].give_up_at < now:
            self._answer(*first, Refused("not-found", "no result came").reply(first[1].name))

    def _hear(
        self, key: object, request: _Request, giver: Giver, is_trigger: bool, reply: Reply
    ) -> None:
        if not reply.ok:
            warn_sparingly("refused a command", reply.reason, by=giver.name, cause=reply.message)
        if not is_trigger:
            self._answer(key, request, reply)
        elif not reply.ok:  # Most refusals have a result too, which comes later in this turn.
            self._loop.hand_over(partial(self._answer, key, request, reply))

    def _answer(self, key: object, request: _Request, reply: Reply) -> None:
        if self._open.get(key) is request:
            del self._open[key]
            self._tell(Replied(request.number, reply))


def _reply_with_result(name: str, frame: Decided) -> Reply:
    first = frame.verdicts[0]
    if first.observed:
        return Refused("observing", f"{first.station} only observes").reply(name)
    verdicts = list(frame.verdicts)
    return Reply(id=name, ok=True, reason="ok", message="", result=first.result, verdicts=verdicts)
