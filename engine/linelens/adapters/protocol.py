"""What the engine and the host of a source, adapter or sink say to each other."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from linelens.inspection.jobs import Payload
from linelens.journal.events import Cursor
from linelens.plugin.adapter import StationState
from linelens.plugin.inspector import Report
from linelens_contracts import Reply
from linelens_contracts.commands import AnyCommand


class Start(NamedTuple):
    plugin: str
    settings: Mapping[str, Any]
    folder: Path
    home: Path


# To a source.


class Needs(NamedTuple):
    """What the station takes. Sent before `Start`, and whenever it changes."""

    station: str
    view: str | None
    views: Mapping[str | None, frozenset[str]]
    """By recipe; under None, those of the recipe in force."""
    suffixes: frozenset[str]
    capacity: int
    depth: int


class Take(NamedTuple):
    frame: int
    view: str
    tick: float
    due_tick: float


class Answered(NamedTuple):
    number: int
    result: bytes


# From a source.


class Up(NamedTuple):
    for_s: float | None
    """If nothing more is heard for so long, it has frozen."""


class Sent(NamedTuple):
    number: int
    messages: Sequence[tuple[bytes, memoryview]]
    marks: Sequence[bytes]
    refusal: Report | None
    arrived: float
    backlog: bool


class Missed(NamedTuple):
    """The trigger of this frame reached it too late."""

    frame: int


class Taken(NamedTuple):
    frame: int
    view: str
    payload: Payload


# To an adapter or a sink.


class Role(NamedTuple):
    """Sent together with `Start`."""

    key: str
    name: str
    engine: str
    allow: Sequence[str] | None
    """None for a sink, which gives no commands and hears no beats."""

    @property
    def is_sink(self) -> bool:
        return self.allow is None


class Write(NamedTuple):
    """These events of the log."""

    after: Cursor
    until: Cursor
    routed_after: Mapping[str, int]
    """For each station on a route, the row of the last result from before it was."""


class Beat(NamedTuple):
    tick: float
    stations: Mapping[str, StationState]


class Replied(NamedTuple):
    number: int
    reply: Reply


# From it.


class Written(NamedTuple):
    cursor: Cursor


class Alive(NamedTuple):
    """It is ready for the next beat."""


class Ask(NamedTuple):
    number: int
    command: AnyCommand
    sent_after: float
