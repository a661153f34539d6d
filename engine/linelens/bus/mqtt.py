"""What every MQTT client of linelens shares."""

import socket

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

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
    return client


def _send_at_once(client: Client, userdata: object, opened: object) -> None:
    """Nagle's algorithm would hold small messages back for 40 ms."""
    if isinstance(opened, socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
