"""The engine's outgoing MQTT connection, which carries its will.

Commands come in on it too. Its session is not kept, so none waits at the broker for an engine
that is down: a trigger from back then would picture another board.
"""

import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from linelens.base.log import log, warn_sparingly
from linelens.base.loop import Loop
from linelens.base.network.addresses import Broker
from linelens.bus.connection import MqttConnection

WINDOW = 1024
# What is written to a silent connection cannot be called back, so little is.
_SILENCE_S = 0.25


class Publisher:
    """Numbers each acknowledged message, so that callers can tell how far the broker has got."""

    def __init__(self, loop: Loop, broker: Broker, client_id: str, will: tuple[str, bytes]) -> None:
        self.on_up: list[Callable[[], None]] = []
        self.sent = 0
        self._broker = broker
        self._listeners: dict[str, Callable[[bytes], None]] = {}
        self._followers: dict[str, Callable[[str, bytes], None]] = {}
        self._listening_on: Client | None = None
        self._will = will
        self._link = MqttConnection(loop, broker, client_id, self._prepare, self._on_up)
        self._unacknowledged: OrderedDict[int, tuple[int, float]] = OrderedDict()

    @property
    def connected(self) -> bool:
        return self._link.client is not None

    @property
    def listening(self) -> bool:
        return self.connected and self._link.client is self._listening_on

    @property
    def acknowledged(self) -> int:
        """The broker has every message up to this number, of those on this connection."""
        return next((number - 1 for number, _ in self._unacknowledged.values()), self.sent)

    def listen(self, topic: str, on_payload: Callable[[bytes], None]) -> None:
        """Call before the first `tick`."""
        self._listeners[topic] = on_payload

    def follow(self, topics: str, on_message: Callable[[str, bytes], None]) -> None:
        """As `listen`, but for a filter, and with its retained messages."""
        self._followers[topics] = on_message

    def responsive(self, now: float) -> bool:
        oldest = next((at for _, at in self._unacknowledged.values()), now)
        return self.connected and now - oldest < _SILENCE_S

    def has_room(self, now: float) -> bool:
        return len(self._unacknowledged) < WINDOW and self.responsive(now)

    def publish(self, topic: str, payload: bytes, qos: int = 1, retain: bool = False) -> bool:
        """It goes out with the next `flush`."""
        if (client := self._link.client) is None:
            return False
        sending = client.publish(topic, payload, qos, retain)
        if sending.rc is not MQTTErrorCode.MQTT_ERR_SUCCESS:
            return False
        if qos:
            self.sent += 1
            self._unacknowledged[sending.mid] = (self.sent, time.monotonic())
        return True

    def flush(self) -> None:
        self._link.sync()

    def tick(self, now: float) -> None:
        self._link.tick(now)

    def close(self) -> None:
        self._link.close()

    def _prepare(self, client: Client) -> None:
        client.will_set(*self._will, qos=1, retain=True)
        client.on_publish = self._on_puback
        client.on_subscribe = self._on_suback
        client.on_message = self._on_message

    def _on_up(self, client: Client, session_present: bool) -> None:
        log.info("connected to the broker", broker=str(self._broker))
        self._unacknowledged.clear()
        client.subscribe([(topic, 1) for topic in self._listeners | self._followers])
        for callback in self.on_up:
            callback()

    def _on_puback(self, client: Client, _: Any, packet_id: int, *__: Any) -> None:
        self._unacknowledged.pop(packet_id, None)

    def _on_suback(
        self, client: Client, _: Any, __: int, granted: list[ReasonCode], ___: Any
    ) -> None:
        self._listening_on = client
        for topic, answer in zip(self._listeners | self._followers, granted, strict=False):
            if answer.is_failure:
                log.error("the broker refused the subscription", topic=topic)

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        if message.topic not in self._listeners:
            for topics, on_message in self._followers.items():
                if topic_matches_sub(topics, message.topic):
                    on_message(message.topic, bytes(message.payload))
        elif message.retain:
            warn_sparingly("ignored a retained command", "", topic=message.topic)
        else:
            self._listeners[message.topic](bytes(message.payload))
