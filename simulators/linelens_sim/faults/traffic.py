"""Two cameras, on a thread each, that go on sending whatever befalls the engine."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from paho.mqtt.client import Client as Paho
from paho.mqtt.enums import CallbackAPIVersion

from linelens.client import Client, Frame
from linelens_contracts import DEFAULT_PREFIX, Topics
from linelens_contracts.wire import join_payload
from linelens_sim.exposures import Exposure
from linelens_sim.faults.ledger import Ledger

_MOST_UNACKNOWLEDGED = 200
_NEVER_S = 86_400


class Load(NamedTuple):
    exposures: Sequence[Exposure]
    rate: float
    """Frames a second."""


class Sender(ABC):
    """A real line stands still when nothing is acknowledged, and so does this."""

    station: ClassVar[str]

    def __init__(self, load: Load, ledger: Ledger) -> None:
        self.sent = 0
        self._exposures, self._rate = load
        self._ledger = ledger
        self._rush_until = 0
        self._online = True
        self._closed = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def last_frame(self) -> str:
        return f"{self.station}-{self.sent}"

    @property
    def settled(self) -> bool:
        """All that it was to send is acknowledged."""
        return self.sent >= self._rush_until and not self._unacknowledged

    def start(self) -> None:
        self._thread.start()

    def rush(self, frames: int) -> None:
        """Send these at once, so that a fault finds some in flight."""
        self._rush_until = self.sent + frames

    def wind_down(self) -> None:
        self._rate = 0
        self.rush(2)

    def close(self) -> None:
        self._closed = True
        if self._thread.is_alive():
            self._thread.join()

    @property
    @abstractmethod
    def _unacknowledged(self) -> int: ...

    @abstractmethod
    def _send(self, frame: Frame) -> None: ...

    @abstractmethod
    def _listen(self, seconds: float) -> None: ...

    def _run(self) -> None:
        due_at = 0.0
        while not self._closed:
            rate, now = self._rate, time.monotonic()
            due = (rate and now >= due_at) or self.sent < self._rush_until
            if due and self._online and self._unacknowledged < _MOST_UNACKNOWLEDGED:
                due_at = max(min(due_at, now), now - 0.1) + 1 / (rate or 1)
                self._send_next()
            else:
                self._listen(0.005)

    def _send_next(self) -> None:
        number = self.sent + 1
        shot, name = self._exposures[number % len(self._exposures)], f"{self.station}-{number}"
        self._ledger.good[name] = shot.good
        self._ledger.sent[name] = time.monotonic()
        header = {"id": name, "seq": number, "serial": f"B{number}", "simulated": True}
        self._send(Frame(self.station, shot.files, expect=shot.expect, **header))
        self.sent = number


class Dealer(Sender):
    """A frame is acknowledged by its result."""

    station = "dealer"

    def __init__(self, load: Load, ledger: Ledger, address: str) -> None:
        super().__init__(load, ledger)
        self._client = Client(address, timeout_s=_NEVER_S, window=2 * _MOST_UNACKNOWLEDGED)

    def close(self) -> None:
        super().close()
        self._client.close()

    @property
    def _unacknowledged(self) -> int:
        return self.sent - len(self._ledger.replies)

    def _send(self, frame: Frame) -> None:
        self._client.send(frame)

    def _listen(self, seconds: float) -> None:
        if answered := self._client.receive(seconds):
            self._ledger.acknowledged[answered[1].frame] = time.monotonic()
            self._ledger.replies.append(answered[1])


class Publisher(Sender):
    """A frame is acknowledged by the broker, and not sent again after that."""

    station = "publisher"

    def __init__(self, load: Load, ledger: Ledger, port: int) -> None:
        super().__init__(load, ledger)
        self._topic = Topics(DEFAULT_PREFIX).frames(self.station)
        self._names: dict[int, str] = {}
        self._acknowledgements: list[int] = []
        self._paho = Paho(CallbackAPIVersion.VERSION2)
        self._paho.on_publish = lambda _, __, packet, *___: self._acknowledgements.append(packet)
        # paho lets a new message overtake those that it has yet to send again, which would be a
        # gap in `seq`. By the time that a subscription is granted, it has sent them.
        self._paho.on_connect = self._subscribe
        self._paho.on_subscribe = lambda *_: setattr(self, "_online", True)
        self._paho.on_disconnect = lambda *_: setattr(self, "_online", False)
        self._paho.reconnect_delay_set(1, 1)
        self._paho.connect("127.0.0.1", port)
        self._paho.loop_start()

    def close(self) -> None:
        super().close()
        self._paho.disconnect()
        self._paho.loop_stop()

    def _subscribe(self, *_: object) -> None:
        self._paho.subscribe("nothing")

    @property
    def _unacknowledged(self) -> int:
        return len(self._names)

    def _send(self, frame: Frame) -> None:
        sending = self._paho.publish(self._topic, join_payload(*frame.messages[0]), qos=1)
        self._names[sending.mid] = frame.header.id

    def _listen(self, seconds: float) -> None:
        time.sleep(seconds)
        while self._acknowledgements:
            if name := self._names.get(packet := self._acknowledgements.pop()):
                self._ledger.acknowledged[name] = time.monotonic()
                del self._names[packet]
