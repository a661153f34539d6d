"""The engine's outgoing MQTT connection, which carries its will.

Commands come in on it too. Its session is not kept, so none waits at the broker for an engine
that is down: a trigger from back then would picture another board.
"""

import math
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.reasoncodes import ReasonCode

from linelens.base.log import log, warn_sparingly
from linelens.base.loop import Loop
from linelens.base.network.addresses import Broker
from linelens.bus.bulk import Acknowledgement, BulkClient, packet_id
from linelens.bus.connection import PATIENCE_S, MqttConnection, Silence
from linelens.bus.mqtt import (
    ECHO,
    FIRST_FAILURE,
    TOO_LARGE,
    describe_reason,
    packet_bytes,
    subscribe,
)
from linelens.bus.refusals import Message, Refusals

WINDOW = 1024
# From so many unsent messages on, the loop waits for the broker, and so slows all else.
_FALLING_BEHIND = 256
# What is written to a silent connection cannot be called back, so little is.
_SILENCE_S = 0.25
# All that follows a refused message is sent again with it, and the journal must keep it till then.
_MOST_TO_SEND_AGAIN = 50_000
_RESUBSCRIBE_S = 2
_SLOWEST_BYTES_PER_S = 10_000
# MQTT 3.1.1 can only hang up on a message that is too large.
_FATAL_HANG_UPS, _SURELY_FITS = 3, 1024


Outgoing = tuple[str, bytes, bool, str, float]
"""A topic, a payload, whether to retain it, and another topic for when it is unsent by then."""


class _Sent(NamedTuple):
    number: int
    at: float
    topic: str
    payload: bytes
    retain: bool
    late_topic: str
    late_after: float


def outgoing(topic: str, payload: bytes, retain: bool = False) -> Outgoing:
    """One that is never late."""
    return topic, payload, retain, topic, math.inf


