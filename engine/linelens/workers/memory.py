"""Notices that a worker leaks, from inside it, so that it holds wherever the worker runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_MOST_ALLOWED = 1000**3
_LOOK_S = 0.05


class MemoryExceeded(NamedTuple):
    """An event: the worker holds far more than its models need, and should be replaced."""

    excess_mb: int
    spent: bool
    """It cannot wait for its successor."""


class Gauge:
    """What a plan takes to load, and for its first batch, is its due. The rest is excess."""

    def __init__(self) -> None:
        import psutil  # The engine imports this module only for its event.

        self._process = psutil.Process()
        self._allowed = min(_MOST_ALLOWED, psutil.virtual_memory().total // 8, _group_limit() // 8)
        self._bare = self._held()
        self._due: dict[int, int] = {}
        self._charging: list[int] = []
        self._look_at = 0.0
        self._level = 0

    @contextmanager
    def charging(self, plan: int) -> Iterator[None]:
        """Nothing is excess meanwhile, since a model may be loading on another thread."""
        before = self._held()
        self._charging.append(plan)
        try:
            yield
            self._due[plan] = self._due.get(plan, 0) + max(0, self._held() - before)
        finally:
            self._charging.remove(plan)

    def forget(self, plan: int) -> None:
        self._due.pop(plan, None)

    def look(self) -> MemoryExceeded | None:
        """Call between batches. It tells once at the allowance, and once at twice that."""
        if (now := time.monotonic()) < self._look_at or self._charging:
            return None
        self._look_at = now + _LOOK_S
        excess = self._held() - self._bare - sum(self._due.copy().values())
        if (level := min(excess // self._allowed, 2)) <= self._level:
            return None
        self._level = level
        return MemoryExceeded(excess // 1000**2, spent=level == 2)

    def _held(self) -> int:
        memory = self._process.memory_info()
        return int(memory.rss - getattr(memory, "shared", 0))


def yield_to_the_engine() -> None:
    """If memory runs out all the same, Linux is to end this process, and not the engine."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _group_limit() -> int:
    """A container's memory, which is less than the machine says that it has."""
    try:
        return int(Path("/sys/fs/cgroup/memory.max").read_text())
    except (OSError, ValueError):
        return 2**63
