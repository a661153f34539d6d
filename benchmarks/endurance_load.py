"""Memory and latency through a flood, a million frames, and 200 swaps."""

import json
import math
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import zmq

from benchmarks import load
from benchmarks.bench_engine import Bench, bench_engine
from benchmarks.plain_plugin import plain_bundle
from benchmarks.report import Row, listed, scratch
from linelens.client import Client, NoResult
from linelens.imaging.pictures import encode_picture
from linelens.models.registry import Registry
from linelens_sim.listener import eventually

_PLAIN = 'inspections.kind = { inspector = "plain", model = "m" }'
_FLOOD_S = 15


class _Sample(NamedTuple):
    engine_mb: float
    children_mb: float
    journal_mb: float
    processor_us: float
    latency_ms: float


def floods() -> Iterator[Row]:
    """First the workers are what is short, and then the engine's own loop."""
    bundle = plain_bundle(scratch() / "flooded", 640, 480, [16, 32, 64])
    stations, picture = f"stations.flooded.{_PLAIN}\nstations.quiet.{_PLAIN}", _jpeg(640, 480)
    with bench_engine(stations, {"m": bundle.folder}) as bench:
        capacity = load.flat_out(bench.zeromq, "flooded", [[({}, picture)]], 200, 4)
        yield from _flooded(bench, picture, 10 * capacity, f"10 times {capacity:.0f} a second")
        yield from _flooded(bench, _jpeg(32, 32), math.inf, "as fast as it reads")


