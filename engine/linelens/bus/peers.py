"""The other engines under this prefix, as their statuses show them.

A retained status is not enough where the broker keeps none or, like RabbitMQ, gives none to a
wildcard, or where two engines share one name. There the engine repeats its own.
"""

import math
import time
from collections.abc import Callable, Collection

from paho.mqtt.client import MQTTMessage
from pydantic import BaseModel, Field, ValidationError

from linelens.bus.publisher import Publisher
from linelens_contracts import Topics

# After a broker's restart, running engines publish their status again within this time.
_CONFIRM_S = 30
_ASK_S, _ANNOUNCE_S = 1, 2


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
        self.announce: Callable[[], None] = lambda: None
        """Has the status published again."""
        self.own: frozenset[str] = frozenset()
        """This engine's stations."""
        self.others: frozenset[str] = frozenset()
        """The stations that only other engines have."""
        self.problems: list[str] = []
        self._engine = engine
        self._publisher = publisher
        self._is_retained = False
        self._ask_at = self._announce_at = math.inf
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
        if now > self._ask_at:  # By now the broker has this engine's status.
            self._ask_at = math.inf
            self._publisher.ask_for_retained()
        if now > self._announce_at and (self._engine in self._claims or not self._is_retained):
            self._announce_at = now + _ANNOUNCE_S
            self.announce()
        if now > self._confirm_by:
            self._confirm_by = math.inf
            self._claims = {k: v for k, v in self._claims.items() if k not in self._unconfirmed}
            self._changed()

    def _doubt(self) -> None:
        now = time.monotonic()
        self._unconfirmed, self._confirm_by = set(self._claims), now + _CONFIRM_S
        self._is_retained, self._ask_at = False, now + _ASK_S
        self._announce_at = self._ask_at + _ANNOUNCE_S

    def _hear(self, message: MQTTMessage) -> None:
        engine, status = message.topic.rpartition("/")[2], bytes(message.payload)
        if engine == self._engine:
            self._is_retained |= bool(message.retain)
            if message.retain or self._publisher.has_retained(status):
                return
        stations = stations_in(status)
        if engine == self._engine and not stations:  # A will has taken the place of our status.
            self.announce()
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
        if twin := self._claims.get(self._engine):
            self.problems.append(
                f"another engine is also called {self._engine} (it has {', '.join(sorted(twin))}), "
                "so the two share a status and commands; give each its own `engine`"
            )
        self.on_change()