class Publisher:
    """Numbers each acknowledged message, so that callers can tell how far the broker has got."""

    def __init__(self, loop: Loop, broker: Broker, client_id: str, will: tuple[str, bytes]) -> None:
        self.on_up: list[Callable[[], None]] = []
        """These send again all that is not `acknowledged`: on a new connection, or when the broker
        takes what it refused before."""
        self.on_heard: Callable[[str], None] = lambda _: None
        self.sent = 0
        self.refusals = Refusals()
        self.refused_filters: set[str] = set()
        self._broker = broker
        self._listeners: dict[str, Callable[[bytes], None]] = {}
        self._followers: dict[str, Callable[[MQTTMessage], None]] = {}
        self._subscribing: dict[int | None, list[str]] = {}
        self._listening_on: Client | None = None
        self._resubscribe_at = 0.0
        self._will = will
        self._link = MqttConnection(
            loop,
            broker,
            client_id,
            self._prepare,
            self._on_up,
            try_mqtt5=not broker.embedded,
            kind=BulkClient,
        )
        self._link.expects_more = lambda: len(self._queued) > _FALLING_BEHIND
        self._in_flight: OrderedDict[int, _Sent] = OrderedDict()
        self._queued: deque[_Sent] = deque()
        """What waits because the broker allows no more in flight."""
        self._packets = 0
        self._first_refused = math.inf
        self._smallest_refused = math.inf
        self._stalled, self._stalled_on = Silence(), 0
        self._suspect, self._hang_ups = b"", 0
        self._own_retained: deque[int] = deque(maxlen=256)

    @property
    def connected(self) -> bool:
        return self._link.client is not None

    @property
    def listening(self) -> bool:
        return self.connected and self._link.client is self._listening_on

    @property
    def gives_reasons(self) -> bool:
        return self._link.mqtt5

    @property
    def acknowledged(self) -> int:
        """The broker has every message up to this number, of those on this connection."""
        oldest = self._oldest
        return int(min(oldest.number if oldest else self.sent + 1, self._first_refused)) - 1

    @property
    def _oldest(self) -> _Sent | None:
        return next(iter(self._in_flight.values() or self._queued), None)

    def listen(self, topic: str, on_payload: Callable[[bytes], None]) -> None:
        """Call before the first `tick`."""
        self._listeners[topic] = on_payload

    def follow(self, topics: str, on_message: Callable[[MQTTMessage], None]) -> None:
        """As `listen`, but for a filter, and with its retained messages."""
        self._followers[topics] = on_message

    def responsive(self, now: float) -> bool:
        oldest = self._oldest
        return self.connected and (oldest is None or now - oldest.at < _SILENCE_S)

    def room(self, now: float) -> int:
        """How many more messages it should be given now."""
        waiting = len(self._in_flight) + len(self._queued)
        return max(0, WINDOW - waiting) if self.responsive(now) else 0

    def fits(self, topic: str, payload: bytes) -> bool:
        """As far as the broker has said, or shown on this connection."""
        allowed = packet_bytes(topic, payload) <= self._link.limits.packet_bytes
        return allowed and len(payload) < self._smallest_refused

    def has_retained(self, payload: bytes) -> bool:
        """Whether this engine has lately published it as a retained message."""
        return hash(payload) in self._own_retained

    def publish(self, topic: str, payload: bytes, qos: int = 1, retain: bool = False) -> bool:
        """It goes out with the next `flush`, unless it never could. False: there is no broker."""
        if (client := self._link.client) is None:
            return False
        if retain:
            self._own_retained.append(hash(payload))
        if qos:
            self.publish_all([outgoing(topic, payload, retain)])
        elif self._may_send(topic, payload):
            client.publish(topic, payload)
        return True

    def publish_all(self, messages: Sequence[Outgoing]) -> None:
        """At QoS 1, while it is `connected`. Each is counted in `sent`, even if it cannot be."""
        now, first = time.monotonic(), self.sent + 1
        numbered = [_Sent(number, now, *each) for number, each in enumerate(messages, first)]
        if self._link.limits.packet_bytes < math.inf or self._hang_ups >= _FATAL_HANG_UPS:
            numbered = [each for each in numbered if self._may_send(each.topic, each.payload)]
        self.sent += len(messages)
        self._queued += numbered
        self._send_queued()

    def note_answers(self, accepted: Mapping[str, bool]) -> None:
        """What the broker has said of these topics on another connection."""
        refusals, send_again = self.refusals, False
        for topic in accepted.keys() & refusals.by_topic.keys():
            if accepted[topic]:
                send_again |= refusals.note_accepted(topic)
            else:
                before = refusals.by_topic[topic]
                refusals.note(topic, before.cause, before.blocks, before.retry)
        if send_again:
            self._start_over()

    def ask_for_retained(self) -> None:
        if client := self._link.client:
            self._subscribing |= subscribe(client, self._followers)

    def round_trip(self, answered: Callable[[], None]) -> None:
        self._link.round_trip(answered)

    def flush(self) -> None:
        self._link.sync()

    def tick(self, now: float) -> None:
        self._link.tick(now)
        if (client := self._link.client) is None:
            return
        if self.refusals.expire(now):
            self._start_over()
        if self.sent - self._first_refused > _MOST_TO_SEND_AGAIN:
            self._first_refused = math.inf
            log.error("gave up on messages that the broker refuses; the journal still has them")
        if self.refused_filters and now >= self._resubscribe_at:
            self._resubscribe_at = now + _RESUBSCRIBE_S
            self._subscribing |= subscribe(client, self.refused_filters)
        self._check_progress(now)

    def close(self) -> None:
        self._link.close()

    def _check_progress(self, now: float) -> None:
        """A throttled broker may drop one message, and go on answering all else."""
        if (oldest := self._oldest) is None or oldest.number != self._stalled_on:
            self._stalled_on = oldest.number if oldest else 0
            self._stalled.end(now)
            size = len(oldest.payload) if oldest else 0
            self._link.patience_s = PATIENCE_S + size / _SLOWEST_BYTES_PER_S
        elif self._stalled.seconds(now) > self._link.patience_s:
            self._suspect, self._hang_ups = b"", 0
            self._link.give_up(f"it did not acknowledge a message on {oldest.topic}")

    def _may_send(self, topic: str, payload: bytes) -> bool:
        if packet_bytes(topic, payload) > (most := self._link.limits.packet_bytes):
            cause = f"one is over its limit of {most:,.0f} bytes for a packet"
        elif self._hang_ups >= _FATAL_HANG_UPS and payload == self._suspect:
            cause = f"it hangs up on one of {len(payload):,} bytes, which may be over its limit"
            self._smallest_refused = len(payload)
        else:
            return True
        self.refusals.note(topic, cause, blocks=False)
        return False

    def _send_queued(self) -> None:
        client, limits, in_flight = self._link.client, self._link.limits, self._in_flight
        count = int(min(len(self._queued), min(limits.in_flight, WINDOW) - len(in_flight)))
        if count <= 0 or not isinstance(client, BulkClient):
            return
        now, packets = time.monotonic(), []
        for _ in range(count):
            sent = self._queued.popleft()
            if now > sent.late_after:
                sent = sent._replace(topic=sent.late_topic)
            self._packets += 1
            while (its_id := packet_id(self._packets)) in in_flight:
                self._packets += 1
            in_flight[its_id] = sent
            packets.append((its_id, sent.topic, sent.payload, sent.retain and limits.retains))
        client.publish_all(packets)

    def _prepare(self, client: Client) -> None:
        client.will_set(*self._will, qos=1, retain=self._link.limits.retains)
        assert isinstance(client, BulkClient)
        client.on_acknowledged = self._on_acknowledged
        client.on_subscribe = self._on_suback
        client.on_message = self._on_message

    def _on_up(self, client: Client, session_present: bool) -> None:
        mqtt = "5" if self._link.mqtt5 else "3.1.1"
        log.info("connected to the broker", broker=str(self._broker), mqtt=mqtt)
        largest = max((each.payload for each in self._in_flight.values()), key=len, default=b"")
        if len(largest) > _SURELY_FITS and not self._link.mqtt5:
            self._hang_ups = self._hang_ups + 1 if largest == self._suspect else 1
            self._suspect = largest
        self._in_flight.clear()
        self._queued.clear()
        self._smallest_refused = math.inf
        self._subscribing = subscribe(client, self._listeners)
        self._start_over()

    def _start_over(self) -> None:
        self._first_refused = math.inf
        self.ask_for_retained()
        for callback in self.on_up:
            callback()

    def _on_acknowledged(self, acknowledgements: Sequence[Acknowledgement]) -> None:
        take, refused = self._in_flight.pop, self.refusals.by_topic
        for its_id, code in acknowledgements:
            if (sent := take(its_id, None)) is None:
                continue
            if code >= FIRST_FAILURE:
                self._note_refusal(sent, code)
            elif refused and sent.topic in refused and self.refusals.note_accepted(sent.topic):
                self._start_over()
        if self._queued:
            self._send_queued()

    def _note_refusal(self, sent: _Sent, code: int) -> None:
        topic, payload = sent.topic, sent.payload
        if code == TOO_LARGE:
            self._smallest_refused = min(self._smallest_refused, len(payload))
            cause = f"one of {self._smallest_refused:,} bytes is over its size limit"
            self.refusals.note(topic, cause, blocks=True)
        else:
            self._first_refused = min(self._first_refused, sent.number)
            retry = Message(topic, payload, sent.retain)
            self.refusals.note(topic, describe_reason(code), blocks=True, retry=retry)

    def _on_suback(
        self, client: Client, _: Any, its_id: int, granted: list[ReasonCode], __: Any
    ) -> None:
        for topic, answer in zip(self._subscribing.pop(its_id, ()), granted, strict=False):
            if not answer.is_failure:
                self.refused_filters.discard(topic)
                continue
            warn_sparingly("the broker refused the subscription", topic, topic=topic)
            if topic in self._listeners:
                self.refused_filters.add(topic)
        if not self._subscribing:
            self._listening_on = client

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        if (topic := message.topic) not in self._listeners:
            for topics, on_message in self._followers.items():
                if topic_matches_sub(topics, topic):
                    on_message(message)
        elif message.retain:
            warn_sparingly("ignored a retained command", "", topic=topic)
        else:
            self.on_heard(topic)
            if message.payload != ECHO:
                self._listeners[topic](bytes(message.payload))
