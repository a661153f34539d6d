"""Asks an engine, running or not, to take a station's present state as its baseline."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from linelens.base.errors import LinelensError, suggest
from linelens.learning.line import learning_folder, read_line, write_whole


def reset_drift(home: Path, station: str, by: str = "") -> None:
    """For all of its recipes, which share the lamp and the lens. With `by`, it is recorded."""
    if station not in (stations := read_line(home).config.stations):
        raise LinelensError(f"unknown station {station!r}; {suggest(station, stations)}")
    write_whole(_folder(home) / station, by)


def take_resets(home: Path) -> Iterator[tuple[str, str]]:
    with suppress(OSError):
        for path in list(_folder(home).iterdir()):
            if not path.name.startswith("."):
                by = path.read_text("utf-8", "replace")
                path.unlink()
                yield path.name, by


def _folder(home: Path) -> Path:
    return learning_folder(home) / "resets"
