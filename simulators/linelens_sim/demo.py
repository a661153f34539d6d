"""A whole simulated line on loopback: broker, engine, three cameras and a controller."""

import math
import signal
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.table import Table

from linelens.client import Client, FramePublisher
from linelens.sdk import LinelensError, find_inspector, find_scene
from linelens.testing import EngineProcess, free_port
from linelens_contracts import Outcome
from linelens_sim.camera import Camera, expose
from linelens_sim.controller import Controller, Score
from linelens_sim.versions import copy_as_new_version

_INSPECTOR = "component-classify"
_MODEL = "parts"
_SEED = 424242
_EXPOSURES = 50
_RATES = {"feeder": 30, "belt": 15, "tray": 5}
_WAYS = {"feeder": "ZeroMQ", "belt": "PUB/SUB", "tray": "MQTT"}


def run_demo(seconds: float) -> None:
    console = Console(highlight=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    port, listen, publish = free_port(), _free_address(), _free_address()
    broker = f"mqtt://127.0.0.1:{port}"
    console.print("Starting a simulated line. One part in ten is not the one expected.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="linelens-demo-")))
        engine = EngineProcess(folder, _config(port, listen, publish))
        stack.callback(engine.stop)
        threads = stack.enter_context(ThreadPoolExecutor(len(_RATES) + 1))
        starting = threads.submit(_start, engine)
        scene = find_scene(_INSPECTOR)
        exposures = {name: expose(scene, _EXPOSURES, _SEED + n) for n, name in enumerate(_RATES)}
        starting.result()
        console.print(f"Listen in: mosquitto_sub -p {port} -t 'linelens/results/#' -v")

        controller = stack.enter_context(closing(Controller(broker)))
        senders: dict[str, Client | FramePublisher] = {
            "feeder": stack.enter_context(Client(listen)),
            "belt": stack.enter_context(FramePublisher(publish)),
            "tray": stack.enter_context(Client(broker)),
        }
        cameras = {n: Camera(n, senders[n], exposures[n], controller.announce) for n in _RATES}
        _play(console, engine, controller, cameras, threads, seconds)
    _sum_up(console, controller.scores)


def _free_address() -> str:
    return f"tcp://127.0.0.1:{free_port()}"


def _config(port: int, listen: str, publish: str) -> str:
    inspection = f'inspections.kind = {{ inspector = "{_INSPECTOR}", model = "{_MODEL}" }}'
    return f"""
        engine = "demo"
        mqtt.embedded_port = {port}
        zeromq.listen = "{listen}"
        stations.belt.subscribe = ["{publish}"]
    """ + "\n".join(f"stations.{name}.{inspection}" for name in _RATES)


def _start(engine: EngineProcess) -> None:
    shipped = find_inspector(_INSPECTOR).shipped_model
    assert shipped is not None
    for bundle in (shipped, copy_as_new_version(shipped, engine.folder / "next", "for the demo")):
        engine.command("models", "add", bundle, "--name", _MODEL)
    engine.start()


def _play(
    console: Console,
    engine: EngineProcess,
    controller: Controller,
    cameras: Mapping[str, Camera],
    threads: ThreadPoolExecutor,
    seconds: float,
) -> None:
    swap_at: float | None = time.monotonic() + seconds / 3
    work: list[Future[Any]] = [
        threads.submit(cameras[name].run, math.ceil(seconds * rate), rate)
        for name, rate in _RATES.items()
    ]
    with Live(console=console, auto_refresh=False) as live:
        with suppress(KeyboardInterrupt):
            while not all(each.done() for each in work):
                controller.listen(0.25)
                live.update(_table(controller.scores), refresh=True)
                if swap_at and time.monotonic() >= swap_at:
                    console.print(f"Promoting {_MODEL}@2 (the same weights) while the line runs.")
                    work.append(threads.submit(engine.command, "models", "promote", f"{_MODEL}@2"))
                    swap_at = None
        for camera in cameras.values():
            camera.stop()
        for each in work:
            each.result()
        controller.settle()
        live.update(_table(controller.scores), refresh=True)


def _table(scores: Mapping[str, Score]) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in ("station", "via", "model"):
        table.add_column(heading)
    for heading in ("rate/s", *Outcome, "p50 ms", "p99 ms", "accuracy"):
        table.add_column(heading, justify="right")
    for name, way in _WAYS.items():
        score = scores.get(name, Score())
        table.add_row(
            *(name, way, score.latest_model, f"{score.rate:.1f}"),
            *(str(score.outcomes[outcome]) for outcome in Outcome),
            *(
                f"{score.latency_ms(50):.1f}",
                f"{score.latency_ms(99):.1f}",
                f"{score.accuracy:.1%}",
            ),
        )
    return table


def _sum_up(console: Console, scores: Mapping[str, Score]) -> None:
    def total(figure: str) -> int:
        return sum(getattr(score, figure) for score in scores.values())

    console.print(
        f"\n{total('sent')} simulated frames, {total('unanswered')} lost, {total('late')} late; "
        f"{total('escapes')} bad parts passed, {total('false_calls')} good ones failed."
    )
    if total("unanswered"):
        raise LinelensError("some frames got no result")
