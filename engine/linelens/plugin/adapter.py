"""What connects the engine to a PLC or a plant's systems, and what it is given to do that with."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Generic, Literal, NamedTuple, Protocol, get_args

from pydantic import BaseModel

from linelens.plugin.inspector import NoOptions, SettingsT
from linelens_contracts import Disposition, Outcome, Reply, Result, Verdict
from linelens_contracts.commands import AnyCommand
from linelens_contracts.verdict import Message

Kind = Literal["result", "decision", "board", "alarm", "change"]
KINDS: tuple[Kind, ...] = get_args(Kind)
SILENT_S = 1.5
"""With no beat for so long, the engine has frozen or ended."""


class Event(NamedTuple):
    """Something that happened on the line. Stations that only observe have none."""

    id: str
    """Unique among all engines, and the same each time that it is delivered."""
    kind: Kind
    station: str
    """Empty for a board and for a change."""
    at: datetime
    message: Message
    """As the bus has it: a `Result`, `Disposition`, `BoardSummary`, `Alarm` or `Changed`."""
    verdicts: Sequence[Verdict] = ()
    """Of its frame, or of those of a board's frames that this engine decided, as they stand."""
    first: Result | None = None
    """Of a result or a decision: the frame's result before any operator had a say."""
    late: bool = True
    """False only for a result that is handed over within its deadline. Release on no other."""
    routed: bool = False
    """Its frame counts towards a board's summary, which is an event of its own."""


class StationState(NamedTuple):
    beat: int
    """Rises about five times a second, while the loop that decides is turning."""
    ready: bool
    """Whether a trigger would be inspected. It does not depend on the MQTT broker."""
    recipe: str
    deadline_s: float
    since: float = 0
    """By `time.monotonic`, when the beats began, or began again after a silence."""


class Line(Protocol):
    """An adapter's way to the engine. Any thread may use it, and nothing in it waits."""

    @property
    def engine(self) -> str:
        """The engine's name."""

    @property
    def name(self) -> str:
        """The adapter's name in the configuration."""

    @property
    def folder(self) -> Path:
        """In the engine's home, for what this adapter keeps between runs."""

    @property
    def stations(self) -> Mapping[str, StationState]:
        """Empty while the engine is silent."""

    def allows(self, command: str) -> bool: ...

    def command(self, command: AnyCommand, sent_after: float | None = None) -> Future[Reply]:
        """`sent_after` is the earliest that a controller can have sent it, by `time.monotonic`.

        The reply to a trigger comes with the frame's `result` and `verdicts`, however long that
        takes. To pass a result on to a controller, use a `Handshake`.
        """

    def decision(self, station: str, frame: str) -> Disposition | None:
        """What an operator last decided on this frame, straight from the journal."""

    def warn(self, event: str, **fields: object) -> None:
        """Write to the engine's log, at most once in a while for each `event`."""


class Adapter(Generic[SettingsT]):
    """Runs in a process of its own, in the configuration's folder. Its methods share one thread.

    If one raises, the status shows why, and a new instance is opened a second later.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[BaseModel]] = NoOptions
    kinds: Collection[str] = KINDS
    """The events that `write` gets."""

    def __init__(self, settings: SettingsT, line: Line) -> None:
        self.settings = settings
        self.line = line

    @classmethod
    def check_settings(cls, settings: SettingsT, recipes: Mapping[str, Collection[str]]) -> None:
        """Raise `LinelensError` to refuse a configuration. `recipes` are by station."""

    def open(self) -> None:
        """Connect, or start a thread that serves. Raise unless it works."""

    def write(self, event: Event) -> None:
        """Take an event: in order, and again if this raises, or the engine or this process ends."""

    def check(self) -> None:
        """Raise if the other side has gone. Called about once a second, between events."""

    def close(self) -> None:
        """Also called if `open` raised. When the engine ends, however it does, this has 1 s."""


def failed_boards(outcome: Outcome, verdicts: Sequence[Verdict]) -> frozenset[int] | None:
    """The boards of a panel that were stopped, from 1. None if no board can be let off."""
    if outcome is Outcome.PASS:
        return frozenset()
    result = verdicts[0].result if verdicts else None
    if result and result.boards and result.outcome is outcome:
        judged = [each for each in result.panel if not each.skipped]
        stopped = frozenset(each.board for each in judged if each.outcome is not Outcome.PASS)
        return stopped if stopped and not verdicts[0].challenge else None
    boards: set[int] = set()
    for verdict in (each for each in verdicts if each.outcome is not Outcome.PASS):
        faults = (each for each in verdict.findings if each.outcome not in (None, Outcome.PASS))
        places = [each.measurements.get("board") or 0 for each in faults]
        if min(places, default=0) < 1 or verdict.challenge:
            return None
        boards.update(map(int, places))
    return frozenset(boards) or None
