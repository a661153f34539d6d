"""Frames over ZeroMQ: a ROUTER that answers its senders, and a SUB for each publisher."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial

import zmq
import zmq.backend

from linelens.base.errors import LinelensError
from linelens.base.log import warn_sparingly
from linelens.base.loop import MESSAGES_PER_TURN, Loop
from linelens.base.network.addresses import is_ipv6
from linelens.base.network.curve import Keys, public_key, secure_client, secure_server
from linelens.base.ticks import JUST_S
from linelens.base.tuning import reuse_memory
from linelens.bus.zeromq.monitor import Monitor
from linelens.bus.zeromq.sharing import SharedFrames, sharing_topic
from linelens.bus.zeromq.tap import Tap
from linelens.plugin.inspector import error_report
from linelens.stations.delivery import READING_S, Accept, Delivery, ReplyTo
from linelens_contracts import Topics
from linelens_contracts.wire import MAX_PAYLOAD_BYTES

MAX_UNREAD_REPLIES = 10_000
# Of one connection, whatever their size; the rest wait at the sender. It must not change while
# connections stand: ZeroMQ then takes some of them for full, and never reads them again.
MAX_UNREAD = 32
_REDIAL_S = 1
# Under a flood the socket is never empty, and a changeover must take effect all the same.
_LONGEST_BACKLOG_S = 2
# pyzmq's multipart calls take several times as long as their parts, most of it in flags.
_NOW, _NOW_AND_MORE = int(zmq.NOBLOCK), int(zmq.NOBLOCK | zmq.SNDMORE)
_send: Callable[..., object] = zmq.backend.Socket.send  # Its wrapper takes as long again.
_SMALL_BYTES = 16 * 1024
_MOST_ROUTES = 1024

Part = bytes | memoryview


def open_socket(context: zmq.Context[zmq.Socket[bytes]], kind: int) -> zmq.Socket[bytes]:
    """A socket that notices a pulled cable."""
    socket = context.socket(kind)
    socket.linger = 0
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 10, 2
    if kind in (zmq.SUB, zmq.DEALER):  # The side that connects is the one to reconnect.
        socket.heartbeat_ivl, socket.heartbeat_timeout = 2000, 8000
    # Above the payload limit, since ZeroMQ can only hang up, where the engine gives a verdict.
    socket.maxmsgsize = 2 * MAX_PAYLOAD_BYTES
    return socket


def attach(
    socket: zmq.Socket[bytes], bind_or_connect: Callable[[str], object], address: str
) -> None:
    socket.ipv6 = is_ipv6(address)
    try:
        bind_or_connect(address)
    except zmq.ZMQError as error:
        raise LinelensError(f"cannot use {address}: {zmq.strerror(error.errno or 0)}") from None


def open_dealer(address: str, keys: Keys | None) -> tuple[zmq.Socket[bytes], Monitor]:
    """A client's connection to an engine."""
    socket = open_socket(zmq.Context.instance(), zmq.DEALER)
    socket.immediate = 1  # Nothing piles up for an engine that is not there.
    if keys:
        secure_client(socket, keys)
    monitor = Monitor(socket, address)
    try:
        attach(socket, socket.connect, address)
    except LinelensError:
        monitor.close()
        socket.close()
        raise
    return socket, monitor


def receive_now(socket: zmq.Socket[bytes]) -> list[Part]:
    """The parts of the next message; none if there is none. Only large ones are not copied."""
    try:
        part = socket.recv(_NOW, False)
    except zmq.Again:
        return []
    parts: list[Part] = []
    while True:
        parts.append(part.bytes if len(part) <= _SMALL_BYTES else part.buffer)
        if not part.more:
            return parts
        part = socket.recv(0, False)


def send_now(socket: zmq.Socket[bytes], envelope: Sequence[bytes], body: Part) -> None:
    for part in envelope:
        _send(socket, part, _NOW_AND_MORE)
    _send(socket, body, _NOW, len(body) < zmq.COPY_THRESHOLD)


