"""What the engine relies on in any adapter, as checks that need no engine."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from linelens.base.errors import describe
from linelens.base.processes.events import FAREWELL_S
from linelens.base.validation import validate
from linelens.plugin.adapter import Adapter, Event
from linelens.testing.adapters import FakeLine, sample_events
from linelens.testing.conformance import Check, Fault, assert_passed, run_check
from linelens_contracts import Outcome

_ODD_TEXTS = (
    "../../escaped",
    "a/b\\c",
    "..",
    "O'Neil\"; --",
    "=1+1",
    "%s {0} $x",
    "SN1\r\nX: y",
    "SN1\0\0",
    "Grüße 基板",
    "基" * 256,
    "",
)


def check_adapter(adapter: type[Adapter[Any]], **options: Any) -> None:
    """Assert that an adapter conforms. The options are those of `run_adapter_checks`."""
    __tracebackhide__ = True
    assert_passed(run_adapter_checks(adapter, **options))


def run_adapter_checks(
    adapter: type[Adapter[Any]],
    *,
    settings: Mapping[str, Any] | None = None,
    stored: Callable[[], object] | None = None,
) -> Iterator[Check]:
    """Each check as it ends. The adapter runs in a temporary folder, with these settings.

    `stored` returns all that the other side has. With it, a repeated event must change nothing.
    """
    with TemporaryDirectory() as root:
        suite = _Suite(adapter, settings or {}, stored, Path(root))
        checks = suite.opening, suite.events, suite.repeats, suite.odd_text, suite.silence
        try:
            for check in (*checks, suite.restart, suite.commands):
                with chdir(suite.folder):
                    result = run_check(check.__name__.replace("_", " "), check)
                yield result
                if check == suite.opening and not result.passed:
                    return
        finally:
            with chdir(suite.folder), suppress(Exception):
                suite.close()


class _Suite:
    """Each check returns what it found to hold, or raises."""

    def __init__(
        self,
        kind: type[Adapter[Any]],
        settings: Mapping[str, Any],
        stored: Callable[[], object] | None,
        root: Path,
    ) -> None:
        self.folder = root / "a" / "b" / "configuration"
        self.folder.mkdir(parents=True)
        (self.folder / "own").mkdir()
        self._root = root
        self._kind = kind
        self._settings = settings
        self._stored = stored
        self._line = FakeLine(self.folder / "own", settings.get("stations") or ("bench",))
        self._station = next(iter(self._line.names))
        self._events = [
            event
            for outcome in Outcome
            for event in sample_events(f"CHECK-{outcome.code}", outcome, station=self._station)
        ]

    def opening(self) -> str:
        settings = validate(self._kind.Settings, self._settings)
        numbered = self._settings.get("recipes")
        recipes = ["default", *(numbered.values() if isinstance(numbered, dict) else ())]
        self._kind.check_settings(settings, dict.fromkeys(self._line.names, recipes))
        self._adapter = self._kind(settings, self._line)
        self._adapter.open()
        self._adapter.check()
        return "its settings are sound, and it opens"

    def events(self) -> str:
        before = self._stored and self._stored()
        kinds = self._write(self._events)
        if self._stored and self._stored() == before:
            raise Fault("`stored` shows nothing of the events")
        return f"it takes each outcome, in events of the kinds {', '.join(kinds) or 'none'}"

    def repeats(self) -> str:
        before = self._stored and self._stored()
        self._write(self._events)
        if self._stored and self._stored() != before:
            raise Fault("events that come again are stored again; key them by `event.id`")
        return "events that come again " + ("change nothing" if self._stored else "are taken")

    def odd_text(self) -> str:
        """An event that an adapter cannot take would stop all those behind it."""
        for text in _ODD_TEXTS:
            self._write(sample_events(text, station=self._station))
            outside = (it for it in self._root.rglob("*") if self.folder not in it.parents)
            if escaped := next((it for it in outside if it.is_file()), None):
                raise Fault(f"the serial {text!r} put {escaped.name} outside its folder")
        return f"it takes {len(_ODD_TEXTS)} odd serials, with quotes, slashes and NUL"

    def silence(self) -> str:
        self._line.silent = True
        try:
            self._adapter.check()
            self._write(sample_events("CHECK-5", station=self._station))
        finally:
            self._line.silent = False
        return "it goes on while the engine is silent"

    def restart(self) -> str:
        started = time.monotonic()
        self.close()
        if (took_s := time.monotonic() - started) > FAREWELL_S:
            raise Fault(f"closing takes {took_s:.1f} s, and its process ends after {FAREWELL_S} s")
        self.opening()
        self.repeats()
        return "it closes in time, opens again, and takes the same events"

    def commands(self) -> str:
        """After a restart it gets old events, and a trigger would picture another board."""
        if any(command.command == "trigger" for command, _ in self._line.commands):
            raise Fault("it triggers on an event that is late, or on opening")
        return "no late event makes it trigger"

    def close(self) -> None:
        self._adapter.close()

    def _write(self, events: Iterable[Event]) -> list[str]:
        """Returns the kinds that it wanted."""
        wanted = [event for event in events if event.kind in self._adapter.kinds]
        for event in wanted:
            try:
                self._adapter.write(event)
            except Exception as error:
                serial = getattr(event.message, "serial", "")[:24]
                raise Fault(f"a {event.kind} for {serial!r}: {describe(error)}") from None
        self._adapter.check()
        return list(dict.fromkeys(event.kind for event in wanted))
