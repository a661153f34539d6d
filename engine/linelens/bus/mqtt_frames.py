"""Frames over MQTT, and the verdicts of other engines, on a persistent session of their own.

Frames that waited at the broker arrive all at once. They are read only as fast as they can be
inspected, or most would be overruns. The engine's own status, published afresh, marks the end of
that backlog. More frames queue behind the mark meanwhile, so it is set again for as long as the
engine gains on them. From then on the engine always reads.
"""

import math
import time
from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from pydantic import ValidationError

from linelens.base.log import warn_sparingly
from linelens.base.loop import Loop
from linelens.base.network.addresses import Broker
from linelens.bus.connection import MqttConnection
from linelens.bus.mqtt import ECHO
from linelens.bus.order import FrameOrder
from linelens.bus.peers import Peers
from linelens.bus.subscriptions import Subscriptions
from linelens.stations.delivery import Accept, Delivery
from linelens_contracts import Disposition, Status, Topics, Verdict
from linelens_contracts.wire import split_payload

# A full queue at the broker drops the status too.
_LONGEST_CATCH_UP_S = 300
_CAUGHT_UP_S = 0.25
_RESUBSCRIBE_S = 2
# If the mark of a changeover is lost, so much free reading shows that nothing older waits.
_MARK_LOST_S = 2


