"""The two ways to send a frame and hear its result."""

import math
from typing import Protocol

import zmq

from linelens.base.errors import suggest
from linelens.base.network.addresses import Broker
from linelens.base.network.curve import Keys
from linelens.bus.peers import stations_in
from linelens.bus.zeromq.sockets import open_dealer, receive_now, send_now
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

    def explain_silence(self, station: str) -> str | None:
        """Why no result has come, where that is known."""

    def close(self) -> None: ...


class ZeroMQTransport:
    def __init__(self, address: str, topics: Topics, keys: Keys | None) -> None:
        self.address = address
        self._topics = topics
        self._socket, self._monitor = open_dealer(address, keys)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)

    def wait_until_connected(self, timeout_s: float) -> bool:
        return bool(self._socket.poll(math.ceil(timeout_s * 1000), zmq.POLLOUT))

    def send(self, station: str, header: bytes, data: bytes) -> bool:
        try:
            send_now(self._socket, (self._topics.frames(station).encode(), header), data)
        except zmq.Again:
            self._monitor.redial()
            return False
        return True

    def receive(self, timeout_s: float) -> tuple[str, bytes] | None:
        if not (
            self._poller.poll(math.ceil(timeout_s * 1000)) and (got := receive_now(self._socket))
        ):
            return None
        return bytes(got[0]).decode(errors="replace"), bytes(got[-1])

    def explain_silence(self, station: str) -> str | None:
        self._monitor.update()
        return self._monitor.refusal

    def close(self) -> None:
        self._monitor.close()
        self._socket.close()


class MqttTransport:
    def __init__(self, url: str | Broker, topics: Topics) -> None:
        self._topics = topics
        self._subscription = Subscription(url, [topics.results("+"), topics.status("+")])
        self._statuses: dict[str, bytes] = {}
        self.address = str(self._subscription.broker)

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._subscription.wait_until_connected(timeout_s)

    def send(self, station: str, header: bytes, data: bytes) -> bool:
        return self._subscription.publish(self._topics.frames(station), join_payload(header, data))

    def receive(self, timeout_s: float) -> tuple[str, bytes] | None:
        received = self._subscription.get(timeout_s)
        if received and received.topic.startswith(self._topics.status("")):
            self._statuses[received.topic] = received.payload
        return (received.topic, received.payload) if received else None

    def explain_silence(self, station: str) -> str | None:
        known = {name for status in self._statuses.values() for name in stations_in(status)}
        if self._subscription.trouble or not known or station in known:
            return self._subscription.trouble
        return f"no running engine has the station {station!r}; {suggest(station, known)}"

    def close(self) -> None:
        self._subscription.close()
