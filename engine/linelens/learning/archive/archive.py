"""Chooses the frames to keep, and has a thread write them."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from linelens.base.errors import describe
from linelens.base.log import warn_sparingly
from linelens.config import Config
from linelens.config.learning import KeptConfig
from linelens.config.service import Service
from linelens.learning.archive.kept import Kept, Shelf
from linelens.learning.archive.small import Allowance, shrunk
from linelens.learning.archive.store import MB, Store
from linelens.learning.backlog import Backlog
from linelens.stations.frames import Decided
from linelens_contracts import Outcome

# Its multiples fall evenly, whatever the rhythm in which stations and sites take turns.
_GOLDEN = 0x9E3779B9
_WRITE_S, _TRIM_S, _FAREWELL_S = 0.05, 1, 3
_PASS = Outcome.PASS
_FOR_THE_JOURNAL = 64 * MB


class FrameArchive(Service):
    def __init__(
        self,
        home: Path,
        config: KeptConfig,
        newest_row: int,
        journal_problem: Callable[[], str | None],
        is_flooded: Callable[[], bool] = lambda: False,
    ) -> None:
        """While it `is_flooded`, the workers need every core."""
        self._is_flooded, self._flooded = is_flooded, False
        self.config = config
        self._read_journal_problem = journal_problem
        self._backlog: Backlog[tuple[int, Shelf, Kept]] = Backlog(4096, 256 * MB)
        self._to_shrink: Backlog[tuple[int, Kept, bool]] = Backlog(4096, 256 * MB)
        self._allowance = Allowance()
        self._wake = threading.Event()
        self._journal_problem: str | None = None
        self._must_give_up = self._closing = False
        self._trim_at = 0.0
        self._thread = threading.Thread(target=self._run, args=(home, newest_row), daemon=True)
        self._thread.start()

    def configure(self, config: Config) -> None:
        self.config = config.kept

    def follow(self, frames: Sequence[Decided]) -> None:
        small, self._flooded = self.config.small_pictures, self._is_flooded()
        with_serial = small and self._allowance.covers(has_serial=True)
        with_none = small and self._allowance.covers(has_serial=False) and not self._flooded
        for frame in frames:
            if shelf := self._shelf(frame):
                self._keep(frame, shelf)
            if with_serial if frame.ruling.serial else with_none:
                self._keep_small(frame)

    def keep_anyway(self, frame: Decided) -> None:
        if not self._shelf(frame):
            self._keep(frame, "sample")

    def tick(self, now: float) -> None:
        journal_problem = self._read_journal_problem()
        if journal_problem and not self._journal_problem and "locked" not in journal_problem:
            self._must_give_up = True
        self._journal_problem = journal_problem
        self._flooded = self._is_flooded()
        if self._must_give_up or now >= self._trim_at or self._small_is_due:
            self._trim_at = now + _TRIM_S
            self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(_FAREWELL_S)

    @property
    def _small_is_due(self) -> bool:
        """In a flood, what was saved up waits for the lull, and so do the frames that fit."""
        may_go_on = self._closing or not self._flooded or self._allowance.is_repaid
        return may_go_on and bool(self._to_shrink)

    def _shelf(self, frame: Decided) -> Shelf | None:
        """An overrun is treated as a pass is: the machine has no time for it."""
        keep = (frame.row or 0) * _GOLDEN % 2**32 < self.config.passes * 2**32
        for answer in frame.answers:
            if answer.outcome is not _PASS:
                if answer.outcome is not Outcome.ERROR:
                    return "faults"
                keep |= answer.reason != "overrun"
        return "sample" if keep else None

    def _keep(self, frame: Decided, shelf: Shelf) -> None:
        if frame.row is None or not frame.views or not self.config.budget_mb:
            return
        kept = Kept(frame.plan.station, frame.plan.recipe, frame.header, frame.views)
        if self._backlog.offer((frame.row, shelf, kept), frame.views, shelf == "faults"):
            if shelf == "faults":  # Someone may be about to review it.
                self._wake.set()
        else:
            warn_sparingly("frames come faster than they can be kept", kept.station)

    def _keep_small(self, frame: Decided) -> None:
        """Also of a pass that is kept whole, since that goes sooner."""
        passed = all(answer.outcome is _PASS for answer in frame.answers)
        if passed and frame.row and self.config.budget_mb and not frame.plan.takes_grids:
            kept = Kept(frame.plan.station, frame.plan.recipe, frame.header, frame.views)
            has_serial = bool(frame.ruling.serial)
            self._to_shrink.offer((frame.row, kept, has_serial), frame.views, has_serial)
            if self._small_is_due and not self._wake.is_set():
                self._wake.set()

    def _write_small(self, store: Store) -> None:
        row, kept, has_serial = self._to_shrink.take()
        if self._allowance.covers(has_serial):
            began = time.thread_time()
            store.put(row, "small", shrunk(kept))
            self._allowance.spend(time.thread_time() - began, has_serial)

    def _run(self, home: Path, newest_row: int) -> None:
        store = Store(home, self.config, newest_row)
        while not self._closing or self._backlog or self._to_shrink:
            self._wake.wait()
            if not self._closing:
                self._wake.clear()
            store.config = self.config
            if self._must_give_up:
                self._must_give_up = False
                store.give_up(_FOR_THE_JOURNAL)
            store.trim()
            for _ in range(len(self._backlog) + len(self._to_shrink)):
                try:
                    if self._backlog:
                        store.put(*self._backlog.take())
                    elif self._small_is_due:
                        self._write_small(store)
                    else:
                        break
                except Exception as error:  # One odd frame must not end the keeping of all.
                    warn_sparingly("cannot keep a frame", "", cause=describe(error))
            if not self._closing:
                time.sleep(_WRITE_S)  # Many frames to one waking cost the loop less.
