"""Keeps a persistent session subscribed to what the engine wants now, and to nothing else.

An engine that is alone under its prefix takes every frame, so that it can report a misspelt
station. One that shares the prefix takes only its own stations' frames.
"""

from collections.abc import Callable, Collection
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from linelens.base.log import warn_sparingly
from linelens.bus.mqtt import in_batches, subscribe
from linelens.bus.peers import Peers
from linelens_contracts import Topics

_MOST_STRAYS = 1000


class Subscriptions:
    def __init__(self, topics: Topics, peers: Peers, on_subscribed: Callable[[], None]) -> None:
        self.subscribed_on: Client | None = None
        """The connection on which the broker has granted the frames."""
        self._topics = topics
        self._peers = peers
        self._on_subscribed = on_subscribed
        self._every_frame = topics.frames("#")
        self._frames: set[str] = set()
        self._others: Collection[str] = ()
        self._asked: set[str] = set()
        self._refused: set[str] = set()
        self._stale: set[str] = set()
        self._strays: set[str] = set()
        self._unanswered: dict[int | None, list[str]] = {}

    @property
    def refused(self) -> set[str]:
        """Of the filters that are needed now."""
        return self._refused & self._asked

    def ask_again(self, client: Client) -> None:
        self._asked -= self.refused
        self.update(client, self._others)

    def begin(self, client: Client, others: Collection[str], session_present: bool) -> None:
        """On a new connection."""
        client.on_subscribe = self._on_suback
        self._asked, self._refused, self._strays, self._unanswered = set(), set(), set(), {}
        self._stale = {self._every_frame, *self._own_frames()} if session_present else set()
        self.update(client, others)

    def update(self, client: Client, others: Collection[str]) -> None:
        """`others` are the topics that are wanted beside frames."""
        narrow = self._peers.shared or self._every_frame in self._refused
        self._frames = self._own_frames() if narrow else {self._every_frame}
        self._others, wanted = others, {*self._frames, *others}
        if new := wanted - self._asked:
            self._unanswered |= subscribe(client, new)
        self._stale, self._asked = (self._stale | self._asked) - wanted, wanted
        # Only once the new ones stand, so that no frame falls between the two.
        if self._stale and not self._unanswered:
            for batch in in_batches(self._stale):
                client.unsubscribe(batch)
            self._stale = set()

    def drop_stray(self, client: Client, topic: str) -> None:
        """MQTT cannot list a session's topics, so one from an earlier run shows only by its use."""
        if topic not in self._asked and topic not in self._strays:
            if len(self._strays) >= _MOST_STRAYS:
                self._strays.clear()
            self._strays.add(topic)
            client.unsubscribe(topic)

    def _own_frames(self) -> set[str]:
        return set(map(self._topics.frames, self._peers.own))

    def _on_suback(
        self, client: Client, _: Any, packet_id: int, granted: list[ReasonCode], __: Any
    ) -> None:
        answers = dict(zip(self._unanswered.pop(packet_id, ()), granted, strict=False))
        refused = {topic for topic, answer in answers.items() if answer.is_failure}
        self._refused = self._refused - answers.keys() | refused
        if errors := sorted(refused - {self._every_frame}):
            warn_sparingly("the broker refused a subscription", "", topics=errors)
        self.update(client, self._others)
        if self._frames & self._refused:
            self.subscribed_on = None
        elif not self._unanswered and self.subscribed_on is not client:
            self.subscribed_on = client
            self._on_subscribed()
