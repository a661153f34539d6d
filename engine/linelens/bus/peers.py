"""The other engines under this prefix, as their retained statuses show them."""

import math
import time
from collections.abc import Callable, Collection

from pydantic import BaseModel, Field, ValidationError

from linelens.bus.publisher import Publisher
from linelens_contracts import Topics

# After a broker's restart, running engines publish their status again within this time.
_CONFIRM_S = 30


class _Claim(BaseModel):
    """As little of a status as will do, so that another release's is understood."""

    state: str
    stations: dict[str, object] = Field(default_factory=dict)


def stations_in(status: bytes) -> frozenset[str]:
    """Empty for an engine that is offline."""
    try:
        claim = _Claim.model_validate_json(status)
    except ValidationError:
        return frozenset()
    return frozenset(() if claim.state == "offline" else claim.stations)


class Peers:
    def __init__(self, engine: str, topics: Topics, publisher: Publisher) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.own: frozenset[str] = frozenset()
        """This engine's stations."""
        self.others: frozenset[str] = frozenset()
        """The stations that only other engines have."""
        self.problems: list[str] = []
        self._own_topic = topics.status(engine)
        self._shared: bool | None = None
        self._claims: dict[str, frozenset[str]] = {}
        self._unconfirmed: set[str] = set()
        self._confirm_by = math.inf
        publisher.follow(topics.status("+"), self._hear)
        publisher.on_up.append(self._doubt)

    @property
    def shared(self) -> bool:
        """Whether frames under this prefix may be meant for another engine."""
        return bool(self._claims) if self._shared is None else self._shared

    def configure(self, stations: Collection[str], shared: bool | None) -> None:
        self.own, self._shared = frozenset(stations), shared
        self._changed()

    def tick(self, now: float) -> None:
        if now > self._confirm_by:
            self._confirm_by = math.inf
            self._claims = {k: v for k, v in self._claims.items() if k not in self._unconfirmed}
            self._changed()

    def _doubt(self) -> None:
        self._unconfirmed, self._confirm_by = set(self._claims), time.monotonic() + _CONFIRM_S

    def _hear(self, topic: str, status: bytes) -> None:
        if topic == self._own_topic:
            return
        engine, stations = topic.rpartition("/")[2], stations_in(status)
        self._unconfirmed.discard(engine)
        if stations != self._claims.get(engine, frozenset()):
            self._claims = {k: v for k, v in (self._claims | {engine: stations}).items() if v}
            self._changed()

    def _changed(self) -> None:
        self.others = frozenset().union(*self._claims.values()) - self.own
        self.problems = [
            f"the engine {engine} has the station {station} too, so its frames get two results; "
            "leave it to one"
            for engine, stations in sorted(self._claims.items())
            for station in sorted(stations & self.own)
        ]
        self.on_change()
