"""An engine with the benchmarks' own plugins, and Mosquitto, on free ports."""

import gc
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from linelens.testing import EngineProcess, free_port
from linelens_sim.mosquitto import Mosquitto

_ENTRY_POINTS = """[linelens]
timers = benchmarks.equipment_plugin
plain = benchmarks.plain_plugin
calls = benchmarks.calls_plugin
findings = benchmarks.findings_plugin
"""


class Bench(NamedTuple):
    engine: EngineProcess
    broker: Mosquitto
    zeromq: str
    console_port: int


@contextmanager
def bench_engine(stations: str, models: Mapping[str, Path] = {}) -> Iterator[Bench]:
    """All that `stations` does not set is the default."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (info := folder / "site" / "bench-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Name: bench\nVersion: 1\n")
        (info / "entry_points.txt").write_text(_ENTRY_POINTS)
        path = os.pathsep.join([str(info.parent), str(Path(__file__).parents[1])])
        stack.enter_context(patch.dict(os.environ, PYTHONPATH=path))
        broker = stack.enter_context(Mosquitto(folder / "mosquitto"))
        address = f"tcp://127.0.0.1:{free_port()}"
        top = f'engine = "e"\nmqtt.url = "{broker.url}"\nzeromq.listen = "{address}"\n'
        console_port = free_port()
        if "console" not in stations:
            top += f'console.listen = "127.0.0.1:{console_port}"\n'
        engine = EngineProcess(folder, top + stations)
        for name, bundle in models.items():
            engine.add_model(name, bundle)
        stack.enter_context(engine)
        gc.freeze()  # The measuring process must not add pauses of its own.
        yield Bench(engine, broker, address, console_port)
