"""One station on 24 V lines: a trigger that is held until its result is read, and 8 outputs."""

from collections.abc import Callable

from linelens.sdk import Handshake, Line, Outcome
from linelens_contracts import Disposition
from linelens_plugins.adapters.modbus.settings import ModbusSettings
from linelens_plugins.adapters.serving import Decisions

_BEATS_PER_TOGGLE = 2


class Coils:
    def __init__(
        self, line: Line, station: str, settings: ModbusSettings, on_reply: Callable[[], object]
    ) -> None:
        self.handshake = Handshake(line, station, settings.hold_s, on_reply)
        self._decisions = Decisions(line, station)
        self._was_on = True  # There is no telling how old a trigger is that is on at the start.
        self._frame = ""

    def write(self, is_on: bool, sent_after: float) -> None:
        if not is_on:
            self.handshake.take()
            self._frame = ""
        elif not self._was_on:
            self._frame = self.handshake.trigger(sent_after=sent_after)
        self._was_on = is_on

    def outputs(self) -> list[bool]:
        """Heartbeat, ready, busy, pass, fail, review, error, and accepted by an operator."""
        shown, decision = self.handshake.show(), self._decisions.on(self._frame)
        outcome = shown.result and shown.result.outcome
        return [
            bool(shown.beat // _BEATS_PER_TOGGLE % 2),
            shown.ready,
            shown.busy,
            *(outcome is each for each in Outcome),
            decision is not None and decision.outcome is Outcome.PASS,
        ]

    def hear(self, decision: Disposition) -> None:
        self._decisions.forget()

    def sync(self) -> None:
        """It keeps nothing."""

    def close(self) -> None:
        """It keeps nothing."""
