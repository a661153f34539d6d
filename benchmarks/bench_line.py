"""An engine with the shipped classifier, Mosquitto and a controller, all on this machine."""

import gc
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.bench_engine import bench_engine
from linelens.client import Client
from linelens.sdk import find_inspector, find_scene
from linelens.testing import EngineProcess
from linelens_sim.camera import Camera
from linelens_sim.controller import Controller
from linelens_sim.exposures import Exposure, expose
from linelens_sim.score import Score
from linelens_sim.versions import copy_as_new_version

INSPECTOR = "component-classify"
STATION = "feeder"
_SEED = 990_001


@cache
def exposures() -> list[Exposure]:
    return expose(find_scene(INSPECTOR), 220, _SEED)


@dataclass
class Line:
    engine: EngineProcess
    zeromq: str
    mqtt: str
    controller: Controller

    def play(
        self,
        address: str,
        frames: int,
        rate: float | None = None,
        shots: list[Exposure] | None = None,
        window: int = 64,
    ) -> Score:
        """At a rate, the camera never waits for the engine; flat out, `window` frames are open."""
        self.controller.scores.clear()
        gc.freeze()  # The measuring process must not add pauses of its own.
        with Client(address, window=1000 if rate else window) as client:
            Camera(STATION, client, shots or exposures(), self.controller.announce).run(
                frames, rate
            )
        self.controller.settle()
        return self.controller.scores[STATION]


@contextmanager
def running_line(versions: int = 1) -> Iterator[Line]:
    """All settings are the defaults."""
    station = f'stations.{STATION}.inspections.k = {{ inspector = "{INSPECTOR}", model = "parts" }}'
    shipped = find_inspector(INSPECTOR).shipped_model
    with tempfile.TemporaryDirectory() as folder:
        first, *later = (
            copy_as_new_version(shipped, Path(folder, name), name)
            for name in map(str, range(versions))
        )
        with (
            bench_engine(station, {"parts": first}) as bench,
            closing(Controller(bench.broker.url)) as controller,
        ):
            for bundle in later:
                bench.engine.add_model("parts", bundle)
            yield Line(bench.engine, bench.zeromq, bench.broker.url, controller)
