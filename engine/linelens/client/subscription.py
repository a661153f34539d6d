"""Messages from a broker, through any number of reconnections."""

import ssl
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Self, cast

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.reasoncodes import ReasonCode

from linelens.base.errors import LinelensError
from linelens.base.network.addresses import Broker
from linelens.bus.mqtt import KEEPALIVE_S, hang_up_hint, hear_errors, new_client


class Received(NamedTuple):
    topic: str
    payload: bytes
    tick: float
    """When it arrived, by `time.monotonic`."""


class _LinearClient(Client):
    """After each write, paho slices off the rest of its packet. Of a view, that is no copy."""

    def _packet_queue(self, command: int, packet: Any, *more: Any, **named: Any) -> Any:
        return super()._packet_queue(command, cast(bytes, memoryview(packet)), *more, **named)


class Subscription:
    """Follows topic filters at a broker, on a thread of its own."""

    def __init__(self, url: str | Broker, filters: Sequence[str]) -> None:
        try:
            self.broker = url if isinstance(url, Broker) else Broker.parse(url)
        except ValueError as error:
            raise LinelensError(str(error)) from None
        self._filters = filters
        self._received: SimpleQueue[Received] = SimpleQueue()
        self._subscribed = threading.Event()
        self._refusal: str | None = None
        self.trouble: str | None = None
        """Why it is not connected, where that is known."""
        self._client = client = new_client(self.broker, kind=_LinearClient)
        client.on_connect = self._on_connect
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_pre_connect = lambda *_: hear_errors(client, self._on_error)
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        client.reconnect_delay_set(1, 1)
        client.connect_async(self.broker.host, self.broker.port, KEEPALIVE_S)
        client.loop_start()

    def wait_until_connected(self, timeout_s: float) -> bool:
        """Whether the subscription stands. Raises if the broker has refused us."""
        if not self._subscribed.wait(timeout_s) and self._refusal:
            raise LinelensError(f"the connection to {self.broker} was refused: {self._refusal}")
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
        client.on_log = None
        self.trouble = self._refusal = str(reason) if reason.is_failure else None
        if not reason.is_failure:
            client.subscribe([(each, 1) for each in self._filters])

    def _on_connect_fail(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this while it handles the error, and passes none.
        self.trouble = str(error)
        if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
            self._refusal = self.trouble

    def _on_error(self, error: str) -> None:
        if "ALERT" in error:  # TLS 1.3 refuses a client's certificate only after the handshake.
            self.trouble = self._refusal = f"{hang_up_hint(self.broker)} ({error})"

    def _on_disconnect(self, client: Client, *_: Any) -> None:
        if client.on_log and not self._refusal:
            self.trouble = hang_up_hint(self.broker)
        self._subscribed.clear()

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        # The embedded broker also sends retained messages that match other clients' filters.
        if not message.retain or any(topic_matches_sub(f, message.topic) for f in self._filters):
            self._received.put(Received(message.topic, bytes(message.payload), time.monotonic()))
