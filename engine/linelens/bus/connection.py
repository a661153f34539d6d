"""An MQTT connection that runs on the engine's loop, and is made again when it drops."""

import math
import select
import socket
import ssl
import struct
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from linelens.base.errors import LinelensError
from linelens.base.log import log, warn_sparingly
from linelens.base.loop import MESSAGES_PER_TURN, Loop
from linelens.base.network.addresses import Broker
from linelens.bus.bulk import BulkClient
from linelens.bus.mqtt import KEEPALIVE_S, hang_up_hint, hear_errors, new_client
from linelens.stations.delivery import READING_S

_RETRY_S = 0.25
_RIVALRY_DROPS, _RIVALRY_WINDOW_S = 3, 10
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_PING_S = 1
PATIENCE_S = 3
_LONGEST_TICK_S = 0.5
_ANSWER_MS = 1
_FALLBACKS, _FALLBACKS_AFTER_MQTT5 = 1, 10
_UNUSED_FILTER = "linelens-ping"


class Limits(NamedTuple):
    """What an MQTT 5 broker says that it allows."""

    packet_bytes: float = math.inf
    in_flight: float = math.inf
    retains: bool = True


class Silence:
    """How long the broker has been waited for. While the loop stood, nobody was listening."""

    def __init__(self) -> None:
        self._seconds, self._looked_at = 0.0, time.monotonic()

    def end(self, now: float) -> None:
        self._seconds, self._looked_at = 0.0, now

    def seconds(self, now: float) -> float:
        self._seconds += min(max(0, now - self._looked_at), _LONGEST_TICK_S)
        self._looked_at = now
        return self._seconds


