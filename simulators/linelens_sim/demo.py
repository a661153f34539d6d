"""A whole simulated line on loopback: broker, engine, a camera per inspector and a controller."""

import io
import json
import signal
import tempfile
import threading
from contextlib import closing, redirect_stderr
from pathlib import Path
from typing import Any

from rich.console import Console

from linelens.client import Subscription
from linelens.sdk import LinelensError, find_inspector, validate
from linelens.testing import free_port
from linelens_contracts import Topics
from linelens_sim.dataset import render
from linelens_sim.line import SimulatedLine
from linelens_sim.player import Player
from linelens_sim.scenario import Scenario
from linelens_sim.scenes.smt import PanelScene
from linelens_sim.terminal import play_live
from linelens_sim.versions import copy_as_new_version

_SEED = 424242
_ENGINE, _MODEL = "demo", "parts"
_REPLY_S = 10
_ROUND_S = 600  # With no end, the scores start afresh so often, since they keep every frame.
_LATEST_SWAP_S = 7
# Few pictures, since they are rendered while the engine starts.
_STATIONS: dict[str, dict[str, Any]] = {
    "exposure": {"scene": "exposure-health", "rate": 2, "pictures": 10},
    "aoi": {"scene": "defect-verify", "rate": 5, "pictures": 15},
    "feeder": {"scene": "component-classify", "rate": 20, "pictures": 22, "via": "zeromq"},
    "marking": {"scene": "char-ocr", "rate": 2, "pictures": 10},
    "assembly": {"scene": "assembly-detect", "rate": 1, "pictures": 5},
    "panel": {"scene": "smt-panel", "rate": 0.4, "pictures": 5, "defect_rate": 0.4},
}
_SWAPPED, _PUBLISHING = "feeder", "aoi"
_PANEL, _PROGRAM, _PROGRAMS = "panel", "controller", "assembly-detect"


def run_demo(seconds: float | None) -> None:
    """With no `seconds`, until it is interrupted."""
    console = Console(highlight=False)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    publish = f"tcp://127.0.0.1:{free_port()}"
    stations = _STATIONS | {_PUBLISHING: _STATIONS[_PUBLISHING] | {"via": publish}}
    round_s = seconds or _ROUND_S
    scenario = validate(Scenario, {"seed": _SEED, "seconds": round_s, "stations": stations})
    console.print("Starting a simulated line. Some of its parts are bad.")
    with (
        tempfile.TemporaryDirectory(prefix="linelens-demo-") as folder,
        closing(SimulatedLine(Path(folder), _config(publish), console=True)) as line,
    ):
        _add_two_versions(line)
        console.print("Teaching a board program from one photo of a panel, and its design.")
        _teach(line)
        line.engine.launch()
        player = Player(scenario, line.addresses)
        player.render()
        line.engine.wait_until_ready()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: player.stop())
        how_long = f"for {seconds:g} s (--seconds)" if seconds else "until Ctrl-C"
        console.print(f"The console is at [bold]{line.console}[/] {how_long}.")
        console.print(f"Listen in: mosquitto_sub -p {line.port} -t 'linelens/results/#' -v")
        swap = threading.Timer(min(round_s / 3, _LATEST_SWAP_S), _promote, (console, line.url))
        swap.start()
        try:
            losses = play_live(console, player).total("losses")
            while not (seconds or player.stopped):
                losses += play_live(console, player).total("losses")
        finally:
            swap.cancel()
            swap.join()
    if losses:
        raise LinelensError("some frames got no result")


def _promote(console: Console, url: str) -> None:
    console.print(f"Promoting {_MODEL}@2 (the same weights) while the line runs.")
    command = {"id": "swap", "command": "promote", "model": f"{_MODEL}@2", "by": "the demo"}
    with Subscription(url, [Topics().replies(_ENGINE)]) as broker:
        broker.wait_until_connected(_REPLY_S)
        broker.publish(Topics().commands(_ENGINE), json.dumps(command).encode())
        broker.get(_REPLY_S)


def _config(publish: str) -> str:
    inspections = (
        f'stations.{name}.inspections.main.inspector = "{station["scene"]}"'
        for name, station in (_STATIONS | {_PANEL: {"scene": _PROGRAMS}}).items()
    )
    return f"""
        engine = "{_ENGINE}"
        commands.allow = ["promote"]
        kept.budget_mb = 200
        journal.budget_mb = 200
        stations.{_SWAPPED}.inspections.main.model = "{_MODEL}"
        stations.{_PUBLISHING}.subscribe = ["{publish}"]
        stations.{_PANEL}.inspections.main.model = "{_PROGRAM}"
        stations.{_PANEL}.barcode = {{}}
        stations.{_PANEL}.deadline_ms = 5000
    """ + "\n".join(inspections)


def _add_two_versions(line: SimulatedLine) -> None:
    shipped = find_inspector(_STATIONS[_SWAPPED]["scene"]).shipped_model
    assert shipped is not None
    for bundle in (shipped, copy_as_new_version(shipped, line.engine.folder / "next", "a demo")):
        line.engine.add_model(_MODEL, bundle)


def _teach(line: SimulatedLine) -> None:
    scene, folder = PanelScene(), line.engine.folder / "teaching"
    for each in ("good", "model"):
        (folder / each).mkdir(parents=True)
    (folder / "good" / "panel.jpg").write_bytes(render(scene, _SEED, 0, False).encoded()[""])
    scene.describe(folder, {})
    options = {"design": folder / "board.kicad_pcb"}
    with redirect_stderr(io.StringIO()):
        program = find_inspector(_PROGRAMS).train(folder / "good", folder / "model", options)
    line.engine.add_model(_PROGRAM, program.folder)
