"""The two ways to send a frame and hear its result."""

import math
import sys
import time
from collections import deque
from typing import Protocol

import zmq

from linelens.base.errors import suggest
from linelens.base.network.addresses import Broker
from linelens.base.network.curve import Keys
from linelens.base.processes.loans import LOAN
from linelens.base.processes.shared_memory import block_of, shared_copy
from linelens.bus.peers import stations_in
from linelens.bus.zeromq.sharing import REFERENCE, sharing_topic
from linelens.bus.zeromq.sockets import open_dealer, receive_now, send_now
from linelens.client.frame import WORTH_SHARING_BYTES
from linelens.client.sharing import PATIENCE_S, Link, links
from linelens.client.subscription import Subscription
from linelens_contracts import Topics
from linelens_contracts.wire import join_payload

_ASK_AGAIN_S = 30


class Transport(Protocol):
    address: str

    def wait_until_connected(self, timeout_s: float) -> bool: ...

    def send(self, station: str, header: bytes, data: bytes | memoryview, digest: bytes) -> bool:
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
        self._sharing = sharing_topic(topics)
        self._engine: bytes | None = None
        """The name under which it takes shared memory, while that works."""
        self._ask_at: float | None = None
        self._early: deque[tuple[str, bytes]] = deque()

    def wait_until_connected(self, timeout_s: float) -> bool:
        return bool(self._socket.poll(math.ceil(timeout_s * 1000), zmq.POLLOUT))

    def send(self, station: str, header: bytes, data: bytes | memoryview, digest: bytes) -> bool:
        try:
            link = self._link() if len(data) >= WORTH_SHARING_BYTES else None
            if not (link and self._lend(link, station, header, data, digest)):
                send_now(self._socket, (self._topics.frames(station).encode(), header), data)
        except zmq.Again:
            self._monitor.redial()
            return False
        return True

    def receive(self, timeout_s: float) -> tuple[str, bytes] | None:
        return self._early.popleft() if self._early else self._receive(timeout_s)

    def explain_silence(self, station: str) -> str | None:
        self._monitor.update()
        return self._monitor.refusal

    def close(self) -> None:
        self._monitor.close()
        self._socket.close()
        links.collect()

    def _receive(self, timeout_s: float) -> tuple[str, bytes] | None:
        if not (
            self._poller.poll(math.ceil(timeout_s * 1000)) and (got := receive_now(self._socket))
        ):
            return None
        topic, body = bytes(got[0]).decode(errors="replace"), bytes(got[-1])
        if topic == self._sharing:
            self._engine = body
        if self._engine:
            links.collect()
        return topic, body

    def _link(self) -> Link | None:
        if not (link := self._engine and links.to(self._engine)):
            self._engine = None
            self._ask_for_name()
            link = self._engine and links.to(self._engine)
        if link:
            self._ask_at = None  # If that engine ends, its successor is asked at once.
        return link or None

    def _ask_for_name(self) -> None:
        """Only the first time is the answer waited for, since an older engine gives none."""
        if sys.platform != "linux" or (now := time.monotonic()) < (self._ask_at or 0):
            return
        send_now(self._socket, (self._sharing.encode(),), b"")
        until = now + PATIENCE_S * (self._ask_at is None)
        self._ask_at = now + _ASK_AGAIN_S
        while self._engine is None and (left := until - time.monotonic()) > 0:
            if message := self._receive(left):
                self._early.append(message)

    def _lend(
        self, link: Link, station: str, header: bytes, data: bytes | memoryview, digest: bytes
    ) -> bool:
        link.collect()
        if (block := block_of(data)) is None or block.area is not link.area:
            block = block_of(shared_copy(data) or b"")
        if block is None or not (block.area is link.area and (loan := link.lend(block))):
            return False
        reference = REFERENCE.pack(link.key, digest, LOAN.pack(*loan))
        try:
            send_now(self._socket, (f"{self._sharing}{station}".encode(), header), reference)
        except zmq.Again:
            link.cancel(loan)
            raise
        return True


class MqttTransport:
    def __init__(self, url: str | Broker, topics: Topics) -> None:
        self._topics = topics
        self._subscription = Subscription(url, [topics.results("+"), topics.status("+")])
        self._statuses: dict[str, bytes] = {}
        self.address = str(self._subscription.broker)

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._subscription.wait_until_connected(timeout_s)

    def send(self, station: str, header: bytes, data: bytes | memoryview, digest: bytes) -> bool:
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