class MqttFrames:
    def __init__(
        self,
        loop: Loop,
        broker: Broker,
        client_id: str,
        topics: Topics,
        engine: str,
        accept: Accept,
        keeping_up: Callable[[str], bool],
        publish_status: Callable[[], None],
        on_news: Callable[[Verdict | Disposition, str], None],
        peers: Peers,
        order: FrameOrder,
    ) -> None:
        self._link = MqttConnection(
            loop, broker, client_id, self._prepare, self._on_up, True, self._may_read
        )
        self.on_heard: Callable[[str], None] = lambda _: None
        self._keeping_up = keeping_up
        self._unacknowledged: list[tuple[Client, int, int]] = []
        self._topics = topics
        self._status_topic = topics.status(engine)
        self._commands_topic = topics.commands(engine)
        self._markers = {self._status_topic}
        self._order = order
        self._free_since = self._busy_at = 0.0
        self._accept = accept
        self._publish_status = publish_status
        self._on_news = on_news
        self._peers, peers.on_change = peers, self._resubscribe
        peers.announce = publish_status
        self._followed: set[str] = set()
        self._subscriptions = Subscriptions(topics, peers, self._set_mark)
        self._marked_at = datetime.now(UTC)
        self._lag_s = math.inf
        self._latest_station = ""
        self._held_back = False
        self._catch_up_until = self._resubscribe_at = 0.0
        self._started = False

    @property
    def subscribed(self) -> bool:
        return (
            self._link.client is not None and self._link.client is self._subscriptions.subscribed_on
        )

    @property
    def refused_filters(self) -> set[str]:
        return self._subscriptions.refused - self._markers

    @property
    def behind(self) -> bool:
        """Whether a frame published now would wait behind a backlog."""
        return self._held_back and time.monotonic() < self._catch_up_until

    @property
    def caught_up(self) -> bool:
        """Whether all that waited at the broker has been read."""
        return self.subscribed and time.monotonic() >= self._catch_up_until

    @property
    def changing_over(self) -> bool:
        """Whether frames from before a changeover are still being read."""
        return self._order.waits and self._link.client is not None

    def follow(self, stations: Collection[str], commands: bool) -> None:
        """Hear the verdicts and dispositions of these stations, in place of those before.

        With `commands`, hear those too, for their places among the frames.
        """
        self._markers = {self._status_topic, *([self._commands_topic] if commands else [])}
        verdicts = {self._topics.verdicts(station, "+") for station in stations}
        self._followed = verdicts | set(map(self._topics.dispositions, stations))
        self._resubscribe()

    def start(self) -> None:
        self._started = True
        self.tick(time.monotonic())

    def stop(self) -> None:
        """What is not acknowledged by now stays at the broker, for the next start."""
        self._started = False
        self._link.close()

    def tick(self, now: float) -> None:
        self._peers.tick(now)
        if not self._started:
            return
        if (client := self._link.client) and self.refused_filters and now >= self._resubscribe_at:
            self._resubscribe_at = now + _RESUBSCRIBE_S
            self._subscriptions.ask_again(client)
        if (
            self.changing_over
            and now > max(self._free_since, self._order.waiting_since) + _MARK_LOST_S
        ):
            self._free_since = now
            self._link.round_trip(lambda: self._order.nothing_waits_from(now - _MARK_LOST_S))
        self._link.tick(now)

    def acknowledge(self) -> None:
        """Call once a crash can no longer lose the frames that have been delivered."""
        for client, packet_id, qos in self._unacknowledged:
            if client is self._link.client:  # A later connection is sent the packet again.
                client.ack(packet_id, qos)
        self._unacknowledged.clear()
        self._busy_at = min(self._busy_at, time.monotonic())
        self._link.sync()

    def _may_read(self) -> bool:
        if time.monotonic() >= self._catch_up_until or self._keeping_up(self._latest_station):
            return self._order.may_read
        self._held_back, self._free_since = True, time.monotonic()
        return False

    def _set_mark(self) -> None:
        self._marked_at = datetime.now(UTC) - timedelta(milliseconds=1)  # Times are cut to ms.
        self._publish_status()

    def _reach_mark(self) -> None:
        lag_s = (datetime.now(UTC) - self._marked_at).total_seconds()
        if self.behind and _CAUGHT_UP_S < lag_s < self._lag_s:
            self._lag_s = lag_s
            self._set_mark()
        else:
            self._catch_up_until = 0

    def _resubscribe(self) -> None:
        if client := self._link.client:
            self._subscriptions.update(client, self._markers | self._followed)
            self._link.sync()

    def _prepare(self, client: Client) -> None:
        client.on_message = self._on_message

    def _on_up(self, client: Client, session_present: bool) -> None:
        self._marked_at, self._lag_s, self._held_back = datetime.now(UTC), math.inf, False
        self._catch_up_until = time.monotonic() + _LONGEST_CATCH_UP_S if session_present else 0
        self._free_since = time.monotonic()
        if not session_present:
            self._order.nothing_waits_from(math.inf)
        self._subscriptions.begin(client, self._markers | self._followed, session_present)

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        self._unacknowledged.append((client, message.mid, message.qos))
        if (station := self._topics.station_of_frame(topic := message.topic)) is None:
            self._hear_other(client, message)
            return
        if station not in self._peers.own:
            self._subscriptions.drop_stray(client, topic)
            if station in self._peers.others:
                return
        if message.retain:
            warn_sparingly("ignored a retained frame", station, topic=topic)
            return
        self.on_heard(topic)
        if message.payload != ECHO:
            self._latest_station = station
            header, data = split_payload(message.payload)
            self._busy_at, sent = math.inf, self._order.begin_frame()
            self._accept(Delivery(station, header, data, None, message.mid, message.dup, sent=sent))
            self._order.end_frame()

    def _hear_other(self, client: Client, message: MQTTMessage) -> None:
        if (topic := message.topic) == self._status_topic:
            if at := _time_of_status(message):
                self._order.hear_mark(at)
                if at >= self._marked_at:
                    self._reach_mark()
            return
        if topic == self._commands_topic:
            self._subscriptions.drop_stray(client, topic)
            # At QoS 0 it overtakes frames that wait for the acknowledgement of earlier ones.
            in_order = bool(message.qos) or time.monotonic() > self._busy_at + _CAUGHT_UP_S
            if not message.retain:
                self._order.hear_copy(bytes(message.payload), in_order, self.caught_up)
            return
        start, _, last = topic.rpartition("/")
        is_verdict = topic != self._topics.dispositions(last)
        if (subscription := f"{start}/+" if is_verdict else topic) not in self._followed:
            self._subscriptions.drop_stray(client, subscription)
        elif not message.retain:
            try:
                news = (Verdict if is_verdict else Disposition).model_validate_json(message.payload)
            except ValidationError:
                warn_sparingly("ignored a message that does not fit its topic", "", topic=topic)
            else:
                self._on_news(news, "" if is_verdict else last)


def _time_of_status(message: MQTTMessage) -> datetime | None:
    try:
        at = Status.model_validate_json(message.payload).at
    except ValidationError:
        return None
    return at if at and at.tzinfo and not message.retain else None
