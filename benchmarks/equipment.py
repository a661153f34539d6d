"""Triggers on pylon's emulator, a crowded hot folder, and locating real boards."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from benchmarks.bench_engine import bench_engine
from benchmarks.report import SHARED_DATA, Row
from linelens.base.named_files import NamedFile
from linelens.bus.mqtt import new_client
from linelens.client import Broker, Subscription
from linelens.imaging.locating import Locator, NotLocated, Pose
from linelens.imaging.locating.transforms import moved
from linelens.imaging.regions import Layout
from linelens.sdk import Picture, encode_picture, read_picture
from linelens.testing import EngineProcess

TRIGGERS = 500
OLD_FILES, NEW_FILES = 100_000, 150
# The chip, the header and the trimmer, on the first good training photo.
BOXES = ((710, 400, 170, 130), (320, 440, 220, 190), (710, 520, 160, 160))


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {"trigger": trigger, "hot-folder": hot_folder, "regions": regions}


@contextmanager
def _engine(stations: str, *filters: str) -> Iterator[tuple[EngineProcess, Subscription]]:
    with bench_engine(stations) as bench, Subscription(bench.broker.url, filters) as heard:
        heard.wait_until_connected(10)
        yield bench.engine, heard


def _spread(milliseconds: Iterable[float]) -> str:
    p50, p99 = np.percentile(list(milliseconds), (50, 99))
    return f"p50 {p50:.1f} ms, p99 {p99:.1f} ms"


def trigger() -> Iterator[Row]:
    """From publishing the command to hearing the result, less capture and inspector."""
    cameras = {"mono": ("Mono8", 1024, 1040), "colour": ("RGB8Packed", 808, 608)}
    stations = "".join(
        f"""
        [stations.{name}]
        inspections.time.inspector = "stopwatch"
        sources.camera.source = "timed-basler"
        [stations.{name}.sources.camera.settings]
        transport = "emulator"
        trigger = true
        features = {{ PixelFormat = "{pixels}", Width = {width}, Height = {height} }}
        """
        for name, (pixels, width, height) in cameras.items()
    )
    with bench_engine(stations) as bench:
        took = {name: _trigger_ms(bench.broker.port, name) for name in cameras}
        verdicts = map(json.loads, bench.engine.command("verdicts", "export").splitlines())
        own_ms = {each["frame"]: each["measurements"]["own_ms"] for each in verdicts}
    for name, (pixels, width, height) in cameras.items():
        measured = _spread(ms - own_ms[frame] for frame, ms in took[name].items())
        what = f"Added to capture and inspector, {width}×{height} {pixels}, {TRIGGERS} triggers"
        yield Row(what, measured)


def _trigger_ms(port: int, station: str) -> dict[str, float]:
    """By frame, for a controller that listens to results on the thread that it triggers from."""
    controller, heard, took = new_client(Broker("127.0.0.1", port)), [], {}
    controller.on_subscribe = controller.on_message = lambda *_: heard.append(time.monotonic())

    def next_heard() -> float:
        for _ in range(100):
            controller.loop(0.1)
            if heard:
                return heard.pop()
        raise TimeoutError("the controller heard nothing")

    controller.connect("127.0.0.1", port)
    controller.subscribe(f"linelens/results/{station}", 1)
    next_heard()
    for frame in (f"{station}-{number}" for number in range(TRIGGERS)):
        payload = json.dumps({"id": frame, "command": "trigger", "station": station})
        sent = time.monotonic()
        controller.publish("linelens/commands/e", payload, 1)
        took[frame] = 1000 * (next_heard() - sent)
        time.sleep(0.005)
    controller.disconnect()
    return took


def hot_folder() -> Iterator[Row]:
    """From closing a new JPEG to hearing its result, in each folder by turns."""
    since = ", since = 2020-01-01T00:00:00Z"
    small = encode_picture(np.zeros((8, 8, 3), np.uint8))
    with tempfile.TemporaryDirectory() as name:
        folder, stations = Path(name), ""
        for station, more in {"empty": "", "crowded": since}.items():
            (folder / station).mkdir()
            settings = f'{{ folder = "{folder / station}"{more} }}'
            stations += f"""
                stations.{station}.inspections.time.inspector = "stopwatch"
                stations.{station}.check_frozen = false
                stations.{station}.sources.aoi = {{ source = "hot-folder", settings = {settings} }}
            """
        for number in range(OLD_FILES):
            old = folder / "crowded" / f"old-{number}.jpg"
            if number % 1000 == 0:
                (original := old).write_bytes(small)
                os.utime(old, (1e9, 1e9))
            else:
                old.hardlink_to(original)  # Far quicker to make, and to remove.
        with _engine(stations, "linelens/results/#") as (engine, bus):
            yield _new_files(folder, bus, "passed over")
            engine.config.write_text(engine.config.read_text().replace(since, ""))
            while b'"old-' not in bus.get(120).payload:
                pass
            yield _new_files(folder, bus, "being inspected")


def _new_files(folder: Path, bus: Subscription, state: str) -> Row:
    picture = encode_picture(np.random.default_rng(0).integers(0, 50, (608, 808, 3), np.uint8))
    took: dict[str, list[float]] = {"empty": [], "crowded": []}
    for number in range(NEW_FILES):
        for station, times in took.items():
            name = f"{station}-{state[0]}{number}"
            (folder / station / f"{name}.jpg").write_bytes(picture)
            closed = time.monotonic()
            while json.loads((result := bus.get(60)).payload)["frame"] != name:
                pass
            times.append(1000 * (result.tick - closed))
    empty, crowded = map(_spread, took.values())
    return Row(
        f"A new file among {OLD_FILES:,} old ones that are {state}",
        f"{crowded}; in an empty folder beside it {empty}",
    )


def regions() -> Iterator[Row]:
    """Photos of other units, good and bad, against one reference."""
    if not (root := SHARED_DATA / "circuit-board").is_dir():
        yield Row("Locating real boards", f"{root} is missing")
        return
    cv2.setNumThreads(1)
    locator = Locator(Layout(NamedFile.read(min((root / "train" / "good").iterdir())), BOXES))
    photos = [read_picture(path) for path in sorted(root.glob("test/*/*"))]
    centres = np.array([(x + width / 2, y + height / 2) for x, y, width, height in BOXES])

    def locate(picture: Picture) -> Pose | None:
        try:
            return locator.locate(np.ascontiguousarray(picture))
        except NotLocated:
            return None

    began = time.process_time()
    poses = [locate(photo) for photo in photos]
    each_ms = 1000 * (time.process_time() - began) / len(photos)
    yield Row("Located, as photographed", f"{sum(map(bool, poses))} of {len(photos)}")
    yield Row("Processor time to locate, 1600×1067", f"{each_ms:.0f} ms")
    rng, errors = np.random.default_rng(0), []
    for photo, pose in zip(photos, poses, strict=True):
        turn = cv2.getRotationMatrix2D((800, 533), rng.uniform(-180, 180), rng.uniform(0.9, 1.1))
        turn[:, 2] += rng.uniform(-50, 50, 2)
        turned = cv2.warpAffine(photo, turn, photo.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        if pose and (again := locate(cv2.convertScaleAbs(turned, alpha=rng.uniform(0.5, 1.2)))):
            apart = moved(moved(centres, pose.to_frame), turn) - moved(centres, again.to_frame)
            errors.append(np.hypot(*apart.T).max())
    yield Row(
        "Located when turned by any angle, shifted, scaled by 10% and dimmed to half",
        f"{len(errors)} of {len(photos)}, regions within {max(errors):.1f} px of where they were",
    )
    wrong = [flip(photo) for photo in photos for flip in (np.flipud, np.fliplr)]
    yield Row(
        "Mirror images taken for the board", f"{sum(map(bool, map(locate, wrong)))} of {len(wrong)}"
    )
