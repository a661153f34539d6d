"""An engine with the shipped classifier, Mosquitto and a controller, all on this machine."""

import gc
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from linelens.client import Client
from linelens.sdk import find_inspector, find_scene
from linelens.testing import EngineProcess, free_port
from linelens_sim.camera import Camera
from linelens_sim.controller import Controller
from linelens_sim.exposures import Exposure, expose
from linelens_sim.mosquitto import Mosquitto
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
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Mosquitto(folder / "mosquitto"))
        address = f"tcp://127.0.0.1:{free_port()}"
        config = f"""
            mqtt.url = "{broker.url}"
            zeromq.listen = "{address}"
            stations.{STATION}.inspections.kind = {{ inspector = "{INSPECTOR}", model = "parts" }}
        """
        engine = EngineProcess(folder, config)
        shipped = find_inspector(INSPECTOR).shipped_model
        for number in range(versions):
            bundle = copy_as_new_version(shipped, folder / f"bundle-{number}", str(number))
            engine.command("models", "add", bundle, "--name", "parts")
        stack.enter_context(engine)
        controller = stack.enter_context(closing(Controller(broker.url)))
        yield Line(engine, address, broker.url, controller)
