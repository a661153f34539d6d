"""Bounds how long a command can have been on its way. MQTT gives a message no time of sending.

The engine keeps asking the broker on the connection that brings commands. What comes behind an
answer reached the broker after the question did, whether the engine or the broker stood still.
"""

import time
from collections.abc import Callable

from linelens.bus.publisher import Publisher
from linelens.config.service import Service

_ASK_S = 0.1
# A broker that wakes takes its clients in any order, so it may answer before it has read them all.
_WAKING_S = 0.2


class CommandLag(Service):
    def __init__(self, publisher: Publisher, needed: Callable[[], bool]) -> None:
        self._publisher = publisher
        self._needed = needed
        self._clear_at: float | None = None
        self._asked_at: float | None = None
        self._stood_s = self._awake_at = 0.0
        publisher.on_up.append(self._ask_again)

    @property
    def sent_after(self) -> float | None:
        """The earliest that a command which is read now can have been sent."""
        if self._clear_at is None or (now := time.monotonic()) >= self._awake_at:
            return self._clear_at
        return min(self._clear_at, now - self._stood_s)

    def tick(self, now: float) -> None:
        if not self._needed():
            self._clear_at = self._asked_at = None
        elif self._asked_at is None and now >= (self._clear_at or 0) + _ASK_S:
            self._asked_at = now
            self._ask_again()

    def _ask_again(self) -> None:
        if self._asked_at is not None:
            self._publisher.round_trip(self._hear_answer)

    def _hear_answer(self) -> None:
        if (asked_at := self._asked_at) is None:
            return
        now, self._asked_at = time.monotonic(), None
        if self._clear_at is None:  # Before the first connection, no command could come.
            asked_at = now
        elif now - asked_at > _WAKING_S:
            self._stood_s, self._awake_at = now - self._clear_at, now + _WAKING_S
        self._clear_at = asked_at
