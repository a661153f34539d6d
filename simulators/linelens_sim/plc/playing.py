"""Plays a station's frames as a PLC would: each is put before the camera, and then triggered."""

import threading
import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from linelens.sdk import LinelensError, Result, Scene, Shot
from linelens_sim.controller import Truth, score_result
from linelens_sim.exposures import Exposure
from linelens_sim.plc import Plc, show_to_camera
from linelens_sim.score import Score

_MOST_TRIES = 200


@dataclass
class OneExpectation:
    """A PLC sends no `expect`, so only the shots that fit the station's own are of use."""

    scene: Scene
    expect: Mapping[str, object]
    name: str = ""

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        for other in range(index, index + _MOST_TRIES):
            if (shot := self.scene.render(other, rng, bad)).expect == self.expect:
                return shot
        raise LinelensError(f"`expect` fits no frame of the scene; one has {dict(shot.expect)}")


class PlcPlayer:
    """It stands in for both the camera and the controller, and scores what the PLC read."""

    def __init__(
        self,
        plc: Plc,
        folder: Path,
        exposures: Sequence[Exposure],
        score: Score,
        recipe: str | None,
        lot: str,
        patience_s: float,
    ) -> None:
        if any(each.expect != exposures[0].expect for each in exposures):
            raise LinelensError(
                "a PLC sends no expectation, so give the scenario the station's own `expect`, "
                f"such as {exposures[0].expect}"
            )
        self._plc = plc
        self._folder = folder
        self._exposures = exposures
        self._score = score
        self._recipe = recipe
        self._lot = lot
        self._patience_s = patience_s
        self._stopped = threading.Event()

    def run(self, frames: int, rate: float, *_faults: Container[int]) -> None:
        if not self._plc.wait_until_ready(self._patience_s):
            raise LinelensError("the PLC cannot reach its adapter, or the station is not ready")
        started = time.monotonic()
        for index, exposure in enumerate(islice(cycle(self._exposures), frames)):
            if self._stopped.wait(max(0, (due := started + index / rate) - time.monotonic())):
                return
            show_to_camera(self._folder, exposure.files)
            serial, score = f"{self._lot}-{index + 1}", self._score
            score.sent += 1
            outcome, reason, n, *_ = self._plc.inspect(serial, self._recipe, self._patience_s)
            result = Result(
                frame=serial, serial=serial, n=n, code=outcome.code, outcome=outcome, reason=reason
            )
            truth = Truth("", serial, exposure.label, exposure.good, due)
            score_result(score, result, truth, time.monotonic())

    def stop(self) -> None:
        self._stopped.set()
