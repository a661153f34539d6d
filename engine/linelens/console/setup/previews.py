"""Live pictures from a source that is only a draft. None of them reaches a station."""

import os
import threading
import time
from collections.abc import Generator, Mapping
from contextlib import closing
from itertools import count, repeat
from pathlib import Path
from typing import Any

from linelens.base.errors import LinelensError
from linelens.base.validation import validate
from linelens.console.link import Denied
from linelens.console.setup.child import Child
from linelens.inspection.jobs import Payload
from linelens.plugin.discovery import Plugins

_IDLE_S, _EVERY_S, _RETRY_S, _PATIENCE_S = 6, 0.25, 4, 40
_STILL_LOOKING_S = 0.8
_MOST_AT_ONCE, _FIRST_STEPS = 4, 3
_numbers = count(1)


class Preview:
    """It runs for as long as someone looks."""

    def __init__(self, folder: Path, source: str, settings: Mapping[str, Any]) -> None:
        self.of = source, settings
        self.latest: tuple[int, Payload] | None = None
        self.problem: str | None = None
        self.steps = 0
        self.wanted_at = time.monotonic()
        self._folder = folder
        self._stop = threading.Event()
        self._child: Child[Payload | None] | None = None
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def running(self) -> bool:
        return not self._stop.is_set() and time.monotonic() < self.wanted_at + _IDLE_S

    @property
    def starting(self) -> bool:
        """A source may need a few looks before it can tell that there is no picture."""
        return self.latest is None and self.steps < _FIRST_STEPS

    def stop(self) -> None:
        self._stop.set()
        if child := self._child:
            child.close()

    def _run(self) -> None:
        while self.running:
            try:
                self._child = child = Child(_pictures, self._folder, *self.of)
                with closing(child):
                    while self.running:
                        payload, self.problem = child.next(_PATIENCE_S), None
                        self.latest = (next(_numbers), payload) if payload else self.latest
                        self.steps += 1
                        self._stop.wait(_EVERY_S)
            except LinelensError as error:
                self.latest, self.problem = None, str(error)
                self._stop.wait(_RETRY_S)
        self._stop.set()


class Previews:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._running: dict[tuple[str, str], Preview] = {}

    def watch(self, station: str, name: str, source: str, settings: Mapping[str, Any]) -> Preview:
        with self._lock:
            self._running = {key: it for key, it in self._running.items() if it.running}
            if (preview := self._running.get((station, name))) and preview.of != (source, settings):
                if time.monotonic() < preview.wanted_at + _STILL_LOOKING_S:
                    raise Denied("busy", "someone else is looking at it with other settings")
                self._running.pop((station, name)).stop()
                preview = None
            if not preview and len(self._running) >= _MOST_AT_ONCE:
                raise Denied("busy", f"{_MOST_AT_ONCE} other sources are being looked at")
            preview = self._running[station, name] = preview or Preview(
                self._folder, source, settings
            )
            preview.wanted_at = time.monotonic()
            return preview

    def stop(self, station: str) -> None:
        """So that the engine can have the camera."""
        with self._lock:
            for (own, _), preview in self._running.items():
                if own == station:
                    preview.stop()


def discover(source: str, settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    with closing(Child(_equipment, source, settings)) as child:
        return child.next(_PATIENCE_S)


def _equipment(
    source: str, settings: Mapping[str, Any]
) -> Generator[dict[str, dict[str, Any]], None, None]:
    yield {name: dict(it) for name, it in Plugins().source(source).discover(settings).items()}


def _pictures(
    folder: Path, source: str, settings: Mapping[str, Any]
) -> Generator[Payload | None, None, None]:
    from linelens.client.frame import as_payload

    kind = Plugins().source(source)
    os.chdir(folder)
    with closing(kind(validate(kind.Settings, settings, "settings")).preview()) as captures:
        for capture in captures:
            payload = as_payload(*capture) if capture else None
            yield payload and payload._replace(data=bytes(payload.data))
    yield from repeat(None)  # A recording has ended, and its last picture stays.
