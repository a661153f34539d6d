"""linelens, MLServer and the floor in turn, on the same cores, model and simulated frames."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import cv2

from benchmarks import load
from benchmarks.bench_engine import Bench, bench_engine
from benchmarks.bench_line import INSPECTOR, exposures
from benchmarks.floor import Floor, opencv_decoding, plain_work
from benchmarks.mlserver_setups import SetUp, mlserver
from benchmarks.plain_model import PlainModel
from benchmarks.plain_plugin import plain_bundle
from benchmarks.report import Row, scratch
from linelens.sdk import decode_file, encode_picture
from linelens_sim.mosquitto import Mosquitto

PLAIN = 'stations.a.inspections.k = { inspector = "plain", model = "m" }'
SHIPPED = f'stations.a.inspections.k.inspector = "{INSPECTOR}"'
SETUPS = (SetUp(2, 0, 32), SetUp(2, 0, 0), SetUp(1, 2, 32))
ROUNDS, SECONDS = 3, 2
_REST_S = 1.2
_PICTURES = 44


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {
        "serving-small": small,
        "serving-large": large,
        "serving-whole-job": whole_job,
        "serving-workers": two_workers,
    }


def small() -> Iterator[Row]:
    pictures = (decode_file(file).picture for file in _jpegs())
    shrunk = (cv2.resize(each, (64, 64), interpolation=cv2.INTER_AREA) for each in pictures)
    files = list(map(encode_picture, shrunk))
    model = _model_of(0.1, (64, 64), [16, 32, 48], files)
    yield _model_time(model, files)
    rates, latencies = yield from _side_by_side(model, files, window=256)
    yield _ratio("Against MLServer", rates["linelens"], rates["MLServer"])
    ours, theirs = median(latencies["linelens"]), median(latencies["MLServer"])
    yield Row("One frame at a time, p50", f"{ours:.2f} ms")
    yield Row("MLServer's, in that set-up", f"{theirs:.2f} ms")
    yield from _against_one_that_records(model, files, window=256)


def large() -> Iterator[Row]:
    model = _model_of(1.5, (224, 160), [32, 48, 48, 64], _jpegs())
    yield _model_time(model, _jpegs())
    rates, _ = yield from _side_by_side(model, _jpegs(), window=64)
    yield _ratio("Against the floor", rates["linelens"], rates["floor"])
    yield _ratio("Against MLServer", rates["linelens"], rates["MLServer"])


def whole_job() -> Iterator[Row]:
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # torch stays out of the sender.
        apart.submit(_export_resnet, resnet := scratch() / "resnet.onnx").result()
    shots = [[({"expect": each.expect}, each.files[""])] for each in exposures()[:_PICTURES]]
    with bench_engine(SHIPPED) as bench, mlserver(SetUp(2, 0, 0), resnet, _jpegs()) as peer:
        ours, decoding, theirs = _in_turn(
            _sender(bench, shots, 64),
            partial(opencv_decoding, _jpegs(), SECONDS),
            lambda: peer.measure("gRPC", 4, SECONDS)[0],
        )
    yield _spread(f"{INSPECTOR}, ZeroMQ in and Mosquitto out", ours)
    yield _spread("OpenCV alone, decoding on two threads", decoding)
    yield _spread("ResNet-50 in MLServer", theirs)
    yield _ratio("Against decoding alone", ours, decoding)
    yield _ratio("Against ResNet-50 in MLServer", ours, theirs)


def two_workers() -> Iterator[Row]:
    heavy = plain_bundle(scratch() / "heavy", 640, 480, [48, 96, 128, 128]).folder
    shots = [[({}, file)] for file in _jpegs()]
    with (
        bench_engine(f"workers.count = 1\n{PLAIN}", {"m": heavy}) as one,
        bench_engine(f"workers.count = 2\n{PLAIN}", {"m": heavy}) as two,
    ):
        with_one, with_two = _in_turn(_sender(one, shots, 8), _sender(two, shots, 8))
    yield _model_time(heavy / "model.onnx", _jpegs()[:8])
    yield _spread("One worker", with_one)
    yield _spread("Two workers", with_two)
    yield _ratio("Two against one", with_two, with_one)


def _side_by_side(model: Path, files: Sequence[bytes], window: int) -> Iterator[Row]:
    """Also returns the rates and the latencies, by who had them."""
    setup, protocol = yield from _quickest("MLServer", model, files, window)
    shots = [[({}, file)] for file in files]
    with (
        bench_engine(PLAIN, {"m": model.parent}) as bench,
        mlserver(setup, model, files) as peer,
        closing(Floor()) as floor,
    ):
        measured = _in_turn(
            _sender(bench, shots, window),
            lambda: peer.measure(protocol, window, SECONDS)[0],
            partial(floor.rate, partial(plain_work, model.read_bytes()), files, SECONDS),
        )
        latencies = _in_turn(
            lambda: median(load.one_at_a_time(bench.zeromq, "a", shots, 200)),
            lambda: peer.measure(protocol, 1, 1)[1],
        )
    rates = dict(zip(("linelens", "MLServer", "floor"), measured, strict=True))
    yield from (_spread(name, each) for name, each in rates.items())
    return rates, dict(zip(rates, latencies, strict=False))


def _against_one_that_records(model: Path, files: Sequence[bytes], window: int) -> Iterator[Row]:
    name = "MLServer with SQLite and MQTT"
    with Mosquitto(scratch() / "peer-broker") as broker:
        setup, protocol = yield from _quickest(name, model, files, window, broker.port)
        with (
            bench_engine(PLAIN, {"m": model.parent}) as bench,
            mlserver(setup, model, files, broker.port) as peer,
        ):
            ours, theirs = _in_turn(
                _sender(bench, [[({}, file)] for file in files], window),
                partial(peer.rate, protocol, window, SECONDS),
            )
            latency = median(peer.measure(protocol, 1, 1)[1] for _ in range(ROUNDS))
    yield _spread("linelens, in turn with that", ours)
    yield _spread(name, theirs)
    yield _ratio(f"Against {name}", ours, theirs)
    yield Row("Its one frame at a time, p50", f"{latency:.2f} ms")


def _quickest(
    name: str, model: Path, files: Sequence[bytes], window: int, broker_port: int | None = None
) -> Iterator[Row]:
    """Also returns the quickest set-up and protocol."""
    tried = {}
    for setup in SETUPS:
        with mlserver(setup, model, files, broker_port) as peer:
            for protocol in ("REST", "gRPC"):
                tried[setup, protocol] = rate = peer.rate(protocol, window, SECONDS)
                yield Row(f"Trying {name}: {setup}, {protocol}", f"{rate:,.0f} frames/s")
    return max(tried, key=tried.get)


def _sender(bench: Bench, shots: Sequence[load.Shot], window: int) -> Callable[[], float]:
    rate = load.flat_out(bench.zeromq, "a", shots, 6 * window, window)
    where = bench.broker.port, bench.zeromq, "a", shots
    return partial(load.through_the_broker, *where, count=int(SECONDS * rate), window=window)


def _in_turn(*measures: Callable[[], float]) -> list[tuple[float, ...]]:
    rounds = ([_after_a_rest(each) for each in measures] for _ in range(ROUNDS))
    return list(zip(*rounds, strict=True))


def _after_a_rest(measure: Callable[[], float]) -> float:
    """The console's index and kept frames lag behind, and must not slow the next in turn."""
    time.sleep(_REST_S)
    return measure()


