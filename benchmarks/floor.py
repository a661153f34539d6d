"""The rate of a bare loop on every core, which no server of the same work can beat."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import cycle

import cv2
import numpy as np

from benchmarks.plain_model import PlainModel
from linelens.base.tuning import tune_for_frames, usable_cores
from linelens.data.grids import decode_grid
from linelens.imaging.pictures import decode_file, decode_raw
from linelens.inspection.jobs import Payload
from linelens.inspection.loading import load_inspector
from linelens.sdk import Bundle, Sample, find_inspector

Work = Callable[[object], object]


class Floor:
    def __init__(self) -> None:
        self._pool = ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("spawn"))

    def rate(self, make: Callable[[], Work], frames: Sequence, seconds: float) -> float:
        """Frames a second. `make` is called in each process, before its clock starts."""
        with multiprocessing.get_context("fork").Manager() as manager:
            together = manager.Barrier(usable_cores())
            loops = [
                self._pool.submit(_loop, make, frames, seconds, together.wait)
                for _ in range(usable_cores())
            ]
            return sum(each.result() for each in loops)

    def close(self) -> None:
        self._pool.shutdown()


def plain_work(model: bytes) -> Work:
    plain = PlainModel(model)
    return lambda file: plain.of_jpegs([file])


def inspector_work(name: str) -> Work:
    """The shipped model on a frame, which is its payloads by view and its expectation."""
    kind = find_inspector(name)
    inspector = load_inspector(kind, kind.shipped_model and Bundle.open(kind.shipped_model))

    def picture(view: Payload) -> np.ndarray:
        if view.encoding:
            return decode_raw(*view, inspector.enough_pixels).picture
        return decode_file(view.data, inspector.enough_pixels).picture

    def work(frame: tuple[dict[str, Payload], dict]) -> object:
        views, expect = frame[0].items(), inspector.Expect(**frame[1])
        if inspector.input == "grid":
            return inspector.inspect([Sample({}, expect, {k: decode_grid(*v) for k, v in views})])
        return inspector.inspect([Sample({k: picture(v) for k, v in views}, expect)])

    return work


def opencv_decoding(files: Sequence[bytes], seconds: float) -> float:
    """Pictures a second that OpenCV alone decodes on two threads."""

    def work(file: bytes) -> object:
        return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)

    with ThreadPoolExecutor(2) as threads:
        return sum(threads.map(lambda _: _rate(work, files, seconds), range(2)))


def _loop(make: Callable[[], Work], frames: Sequence, seconds: float, wait: Callable) -> float:
    cv2.setNumThreads(1)
    (work := make())(frames[0])
    tune_for_frames()
    wait()
    return _rate(work, frames, seconds)


def _rate(work: Work, frames: Sequence, seconds: float) -> float:
    """Over whole rounds of the frames, since they differ in cost."""
    began = time.perf_counter()
    for count, frame in enumerate(cycle(frames), 1):
        work(frame)
        if count % len(frames) == 0 and (took := time.perf_counter() - began) > seconds:
            return count / took
    raise ValueError("there are no frames")
