"""Fits a process that handles a stream of frames to its machine."""

import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From glibc's malloc.h.
_REUSED_BYTES, _MOST_REUSED_BYTES = 32 * 1024 * 1024, 512 * 1024 * 1024
_REUSED_FRAMES = 64
_SWITCH_S = 0.0003
_largest_frame = -1


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def tune_for_frames() -> None:
    """Call once the imports are done."""
    gc.freeze()  # A full collection would otherwise walk every module, in the midst of a frame.
    gc.set_threshold(10_000)  # A batch's objects are gone again before any collection.
    reuse_memory(0)


def share_the_interpreter() -> None:
    """After each of the loop's system calls, a thread that computes would keep it for 5 ms."""
    sys.setswitchinterval(_SWITCH_S)


def give_memory_back() -> None:
    """After models were unloaded."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def reuse_memory(frame_bytes: int) -> None:
    """glibc would hand each picture's memory back to the kernel, and fault it in for the next."""
    global _largest_frame
    if frame_bytes > _largest_frame:
        _largest_frame = frame_bytes
        kept = max(_REUSED_BYTES, min(_REUSED_FRAMES * frame_bytes, _MOST_REUSED_BYTES))
        _set_malloc(_M_MMAP_THRESHOLD, min(max(_REUSED_BYTES, 2 * frame_bytes), kept))
        _set_malloc(_M_TRIM_THRESHOLD, kept)


def use_one_heap() -> None:
    """Call before any thread starts. ZeroMQ's would get a heap that reuses no large frame."""
    _set_malloc(_M_ARENA_MAX, 1)


def _set_malloc(option: int, value: int) -> None:
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(option, value)