def _export_resnet(path: Path) -> None:
    from benchmarks.paper_classifiers import resnet_for_serving

    resnet_for_serving(path)


def _jpegs() -> list[bytes]:
    return [each.files[""] for each in exposures()[:_PICTURES]]


def _model_of(ms: float, size: tuple[int, int], channels: list[int], files: list[bytes]) -> Path:
    """Of several widths, the one whose time on this machine is nearest to `ms`."""
    bundles = (
        plain_bundle(scratch() / f"{ms}-{wider}", *size, [round(wider * it) for it in channels])
        for wider in (0.5, 1, 1.5, 2, 2.5, 3)
    )
    models = (bundle.folder / "model.onnx" for bundle in bundles)
    return min(models, key=lambda model: abs(_model_ms(model, files) - ms))


def _model_time(model: Path, files: Sequence[bytes]) -> Row:
    return Row("The model alone, with its resizing", f"{_model_ms(model, files):.2f} ms")


def _model_ms(model: Path, files: Sequence[bytes]) -> float:
    plain, took = PlainModel(model.read_bytes()), []
    for picture in [decode_file(file).picture for file in files]:
        began = time.perf_counter()
        plain.of_pictures([picture])
        took.append(time.perf_counter() - began)
    return 1000 * median(took)


def _spread(what: str, rates: Sequence[float]) -> Row:
    return Row(what, f"{median(rates):,.0f} frames/s ({min(rates):,.0f} to {max(rates):,.0f})")


def _ratio(what: str, ours: Sequence, theirs: Sequence) -> Row:
    ratio = median(ours) / median(theirs)
    return Row(what, f"{ratio:.2f}×")
