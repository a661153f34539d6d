"""A simulated camera: sends a scene's frames at a set rate, and tells the controller the truth."""

import os
import threading
import time
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from itertools import count, cycle, islice

from linelens.client import Broker, Client, Frame, FramePublisher, NoResult, Subscription
from linelens.sdk import LinelensError
from linelens_contracts import Topics
from linelens_contracts.wire import join_payload
from linelens_sim.controller import Fate, Truth
from linelens_sim.exposures import Exposure, expose

__all__ = ["Camera", "Exposure", "MqttPublisher", "Sender", "expose"]


class MqttPublisher:
    """Publishes each frame once, as a smart camera does, so that nothing hides a loss."""

    def __init__(self, url: str | Broker, prefix: str) -> None:
        self._topics = Topics(prefix)
        self._broker = Subscription(url, [self._topics.status("+")])

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._broker.wait_until_connected(timeout_s)

    def send(self, frame: Frame) -> None:
        for message in frame.messages:
            self._broker.publish(self._topics.frames(frame.station), join_payload(*message))

    def close(self) -> None:
        self._broker.close()


Sender = Client | FramePublisher | MqttPublisher


class Camera:
    """Goes round its exposures, each time under a new id.

    Cameras with one `lot` give their n-th frames the same serial, as if they saw the same board.
    """

    def __init__(
        self,
        station: str,
        sender: Sender,
        exposures: Sequence[Exposure],
        announce: Callable[[Truth], None],
        *,
        recipe: str | None = None,
        lot: str | None = None,
    ) -> None:
        self._station = station
        self._sender = sender
        self._exposures = cycle(exposures)
        self._announce = announce
        self._name = f"sim-{os.urandom(3).hex()}"
        self._header = {"sender": self._name, "simulated": True, "recipe": recipe}
        self._lot = lot
        self._seq = count(1)
        self._stopped = threading.Event()

    def run(
        self,
        frames: int,
        rate: float | None = None,
        lost: Container[int] = (),
        repeated: Container[int] = (),
    ) -> None:
        """Send `frames` at `rate` a second; with no rate, as fast as the sender takes them.

        The frames at the indexes in `lost` never leave, and those in `repeated` go twice.
        """
        if not self._sender.wait_until_connected(30):
            raise LinelensError(f"the camera of {self._station} cannot reach the engine")
        started, interval = time.monotonic(), 1 / rate if rate else 0
        for index, exposure in enumerate(islice(self._exposures, frames)):
            # Latency counts from when a frame was due, so a stalled sender cannot hide a delay.
            due = started + index * interval if rate else time.monotonic()
            self._wait_until(due)
            if self._stopped.is_set():
                return
            fate: Fate = "lost" if index in lost else "repeated" if index in repeated else "sent"
            frame = self._take(exposure, due, fate)
            if fate != "lost":
                self._send(frame)
            if fate == "repeated":
                self._wait_until(due + interval / 2)
                self._send(frame)
        while isinstance(self._sender, Client) and self._sender.outstanding:
            self._wait_until(time.monotonic() + 0.01)
            if self._stopped.is_set():
                return

    def stop(self) -> None:
        self._stopped.set()

    def _take(self, exposure: Exposure, due: float, fate: Fate) -> Frame:
        seq = next(self._seq)
        frame_id = f"{self._name}-{seq}"
        self._announce(
            Truth(self._station, frame_id, exposure.label, exposure.good, due, seq, fate)
        )
        header = {"id": frame_id, "seq": seq, "serial": self._lot and f"{self._lot}-{seq}"}
        return Frame(self._station, exposure.files, expect=exposure.expect, **header | self._header)

    def _send(self, frame: Frame) -> None:
        with suppress(NoResult):  # The controller counts it as a loss.
            self._sender.send(frame)

    def _wait_until(self, due: float) -> None:
        if isinstance(self._sender, Client):
            # Its waits are in whole milliseconds, so the last one is slept.
            with suppress(NoResult):
                while self._sender.receive(due - time.monotonic() - 0.001):
                    pass
        if (left := due - time.monotonic()) > 0:
            self._stopped.wait(left)