class MqttConnection:
    """Each connection has a new paho client, so nothing stale is sent again behind our back.

    With `try_mqtt5`, it speaks that if the broker does.
    """

    def __init__(
        self,
        loop: Loop,
        broker: Broker,
        client_id: str,
        prepare: Callable[[Client], None],
        on_up: Callable[[Client, bool], None],
        persistent: bool = False,
        may_read: Callable[[], bool] = lambda: True,
        try_mqtt5: bool = False,
        kind: type[Client] = Client,
    ) -> None:
        self.client: Client | None = None
        """Set while the broker has accepted the connection."""
        self.mqtt5 = self._try_mqtt5 = try_mqtt5
        self.limits = Limits()
        self.patience_s: float = PATIENCE_S
        """How long the broker may take to answer."""
        self.expects_more: Callable[[], bool] = lambda: False
        """Whether the broker's next answer is worth a short wait."""
        self._loop = loop
        self._broker = broker
        self._client_id = client_id
        self._prepare = prepare
        self._on_up = on_up
        self._persistent = persistent
        self._kind = kind
        self._attached: Client | None = None
        self._descriptor = -1
        self._watched: tuple[bool, ...] = ()
        self._decrypted: Callable[[], int] = int
        self._trouble = ""
        """Why the broker has not accepted this connection, should it end now."""
        self._may_read = may_read
        self._readable = select.poll()
        self._dial_at: float | None = 0
        self._closed = False
        self._drops: deque[float] = deque(maxlen=_RIVALRY_DROPS)
        self._fallbacks, self._fallbacks_needed = 0, _FALLBACKS
        """How often in a row MQTT 3.1.1 has worked where MQTT 5 had just failed."""
        self._silence = Silence()
        self._round_trips: dict[int | None, Callable[[], None]] = {}

    def tick(self, now: float) -> None:
        if self._attached:
            self._attached.loop_misc()
            self._check_silence(now)
            self.sync()
        elif self._dial_at is not None and now >= self._dial_at and not self._closed:
            self._dial_at = None
            threading.Thread(target=self._dial, daemon=True).start()

    def sync(self) -> None:
        """Writes what the client has been given. Also call when `may_read` may have changed."""
        if (client := self._attached) is None:
            return
        if unwritten := client.want_write():
            self._write(client)
            if self._attached is None:
                return
            unwritten = client.want_write()
        reading = self._may_read()
        if (state := (reading, unwritten, reading and self._has_unread())) != self._watched:
            self._watched, on_read = state, self._read if reading else None
            # Being writable wakes the loop, as being readable would.
            on_write = on_read if state[2] else self.sync if unwritten else None
            self._loop.watch(self._descriptor, on_read, on_write)

    def round_trip(self, answered: Callable[[], None] = lambda: None) -> None:
        """Ask the broker something harmless, with the next `sync`. paho has no public ping."""
        if self.client:
            self._round_trips[self.client.unsubscribe(_UNUSED_FILTER)[1]] = answered

    def give_up(self, cause: str) -> None:
        cause = f"{cause} within {self.patience_s:.0f} s"
        log.warning(
            "the broker timed out; connecting again", client_id=self._client_id, cause=cause
        )
        self._hang_up()

    def close(self) -> None:
        self._closed = True
        if self._attached:
            self._attached.disconnect()
            self.sync()

    def _check_silence(self, now: float) -> None:
        if not (self.client and self._may_read()):
            self._silence.end(now)
        elif (silent_s := self._silence.seconds(now)) > _PING_S + self.patience_s:
            self.give_up("it did not answer")
        elif silent_s > _PING_S and not self._round_trips:
            self.round_trip()

    def _hang_up(self) -> None:
        if (client := self._attached) and (opened := client.socket()):
            client.on_socket_close = None
            self._detach(opened)
            opened.close()

    def _dial(self) -> None:
        """On a thread, since looking a host up and reaching it can take seconds."""
        try:
            client = new_client(
                self._broker, self._client_id, self._persistent, self.mqtt5, self._kind
            )
            self._prepare(client)
            client.connect(self._broker.host, self._broker.port, KEEPALIVE_S)
        except (OSError, ValueError, LinelensError) as error:
            self._loop.hand_over(partial(self._failed, str(error)))
        else:
            self._loop.hand_over(partial(self._attach, client))

    def _failed(self, cause: str) -> None:
        warn_sparingly("cannot reach the broker", "", broker=str(self._broker), cause=cause)
        self._dial_at = time.monotonic() + _RETRY_S

    def _attach(self, client: Client) -> None:
        if (opened := client.socket()) is None:
            self._failed(hang_up_hint(self._broker))
            return
        self._attached, self._descriptor = client, opened.fileno()
        self._decrypted = opened.pending if isinstance(opened, ssl.SSLSocket) else int
        self._trouble = hang_up_hint(self._broker)
        hear_errors(client, self._note_trouble)
        self._readable = select.poll()
        self._readable.register(self._descriptor, select.POLLIN)
        client.on_connect = self._on_connack
        client.on_unsubscribe = self._on_unsuback
        client.on_socket_close = self._on_close
        client.on_socket_register_write = lambda *_: None  # So paho writes only in `sync`.
        self.sync()

    def _note_trouble(self, error: str) -> None:
        self._trouble = f"{hang_up_hint(self._broker)} ({error})"

    def _on_connack(
        self,
        client: Client,
        _: Any,
        flags: ConnectFlags,
        reason: ReasonCode,
        said: Properties | None,
    ) -> None:
        client.on_log, self._trouble = None, ""
        if reason == "Unsupported protocol version" and self.mqtt5:
            self.mqtt5, self._fallbacks = False, self._fallbacks_needed
        elif reason == "Retain not supported" and self.limits.retains:
            self.limits = Limits(retains=False)
        elif reason.is_failure:
            event = "the broker refused the connection"
            warn_sparingly(event, "", broker=str(self._broker), cause=str(reason))
            self.mqtt5 = self._try_mqtt5
        elif self._try_mqtt5 and not self.mqtt5 and self._fallbacks < self._fallbacks_needed:
            # MQTT 5 may have failed only because the broker was away, so it gets another try.
            self.mqtt5, self._fallbacks = True, self._fallbacks + 1
            client.disconnect()
        else:
            self.limits = Limits(
                getattr(said, "MaximumPacketSize", math.inf),
                getattr(said, "ReceiveMaximum", math.inf),
                self.limits.retains and bool(getattr(said, "RetainAvailable", True)),
            )
            self._fallbacks_needed = _FALLBACKS_AFTER_MQTT5 if self.mqtt5 else _FALLBACKS
            self.client, self._round_trips = client, {}
            self._on_up(client, flags.session_present)

    def _on_unsuback(self, client: Client, _: Any, packet_id: int, *__: Any) -> None:
        if answered := self._round_trips.pop(packet_id, None):
            answered()

    def _detach(self, opened: object) -> None:
        self._loop.watch(self._descriptor, None)
        self._watched = ()
        if self.client and not self._closed and isinstance(opened, socket.socket):
            # Drop what the kernel still holds: it would arrive as a stale pass.
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        if self.client:  # The next may be another broker.
            self.mqtt5, self._fallbacks, self.limits = self._try_mqtt5, 0, Limits()
        self.client = self._attached = None
        self._dial_at = time.monotonic() + _RETRY_S

    def _on_close(self, client: Client, _: Any, closing: object) -> None:
        was_up = self.client is not None
        self._detach(closing)
        if self._closed:
            return
        if was_up:
            self._report_drop(time.monotonic())
        elif self._trouble and self.mqtt5:  # Some older brokers say no more than that.
            self.mqtt5, self._dial_at = False, 0
        elif self._trouble:
            self.mqtt5, self._fallbacks = self._try_mqtt5, 0
            self._failed(self._trouble)

    def _report_drop(self, now: float) -> None:
        self._drops.append(now)
        if len(self._drops) == _RIVALRY_DROPS and now - self._drops[0] < _RIVALRY_WINDOW_S:
            event = (
                "the broker keeps dropping this client id: if another engine with the same name "
                "is connected, give each its own `engine` in the configuration"
            )
            warn_sparingly(event, "", client_id=self._client_id)
        else:
            log.warning("lost the broker", broker=str(self._broker), client_id=self._client_id)

    def _read(self) -> None:
        """paho takes one packet a call. Several a turn share the turn's one commit."""
        self._silence.end(now := time.monotonic())
        until = now + READING_S
        for _ in range(MESSAGES_PER_TURN):
            if self._attached:
                self._attached.loop_read()
            if not (self._attached and self._may_read() and time.monotonic() < until):
                break
            if not (self._readable.poll(0) or self._has_unread() or self._answers_soon()):
                break
        self.sync()

    def _has_unread(self) -> bool:
        """Whether bytes wait inside the client or the TLS layer, where no poll sees them."""
        client = self._attached
        return bool((isinstance(client, BulkClient) and client.unread) or self._decrypted())

    def _answers_soon(self) -> bool:
        """Mosquitto allows 20 messages in flight, and a turn may bring many more."""
        if not (self._attached and self.expects_more()):
            return False
        self._write(self._attached)
        return bool(self._attached and self._readable.poll(_ANSWER_MS))

    def _write(self, client: Client) -> None:
        """paho writes each packet by itself. Corked, a turn's packets wake the broker once."""
        if isinstance(client, BulkClient):
            client.loop_write()
        else:
            _cork(client, True)
            client.loop_write()
            _cork(client, False)


def _cork(client: Client, on: bool) -> None:
    if sys.platform == "linux" and isinstance(opened := client.socket(), socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, on)
