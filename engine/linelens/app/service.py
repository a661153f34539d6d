"""What runs beside the stations and never decides: the console, learning, the watchdog."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from linelens.app.commands import Commands
    from linelens.base.loop import Loop
    from linelens.boards.boards import Boards
    from linelens.bus.health import Health
    from linelens.bus.outbox import Outbox
    from linelens.config import Config
    from linelens.journal.pending import PendingWrites
    from linelens.journal.store import Journal
    from linelens.stations.delivery import Accept
    from linelens.stations.frames import Decided
    from linelens.stations.recorder import Recorder
    from linelens.stations.stations import Stations


@dataclass(frozen=True)
class Parts:
    """The parts of a running engine. Only its loop may touch them."""

    home: Path
    config: Config
    """As it was at the start."""
    loop: Loop
    journal: Journal
    writes: PendingWrites
    recorder: Recorder
    outbox: Outbox
    stations: Stations
    accept: Accept
    commands: Commands
    boards: Boards
    health: Health


class Service:
    """Every method runs on the loop that has deadlines to keep, so none may wait."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts

    @property
    def starting(self) -> bool:
        """While it is, the engine does not say `ready` for the first time."""
        return False

    @property
    def problems(self) -> Sequence[str]:
        """Any makes the status `degraded`."""
        return ()

    def configure(self, config: Config) -> None:
        """At the start, and after each edit, once the stations have gone over to it."""

    def follow(self, frames: Sequence[Decided]) -> None:
        """After each commit, once its results are on their way."""

    def tick(self, now: float) -> None:
        """About twenty times a second."""

    def reopen(self) -> None:
        """A new file has taken the place of a damaged journal."""

    def close(self) -> None:
        """The journal is still open."""
