"""An MQTT connection that runs on the engine's loop, and is made again when it drops."""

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
from typing import Any

from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.reasoncodes import ReasonCode

from linelens.base.errors import LinelensError
from linelens.base.log import log, warn_sparingly
from linelens.base.loop import MESSAGES_PER_TURN, Loop
from linelens.base.network.addresses import Broker
from linelens.bus.mqtt import KEEPALIVE_S, hang_up_hint, hear_errors, new_client
from linelens.stations.delivery import READING_S

_RETRY_S = 0.25
_RIVALRY_DROPS, _RIVALRY_WINDOW_S = 3, 10
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class MqttConnection:
    """Each connection has a new paho client, so nothing stale is sent again behind our back."""

    def __init__(
        self,
        loop: Loop,
        broker: Broker,
        client_id: str,
        prepare: Callable[[Client], None],
        on_up: Callable[[Client, bool], None],
        persistent: bool = False,
        may_read: Callable[[], bool] = lambda: True,
    ) -> None:
        self.client: Client | None = None
        """Set while the broker has accepted the connection."""
        self._loop = loop
        self._broker = broker
        self._client_id = client_id
        self._prepare = prepare
        self._on_up = on_up
        self._persistent = persistent
        self._attached: Client | None = None
        self._descriptor = -1
        self._decrypted: Callable[[], int] = _nothing
        """Bytes that wait inside the TLS layer, where no poll sees them."""
        self._trouble = ""
        """Why the broker has not accepted this connection, should it end now."""
        self._may_read = may_read
        self._readable = select.poll()
        self._dial_at: float | None = 0
        self._closed = False
        self._drops: deque[float] = deque(maxlen=_RIVALRY_DROPS)

    def tick(self, now: float) -> None:
        if self._attached:
            self._attached.loop_misc()
            self.sync()
        elif self._dial_at is not None and now >= self._dial_at and not self._closed:
            self._dial_at = None
            threading.Thread(target=self._dial, daemon=True).start()

    def sync(self) -> None:
        """Writes what the client has been given. Also call when `may_read` may have changed."""
        if self._attached and self._attached.want_write():
            self._write(self._attached)
        if self._attached:
            on_read = self._read if self._may_read() else None
            on_write = self.sync if self._attached.want_write() else None
            if on_read and self._decrypted():
                on_write = on_read  # Being writable wakes the loop, as being readable would.
            self._loop.watch(self._descriptor, on_read, on_write)

    def close(self) -> None:
        self._closed = True
        if self._attached:
            self._attached.disconnect()
            self.sync()

    def _dial(self) -> None:
        """On a thread, since looking a host up and reaching it can take seconds."""
        try:
            client = new_client(self._broker, self._client_id, self._persistent)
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
        self._decrypted = opened.pending if isinstance(opened, ssl.SSLSocket) else _nothing
        self._trouble = hang_up_hint(self._broker)
        hear_errors(client, self._note_trouble)
        self._readable = select.poll()
        self._readable.register(self._descriptor, select.POLLIN)
        client.on_connect = self._on_connack
        client.on_socket_close = self._on_close
        client.on_socket_register_write = lambda *_: None  # So paho writes only in `sync`.
        self.sync()

    def _note_trouble(self, error: str) -> None:
        self._trouble = f"{hang_up_hint(self._broker)} ({error})"

    def _on_connack(
        self, client: Client, _: Any, flags: ConnectFlags, reason: ReasonCode, __: Any
    ) -> None:
        client.on_log, self._trouble = None, ""
        if reason.is_failure:
            event = "the broker refused the connection"
            warn_sparingly(event, "", broker=str(self._broker), cause=str(reason))
            return
        self.client = client
        self._on_up(client, flags.session_present)

    def _on_close(self, client: Client, _: Any, closing: object) -> None:
        self._loop.watch(self._descriptor, None)
        was_up = self.client is not None
        self.client = self._attached = None
        self._dial_at = (now := time.monotonic()) + _RETRY_S
        if self._trouble and not self._closed:
            self._failed(self._trouble)
        if self._closed or not was_up:
            return
        if isinstance(closing, socket.socket):
            # Drop what the kernel still holds: it would arrive as a stale pass.
            closing.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        self._drops.append(now)
        if len(self._drops) == _RIVALRY_DROPS and now - self._drops[0] < _RIVALRY_WINDOW_S:
            event = (
                "the broker keeps dropping this client id: another engine with the same name is "
                "probably connected; give each its own `engine` in the configuration"
            )
            warn_sparingly(event, "", client_id=self._client_id)
        else:
            log.warning("lost the broker", broker=str(self._broker), client_id=self._client_id)

    def _read(self) -> None:
        """paho takes one packet a call. Several a turn share the turn's one commit."""
        until = time.monotonic() + READING_S
        for _ in range(MESSAGES_PER_TURN):
            if self._attached:
                self._attached.loop_read()
            if not (self._attached and self._may_read() and time.monotonic() < until):
                break
            if not (self._readable.poll(0) or self._decrypted()):
                break
        self.sync()

    def _write(self, client: Client) -> None:
        """paho writes each packet by itself. Corked, a turn's packets wake the broker once."""
        _cork(client, True)
        client.loop_write()
        _cork(client, False)


def _nothing() -> int:
    return 0


def _cork(client: Client, on: bool) -> None:
    if sys.platform == "linux" and isinstance(opened := client.socket(), socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, on)
