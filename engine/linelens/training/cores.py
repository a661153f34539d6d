"""Keeps torch to the cores that other programs leave free.

Its threads spin while they wait for each other, so one too many slows training tenfold or more.
Making them sleep instead would slow it on an idle machine.
"""

import os
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch

_SECONDS_BETWEEN_LOOKS = 0.5
_STILL_FREE = 0.25
"""The share of a core that others may use."""
_WORK_COLUMNS = (1, 2, 3, 6, 7)
"""In /proc/stat: user, nice, system and both kinds of interrupt."""


class Usage(NamedTuple):
    """In seconds, each from its own origin."""

    clock: float
    others: float
    """The processor time of other processes, on the cores that this one may use."""

    @classmethod
    def now(cls) -> "Usage":
        ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
        rows = map(str.split, Path("/proc/stat").read_text().splitlines())
        ticks = sum(int(row[column]) for row in rows if row[0] in ours for column in _WORK_COLUMNS)
        return cls(time.monotonic(), ticks / os.sysconf("SC_CLK_TCK") - time.process_time())


class Threads:
    """Never more than torch had, which `OMP_NUM_THREADS` sets."""

    def __init__(self) -> None:
        self._most = self._chosen = torch.get_num_threads()
        self._before = Usage.now()

    def adjust(self) -> None:
        if torch.get_num_threads() != self._chosen:  # The caller has set a limit since.
            self._most = self._chosen = torch.get_num_threads()
        now = Usage.now()
        if (elapsed := now.clock - self._before.clock) < _SECONDS_BETWEEN_LOOKS:
            return
        free = len(os.sched_getaffinity(0)) - (now.others - self._before.others) / elapsed
        self._before = now
        self._chosen = max(min(int(free + _STILL_FREE), self._most), 1)
        if self._chosen != torch.get_num_threads():
            torch.set_num_threads(self._chosen)


_threads = cache(Threads)


def share_cores() -> None:
    """Call this between the steps of any long work in torch."""
    _threads().adjust()
