"""What every MQTT client of linelens shares."""

import socket
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, LogLevel

from linelens.bus.addresses import Broker

KEEPALIVE_S = 5


def new_client(broker: Broker, client_id: str = "", persistent: bool = False) -> Client:
    """A client that is not yet connected. A persistent one acknowledges by hand."""
    client = Client(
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
