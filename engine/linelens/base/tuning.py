"""Fits a process that handles a stream of frames to its machine."""

import ctypes
import gc
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
_REUSED_BYTES = 32 * 1024 * 1024


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def tune_for_frames() -> None:
    """Call once the imports are done."""
    gc.freeze()  # A full collection would otherwise walk every module, in the midst of a frame.
    gc.set_threshold(10_000)  # A batch's objects are gone again before any collection.
    # glibc would hand each picture's memory back to the kernel, and fault it in for the next.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _REUSED_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _REUSED_BYTES)
