"""A simulated camera: sends a scene's frames at a set rate, and tells the controller the truth."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, cycle, islice

from linelens.client import Client, Frame, FramePublisher
from linelens.sdk import LinelensError, Scene
from linelens_sim.controller import Truth
from linelens_sim.dataset import choose_bad, render


@dataclass(frozen=True)
class Exposure:
    """A shot, as the files that a camera would send."""

    files: dict[str, bytes]
    expect: dict[str, object]
    label: str
    good: bool


def expose(scene: Scene, frames: int, seed: int, bad_share: float = 0.1) -> list[Exposure]:
    """Rendered beforehand, since rendering is slower than a camera."""
    bad = choose_bad(frames, seed, bad_share)
    exposures = []
    for index in range(frames):
        shot = render(scene, seed, index, bad[index])
        exposures.append(Exposure(shot.encoded(), dict(shot.expect), shot.label, shot.good))
    return exposures


class Camera:
    """Goes round its exposures, each time under a new id."""

    def __init__(
        self,
        station: str,
        sender: Client | FramePublisher,
        exposures: Sequence[Exposure],
        announce: Callable[[Truth], None],
    ) -> None:
        self._station = station
        self._sender = sender
        self._exposures = cycle(exposures)
        self._announce = announce
        self._name = f"sim-{os.urandom(3).hex()}"
        self._seq = count(1)
        self._stopped = threading.Event()

    def run(self, frames: int, rate: float | None = None) -> None:
        """Send `frames` at `rate` a second; with no rate, as fast as the sender takes them."""
        if not self._sender.wait_until_connected(30):
            raise LinelensError(f"the camera of {self._station} cannot reach the engine")
        started = time.monotonic()
        for index, exposure in enumerate(islice(self._exposures, frames)):
            # Latency counts from when a frame was due, so a stalled sender cannot hide a delay.
            due = started + index / rate if rate else time.monotonic()
            self._wait_until(due)
            if self._stopped.is_set():
                break
            self._send(exposure, due)
        while isinstance(self._sender, Client) and self._sender.outstanding:
            self._sender.receive(0.1)

    def stop(self) -> None:
        self._stopped.set()

    def _send(self, exposure: Exposure, due: float) -> None:
        seq = next(self._seq)
        frame_id = f"{self._name}-{seq}"
        self._announce(Truth(self._station, frame_id, exposure.label, exposure.good, due))
        header = {"id": frame_id, "sender": self._name, "seq": seq, "expect": exposure.expect}
        self._sender.send(Frame(self._station, exposure.files, simulated=True, **header))

    def _wait_until(self, due: float) -> None:
        if isinstance(self._sender, Client):
            # Its waits are in whole milliseconds, so the last one is slept.
            while self._sender.receive(due - time.monotonic() - 0.001):
                pass
        if (left := due - time.monotonic()) > 0:
            self._stopped.wait(left)
