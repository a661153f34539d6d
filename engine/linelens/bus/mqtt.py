"""What every MQTT client of linelens shares."""

import socket
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, LogLevel, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode
from xxhash import xxh32_hexdigest

from linelens.base.network.addresses import Broker
from linelens.journal.opening import FILE_NAME

KEEPALIVE_S = 5
FIRST_FAILURE, TOO_LARGE = 0x80, 0x95
"""Reason codes."""
ECHO = b'{"linelens_echo":true}'
"""An engine sends this to its own frames and commands topics, to see that it can read them."""
_MOST_FILTERS = 8  # In one packet, at AWS IoT.


@cache
def describe_reason(code: int) -> str:
    """Of a PUBACK. Mosquitto also uses a code that the standard gives only to other packets."""
    for packet in (PacketTypes.PUBACK, PacketTypes.DISCONNECT):
        with suppress(KeyError, ValueError):
            return str(ReasonCode(packet, identifier=code)).lower()
    return describe_reason(FIRST_FAILURE)


def session_id(home: Path, engine: str, prefix: str, stations: Iterable[str]) -> str:
    """The client id of an engine's session. Call it before the home gets a journal.

    Engines of one name differ by the stations that each began with. A home from the time when the
    name alone counted keeps its session, in which frames may be waiting.
    """
    file = home / "mqtt-session"
    if not file.exists() and not (home / FILE_NAME).exists():
        with suppress(OSError):  # The journal will say what is wrong with the disk.
            home.mkdir(parents=True, exist_ok=True)
            file.write_text("\n".join(sorted(stations)) or token_hex(8), encoding="utf-8")
    began_with = file.read_bytes() if file.exists() else b""
    return f"linelens-{engine}-{xxh32_hexdigest(prefix.encode() + began_with)}"


def new_client(
    broker: Broker,
    client_id: str = "",
    persistent: bool = False,
    mqtt5: bool = False,
    kind: type[Client] = Client,
) -> Client:
    """A client that is not yet connected. A persistent one acknowledges by hand."""
    client = kind(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean_session=None if mqtt5 else not persistent,
        protocol=MQTTProtocolVersion.MQTTv5 if mqtt5 else MQTTProtocolVersion.MQTTv311,
        manual_ack=persistent,
    )
    client.on_socket_open = _send_at_once
    client.max_inflight_messages = 0  # Callers keep windows of their own.
    if broker.username:
        client.username_pw_set(broker.username, broker.password)
    if broker.tls:
        client.tls_set_context(broker.tls.context())
    return client


def subscribe(client: Client, filters: Iterable[str]) -> dict[int | None, list[str]]:
    """At QoS 1. Returns the filters of each packet, by its id."""
    return {client.subscribe([(it, 1) for it in each])[1]: each for each in in_batches(filters)}


def in_batches(filters: Iterable[str]) -> list[list[str]]:
    ordered = sorted(filters)
    return [ordered[at : at + _MOST_FILTERS] for at in range(0, len(ordered), _MOST_FILTERS)]


def packet_bytes(topic: str, payload: bytes) -> int:
    """At most, for MQTT 5 at QoS 1."""
    return len(topic.encode()) + len(payload) + 10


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
