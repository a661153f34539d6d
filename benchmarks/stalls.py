"""Ten times the regions, sites, parts and recipes: time, memory, and the loop's stalls.

A second process keeps asking the loop something that it answers at once. The longest wait for
such an answer is the longest stall, together with any wait of either process for a core.
"""

import multiprocessing
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from statistics import median

import cv2
import httpx
import numpy as np
import psutil

from benchmarks import load
from benchmarks.bench_engine import Bench, bench_engine
from benchmarks.plain_plugin import plain_bundle
from benchmarks.report import Row, scratch
from linelens.client import Client
from linelens.models.bundle import Bundle
from linelens.models.registry import Registry
from linelens.sdk import encode_picture
from linelens_sim.listener import eventually

_ASK_S = 0.002
_PLAIN = 'inspector = "plain", model = "{}"'.format
_STATION = "[stations.a]\ndeadline_ms = 60000\ncheck_frozen = false\n"


def sections():
    return {"growth-regions": regions, "growth-sites": sites, "growth-recipes": recipes}


def long_sections():
    return {"growth-parts": parts}


def regions() -> Iterator[Row]:
    frames, stalls = zip(*map(_with_regions, (100, 1000)), strict=True)
    yield _grown("A frame with 100 and 1,000 regions", frames)
    yield _stalls("With frames, the console, an edit and a new model", stalls)


def sites() -> Iterator[Row]:
    boards, stalls = zip(*map(_with_sites, (100, 1000)), strict=True)
    yield _grown("A board of 100 and 1,000 named sites, and its rework", boards)
    yield _stalls("Meanwhile", stalls)


def recipes() -> Iterator[Row]:
    starts, sizes, stalls = zip(*map(_with_recipes, (10, 100)), strict=True)
    yield _grown("Start to `ready` with 10 and 100 recipes, each with a 2 MB model", starts)
    yield Row(
        "A worker's memory, when two of them have run", "{:.0f} MB and {:.0f} MB".format(*sizes)
    )
    yield _stalls("With changeovers, the console and an edit", stalls)


def parts() -> Iterator[Row]:
    took = _with_parts(50, 35, 25), _with_parts(500, 110, 80)
    yield _grown("A board program's frame with 50 and 500 parts, in processor time", took)


def _with_parts(count: int, width_mm: float, height_mm: float) -> float:
    from benchmarks.program_tools import inspector, teach
    from linelens_sim.scenes import smt

    rng = np.random.default_rng(900_000)
    product, light = smt.make_product(rng, width_mm, height_mm, count), smt.Light.random(rng)
    if len(product.parts) < 0.95 * count:
        raise RuntimeError(f"only {len(product.parts)} of {count} parts had room")
    good, other = (
        encode_picture(smt.photograph(smt.build(product, rng, []), rng, light, 20).picture)
        for _ in range(2)
    )
    (taught := scratch() / "parts.jpg").write_bytes(good)
    smt.write_kicad(product, design := scratch() / "parts.kicad_pcb")
    inspect, took = inspector(teach([taught], design=design), waive="*"), []
    for _ in range(4):
        began = time.process_time()
        inspect(other)
        took.append(time.process_time() - began)
    return median(took[1:])


def _with_regions(count: int) -> tuple[float, float]:
    (reference := scratch() / "regions.jpg").write_bytes(_board())
    config = f"{_STATION}reference = '{reference}'\n" + "".join(
        f"regions.r{n} = [{40 + n % 40 * 18}, {40 + n // 40 * 20}, 16, 16]\n"
        f'inspections.i{n} = {{ {_PLAIN("m")}, region = "r{n}" }}\n'
        for n in range(count)
    )
    with bench_engine(config, {"m": _model(0, 8)}) as bench, _longest_wait(bench) as longest:
        took = load.one_at_a_time(bench.zeromq, "a", [[({}, _board())]], 7)
        _look(bench)
        _edit(bench, "[40, 40, 16, 16]", "[41, 40, 16, 16]")
        registry = Registry(bench.engine.home)
        registry.promote(registry.add("m", Bundle.open(_model(1, 8))).ref, "benchmark")
        eventually(lambda: "swapped models" in bench.engine.log, 60)
        load.one_at_a_time(bench.zeromq, "a", [[({}, _board())]], 1)
        return median(took) / 1000, longest()


