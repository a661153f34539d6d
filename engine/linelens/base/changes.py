"""Changes that are made beside the engine, as by the command line, on their way to its journal."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from linelens.base.files import write_atomically

FOLDER = "changes"


class NotedChange(BaseModel):
    at: AwareDatetime
    by: str
    command: str
    message: str


def note_change(home: Path, by: str, command: str, message: str) -> None:
    """An engine records it within a second, or else when it next starts."""
    change = NotedChange(at=datetime.now(UTC), by=by, command=command, message=message)
    if os.geteuid() == 0 and home.exists() and not (home / FOLDER).exists():
        with suppress(OSError):  # As for a nightly backup. The engine must be able to empty it.
            (home / FOLDER).mkdir()
            os.chown(home / FOLDER, home.stat().st_uid, home.stat().st_gid)
    write_atomically(
        home / FOLDER / f"{time.time_ns()}-{os.getpid()}.json",
        change.model_dump_json().encode(),
        0o666,
    )


def noted_changes(home: Path) -> Iterator[tuple[Path, NotedChange]]:
    """Oldest first. Delete each once the journal has it."""
    for path in sorted((home / FOLDER).glob("*.json")):
        with suppress(OSError, ValueError):
            yield path, NotedChange.model_validate_json(path.read_bytes())
