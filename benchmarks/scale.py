"""What a camera costs in processor time, on simulated frames, and so what many of them need."""

import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from statistics import mean, median

import psutil

from benchmarks.bench_engine import Bench, bench_engine
from benchmarks.cases import INSPECTORS
from benchmarks.report import Row, scratch
from linelens.client import Client, Frame
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.steps import find_model, make_step
from linelens.models.registry import Registry
from linelens.sdk import find_inspector, find_scene
from linelens_contracts import Outcome
from linelens_sim.exposures import Exposure, expose

CLASSIFIER = "component-classify"
_RATE, _SECONDS, _IDLE_S = 100, 5, 3
_SEED = 990_008

Parts = Mapping[str, list[psutil.Process]]


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {"scale-inspectors": inspectors, "scale-stations": stations}


def long_sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {"scale-ray": ray}


@cache
def _exposures(inspector: str) -> list[Exposure]:
    return expose(find_scene(inspector), 10, _SEED)


def inspectors() -> Iterator[Row]:
    """Decoding and inspecting one frame at a time, as a worker does when it keeps up."""
    for name in INSPECTORS:
        kind, shots = find_inspector(name), _exposures(name)
        step = make_step(name, kind, find_model(kind, None, Registry(scratch())))
        pipeline = Pipeline(find_inspector)
        pipeline.load(step)
        rounds = []
        for _ in range(4):
            began = time.process_time()
            for shot in shots:
                views = {view: Payload(data) for view, data in shot.files.items()}
                ((answer,),) = pipeline.run([step], [Job(views, shot.expect)])
                if answer.report.outcome is Outcome.ERROR:
                    raise RuntimeError(f"{name}: {answer.report.summary}")
            rounds.append((time.process_time() - began) / len(shots))
        size = mean(sum(map(len, shot.files.values())) for shot in shots)
        yield Row(f"{name}, {size / 1000:.0f} kB a frame", f"{1000 * median(rounds[1:]):.1f} ms")


def stations() -> Iterator[Row]:
    for count in (10, 100, 1000):
        with bench_engine(config(count)) as bench:
            parts = parts_of(bench)
            before = _spent(parts)
            time.sleep(_IDLE_S)
            idle = _since(before, parts, 100 / _IDLE_S)
            yield Row(f"{count} stations, idle, % of a core", idle)
            for way, address in (("ZeroMQ", bench.zeromq), ("MQTT", bench.broker.url)):
                yield Row(f"{count} stations, {way}, ms a frame", frame_cost(address, count, parts))
            memory = {name: sum(p.memory_info().rss for p in each) for name, each in parts.items()}
            yield Row(f"{count} stations, MB", _listed(memory, 1e-6, digits=0))


def ray() -> Iterator[Row]:
    """In namespaces with no way out, since Ray probes cloud metadata addresses."""
    alone = ["unshare", "-rnpf", "--mount-proc", "--kill-child"]
    measured = subprocess.check_output([*alone, sys.executable, "-m", "benchmarks.scale_ray"])
    yield Row("10 stations, ZeroMQ, workers on Ray, ms a frame", measured.decode().strip())


def config(stations: int) -> str:
    """Deadlines are long, so that other work on the machine spoils no frame."""
    station = f'{{ deadline_ms = 20000, inspections.kind.inspector = "{CLASSIFIER}" }}'
    return "workers.count = 2\n" + "".join(f"stations.s{n} = {station}\n" for n in range(stations))


def parts_of(bench: Bench) -> dict[str, list[psutil.Process]]:
    engine = psutil.Process(bench.engine.process.pid)
    parts = {"engine": [engine], "broker": [psutil.Process(bench.broker.process.pid)]}
    for child in engine.children():
        parts.setdefault(child.cmdline()[3].removeprefix("linelens."), []).append(child)
    return parts


def frame_cost(address: str, stations: int, parts: Parts) -> str:
    """At a steady rate, shared among the stations. What an idle part costs is included."""
    shots, count = _exposures(CLASSIFIER), _RATE * _SECONDS
    frames = [
        Frame(f"s{n * 7 % stations}", (shot := shots[n % len(shots)]).files, expect=shot.expect)
        for n in range(count)
    ]

    def paced() -> Iterator[Frame]:
        began = time.monotonic()
        for number, frame in enumerate(frames):
            time.sleep(max(0, began + number / _RATE - time.monotonic()))
            yield frame

    with Client(address, window=100) as client:
        client.wait_until_connected(30)
        before = _spent(parts)
        if any(result.outcome is Outcome.ERROR for _, result in client.inspect_all(paced())):
            raise RuntimeError("a frame ended in an error")
        return _since(before, parts, 1000 / count)


def _spent(parts: Parts) -> Counter[str]:
    spent: Counter[str] = Counter()
    for name, processes in parts.items():
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                spent[name] += sum(process.cpu_times()[:2])
    return spent


def _since(before: Counter[str], parts: Parts, scale: float) -> str:
    return _listed({name: now - before[name] for name, now in _spent(parts).items()}, scale)


def _listed(amounts: Mapping[str, float], scale: float, digits: int = 2) -> str:
    return ", ".join(f"{name} {amount * scale:.{digits}f}" for name, amount in amounts.items())
