"""Records each edit of the configuration, also one that was made while the engine was stopped."""

import json
from collections.abc import Iterator

from linelens.config import Config
from linelens.config.service import Service
from linelens.journal.pending import PendingWrites
from linelens.stations.pending_config import HIDDEN
from linelens.stations.stations import Stations

_STATE, _REVISION = "configuration", "configuration-revision"


class EditHistory(Service):
    def __init__(self, stations: Stations, writes: PendingWrites) -> None:
        self._stations = stations
        self._writes = writes
        self._running = False

    def configure(self, config: Config) -> None:
        now = self._stations.in_force.settings if self._stations.in_force else {}
        number, saver = config.revision
        stored = self._writes.recall(_STATE)
        if stored and (differences := "; ".join(_differences(json.loads(stored), now))):
            by = f"an edit of {config.path.name if config.path else 'the configuration'}"
            if self._writes.recall(_REVISION) != str(number):  # Else a named file was edited.
                by = saver or by
            by += "" if self._running else ", found at the start"
            self._writes.record_change(by, "edit", differences)
        self._writes.remember(_STATE, json.dumps(now))
        self._writes.remember(_REVISION, str(number))
        self._running = True


def _differences(before: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for key in now | before:
        old, new = before.get(key, "not set"), now.get(key, "not set")
        if old != new:
            hidden = old.startswith(HIDDEN) or new.startswith(HIDDEN)
            yield f"{key} was changed" if hidden else f"{key}: {old} → {new}"
