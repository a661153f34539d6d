"""Every inspector through every interface, flat out, beside its floor."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np

from benchmarks import load
from benchmarks.bench_engine import Bench, bench_engine
from benchmarks.cases import CASES, Case, Views
from benchmarks.floor import Floor, inspector_work
from benchmarks.report import LINELENS, Row, scratch
from linelens.client import Client, Frame, Subscription

SECONDS = 2


class Job(NamedTuple):
    case: Case
    frames: list[Views]
    count: int
    window: int
    bench: Bench
    incoming: Path


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    names = dict.fromkeys(case.inspector for case in CASES)
    return {f"interfaces-{name}": partial(_inspector, name) for name in names} | {
        "raw-frames": _raw
    }


def _raw() -> Iterator[Row]:
    """The client once its shared memory has been used, and the floor, for three turns each."""
    for name, size in ("component-classify", None), ("assembly-detect", (5472, 3648)):
        case = Case(name, None, size)
        station = (
            f'deadline_ms = 60000\ninspections.k = {{ inspector = "{name}", identify = true }}'
        )
        with bench_engine(f"[stations.a]\n{station}") as bench, closing(Floor()) as floor:
            frames = case.frames()
            bare = partial(floor.rate, partial(inspector_work, name), [(f, {}) for f in frames], 1)
            job = _job(case, frames, bare(), bench, Path())
            _client(job)
            floors, rates = zip(*((bare(), _client(job)) for _ in range(3)), strict=True)
            yield _row(case, float(np.median(floors)), {"client": float(np.median(rates))})


def _job(case: Case, frames: list[Views], floor: float, bench: Bench, incoming: Path) -> Job:
    count = len(frames) * max(2, round(SECONDS * floor / len(frames)))
    return Job(case, frames, count, int(np.clip(floor / 6, 6, 128)), bench, incoming)


def _inspector(name: str) -> Iterator[Row]:
    (incoming := scratch() / f"incoming-{name}").mkdir()
    config = f"""
        [stations.a]
        deadline_ms = 60000
        check_frozen = false
        inspections.k = {{ inspector = "{name}", identify = true }}
        sources.aoi = {{ source = "hot-folder", settings.folder = "{incoming}" }}
    """
    with bench_engine(config) as bench, closing(Floor()) as floor:
        for case in (each for each in CASES if each.inspector == name):
            frames = case.frames()
            bare = partial(floor.rate, partial(inspector_work, name), [(f, {}) for f in frames], 1)
            first = bare()
            job = _job(case, frames, first, bench, incoming)
            load.flat_out(bench.zeromq, "a", load.as_shots(frames), job.window, job.window)
            rates = {way: measure(job) for way, measure in _WAYS.items()}
            yield _row(case, (first + bare()) / 2, rates)


def _row(case: Case, floor: float, rates: dict[str, float | None]) -> Row:
    shares = {way: rate / floor for way, rate in rates.items() if rate}
    measured = f"floor {floor:,.1f}/s; " + ", ".join(f"{k} {v:.0%}" for k, v in shares.items())
    return Row(str(case), measured)


def _zeromq(job: Job) -> float:
    return load.flat_out(job.bench.zeromq, "a", load.as_shots(job.frames), job.count, job.window)


def _client(job: Job, address: str | None = None) -> float:
    def frame(views: Views) -> Frame:
        _, encoding, width, height = next(iter(views.values()))
        files = {view: payload.data for view, payload in views.items()}
        return Frame("a", files, encoding=encoding, width=width, height=height)

    with Client(address or job.bench.zeromq, window=job.window, timeout_s=120) as client:
        client.wait_until_connected(10)
        began = time.perf_counter()
        for _, result in client.inspect_all(map(frame, islice(cycle(job.frames), job.count))):
            _check(result.model_dump())
        return job.count / (time.perf_counter() - began)


def _http(job: Job) -> float:
    run, shots = os.urandom(4).hex(), load.as_shots(job.frames)
    frames = iter(list(enumerate(islice(cycle(shots), job.count))))

    def post(_: int) -> None:
        """Each view is a request of its own, and none is answered before all have come."""
        connections = [HTTPConnection("127.0.0.1", job.bench.console_port) for _ in shots[0]]
        for number, shot in frames:
            for connection, (fields, data) in zip(connections, shot, strict=True):
                query = urlencode({"id": f"{run}-{number}", **fields})
                connection.request("POST", f"/api/stations/a/inspect?{query}", data)
            for connection in connections:
                _check(json.load(connection.getresponse()))
        for connection in connections:
            connection.close()

    began = time.perf_counter()
    with ThreadPoolExecutor(senders := min(job.window, 32)) as threads:
        list(threads.map(post, range(senders)))
    return job.count / (time.perf_counter() - began)


def _hot_folder(job: Job) -> float | None:
    if not (staged := _files(job, job.count)):
        return None
    with Subscription(job.bench.broker.url, ["linelens/results/#"]) as results:
        results.wait_until_connected(10)
        staged.rename(job.incoming / staged.name)
        heard = [results.get(120) for _ in range(job.count)]
    for each in heard:
        _check(json.loads(each.payload))
    return _steady_rate([each.tick for each in heard])


def _inspect(job: Job) -> float | None:
    if not (folder := _files(job, 3 * job.count)):
        return None
    command = [LINELENS, "inspect", job.case.inspector, folder, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as inspecting:
        lines = [(time.perf_counter(), line) for line in inspecting.stdout]
    for _, line in lines:
        _check(json.loads(line))
    return _steady_rate([tick for tick, _ in lines[len(lines) // 3 :]])


def _files(job: Job, count: int) -> Path | None:
    """Raw pixels have no file."""
    if job.case.suffix is None:
        return None
    (folder := scratch() / os.urandom(4).hex()).mkdir()
    for number, views in enumerate(islice(cycle(job.frames), count)):
        for view, payload in views.items():
            name = f"{folder.name}-{number:05}{view and '.'}{view}{job.case.suffix}"
            (folder / name).write_bytes(payload.data)
            os.utime(folder / name, (time.time() - 5,) * 2)  # It has stood still long enough.
    return folder


def _steady_rate(ticks: list[float]) -> float:
    """By a fitted line, since answers come in batches."""
    return 1 / np.polyfit(range(len(ticks)), ticks, 1)[0]


def _check(answer: dict) -> None:
    if answer["outcome"] == "error":
        raise RuntimeError(f"a frame ended in an error: {answer}")


_WAYS: dict[str, Callable[[Job], float | None]] = {
    "ZeroMQ": _zeromq,
    "client": _client,
    "MQTT": lambda job: _client(job, job.bench.broker.url),
    "HTTP": _http,
    "hot folder": _hot_folder,
    "`inspect`": _inspect,
}