def million(frames: int = 1_000_000, rounds: int = 20) -> Iterator[Row]:
    """The broker is down for three of the rounds, whose verdicts do not fit the budget."""
    bundle = plain_bundle(scratch() / "tiny", 32, 32, [8])
    config = f"stations.a.{_PLAIN}\nstations.a.deadline_ms = 10000\n"
    config += "journal = { repeat_window_s = 5, budget_mb = 100 }"
    heard, shots, samples = scratch() / "heard", [[({}, _jpeg(32, 32))]], []
    with bench_engine(config, {"m": bundle.folder}) as bench, heard.open("wb") as file:
        listen = f"mosquitto_sub -h 127.0.0.1 -p {bench.broker.port} -q 1 -c -i counter"
        topics = ["-t", "linelens/results/a", "-t", "linelens/late/a"]
        with subprocess.Popen(listen.split() + topics, stdout=file) as subscriber:
            try:
                time.sleep(1)
                for number in range(rounds):
                    if number == rounds // 2:
                        bench.broker.stop()
                    elif number == rounds // 2 + 3:
                        bench.broker.start()
                    samples.append(_round(bench, shots, frames // rounds))
                eventually(lambda: f'"n":{frames},'.encode() in _tail(heard), 600)
            finally:
                subscriber.terminate()
    with heard.open("rb") as file:
        numbers = {json.loads(line)["n"] for line in file}
    what = "Results heard, with the broker down for three rounds in twenty"
    yield Row(what, f"{len(numbers):,}")
    early, late = (
        _Sample(*map(statistics.median, zip(*part, strict=True)))
        for part in (samples[2:5], samples[-3:])
    )
    for what, field, unit in (
        ("Memory of the engine", "engine_mb", "MB"),
        ("Memory of its other processes", "children_mb", "MB"),
        ("Processor time of the engine for a frame", "processor_us", "µs"),
        ("Median latency, one frame at a time", "latency_ms", "ms"),
    ):
        yield _early_and_late(
            f"{what}, early and late", getattr(early, field), getattr(late, field), unit
        )
    sizes = [samples[rounds // 2 - 1].journal_mb, samples[rounds // 2 + 3].journal_mb]
    measured = "{:.0f} MB, {:.0f} MB, {:.0f} MB".format(*sizes, late.journal_mb)
    yield Row("The journal's file on a budget of 100 MB: before the outage, after, last", measured)


def swap_memory(swaps: int = 200) -> Iterator[Row]:
    bundles = [plain_bundle(scratch() / f"v{n}", 64, 64, [64, 128, 256 + n]) for n in range(3)]
    config, picture = f"stations.a.{_PLAIN}\nstations.a.deadline_ms = 100", _jpeg(64, 64)
    with bench_engine(config, {"m": bundles[0].folder}) as bench, Client(bench.zeromq) as client:
        registry, memory = Registry(bench.engine.home), []
        for number in range(1, swaps + 1):
            registry.promote(registry.add("m", bundles[number % 3]).ref)
            while bench.engine.log.count("swapped models") < number:
                client.inspect("a", picture)
                time.sleep(0.02)
            memory.append(sum(_memory_mb(bench)))
    what = f"Most memory of all processes, swaps 21 to 40 and the last 20 of {swaps}"
    yield _early_and_late(what, max(memory[20:40]), max(memory[-20:]), "MB")


def _flooded(bench: Bench, picture: bytes, rate: float, how: str) -> Iterator[Row]:
    quiet, memory = Counter(), []
    with ThreadPoolExecutor(1) as thread, Client(bench.broker.url, timeout_s=5) as client:
        flooding = thread.submit(_flood, bench.zeromq, picture, rate)
        while not flooding.done():
            try:
                quiet[client.inspect("quiet", picture).reason] += 1
            except NoResult:
                quiet["not on `results`"] += 1
            memory.append(sum(_memory_mb(bench)))
            time.sleep(0.1)
    sent, reasons = flooding.result()
    what = f"{sent:,} frames in {_FLOOD_S} s, {how}"
    yield Row(what, listed(reasons))
    yield Row("A quiet station beside it, over MQTT", listed(quiet))
    early, late = max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])
    yield _early_and_late("Most memory of all processes, first and second half", early, late, "MB")


def _flood(address: str, picture: bytes, rate: float) -> tuple[int, Counter[str]]:
    reasons, sent, run = Counter(), 0, time.time_ns()
    with closing(zmq.Context.instance().socket(zmq.DEALER)) as socket:
        socket.connect(address)
        began = time.monotonic()
        while (elapsed := time.monotonic() - began) < _FLOOD_S or reasons.total() < sent:
            while elapsed < _FLOOD_S and sent < min(rate * elapsed, reasons.total() + 8000):
                header = json.dumps({"id": f"{run}-{(sent := sent + 1)}"}).encode()
                socket.send_multipart([b"linelens/frames/flooded", header, picture], copy=False)
            if not socket.poll(5) and elapsed > 3 * _FLOOD_S:
                break
            while socket.poll(0):
                reasons[json.loads(socket.recv_multipart()[1])["reason"]] += 1
    return sent, reasons


def _round(bench: Bench, shots: list[load.Shot], frames: int, singly: int = 300) -> _Sample:
    engine = psutil.Process(bench.engine.process.pid)
    before = sum(engine.cpu_times()[:2])
    load.flat_out(bench.zeromq, "a", shots, frames - singly, 128)
    processor_us = 1e6 * (sum(engine.cpu_times()[:2]) - before) / (frames - singly)
    latency_ms = statistics.median(load.one_at_a_time(bench.zeromq, "a", shots, singly))
    journal_mb = (bench.engine.home / "journal.sqlite").stat().st_size / 1e6
    return _Sample(*_memory_mb(bench), journal_mb, processor_us, latency_ms)


def _memory_mb(bench: Bench) -> tuple[float, float]:
    """Of the engine, and of its children."""
    engine = psutil.Process(bench.engine.process.pid)
    children = sum(child.memory_info().rss for child in engine.children())
    return engine.memory_info().rss / 1e6, children / 1e6


def _early_and_late(what: str, early: float, late: float, unit: str) -> Row:
    measured = f"{early:.3g} {unit}, then {late:.3g} {unit}"
    return Row(what, measured)


def _jpeg(width: int, height: int) -> bytes:
    noise = np.random.default_rng(0).integers(96, 128, (height, width, 3), np.uint8)
    return encode_picture(noise, ".jpg")


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        return file.read()
