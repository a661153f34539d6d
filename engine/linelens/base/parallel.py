"""Spreads a long run of offline work over the cores, without delaying a short one."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import cv2

from linelens.base.errors import LinelensError
from linelens.base.tuning import tune_for_frames, usable_cores

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MOST_PROCESSES = 8
_WORTH_SPREADING_S = 2
_SAMPLE_S, _CHUNK_S = 0.2, 0.1
_work: Callable[[Any], Any]


def map_in_processes(work: Callable[[Item], Answer], items: Sequence[Item]) -> Iterator[Answer]:
    """`map`, in order. `work` must pickle. This process does it until the others have started."""
    done, spent_s = 0, 0.0
    while done < len(items) and not _worth_spreading(spent_s, done, len(items)):
        began = time.monotonic()
        answer = work(items[done])
        done, spent_s = done + 1, spent_s + time.monotonic() - began
        yield answer
    if done == len(items):
        return
    count, chunk = min(usable_cores(), _MOST_PROCESSES), max(1, int(_CHUNK_S * done / spent_s))
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _begin, (work,))
    try:
        starts = [pool.submit(os.getpid) for _ in range(count)]
        while done < len(items) and not any(each.done() for each in starts):
            yield work(items[done])
            done += 1
        yield from pool.map(_do, items[done:], chunksize=chunk)
    except BrokenProcessPool:
        raise LinelensError("a process that was inspecting files has crashed") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _worth_spreading(spent_s: float, done: int, total: int) -> bool:
    if spent_s < _SAMPLE_S or usable_cores() == 1:
        return False
    return spent_s / done * (total - done) > _WORTH_SPREADING_S


def _begin(work: Callable[[Any], Any]) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _work
    _work = work
    cv2.setNumThreads(1)
    tune_for_frames()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _do(item: object) -> Any:
    return _work(item)
