"""The handshake that the manual asks of a PLC, over any protocol."""

import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import NamedTuple, Self

from linelens_contracts import Outcome

_SILENT_S = 1.5
_OUTCOMES = {each.code: each for each in Outcome}


class Reading(NamedTuple):
    beat: int
    ready: bool
    trigger: object
    """The one that the code belongs to."""
    code: int
    reason: str
    n: int


class Answer(NamedTuple):
    outcome: Outcome
    reason: str
    """The PLC's own are `plc-not-ready`, `plc-timeout` and `plc-lost-connection`."""
    n: int = 0
    took_s: float = 0
    """From the trigger until the result was read."""
    unanswered_s: float = 0
    """For at least so long after the trigger was taken, there was no result."""


class Plc(ABC):
    """It connects when it needs to. Its methods for a protocol raise `ConnectionError`."""

    poll_s = 0.002

    def __init__(self) -> None:
        self.strays = 0
        """Readings that showed a code for another trigger than the one that had been taken."""
        self._beat: int | None = None
        self._beat_at = -_SILENT_S

    def inspect(
        self, serial: str = "", recipe: int | str | None = None, timeout_s: float = 5
    ) -> Answer:
        """Wait until the station is ready, trigger, and take the result. Each gets `timeout_s`."""
        if not self.wait_until_ready(timeout_s):
            return Answer(Outcome.ERROR, "plc-not-ready")
        try:
            return self._shake_hands(serial, recipe, timeout_s)
        except ConnectionError:
            return Answer(Outcome.ERROR, "plc-lost-connection")

    def wait_until_ready(self, timeout_s: float) -> bool:
        """Ready counts only once the heartbeat has been seen to move."""
        give_up_at = time.monotonic() + timeout_s
        while time.monotonic() < give_up_at:
            with suppress(ConnectionError):
                if self._look().ready and time.monotonic() - self._beat_at < _SILENT_S:
                    return True
            time.sleep(0.02)
        return False

    @abstractmethod
    def read(self) -> Reading: ...

    @abstractmethod
    def trigger(self, serial: str = "", recipe: int | str | None = None) -> object:
        """Returns what the result will be known by."""

    @abstractmethod
    def take(self, trigger: object) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _shake_hands(self, serial: str, recipe: int | str | None, timeout_s: float) -> Answer:
        began = time.monotonic()
        trigger = self.trigger(serial, recipe)
        taken_at = empty_at = time.monotonic()
        answer = Answer(Outcome.ERROR, "plc-timeout")
        while (asked_at := time.monotonic()) < began + timeout_s:
            if (it := self._look()).code and it.trigger == trigger:
                if (took_s := time.monotonic() - began) < timeout_s:
                    answer = Answer(
                        _OUTCOMES[it.code], it.reason, it.n, took_s, empty_at - taken_at
                    )
                break
            self.strays += bool(it.code)
            empty_at = asked_at
            time.sleep(self.poll_s)
        with suppress(ConnectionError):
            self.take(trigger)
        return answer

    def _look(self) -> Reading:
        reading = self.read()
        if self._beat not in (None, reading.beat):
            self._beat_at = time.monotonic()
        self._beat = reading.beat
        return reading
