"""Lets one large frame use the cores of workers that have nothing to do.

An engine's workers share a table with a row for each: its process id, and how many threads it has
at work. Only its own worker writes that number, so no lock is shared, and none can be left held.
"""

import mmap
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Generic, TypeVar

from linelens.base.processes.shared_memory import open_shared_file
from linelens.base.tuning import usable_cores

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MOST_THREADS = 8
_ROWS = 256


class CoreTable:
    def __init__(self, descriptor: int | None = None) -> None:
        """The engine makes one, and its workers open its `descriptor`."""
        self.descriptor = open_shared_file(8 * _ROWS) if descriptor is None else descriptor
        numbers = memoryview(mmap.mmap(self.descriptor, 8 * _ROWS)).cast("i")
        self._pids, self._threads = numbers[:_ROWS], numbers[_ROWS:]
        self._cores = usable_cores()
        self._row: int | None = None

    def replace(self, old_pid: int, new_pid: int) -> None:
        """0 stands for no worker."""
        if (row := self._row_of(old_pid)) is not None:
            self._pids[row], self._threads[row] = new_pid, 0

    def show(self, threads: int) -> None:
        if self._row is None:
            self._row = self._row_of(os.getpid())
        if self._row is not None:
            self._threads[self._row] = threads

    def idle(self) -> int:
        """No more cores are used than there are workers, since a user may have meant that."""
        if self._row is None:
            return 0
        workers = _ROWS - self._pids.tolist().count(0)
        return min(workers, self._cores) - sum(self._threads.tolist())

    def _row_of(self, pid: int) -> int | None:
        pids = self._pids.tolist()
        return pids.index(pid) if pid in pids else None


class _Cores:
    """This process's share of them. A worker enters it for each batch."""

    def __init__(self) -> None:
        self.table: CoreTable | None = None
        self._lock = threading.Lock()
        self._inspecting = 0
        self._extra = 0

    def __enter__(self) -> None:
        self._inspecting = 1
        self.add(0)

    def __exit__(self, *_: object) -> None:
        self._inspecting = 0
        self.add(0)

    def add(self, threads: int) -> None:
        with self._lock:
            self._extra += threads
            if self.table:
                self.table.show(max(0, self._inspecting + self._extra))

    def idle(self) -> int:
        """Below 0 if more threads are at work than there are cores."""
        room = _MOST_THREADS - 1 - self._extra
        if self.table:  # Loading a model is in no hurry.
            return min(room, self.table.idle()) if self._inspecting else 0
        import cv2  # It knows a container's quota, and is held to one thread where others work.

        return min(room, cv2.getNumThreads() - 1 - self._extra)


cores = _Cores()
_helpers = ThreadPoolExecutor(2 * _MOST_THREADS, "spread")


def spread(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """As `list(map(function, items))`, but on further threads for as long as cores are idle."""
    return _Spreading(function, list(items)).finish()


class _Spreading(Generic[Item, Answer]):
    def __init__(self, function: Callable[[Item], Answer], items: list[Item]) -> None:
        self._function = function
        self._left = deque(enumerate(items))
        self._answers: list[Any] = [None] * len(items)
        self._errors: dict[int, BaseException] = {}
        self._helping = 0
        self._changed = threading.Condition()

    def finish(self) -> list[Answer]:
        while self._left:
            if len(self._left) > 1:
                for _ in range(min(cores.idle(), len(self._left) - 1)):
                    cores.add(1)
                    _helpers.submit(copy_context().run, self._help)
            self._do_next()
        with self._changed:
            if self._helping:
                cores.add(-1)  # What they still do may itself be spread.
                try:
                    self._changed.wait_for(lambda: not self._helping)
                finally:
                    cores.add(1)
        answers, self._answers = self._answers, []  # A helper that starts late still has `self`.
        del self._function
        if self._errors:
            raise self._errors[min(self._errors)]
        return answers

    def _help(self) -> None:
        with self._changed:
            self._helping += 1
        while self._left and cores.idle() >= 0:
            self._do_next()
        with self._changed:
            cores.add(-1)
            self._helping -= 1
            self._changed.notify()

    def _do_next(self) -> None:
        try:
            index, item = self._left.popleft()
        except IndexError:
            return
        try:
            self._answers[index] = self._function(item)
        except BaseException as error:
            self._errors[index] = error
            self._left.clear()
