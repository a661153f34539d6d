"""Time and memory at a usual size and at ten times that; and five stations, from a cold start."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from statistics import median

import psutil

from benchmarks import load
from benchmarks.bench_engine import Bench, bench_engine
from benchmarks.cases import INSPECTORS, Case
from benchmarks.report import LINELENS, Row, scratch

CLASSIFY = "component-classify"


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {"five-stations": five_stations, "growth": growth}


def long_sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {"growth-train": growth_of_training}


def five_stations() -> Iterator[Row]:
    with bench_engine("".join(_station(name, name) for name in INSPECTORS)) as bench:
        for name in INSPECTORS:
            case = Case(name, ".csv" if name == "exposure-health" else ".jpg")
            load.flat_out(bench.zeromq, name, load.as_shots(case.frames()), 60, 8)
        shared, resident = _megabytes(bench)
        measured = f"{shared:.0f} MB; {resident:.0f} MB if shared pages count for each process"
        yield Row("Memory of the engine and all its processes", measured)
        yield _start("five inspectors", bench)
    with bench_engine(_station("a", CLASSIFY)) as bench:
        yield _start("one inspector", bench)


def growth() -> Iterator[Row]:
    shots = load.as_shots(Case(CLASSIFY, ".jpg", (32, 32)).frames())
    stations, frames, exports, journals = [], [], [], []
    for count in (10, 100):
        with bench_engine("".join(_station(f"s{n}", CLASSIFY) for n in range(count))) as bench:
            began = time.perf_counter()
            for number in range(count):
                load.flat_out(bench.zeromq, f"s{number}", shots, 20, 8)
            stations.append((time.perf_counter() - began, _megabytes(bench)[0]))
    yield _row("10 and 100 stations, 20 frames each", stations)
    for count in (2_000, 20_000):
        with bench_engine(_station("a", CLASSIFY)) as bench:
            rate = load.flat_out(bench.zeromq, "a", shots, count, 64)
            frames.append((count / rate, _megabytes(bench)[0]))
            exports.append(_cost("verdicts", "export", "--format", "csv", home=bench.engine.home))
            journals.append((_seconds_to_start(bench), _megabytes(bench)[0]))
    yield _row("2,000 and 20,000 frames", frames)
    yield _row("`verdicts export` of those", exports)
    yield _row("Start to `ready` on those journals", journals)
    folders = {count: scratch() / f"growth-{count}" for count in (110, 1100)}
    costs = [_cost("simulate", CLASSIFY, "--out", at, "--count", n) for n, at in folders.items()]
    yield _row("`simulate`, 110 and 1,100 frames", costs)
    yield _row("`eval` of those", [_cost("eval", CLASSIFY, at) for at in folders.values()])


def growth_of_training() -> Iterator[Row]:
    costs = []
    for count in (110, 1100):
        shutil.rmtree(folder := scratch() / "to-train-on", ignore_errors=True)
        _cost("simulate", CLASSIFY, "--out", folder, "--count", count)
        costs.append(_cost("train", CLASSIFY, folder, "--name", "growth"))
    yield _row("`train`, 110 and 1,100 pictures", costs)


def _station(name: str, inspector: str) -> str:
    inspection = f'{{ inspector = "{inspector}", identify = true }}'
    return f"stations.{name} = {{ deadline_ms = 30000, inspections.k = {inspection} }}\n"


def _start(what: str, bench: Bench) -> Row:
    took = median(_seconds_to_start(bench) for _ in range(3))
    return Row(f"Start to `ready`, {what}", f"{took:.2f} s")


def _seconds_to_start(bench: Bench) -> float:
    bench.engine.stop()
    began = time.perf_counter()
    bench.engine.start()
    return time.perf_counter() - began


def _megabytes(bench: Bench) -> tuple[float, float]:
    """With a page that several processes share counted once, and counted for each."""
    engine = psutil.Process(bench.engine.process.pid)
    sizes = [each.memory_full_info() for each in (engine, *engine.children(recursive=True))]
    return sum(each.pss for each in sizes) / 1e6, sum(each.rss for each in sizes) / 1e6


def _cost(*arguments: object, home: object = None) -> tuple[float, float]:
    """A command's seconds, and the peak megabytes of it and its children."""
    environment = os.environ | {"LINELENS_HOME": str(home or scratch())}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    began, peak = time.perf_counter(), 0
    with psutil.Popen([LINELENS, *map(str, arguments)], env=environment, **quiet) as command:
        while command.poll() is None:
            try:
                family = [command, *command.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.05)
    if command.returncode:
        raise RuntimeError(f"linelens {arguments[0]} ended with {command.returncode}")
    return time.perf_counter() - began, peak / 1e6


def _row(what: str, costs: list[tuple[float, float]]) -> Row:
    (seconds, size), (later_seconds, later_size) = costs
    measured = f"{seconds:.1f} s and {later_seconds:.1f} s; {size:.0f} MB and {later_size:.0f} MB"
    return Row(what, measured)
