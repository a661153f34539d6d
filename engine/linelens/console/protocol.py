"""What the engine and the console's process say to each other.

The console sends lists of numbered requests, and an empty list to show that it is alive. The
engine sends `Start`, and then lists of numbered answers, any of which may be a `Refusal`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from linelens.base.commands import Command
from linelens.base.roles import Role
from linelens.inspection.jobs import Payload
from linelens.journal.events import ResultEvent
from linelens_contracts import Outcome, Status, Verdict

HEARTBEAT_S = 5
LATENCY_BOUNDS_MS = (1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000)


class Start(NamedTuple):
    """Plain values, since the configuration's modules are slow to import."""

    home: Path
    port: int
    passwords: Mapping[str, str]
    hosts: Sequence[str] = ()
    on_loopback: bool = True
    certificate: Path | None = None
    key: Path | None = None
    shifts: Mapping[str, time] = {}
    must_be_locked: bool = False
    config: Path = Path("linelens.toml")


class Refusal(NamedTuple):
    reason: str
    message: str


class Inspect(NamedTuple):
    """Answered with the frame's result, as JSON."""

    station: str
    header: bytes
    data: memoryview
    user: str | None


class Order(NamedTuple):
    """Answered with the reply's message, once the journal has it."""

    command: Command
    by: str
    role: Role


class Look(NamedTuple):
    """Answered with a `Snapshot`."""

    seen: Mapping[str, int] = {}
    """A station that is named here sends its latest frame, unless that has this `total`."""


@dataclass(frozen=True)
class Preview:
    row: int | None
    total: int
    event: ResultEvent
    views: Mapping[str, Payload]

    @cached_property
    def verdicts(self) -> Sequence[Verdict]:
        """Parsed in the console's process, not on the loop."""
        return self.event.verdicts


class Figures(NamedTuple):
    """Of one station, since the engine started."""

    outcomes: Mapping[Outcome, int]
    errors: Mapping[str, int]
    latencies: Sequence[int]
    """How many fell under each of `LATENCY_BOUNDS_MS`, and how many under none."""
    latency_sum_ms: float
    near_deadline: int
    """How many took over 80% of their deadline."""
    per_second: float
    recent: Sequence[Outcome]
    latency_p95_ms: float | None
    cycle_s: float | None
    """The usual time from one board to the next, once it is known."""
    stalled: bool
    troubles: Sequence[str]
    baseline: tuple[int, int] | None = None
    """How many frames the watch for drift has learnt from, of how many. None for grids."""


class Scope(NamedTuple):
    """What an inspection looks at."""

    recipe: str
    inspection: str
    views: Sequence[str]
    region: tuple[int, int, int, int] | None
    is_grid: bool
    inspector: str


class Snapshot(NamedTuple):
    status: Status
    stations: Mapping[str, Figures]
    scopes: Mapping[str, Sequence[Scope]]
    """By station."""
    previews: Mapping[str, Preview]
    backlog: int
    """Results that the broker has yet to acknowledge."""
    revision: int = 0
    """Of the configuration that is in force."""

    def is_grid(self, station: str, view: str) -> bool:
        return any(each.is_grid and view in each.views for each in self.scopes.get(station, ()))


Request = Inspect | Order | Look