class Inlet:
    def __init__(self, socket: zmq.Socket[bytes], loop: Loop, topics: Topics, accept: Accept):
        socket.rcvhwm = MAX_UNREAD
        self._socket = socket
        self._loop = loop
        self._topics = topics
        self._accept = accept
        self._sent: float | None = None
        """The tick that frames are given while those from before a changeover are read."""
        self._read_at = self._backlog_until = 0.0
        self._reading = False

    @property
    def changing_over(self) -> bool:
        if self._sent is not None and not self._has_backlog():
            self._sent = None
        return self._sent is not None

    def hear_changeover(self, tick: float) -> None:
        if not (self._reading or self.changing_over) and self._socket.poll(0):
            self._sent = max(tick - JUST_S, self._read_at)
            self._backlog_until = time.monotonic() + _LONGEST_BACKLOG_S

    def start(self) -> None:
        self._loop.watch(self._socket, self._read)

    def stop(self) -> None:
        self._loop.watch(self._socket, None)

    def close(self) -> None:
        self.stop()
        self._socket.close()

    def _attach(self, bind_or_connect: Callable[[str], object], address: str) -> None:
        try:
            attach(self._socket, bind_or_connect, address)
        except LinelensError:
            self.close()
            raise

    def _read(self) -> None:
        until, taken, self._reading = time.monotonic() + READING_S, 0, True
        while taken < MESSAGES_PER_TURN and time.monotonic() <= until:
            if not (parts := receive_now(self._socket)):
                break
            self._route(parts)
            taken += 1
        self._reading = False
        if self._sent is None:
            self._read_at = time.monotonic()
        elif taken < MAX_UNREAD // 2 and not self._has_backlog():  # Or more wait at the sender.
            self._sent = None

    def _has_backlog(self) -> bool:
        return time.monotonic() < self._backlog_until and bool(self._socket.poll(0))

    def _route(self, parts: Sequence[Part]) -> None:
        raise NotImplementedError

    def _deliver(self, station: str, body: Sequence[Part], reply_to: ReplyTo | None) -> None:
        # With a part too few or too many there is no telling which is the header.
        header, data = body if len(body) == 2 else (b"", b"".join(body))
        reuse_memory(len(data))
        self._accept(Delivery(station, bytes(header), data, reply_to, sent=self._sent))


class Listener(Inlet):
    """Senders connect a DEALER, and get `[results topic, result]` back for each frame."""

    def __init__(
        self,
        context: zmq.Context[zmq.Socket[bytes]],
        address: str,
        loop: Loop,
        topics: Topics,
        accept: Accept,
        tap: Tap,
        secret_key: str | None,
        clients: Collection[str],
    ) -> None:
        self._routes: dict[tuple[Part, Part], tuple[str, ReplyTo]] = {}
        """By peer and topic, for frames that bring their own bytes."""
        self._tap, self._asking = tap, topics.capture("")
        self._shared, self._sharing = SharedFrames(loop), sharing_topic(topics)
        socket = open_socket(context, zmq.ROUTER)
        socket.sndhwm = MAX_UNREAD_REPLIES
        socket.router_handover = 1
        socket.linger = 1000
        if secret_key:  # Its own key is for the commands that read the engine's configuration.
            secure_server(socket, secret_key, {*clients, public_key(secret_key)})
        super().__init__(socket, loop, topics, accept)
        self._attach(socket.bind, address)

    def close(self) -> None:
        self._shared.close()
        super().close()

    def _route(self, parts: Sequence[Part]) -> None:
        if len(parts) == 4 and type(parts[1]) is bytes:
            peer, sent_topic, header, data = parts
            if route := self._routes.get((peer, sent_topic)):
                self._accept(Delivery(route[0], bytes(header), data, route[1], sent=self._sent))
                return
        from_req_socket = len(parts) > 2 and not parts[1]
        start = 2 if from_req_socket else 1
        topic = _topic(parts[start])
        if topic.startswith(asking := self._asking):
            send = partial(self._send_copy, peer := bytes(parts[0]))
            self._tap.request(topic.removeprefix(asking), peer, bytes(parts[-1][:20]), send)
            return
        is_shared = topic.startswith(self._sharing)
        station = self._topics.station_of_frame(topic) or topic.removeprefix(self._sharing)
        envelope = [*map(bytes, parts[:start]), self._topics.results(station).encode()]
        reply_to = ReplyTo(envelope[0], partial(send_now, self._socket, envelope))
        if not is_shared:
            if 0 < len(parts[1]) <= _SMALL_BYTES:
                if len(self._routes) >= _MOST_ROUTES:
                    self._routes.clear()
                self._routes[parts[0], parts[1]] = station, reply_to
            self._deliver(station, parts[start + 1 :], reply_to)
        elif not (station and self._deliver_shared(station, parts[-2], parts[-1], reply_to)):
            self._shared.listen()
            send_now(self._socket, [*envelope[:-1], self._sharing.encode()], self._shared.name)

    def _deliver_shared(
        self, station: str, header: Part, reference: Part, reply_to: ReplyTo
    ) -> bool:
        """False if the memory was shared with another engine. Its client then sends it again."""
        delivery = Delivery(station, bytes(header), reference, reply_to, sent=self._sent)
        try:
            if (taken := self._shared.take(reference)) is None:
                return False
            delivery.data, delivery.digest = taken
        except ValueError as error:
            delivery.refusal = error_report("undecodable", f"the picture cannot be read: {error}")
        self._accept(delivery)
        return True

    def _send_copy(self, peer: bytes, parts: Sequence[Part]) -> None:
        self._socket.send_multipart([peer, *parts], zmq.NOBLOCK, copy=False)


