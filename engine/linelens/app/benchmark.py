"""What rate and latency a configuration's stations reach on this machine."""

import tempfile
import time
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomli_w

from linelens.base.errors import LinelensError, suggest
from linelens.client import Client, Frame
from linelens.config import read_config
from linelens.data.datasets import find_examples
from linelens.inspection.plans import Plan, Planner
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.testing import EngineProcess, free_port, without_equipment
from linelens_contracts import Outcome

_PICTURES = 12
_LARGEST_WINDOW = 32
_PATIENCE_S = 120
STEADY_SHARE = 0.7

Views = Mapping[str, bytes]


class Figures(NamedTuple):
    """Latencies are in milliseconds, and rates in frames a second."""

    station: str
    pictures: str
    deadline_ms: float
    single_p50_ms: float
    alone_rate: float
    together_rate: float
    steady_p99_ms: float
    steady_errors: int


@dataclass
class _Load:
    """One station's frames."""

    plan: Plan
    origin: str
    pictures: Iterator[Views]

    def frame(self) -> Frame:
        return Frame(self.plan.station, next(self.pictures))


def bench(config: Path, home: Path, given: Mapping[str, Path], seconds: float) -> list[Figures]:
    """`given` has pictures by station. The rest get their inspector's simulated ones."""
    planner = Planner(read_config(config), Plugins(), Registry(home))
    if not planner.config.stations:
        raise LinelensError(f"{config} has no stations")
    for name in given.keys() - planner.config.stations:
        raise LinelensError(f"unknown station {name!r}; {suggest(name, planner.config.stations)}")
    loads = [_load(planner, name, given.get(name)) for name in planner.config.stations]
    with _engine(config, home) as address:
        singles = [_single_s(address, load, seconds / 2) for load in loads]
        # What waits must fit the deadline, or the rate would count overruns.
        windows = [load.plan.deadline_s / 2 / s for load, s in zip(loads, singles, strict=True)]
        alone = [_rate(address, [it], w, seconds) for it, w in zip(loads, windows, strict=True)]
        shortest_s = min(load.plan.deadline_s for load in loads)
        together = _rate(address, loads, shortest_s / 2 / float(np.mean(singles)), 2 * seconds)
        steady = _steady(address, loads, STEADY_SHARE * together, 2 * seconds)
    return [
        Figures(
            load.plan.station, load.origin, 1000 * load.plan.deadline_s, 1000 * single_s, rate,
            together, *steady[load.plan.station],
        )
        for load, single_s, rate in zip(loads, singles, alone, strict=True)
    ]  # fmt: skip


def _load(planner: Planner, station: str, path: Path | None) -> _Load:
    plan = planner.plan(station)
    if path:
        views = [view for view in plan.views if view]
        examples = find_examples([path], views, "grid" if plan.takes_grids else "picture")
        files = [each.files for each in examples[:: -(-len(examples) // _PICTURES)]]
        pictures = [{view: file.read_bytes() for view, file in each.items()} for each in files]
        return _Load(plan, str(path), cycle(pictures))
    scene = planner.plugins.scenes.get(plan.steps[0].inspector)
    if scene is None or any(step.region for step in plan.steps):
        raise LinelensError(f"the simulator has no pictures for {station}; {_advice(station)}")
    shots = [scene.render(n, np.random.default_rng(n), False).encoded() for n in range(_PICTURES)]
    if all(len(shot) == 1 for shot in shots):
        shots = [dict.fromkeys(plan.views, *shot.values()) for shot in shots]
    return _Load(plan, "simulated", cycle(shots))


def _advice(station: str) -> str:
    return f"give its own with --frames {station}=FOLDER"


@contextmanager
def _engine(config: Path, home: Path) -> Iterator[str]:
    """It reaches no real broker or camera. Its journal is on the same disk as the real one."""
    table: dict[str, Any] = tomllib.loads(without_equipment(config))
    for station in table["stations"].values():
        station["mode"] = "live"
        for recipe in (station, *station.get("recipes", {}).values()):
            for inspection in recipe.get("inspections", {}).values():
                inspection["identify"] = True
    address = f"tcp://127.0.0.1:{free_port()}"
    table |= {"mqtt": {"embedded_port": free_port()}, "zeromq": {"listen": address}}
    table["console"] = {"listen": f"127.0.0.1:{free_port()}"}
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=home) as folder:
        engine = EngineProcess(Path(folder), tomli_w.dumps(table))
        engine.link_files(config.parent)
        if Registry(home).names():
            engine.copy_registry(home)
        with engine:
            yield address


def _single_s(address: str, load: _Load, seconds: float) -> float:
    """The median latency of frames that come one at a time."""
    took: list[float] = []
    with Client(address, timeout_s=_PATIENCE_S) as client:
        client.wait_until_connected(_PATIENCE_S)
        while len(took) < _PICTURES or sum(took) < seconds:
            frame, began = load.frame(), time.monotonic()
            ((_, result),) = client.inspect_all([frame])
            took.append(time.monotonic() - began)
            if result.outcome is Outcome.ERROR:  # It costs less than an inspection.
                station, late = load.plan.station, result.reason in ("timeout", "overrun")
                advice = "raise its `deadline_ms`" if late else _advice(station)
                raise LinelensError(f"{station} answers with the error {result.reason}; {advice}")
    return float(np.median(took))


def _rate(address: str, loads: Sequence[_Load], window: float, seconds: float) -> float:
    """Of each station, when they get frames in turn. Errors do not count."""
    with Client(address, window=int(np.clip(window, 2, _LARGEST_WINDOW))) as client:
        client.wait_until_connected(_PATIENCE_S)
        began = time.monotonic()
        turns = takewhile(lambda _: time.monotonic() < began + seconds, cycle([loads]))
        results = client.inspect_all(load.frame() for turn in turns for load in turn)
        inspected = sum(result.outcome is not Outcome.ERROR for _, result in results)
        return inspected / len(loads) / (time.monotonic() - began)


def _steady(
    address: str, loads: Sequence[_Load], rate: float, seconds: float
) -> dict[str, tuple[float, int]]:
    """By station, the p99 from when a frame was due, and the errors."""
    took: dict[str, list[float]] = {load.plan.station: [] for load in loads}
    errors = dict.fromkeys(took, 0)
    due_at: dict[Frame, float] = {}

    def listen(timeout_s: float) -> None:
        if answered := client.receive(max(0, timeout_s)):
            frame, result = answered
            took[frame.station].append(1000 * (time.monotonic() - due_at.pop(frame)))
            errors[frame.station] += result.outcome is Outcome.ERROR

    with Client(address, window=1000, timeout_s=_PATIENCE_S) as client:
        client.wait_until_connected(_PATIENCE_S)
        began, gap_s = time.monotonic(), 1 / max(rate, 1 / seconds) / len(loads)
        for number, load in zip(range(max(int(seconds / gap_s), len(loads))), cycle(loads)):
            due_at[frame := load.frame()] = began + number * gap_s
            while (early_s := due_at[frame] - time.monotonic()) > 0:
                listen(early_s)
            client.send(frame)
        while client.outstanding:
            listen(1)
    return {name: (float(np.percentile(took[name], 99)), errors[name]) for name in took}
