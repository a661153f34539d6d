"""The processor time of each feature on a small and a large input, to show where it is dear."""

import io
import resource
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median

import cv2
import httpx
import numpy as np
import psutil
import tifffile
from PIL import Image

from benchmarks.assembly_tools import milliseconds
from benchmarks.bench_engine import Bench, bench_engine
from benchmarks.report import Row, scratch
from linelens.base.tuning import tune_for_frames
from linelens.client import Client, Frame
from linelens.client.frame import as_payload
from linelens.imaging.pictures import decode_raw
from linelens.inspection.jobs import Payload
from linelens.sdk import Picture, decode_file, encode_picture, find_inspector, find_scene
from linelens.testing import inspectors
from linelens_sim.dataset import render
from linelens_sim.listener import eventually

_SEED = 880_001
_SIZES = (160, 120), (1600, 1200), (5472, 3648)
_BOARDS = {1: 300, 1000: 20}
"""By the findings of each."""


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {
        "formats": formats,
        "picture-sizes": picture_sizes,
        "plant": plant,
        "idle-cores": idle_cores,
    }


def formats() -> Iterator[Row]:
    _on_one_thread()
    picture = _noisy(render(find_scene("assembly-detect"), _SEED, 0).views[""], (3072, 2048))
    for name, data in _files(picture).items():
        ours, theirs = milliseconds(
            partial(decode_file, memoryview(data)),
            partial(cv2.imdecode, np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR),
            rounds=3,
        )
        yield Row(name, f"{ours:.1f} ms; OpenCV {theirs:.1f} ms")
    grey = picture[..., 1]
    for encoding, pixels in (
        ("bgr8", picture),
        ("bayerrg8", grey),
        ("bayerrg12", grey * np.uint16(16)),
    ):
        decode = partial(decode_raw, *as_payload(pixels, encoding))
        whole, reduced = milliseconds(decode, partial(decode, 512), rounds=3)
        yield Row(f"Raw {encoding}", f"{whole:.1f} ms; at a quarter of each side {reduced:.1f} ms")


def picture_sizes() -> Iterator[Row]:
    _on_one_thread()
    for name in "component-classify", "char-ocr", "defect-verify", "assembly-detect":
        bench = inspectors.Bench(find_inspector(name), None, None, None)
        views, cells = render(find_scene(name), _SEED, 0).views, []
        for size in _SIZES:
            files = {view: encode_picture(_noisy(each, size)) for view, each in views.items()}
            run = partial(bench.run, [inspectors.as_job(files, None)])
            cells.append(f"{size[0]}×{size[1]}: {milliseconds(run, rounds=2)[0]:.1f} ms")
        yield Row(name, "; ".join(cells))


def idle_cores() -> Iterator[Row]:
    """From sending one frame to its result, with one worker and with two, by turns."""
    board = _noisy(render(find_scene("assembly-detect"), _SEED, 0).views[""], _SIZES[-1])
    frames = {"assembly-detect, Bayer": as_payload(board[..., 1], "bayerrg8")}
    config = """[stations.s0]
        deadline_ms = 60000
        inspections.k = { inspector = "assembly-detect", identify = true }
    """
    for number, (name, count) in enumerate([("char-ocr", 40), ("component-classify", 200)], 1):
        picture, boxes = _with_parts(board, name, count)
        (reference := scratch() / f"{name}.jpg").write_bytes(encode_picture(picture))
        frames[f"{count} regions for {name}, RGB"] = as_payload(picture)
        config += f'[stations.s{number}]\ndeadline_ms = 60000\nreference = "{reference}"\n'
        for n, box in enumerate(boxes):
            inspection = f'{{ inspector = "{name}", region = "r{n}", identify = true }}'
            config += f"regions.r{n} = {box}\ninspections.r{n} = {inspection}\n"
    with ExitStack() as stack:
        engines = (bench_engine(f"workers.count = {count}\n{config}") for count in (1, 2))
        clients = [stack.enter_context(Client(stack.enter_context(it).zeromq)) for it in engines]
        for number, (name, payload) in enumerate(frames.items()):
            times = [[_latency(it, f"s{number}", payload) for it in clients] for _ in range(7)]
            one, two = map(median, zip(*times[2:], strict=True))
            yield Row(name, f"{one:.0f} ms; {two:.0f} ms: {one / two:.2f}×")


