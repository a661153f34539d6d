"""What three open consoles, and a shadow, cost a line of the shipped classifier."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from statistics import median

import httpx
import psutil

from benchmarks import console_page
from benchmarks.bench_engine import Bench, bench_engine
from benchmarks.bench_line import INSPECTOR, STATION, Line
from benchmarks.load import flat_out
from benchmarks.report import Row, scratch
from linelens.sdk import find_inspector, find_scene
from linelens_sim.controller import Controller
from linelens_sim.exposures import expose
from linelens_sim.listener import eventually
from linelens_sim.versions import copy_as_new_version

_PAGES, _PAIRS, _FRAMES, _WINDOW = 3, 9, 1500, 32
_RATE, _SECONDS = 200, 20


def _bench(more: str = ""):
    config = f'stations.{STATION}.inspections.kind = {{inspector = "{INSPECTOR}", model = "parts"}}'
    return bench_engine(f"{config}\n{more}", {"parts": find_inspector(INSPECTOR).shipped_model})


def _exposures():
    return expose(find_scene(INSPECTOR), 22, 990_001)


@contextmanager
def _open_pages(bench: Bench) -> Iterator[None]:
    command = [sys.executable, "-I", console_page.__file__, str(bench.console_port), str(_PAGES)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as pages:
        pages.stdout.readline()
        yield
        if problem := pages.communicate()[1]:
            raise RuntimeError(problem.decode())


def throughput() -> Iterator[Row]:
    """Runs with and without take turns, and each pair gives a ratio."""
    shots = [[({"expect": each.expect}, each.files[""])] for each in _exposures()]
    with _bench(f"stations.{STATION}.deadline_ms = 30000") as bench:
        (pid,) = re.findall(r'"key": "console", "process": (\d+)', bench.engine.log)
        console, engine = psutil.Process(int(pid)), psutil.Process(bench.engine.process.pid)

        def run(watched: bool) -> tuple[float, float]:
            """Frames a second, and the console's share of all the engine's processor time."""
            with _open_pages(bench) if watched else nullcontext():
                before = _cpu_s([console]), _cpu_s([engine, *engine.children()])
                rate = flat_out(bench.zeromq, STATION, shots, _FRAMES, _WINDOW)
                spent_s = _cpu_s([engine, *engine.children()]) - before[1]
                return rate, (_cpu_s([console]) - before[0]) / spent_s

        run(True)
        pairs = [{it: run(it) for it in (n % 2 == 0, n % 2 == 1)} for n in range(_PAIRS)]
        losses = sorted(1 - pair[True][0] / pair[False][0] for pair in pairs)
        yield Row(
            "Flat out, with no page open", f"{median(p[False][0] for p in pairs):.0f} frames/s"
        )
        lost = f"{median(losses):.1%} ({losses[0]:.1%} to {losses[-1]:.1%})"
        yield Row("Throughput lost to three open pages", lost)
        shares = (sum(pair[watched][1] for pair in pairs) / _PAIRS for watched in (False, True))
        what = "The console's share of the engine's processor time: no page open; three"
        yield Row(what, "{:.1%}; {:.1%}".format(*shares))
        yield Row("Its resident memory", f"{console.memory_info().rss / 1e6:.0f} MB")


def with_a_shadow() -> Iterator[Row]:
    shipped = find_inspector(INSPECTOR).shipped_model
    with _bench() as bench, closing(Controller(bench.broker.url)) as controller:
        bench.engine.add_model("parts", copy_as_new_version(shipped, scratch() / "shadow", "next"))
        url = f"http://127.0.0.1:{bench.console_port}/api/models/parts"
        httpx.post(f"{url}/shadow", json={"version": 2, "by": "a benchmark"}, trust_env=False)
        eventually(lambda: '"models": ["parts@2"' in bench.engine.log)
        line = Line(bench.engine, bench.zeromq, bench.broker.url, controller)
        with _open_pages(bench):
            score = line.play(bench.zeromq, _RATE * _SECONDS, _RATE, _exposures())
        missed = score.unanswered + score.late + score.errors
        measured = f"{missed} of {score.sent:,} missed; p99 {score.p99_ms:.1f} ms"
        what = f"Three open pages and a shadow, at {_RATE} frames/s"
        yield Row(what, measured)
        seen = httpx.get(f"{url}/comparison", timeout=60, trust_env=False).json()["frames"]
        yield Row("Frames that the shadow saw", f"{seen:,}")


def _cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)
