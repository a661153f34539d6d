"""The two ways to send a frame and hear its result."""

import math
from typing import Protocol

import zmq

from linelens.bus.zeromq import attach, open_socket, receive_now, send_now
from linelens.client.subscription import Subscription
from linelens_contracts import Topics
from linelens_contracts.wire import join_payload


class Transport(Protocol):
    address: str

    def wait_until_connected(self, timeout_s: float) -> bool: ...

    def send(self, station: str, header: bytes, data: bytes) -> bool:
        """False if it could not go now."""

    def receive(self, timeout_s: float) -> tuple[str, bytes] | None:
        """A topic and a result."""

    def close(self) -> None: ...


class ZeroMQTransport:
    def __init__(self, address: str, topics: Topics) -> None:
        self.address = address
        self._topics = topics
        self._socket = open_socket(zmq.Context.instance(), zmq.DEALER)
        self._socket.immediate = 1  # Nothing piles up for an engine that is not there.
        attach(self._socket.connect, address)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)

    def wait_until_connected(self, timeout_s: float) -> bool:
        return bool(self._socket.poll(math.ceil(timeout_s * 1000), zmq.POLLOUT))

    def send(self, station: str, header: bytes, data: bytes) -> bool:
        try:
            send_now(self._socket, (self._topics.frames(station).encode(), header), data)
        except zmq.Again:
            return False
        return True

    def receive(self, timeout_s: float) -> tuple[str, bytes] | None:
        if not (
            self._poller.poll(math.ceil(timeout_s * 1000)) and (got := receive_now(self._socket))
        ):
            return None
        return bytes(got[0]).decode(errors="replace"), bytes(got[-1])

    def close(self) -> None:
        self._socket.close()


class MqttTransport:
    def __init__(self, url: str, topics: Topics) -> None:
        self._topics = topics
        self._subscription = Subscription(url, [topics.results("+")])
        self.address = str(self._subscription.broker)

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._subscription.wait_until_connected(timeout_s)

    def send(self, station: str, header: bytes, data: bytes) -> bool:
        return self._subscription.publish(self._topics.frames(station), join_payload(header, data))

    def receive(self, timeout_s: float) -> tuple[str, bytes] | None:
        received = self._subscription.get(timeout_s)
        return (received.topic, received.payload) if received else None

    def close(self) -> None:
        self._subscription.close()
