"""Places a changeover among the frames that wait at the broker.

Frames have a connection of their own, so a changeover overtakes them. Until its place in their
stream is reached, they are dated before it. The broker's copy of the command marks that place
exactly. For other changeovers the engine's status does, published at that moment.
"""

import json
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from linelens.base.ticks import JUST_S, date_of, tick_of
from linelens.journal.pending import PendingWrites

_STORED = "mqtt/changeovers"
_COMMAND_FOLLOWS_S = 0.25
_MOST = 256
_EPOCH, _MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)


class _Place(NamedTuple):
    before: float
    """The tick that frames ahead of it are given."""
    mark: int
    """The date of the status that marks it, in milliseconds, to which the bus cuts times."""
    command: str


class FrameOrder:
    def __init__(self, writes: PendingWrites, publish_mark: Callable[[datetime], None]) -> None:
        self._writes = writes
        self._publish_mark = publish_mark
        now, stored = time.monotonic(), json.loads(writes.recall(_STORED) or "[]")
        self._places = [_Place(min(tick_of(date), now), *rest) for date, *rest in stored]
        self.waiting_since = now
        self._dated = 0.0
        self._delivering = False
        self._command = ""
        self._uncopied: deque[str] = deque(maxlen=_MOST)
        """Commands that have come, whose copies have not."""
        self._awaited, self._await_until = "", 0.0

    @property
    def waits(self) -> bool:
        return bool(self._places)

    @property
    def may_read(self) -> bool:
        """Not while a command's copy has come before the command itself."""
        return not self._awaited or time.monotonic() >= self._await_until

    def begin_frame(self) -> float | None:
        """When the frame was sent, unless just now. A changeover that it makes is in its place."""
        self._delivering = True
        if self._places:
            return self._places[0].before
        self._dated = time.monotonic()
        return None

    def end_frame(self) -> None:
        self._delivering = False
        if not self._places:
            self._dated = time.monotonic()

    @contextmanager
    def carrying_out(self, payload: bytes) -> Iterator[None]:
        if (name := _name(payload)) and name == self._awaited and not self.may_read:
            self._awaited, self._delivering = "", True
        elif name:
            self._uncopied.append(name)
            self._command = name
        try:
            yield
        finally:
            self._command, self._delivering = "", False

    def hear_changeover(self, tick: float) -> None:
        if self._delivering:
            return
        if not self._places:
            self.waiting_since = time.monotonic()
        before = max(tick - JUST_S, self._places[-1].before if self._places else self._dated)
        mark = max([int(time.time() * 1000), *(each.mark for each in self._places[-1:])]) + 1
        self._publish_mark(_EPOCH + mark * _MILLISECOND)
        self._keep([*self._places[: _MOST - 1], _Place(before, mark, self._command)])

    def hear_copy(self, payload: bytes, in_order: bool, live: bool) -> None:
        """A copy that is not `live` may be of a command that was sent while the engine was away."""
        if not (name := _name(payload)):
            return
        if came := name in self._uncopied:
            self._uncopied.remove(name)
        places = [index for index, place in enumerate(self._places) if place.command == name]
        if in_order and places:
            self._keep(self._places[places[-1] + 1 :])
        elif in_order and live and not came:
            self._awaited, self._await_until = name, time.monotonic() + _COMMAND_FOLLOWS_S

    def hear_mark(self, at: datetime) -> None:
        mark = (at - _EPOCH) // _MILLISECOND
        self._keep([each for each in self._places if each.mark > mark])

    def nothing_waits_from(self, tick: float) -> None:
        self._keep([each for each in self._places if each.before > tick])

    def _keep(self, places: list[_Place]) -> None:
        if places != self._places:
            self._places = places
            dated = [(date_of(before), *rest) for before, *rest in places]
            self._writes.remember(_STORED, json.dumps(dated))


def _name(command: bytes) -> str:
    """Empty for one that cannot change over."""
    return xxh3_64_hexdigest(command) if b'"recipe"' in command else ""
