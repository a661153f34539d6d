"""Records each edit of the configuration, also one that was made while the engine was stopped."""

import json
import re
from collections.abc import Iterator
from typing import Any

from xxhash import xxh32_hexdigest

from linelens.config import Config
from linelens.config.service import Service
from linelens.journal.pending import PendingWrites
from linelens.stations.stations import Stations

_STATE = "configuration"
# Equipment's settings may hold a password anywhere, as in a camera's address.
_PRIVATE = re.compile(
    r"(^(sinks|adapters)|\.sources)\..*\.settings\.|(password|secret|token|api_?key|url)[^.]*$",
    re.IGNORECASE,
)
_HIDDEN = "hidden "


class EditHistory(Service):
    def __init__(self, stations: Stations, writes: PendingWrites) -> None:
        self._stations = stations
        self._writes = writes
        self._running = False

    def configure(self, config: Config) -> None:
        now = dict(_flatten(config.model_dump(mode="json", exclude_defaults=True)))
        if in_force := self._stations.in_force:
            now |= {f"the file {name}": it for name, it in in_force.files.items()}
        stored = self._writes.recall(_STATE)
        if stored and (differences := "; ".join(_differences(json.loads(stored), now))):
            by = f"an edit of {config.path.name if config.path else 'the configuration'}"
            by = config.revision[1] or by
            by += "" if self._running else ", found at the start"
            self._writes.record_change(by, "edit", differences)
        self._writes.remember(_STATE, json.dumps(now))
        self._running = True


def _flatten(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _flatten(inner, f"{key}.{name}" if key else name)
        return
    text = json.dumps(value, ensure_ascii=False)
    # Enough of a hash to notice an edit, and too little to find a password by.
    yield key, _HIDDEN + xxh32_hexdigest(text.encode())[:5] if _PRIVATE.search(key) else text


def _differences(before: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for key in now | before:
        old, new = before.get(key, "not set"), now.get(key, "not set")
        if old != new:
            hidden = _HIDDEN in (old[: len(_HIDDEN)], new[: len(_HIDDEN)])
            yield f"{key} was changed" if hidden else f"{key}: {old} → {new}"
