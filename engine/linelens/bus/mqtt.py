"""What every MQTT client of linelens shares."""

import socket
from collections.abc import Callable
from typing import Any, Literal

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, LogLevel, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from linelens.base.network.addresses import Broker

KEEPALIVE_S = 5
# All that a PUBACK can say in MQTT 3.1.1.
_SUCCESS = ReasonCode(PacketTypes.PUBACK), Properties(PacketTypes.PUBACK)  # type: ignore[no-untyped-call]


class _QuickerClient(Client):
    """These two methods are private to paho, so pyproject.toml holds it to the versions tried."""

    def _packet_queue(self, command: int, packet: Any, *more: Any, **named: Any) -> MQTTErrorCode:
        """paho slices off the unsent rest at every write. Of a view, that copies nothing."""
        return super()._packet_queue(command, memoryview(packet), *more, **named)  # type: ignore[arg-type]

    def _handle_pubackcomp(self, cmd: Literal["PUBACK", "PUBCOMP"]) -> MQTTErrorCode:
        """paho builds `_SUCCESS` anew for each, which takes longer than sending the message."""
        packet_id = int.from_bytes(body := self._in_packet["packet"])
        with self._out_message_mutex:
            if len(body) == 2 and packet_id in self._out_messages:
                return self._do_on_publish(packet_id, *_SUCCESS)
        return super()._handle_pubackcomp(cmd)


def new_client(broker: Broker, client_id: str = "", persistent: bool = False) -> Client:
    """A client that is not yet connected. A persistent one acknowledges by hand."""
    client = _QuickerClient(
        CallbackAPIVersion.VERSION2, client_id, clean_session=not persistent, manual_ack=persistent
    )
    client.on_socket_open = _send_at_once
    client.max_inflight_messages = 0  # Callers keep windows of their own.
    if broker.username:
        client.username_pw_set(broker.username, broker.password)
    if broker.tls:
        client.tls_set_context(broker.tls.context())
    return client


def hear_errors(client: Client, hear: Callable[[str], None]) -> None:
    """paho tells only its log why a socket failed. Unset `on_log` once connected: it is slow."""

    def on_log(client: Client, _: Any, level: int, text: str) -> None:
        if level == LogLevel.MQTT_LOG_ERR:
            hear(text)

    client.on_log = on_log


def hang_up_hint(broker: Broker) -> str:
    """For a broker that ends a connection before it has accepted or refused it."""
    wish = "a client certificate that it trusts" if broker.tls else "TLS (mqtts://)"
    return f"it hung up; does it want {wish}?"


def _send_at_once(client: Client, userdata: object, opened: object) -> None:
    """Nagle's algorithm would hold small messages back for 40 ms."""
    if isinstance(opened, socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
