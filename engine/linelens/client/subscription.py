"""Messages from a broker, through any number of reconnections."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.reasoncodes import ReasonCode

from linelens.bus.addresses import Broker
from linelens.bus.mqtt import KEEPALIVE_S, new_client
from linelens.errors import LinelensError


class Received(NamedTuple):
    topic: str
    payload: bytes
    tick: float
    """When it arrived, by `time.monotonic`."""


class Subscription:
    """Follows topic filters at the broker `url`, on a thread of its own."""

    def __init__(self, url: str, filters: Sequence[str]) -> None:
        try:
            self.broker = Broker.parse(url)
        except ValueError as error:
            raise LinelensError(str(error)) from None
        self._filters = filters
        self._received: SimpleQueue[Received] = SimpleQueue()
        self._subscribed = threading.Event()
        self._refusal: str | None = None
        self._client = client = new_client(self.broker)
        client.on_connect = self._on_connect
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_disconnect = lambda *_: self._subscribed.clear()
        client.on_message = self._on_message
        client.reconnect_delay_set(1, 1)
        client.connect_async(self.broker.host, self.broker.port, KEEPALIVE_S)
        client.loop_start()

    def wait_until_connected(self, timeout_s: float) -> bool:
        """Whether the subscription stands. Raises if the broker has refused us."""
        if not self._subscribed.wait(timeout_s) and self._refusal:
            raise LinelensError(f"{self.broker} refused the connection: {self._refusal}")
        return self._subscribed.is_set()

    def get(self, timeout_s: float | None = None) -> Received | None:
        with suppress(Empty):
            return self._received.get(timeout=timeout_s)
        return None

    def publish(self, topic: str, payload: bytes) -> bool:
        """Publish at QoS 1, and only while subscribed, so that no answer can be missed."""
        return self._subscribed.is_set() and not self._client.publish(topic, payload, qos=1).rc

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        self._refusal = str(reason) if reason.is_failure else None
        if not reason.is_failure:
            client.subscribe([(each, 1) for each in self._filters])

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        # The embedded broker also sends retained messages that match other clients' filters.
        if not message.retain or any(topic_matches_sub(f, message.topic) for f in self._filters):
            self._received.put(Received(message.topic, bytes(message.payload), time.monotonic()))
