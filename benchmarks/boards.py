"""Boards and recipes: the state machine at length, and the cost of very large boards."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import Row, scratch
from linelens.config import Config
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens_sim.line import SimulatedLine
from linelens_sim.listener import eventually

_STEPS, _PARTS, _PLACES = 100_000, 10, 1000
_ROOT = Path(__file__).parents[1]
_LARGE_BOARD = f"""
routes.smt = {{ stations = ["aoi"], sites.aoi = {_PLACES} }}
stations.aoi.deadline_ms = 60000
stations.aoi.inspections.kind = {{ inspector = "component-classify", identify = true }}
"""


def sections():
    return {"large-boards": large_boards}


def long_sections():
    return {"state-machine": state_machine}


def state_machine() -> Iterator[Row]:
    done: Counter[str] = Counter()
    for part in range(_PARTS):
        done.update(_run_part(part))
    yield Row("Steps with no breach of the rules", f"{done.pop('step'):,}")
    yield Row("Among them", ", ".join(f"{count:,} {what}" for what, count in sorted(done.items())))


def _run_part(part: int) -> dict[str, int]:
    """Raises at a breach, which pytest has then printed with its steps."""
    report = scratch() / "state-machine.json"
    command = [sys.executable, "-m", "pytest", "-q", "--timeout=0", "tests/boards/test_machine.py"]
    task = json.dumps([_STEPS // _PARTS, 1000 * (part + 1), str(report)])
    environment = os.environ | {"STATE_MACHINE": task}
    subprocess.run(command, cwd=_ROOT, env=environment, stdout=sys.stderr, check=True)
    return json.loads(report.read_text())


def large_boards() -> Iterator[Row]:
    yield _planning()
    with SimulatedLine(scratch() / "large-board", _LARGE_BOARD) as line:
        client = line.client()
        for attempt in range(2):  # A file that is no picture gives every site the same outcome.
            for site in range(_PLACES):
                client.inspect("aoi", b"-", serial="SN1", site=f"U{site}", attempt=attempt)
            eventually(lambda at=attempt: _all_are_of(line.mqtt.all("boards"), at))
        rework = line.mqtt.all("boards")[1:]
    size = sum(len(json.dumps(each, separators=(",", ":"))) for each in rework)
    yield Row(
        f"Summaries for the rework of all {_PLACES:,} sites of a board",
        f"{len(rework)}, with {size / 1e6:.2f} MB",
    )


def _all_are_of(summaries: list[dict], attempt: int) -> bool:
    return bool(summaries) and all(site["attempt"] == attempt for site in summaries[-1]["sites"])


def _planning() -> Row:
    (reference := scratch() / "reference.png").write_bytes(bytes(2_000_000))
    inspection = {"inspector": "component-classify", "identify": True}
    station = {
        "reference": str(reference),
        "regions": {f"r{n}": (n, n, 20, 20) for n in range(_PLACES)},
        "inspections": {f"i{n}": inspection | {"region": f"r{n}"} for n in range(_PLACES)},
    }
    planner = Planner(Config(stations={"a": station}), Plugins(), Registry(scratch()))
    planner.plugins.inspector("component-classify")
    began = time.process_time()
    planner.plan("a")
    took_ms = (time.process_time() - began) * 1000
    return Row(f"Planning {_PLACES:,} regions", f"{took_ms:.0f} ms of processor time")