def _with_parts(board: Picture, scene: str, count: int) -> tuple[Picture, list[list[int]]]:
    parts = [render(find_scene(scene), _SEED, index).views[""] for index in range(8)]
    picture, boxes = board.copy(), []
    width, height = (316, 303) if scene == "char-ocr" else (202, 152)
    for number in range(count):
        row, column = divmod(number, 4000 // width)
        left, top = 700 + column * width, 700 + row * height
        part = cv2.resize(parts[number % len(parts)], (width, height), interpolation=cv2.INTER_AREA)
        picture[top : top + height, left : left + width] = part
        boxes.append([left, top, width, height])
    return picture, boxes


def _latency(client: Client, station: str, payload: Payload) -> float:
    time.sleep(0.15)  # For the last frame to be kept.
    data, encoding, width, height = payload
    began = time.perf_counter()
    result = client.inspect(station, data, encoding=encoding, width=width, height=height)
    if result.outcome == "error":
        raise RuntimeError(f"a frame ended in an error: {result}")
    return 1000 * (time.perf_counter() - began)


def plant() -> Iterator[Row]:
    for findings, boards in _BOARDS.items():
        with ExitStack() as stack:
            yield from _plant(findings, boards, stack)


def _plant(findings: int, boards: int, stack: ExitStack) -> Iterator[Row]:
    (folder := scratch() / f"plant-{findings}").mkdir()
    (folder / "secret").write_text("a secret of the benchmark")
    server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Receiver))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)
    bench = stack.enter_context(
        bench_engine(f"""
            stations.a = {{ deadline_ms = 60000, inspections.k.inspector = "findings" }}
            routes.smt.stations = ["a"]
            adapters.csv = {{ adapter = "csv", settings.folder = "{folder}/csv" }}
            adapters.sql = {{ adapter = "sql", settings.url = "sqlite:///{folder}/mes.db" }}
            adapters.webhook.adapter = "webhook"
            adapters.webhook.settings.url = "http://127.0.0.1:{server.server_port}"
            adapters.webhook.settings.secret.file = "{folder}/secret"
        """)
    )
    of = f"{findings:,} findings a board"
    parts = _parts(bench)
    _send(bench, findings, range(2), parts)
    before = _spent(parts)
    _send(bench, findings, range(2, 2 + boards), parts)
    spent = _spent(parts) - before
    yield Row(f"{of}: ms a board", _listed({name: it / boards for name, it in spent.items()}))
    yield Row(f"{of}: ms a request", _listed(_requests(bench, parts)))
    yield Row(f"{of}: ms for {boards} boards", _listed(_commands(bench)))


def _send(bench: Bench, findings: int, numbers: range, parts: dict) -> None:
    """Returns once every process has come to rest."""

    def has_rested() -> bool:
        before = _spent(parts)
        time.sleep(1)
        return max((_spent(parts) - before).values(), default=0) < 25

    frames = (
        Frame("a", np.array([[n]], np.uint16), serial=f"SN{n}", expect={"parts": findings})
        for n in numbers
    )
    with Client(bench.zeromq) as client:
        if any(result.reason != "missing" for _, result in client.inspect_all(frames)):
            raise RuntimeError("a frame ended in an error")
    eventually(has_rested, 120)


def _requests(bench: Bench, parts: dict) -> dict[str, float]:
    paths = ["line", "history", "frames/3", "record?serial=SN3", "summaries?serial=SN3", "quality"]
    paths += [f"export?format=csv&table={it}" for it in ("verdicts", "boards", "calls")]
    costs = {}
    with httpx.Client(base_url=f"http://127.0.0.1:{bench.console_port}/api", timeout=120) as http:
        for path in paths:
            http.get(path).raise_for_status()
            before = _spent(parts)
            for _ in range(3):
                http.get(path)
            costs[path.replace("?format=csv&table=", " ").partition("?")[0]] = (
                _spent(parts) - before
            )["console"] / 3
    return costs


def _commands(bench: Bench) -> dict[str, float]:
    def children_s() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    costs = {}
    for command in "verdicts export", "verdicts export --format csv", "verdicts yield":
        before = children_s()
        bench.engine.command(*command.split())
        costs[f"`{command}`"] = 1000 * (children_s() - before)
    return costs


def _parts(bench: Bench) -> dict[str, list[psutil.Process]]:
    engine = psutil.Process(bench.engine.process.pid)
    children = sorted(engine.children(), key=lambda each: each.pid)

    def running(module: str) -> list[psutil.Process]:
        return [each for each in children if f"linelens.{module}" in each.cmdline()]

    parts = {"engine": [engine], "workers": running("workers.serve")}
    adapters = zip(("csv", "sql", "webhook"), running("adapters.adapter_host"), strict=True)
    return parts | {"console": running("console.serve")} | {name: [it] for name, it in adapters}


def _spent(parts: dict) -> Counter[str]:
    """In ms, by each process's own clock, which is finer than its ticks."""

    def clock(process: psutil.Process) -> float:
        return time.clock_gettime(~process.pid << 3 | 2)  # As clock_getcpuclockid gives it.

    return Counter({name: 1000 * sum(map(clock, each)) for name, each in parts.items()})


def _listed(costs: dict[str, float]) -> str:
    return ", ".join(f"{name} {cost:.{1 if cost < 20 else 0}f}" for name, cost in costs.items())


class _Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response_only(204)
        self.end_headers()


def _on_one_thread() -> None:
    cv2.setNumThreads(1)
    tune_for_frames()


def _noisy(picture: Picture, size: tuple[int, int]) -> Picture:
    """As from a sensor, since a smooth enlargement would decode too quickly."""
    noise = np.random.default_rng(_SEED).integers(0, 5, (*size[::-1], 3), np.uint8)
    return cv2.add(cv2.resize(picture, size), noise)


def _files(picture: Picture) -> dict[str, bytes]:
    def saved(kind: str, mode: str = "RGB", **options: object) -> bytes:
        Image.fromarray(picture).convert(mode).save(file := io.BytesIO(), kind, **options)
        return file.getvalue()

    (turned := Image.Exif())[274] = 6
    tifffile.imwrite(deep := io.BytesIO(), picture * np.uint16(257))
    return {
        "JPEG": saved("JPEG", quality=92),
        "JPEG, turned by EXIF": saved("JPEG", quality=92, exif=turned),
        "PNG": encode_picture(picture, ".png"),
        "BMP": saved("BMP"),
        "BMP, grey": saved("BMP", "L"),
        "TIFF": saved("TIFF"),
        "TIFF, 16 bits": deep.getvalue(),
        "TIFF, LZW": encode_picture(picture, ".tif"),
    }
