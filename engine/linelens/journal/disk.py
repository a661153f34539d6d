"""How long the journal's disk takes to sync, which every verdict waits for."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_SLOW_S = 0.1
_PROBE_S = 1
_REMEMBERED_S = 2


class _Sync(NamedTuple):
    began: float
    seconds: float

    @property
    def ended(self) -> float:
        return self.began + self.seconds


class DiskSpeed:
    """Commits are timed. While there are none, a thread syncs a small file in their place."""

    def __init__(self, home: Path) -> None:
        self._file = home / "journal.probe"
        self._slow: list[_Sync] = []
        self._lock = threading.Lock()
        self._probe_at = 0.0
        self._probing_since: float | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._probe, daemon=True).start()

    def sync_s(self, now: float) -> float:
        """What the next sync is expected to take; 0 unless it was slow twice of late."""
        if not self._slow:
            return 0
        with self._lock:
            self._slow = [
                it for it in self._slow if now < it.ended + _REMEMBERED_S + 2 * it.seconds
            ]
            times = [each.seconds for each in self._slow]
            if times and (since := self._probing_since):
                times.append(now - max(since, self._slow[-1].ended))
        expected = sorted(times)[-2] if len(times) > 1 else 0
        return expected if expected > _SLOW_S else 0

    @contextmanager
    def timing(self, surely_syncs: bool) -> Iterator[None]:
        began, worked = time.monotonic(), time.thread_time()
        yield
        now = time.monotonic()
        if surely_syncs:
            self._probe_at = now + _PROBE_S
        if (waited_s := now - began - (time.thread_time() - worked)) > _SLOW_S:
            with self._lock:  # One stall that held up both threads counts once.
                if not self._slow or began > self._slow[-1].ended - _SLOW_S:
                    self._slow.append(_Sync(began, waited_s))
            self._probe_at = now

    def close(self) -> None:
        self._closed.set()

    def _probe(self) -> None:
        while not self._closed.wait(max(_SLOW_S, self._probe_at - time.monotonic())):
            if time.monotonic() < self._probe_at:
                continue
            self._probing_since = time.monotonic()
            self._probe_at = self._probing_since + _PROBE_S
            # A commit will meet any other fault of the disk, and tell.
            with (
                suppress(OSError),
                self.timing(surely_syncs=True),
                self._file.open("wb", 0) as file,
            ):
                file.write(b"linelens syncs this file to time the disk.\n")
                os.fsync(file)
            self._probing_since = None
