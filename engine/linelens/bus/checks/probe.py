"""Asks the broker whether it would take a message, on a connection of its own.

Some brokers hang up on a client that publishes where it may not, and results must not suffer that.
"""

import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from paho.mqtt.client import Client

from linelens.base.errors import LinelensError
from linelens.base.loop import Loop
from linelens.base.network.addresses import Broker
from linelens.bus.mqtt import FIRST_FAILURE, KEEPALIVE_S, new_client

_PATIENCE_S = 2
_PUBACK, _PUBREC = 0x40, 0x50

Answers = dict[str, bool]
"""By topic, whether the message was accepted. A topic with no answer is left out."""


class Probe:
    def __init__(self, loop: Loop, broker: Broker, client_id: str) -> None:
        self.busy = False
        self._loop = loop
        self._broker = broker
        self._client_id = client_id

    def publish(self, messages: Mapping[str, bytes], then: Callable[[Answers], None]) -> None:
        self._start(messages, 1, then)

    def offer(self, messages: Mapping[str, bytes], then: Callable[[Answers], None]) -> None:
        """Only the first half of QoS 2. Mosquitto answers it, and delivers nothing."""
        self._start(messages, 2, then)

    def _start(
        self, messages: Mapping[str, bytes], qos: int, then: Callable[[Answers], None]
    ) -> None:
        def finish(answers: Answers) -> None:
            self.busy = False
            then(answers)

        def run() -> None:
            answers: Answers = {}
            with suppress(OSError, ValueError, LinelensError), self._connect() as (client, opened):
                for topic, payload in messages.items():
                    client.publish(topic, payload, qos)
                    answers[topic] = _is_accepted(opened)
                client.disconnect()
            self._loop.hand_over(partial(finish, answers))

        self.busy = True
        threading.Thread(target=run, daemon=True).start()

    @contextmanager
    def _connect(self) -> Iterator[tuple[Client, socket.socket]]:
        client = new_client(self._broker, self._client_id, mqtt5=True)
        client.connect(self._broker.host, self._broker.port, KEEPALIVE_S)
        if not isinstance(opened := client.socket(), socket.socket):
            raise ConnectionError
        with opened:
            opened.settimeout(_PATIENCE_S)
            if client.loop_read() or not client.is_connected():
                raise ConnectionError
            yield client, opened


def _is_accepted(opened: socket.socket) -> bool:
    """Read past paho, which would hide a PUBREC's reason and go on to release the message."""
    kind, length = _read(opened, 2)
    if kind not in (_PUBACK, _PUBREC):
        raise ConnectionError
    if length > 127:
        length += (_read(opened, 1)[0] - 1) * 128
    reason = _read(opened, length)[2:3]
    return not reason or reason[0] < FIRST_FAILURE


def _read(opened: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := opened.recv(size - len(data))):
            raise ConnectionError
        data += more
    return data