def _with_sites(count: int) -> tuple[float, float]:
    names = [f"U{n}" for n in range(count)]
    config = f'routes.smt = {{ stations = ["a"], sites.a = {names} }}\n'
    config += f"{_STATION}inspections.k = {{ {_PLAIN('m')} }}"
    picture = encode_picture(np.zeros((16, 16, 3), np.uint8))
    shots = [
        [({"serial": "SN1", "site": name, "attempt": attempt}, picture)]
        for attempt in range(2)
        for name in names
    ]
    with bench_engine(config, {"m": _model(0, 8)}) as bench, _longest_wait(bench) as longest:
        took = sum(load.one_at_a_time(bench.zeromq, "a", shots, len(shots)))
        time.sleep(2.5)  # For the last summary.
        return took / 1000, longest()


def _with_recipes(count: int) -> tuple[float, float, float]:
    config = f'{_STATION}recipe = "r0"\n' + "".join(
        f"recipes.r{n}.inspections.k = {{ {_PLAIN(f'm{n}')} }}\n" for n in range(count)
    )
    with bench_engine(config, {f"m{n}": _model(n, 240) for n in range(count)}) as bench:
        bench.engine.stop()
        began = time.perf_counter()
        bench.engine.start()
        start_s = time.perf_counter() - began
        with _longest_wait(bench) as longest, Client(bench.zeromq) as client:
            for number in range(20):
                if client.inspect("a", _board(), recipe=f"r{number % 2}").outcome != "pass":
                    raise RuntimeError("a frame did not pass")
            _look(bench)
            _edit(bench, "60000", "50000")
            children = psutil.Process(bench.engine.process.pid).children()
            workers = [each for each in children if "linelens.workers.serve" in each.cmdline()]
            return start_s, max(each.memory_info().rss for each in workers) / 1e6, longest()


@cache
def _board() -> bytes:
    noise = np.random.default_rng(0).integers(0, 256, (76, 101, 3), np.uint8)
    return encode_picture(cv2.resize(noise, (808, 608), interpolation=cv2.INTER_CUBIC))


def _model(number: int, channels: int):
    """No two numbers give the same model."""
    shutil.rmtree(folder := scratch() / f"stalls-{number}", ignore_errors=True)
    return plain_bundle(folder, 16, 16 + number, [channels, channels]).folder


def _look(bench: Bench) -> None:
    httpx.get(f"http://127.0.0.1:{bench.console_port}/api/line", trust_env=False).raise_for_status()


def _edit(bench: Bench, old: str, new: str) -> None:
    bench.engine.config.write_text(bench.engine.config.read_text().replace(old, new))
    eventually(lambda: "applied the edited configuration" in bench.engine.log, 60)


@contextmanager
def _longest_wait(bench: Bench) -> Iterator[Callable[[], float]]:
    context = multiprocessing.get_context("spawn")
    longest = context.Value("d", 0)
    asker = context.Process(target=_keep_asking, args=(bench.zeromq, longest), daemon=True)
    asker.start()
    try:
        eventually(lambda: longest.value, 60)
        yield lambda: longest.value
    finally:
        asker.kill()


def _keep_asking(address: str, longest) -> None:
    with closing(load.dealer(address)) as socket:
        for number in range(10**9):
            began = time.perf_counter()
            socket.send_multipart([b"linelens/frames/nowhere", b'{"id":"x"}', b""])
            socket.recv_multipart()
            if number:  # The first has the engine log a warning.
                longest.value = max(longest.value, time.perf_counter() - began)
            time.sleep(_ASK_S)


def _grown(what: str, seconds: tuple[float, float]) -> Row:
    return Row(what, "{:.3g} s and {:.3g} s: ".format(*seconds) + f"{seconds[1] / seconds[0]:.1f}×")


def _stalls(when: str, seconds: tuple[float, float]) -> Row:
    return Row(f"{when}, the longest stall", " and ".join(f"{1000 * it:.0f} ms" for it in seconds))
