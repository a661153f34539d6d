"""An MQTT client that publishes at QoS 1 in bulk: one write for many, one read for their answers.

paho takes 40 µs for each message, and three system calls for its acknowledgement. It still does
all else. The methods here are private to it, so pyproject.toml holds it to the versions tried.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import MessageType, MQTTErrorCode

_PUBACK = int(MessageType.PUBACK)
_AT_QOS_1 = b"\x32", b"\x33"
"""The first byte of a PUBLISH, and of a retained one."""
_OWN_IDS = 0x8000
"""Packet ids from here on are of these messages, and those below are paho's."""
_READ_BYTES = 64 * 1024

Acknowledgement = tuple[int, int]
"""A packet id, and a reason code."""


def packet_id(number: int) -> int:
    return _OWN_IDS + number % _OWN_IDS


class BulkClient(Client):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.on_acknowledged: Callable[[Sequence[Acknowledgement]], None] = lambda _: None
        self.unread = b""
        """What has been taken from the socket, so that no poll sees it, and is not yet handled."""

    def publish_all(self, messages: Iterable[tuple[int, str, bytes, bool]]) -> None:
        """Each has its `packet_id`, topic, payload and whether to retain it."""
        properties = b"\0" if self._protocol == MQTTv5 else b""
        parts: list[bytes] = []
        for number, topic, payload, retain in messages:
            head = _topic_field(topic) + number.to_bytes(2) + properties
            parts += _AT_QOS_1[retain], _length_field(len(head) + len(payload)), head, payload
        self._packet_queue(MessageType.PUBLISH, b"".join(parts), 0, 1)

    def _mid_generate(self) -> int:
        self._last_mid: int = self._last_mid % (_OWN_IDS - 1) + 1
        return self._last_mid

    def _packet_read(self) -> MQTTErrorCode:
        if not self._in_packet["command"] and self.is_connected() and self._read_acknowledgements():
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        return super()._packet_read()

    def _read_acknowledgements(self) -> bool:
        """Whether any came next. paho reads all else, and any that has come only in part."""
        if not self.unread:
            with suppress(OSError):  # paho then finds the socket empty, or closed.
                self.unread = super()._sock_recv(_READ_BYTES)
        data, at, found = self.unread, 0, []
        size = len(data)
        while at + 4 <= size and data[at] == _PUBACK and 2 <= (length := data[at + 1]) < 128:
            if at + 2 + length > size:
                break
            found.append((data[at + 2] << 8 | data[at + 3], data[at + 4] if length > 2 else 0))
            at += 2 + length
        if found:
            self.unread = data[at:]
            self.on_acknowledged(found)
        return bool(found)

    def _sock_recv(self, bufsize: int) -> bytes:
        if not self.unread:
            return super()._sock_recv(bufsize)
        taken, self.unread = self.unread[:bufsize], self.unread[bufsize:]
        return taken

    def _handle_pubackcomp(self, cmd: Literal["PUBACK", "PUBCOMP"]) -> MQTTErrorCode:
        body = self._in_packet["packet"]
        self.on_acknowledged([(int.from_bytes(body[:2]), body[2] if len(body) > 2 else 0)])
        return MQTTErrorCode.MQTT_ERR_SUCCESS


@lru_cache(maxsize=8192)
def _topic_field(topic: str) -> bytes:
    return len(encoded := topic.encode()).to_bytes(2) + encoded


@lru_cache(maxsize=8192)
def _length_field(length: int) -> bytes:
    """Seven bits a byte, lowest first. The eighth says that more follow."""
    rest, low = divmod(length, 128)
    return bytes([low | 128]) + _length_field(rest) if rest else bytes([low])