class Subscriber(Inlet):
    """Takes what one publisher sends, for the stations that subscribe to it."""

    def __init__(
        self,
        context: zmq.Context[zmq.Socket[bytes]],
        address: str,
        keys: Keys | None,
        loop: Loop,
        topics: Topics,
        accept: Accept,
    ) -> None:
        socket = open_socket(context, zmq.SUB)
        if keys:
            secure_client(socket, keys)
        super().__init__(socket, loop, topics, accept)
        self._address = address
        self.stations: Sequence[str] = ()
        self._subscribed = self._looking_again = False
        self._monitor = Monitor(socket, address)
        loop.watch(self._monitor.events, self._hear_monitor)
        self._attach(socket.connect, address)

    def start(self) -> None:
        """Frames flow only from now, since a connection that is not read misses its heartbeats."""
        if not self._subscribed:
            self._subscribed = True
            self._socket.subscribe(b"")
        super().start()

    def close(self) -> None:
        self._loop.watch(self._monitor.events, None)
        self._monitor.close()
        super().close()

    def _hear_monitor(self) -> None:
        self._monitor.update()
        if cause := self._monitor.refusal:
            warn_sparingly("cannot subscribe", self._address, publisher=self._address, cause=cause)
        self._look_again_if_dropped()

    def _look_again_if_dropped(self) -> None:
        if self._monitor.dropped and not self._looking_again:
            self._looking_again = True
            timer = threading.Timer(_REDIAL_S, self._loop.hand_over, [self._redial])
            timer.daemon = True
            timer.start()

    def _redial(self) -> None:
        self._looking_again = False
        if not self._socket.closed:
            self._monitor.redial()
            self._look_again_if_dropped()

    def _route(self, parts: Sequence[Part]) -> None:
        topic = _topic(parts[0])
        named = self._topics.station_of_frame(topic)
        if named and named in self.stations:
            self._deliver(named, parts[1:], None)
        elif "/frames/" not in topic:  # A camera's own topic names no station.
            for station in self.stations:
                self._deliver(station, parts[1:], None)
        else:
            event = "ignored a frame for an unknown station, or one that does not subscribe here"
            warn_sparingly(event, topic, topic=topic, publisher=self._address)


def _topic(part: Part) -> str:
    return bytes(part[:1024]).decode(errors="replace")
