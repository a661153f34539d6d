"""A small file beside the journal, with what must outlast it: `n`, row numbers, recipes, alarms.

It is written in place, with room to spare, so that it can still be written on a full disk.
"""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from linelens.journal.counters import LIVE_N, OBSERVED_N

FILE_NAME = "journal.memo"
# More than can have been given out since a snapshot that is not exact.
LEAP = 1_000_000
_BLOCK = 4096
_VITAL_STATE = ("recipe/", "alarms/")


class Standing(BaseModel):
    """Where an engine stood."""

    newest: int = 0
    counters: dict[str, int] = {}
    state: dict[str, str] = {}
    exact: bool = False
    """Nothing has been given out since: it is from a clean stop, or an outage of the journal."""


class StateSnapshot:
    def __init__(self, home: Path) -> None:
        self.saved: Standing | None = None
        self._path = home / FILE_NAME
        with suppress(OSError, ValueError):
            self.saved = Standing.model_validate_json(self._path.read_bytes())

    def resume(self, found: Standing, damaged: bool) -> Standing:
        """Where to go on from, so that no number is used twice. `found` is the journal's word."""
        snapshot = self.saved
        if snapshot is None:
            if not damaged:
                return found
            # With nothing to go by, the time is above any row that there has been.
            snapshot = Standing(newest=0 if found.counters else time.time_ns() // 1000)
        lost = damaged or found.newest < snapshot.newest
        leap = LEAP if lost and not snapshot.exact else 0
        counters = snapshot.counters | found.counters
        for name in counters:
            if name.startswith((LIVE_N, OBSERVED_N)):
                counters[name] = max(counters[name], snapshot.counters.get(name, 0)) + leap
        ahead = lost or (snapshot.exact and found.newest == snapshot.newest)
        state = found.state | snapshot.state if ahead else found.state
        newest = max(found.newest, snapshot.newest) + leap
        return Standing(newest=newest, counters=counters, state=state)

    def save(
        self, newest: int, counters: Mapping[str, int], state: Mapping[str, str], exact: bool
    ) -> bool:
        """Whether it is written. What a leap makes up for is not worth waiting for the disk."""
        state = {name: value for name, value in state.items() if name.startswith(_VITAL_STATE)}
        old, new = self.saved, Standing(newest=newest, counters=counters, state=state, exact=exact)
        if new == old:
            return True
        text = new.model_dump_json().encode()
        try:
            self._path.touch()
            with self._path.open("r+b") as file:
                size = os.fstat(file.fileno()).st_size
                file.write(text.ljust(size if len(text) < size else 2 * len(text) + _BLOCK))
                file.flush()
                if old is None or exact or old.exact or new.state != old.state:
                    os.fsync(file.fileno())
        except OSError:
            return False
        self.saved = new
        return True
