"""Sends frames, and sends them again until each has its result."""

from __future__ import annotations

import time
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from linelens.base.errors import LinelensError
from linelens.base.network.addresses import Broker, check_zeromq_address
from linelens.base.network.curve import Keys
from linelens.client.frame import Frame
from linelens.client.transports import MqttTransport, Transport, ZeroMQTransport
from linelens.stations.delivery import MAX_OPEN_BYTES, message_digest
from linelens_contracts import DEFAULT_PREFIX, Result, Topics
from linelens_contracts.spelling import canonical
from linelens_contracts.topics import check_name

if TYPE_CHECKING:
    from linelens.imaging.image import Image

MAX_WINDOW = 1000
_WINDOW_BYTES = MAX_OPEN_BYTES * 3 // 4
_RESEND_S, _LONGEST_RESEND_S = 1.5, 6
_SLOW_LINK_BYTES_A_SECOND = 10_000_000
_CHECK_S = 0.01
_REMEMBERED = 10_000

Key = tuple[str, str]


class NoResult(LinelensError, TimeoutError):
    """No result came in time. Treat the part as not inspected."""


@dataclass
class _Unanswered:
    frame: Frame
    digests: tuple[bytes, ...]
    give_up_at: float
    sent_at: float = 0
    send_at: float = 0
    sendings: int = 0


class Client:
    """A sender to an engine's `tcp://` ZeroMQ address, or to its `mqtt://` broker.

    Use it from one thread. At most `window` frames are unanswered at a time. Give a `Broker`
    to log in with more than a URL holds, and `keys` where ZeroMQ has them.
    """

    def __init__(
        self,
        address: str | Broker = "tcp://127.0.0.1:5555",
        *,
        prefix: str = DEFAULT_PREFIX,
        timeout_s: float = 30,
        window: int = 8,
        keys: Keys | None = None,
    ) -> None:
        if not 1 <= window <= MAX_WINDOW:
            raise LinelensError(f"the window must be from 1 to {MAX_WINDOW}")
        self._timeout_s = timeout_s
        self._window = window
        self._transport = _open(address, prefix, keys)
        self._unanswered: dict[Key, _Unanswered] = {}
        self._answered: deque[tuple[Frame, Result]] = deque()
        self._content_by_result: OrderedDict[tuple[Key, int], int] = OrderedDict()
        self._abandoned: OrderedDict[Key, int] = OrderedDict()
        self._check_at = 0.0
        self._progress = 0.0, 0.0
        """When the frame of the latest result was sent, and when that result came."""

    @property
    def address(self) -> str:
        return self._transport.address

    @property
    def outstanding(self) -> int:
        """Frames whose result `receive` has yet to give."""
        return len(self._unanswered) + len(self._answered)

    def inspect(self, station: str, image: Image | Mapping[str, Image], **header: Any) -> Result:
        """Send one frame, as `Frame` takes it, and return its result."""
        frame = Frame(station, image, **header)
        self.send(frame)
        while _key(frame) in self._unanswered:
            self._exchange(_CHECK_S)
        return self._answered.pop()[1]

    def inspect_all(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Result]]:
        """Send frames as fast as the engine answers, and yield results as they come."""
        for frame in frames:
            self.send(frame)
            while self._answered:
                yield self._answered.popleft()
        while self.outstanding:
            if answered := self.receive(_CHECK_S):
                yield answered

    def send(self, frame: Frame) -> None:
        """Send without waiting for the result, but wait for room in the window."""
        try:
            check_name(frame.station)
        except ValueError as error:
            raise LinelensError(f"station: {error}") from None
        # Results are matched by id, so two frames with one id must go in turn.
        while not self._has_room_for(frame) or _key(frame) in self._unanswered:
            self._exchange(_CHECK_S)
        digests = tuple(message_digest(frame.station, *each) for each in frame.messages)
        if _key(frame) in self._abandoned and self._abandoned[_key(frame)] != hash(digests):
            raise LinelensError(
                f"the id {frame.header.id!r} belongs to a frame whose result may still come; "
                "give this frame another"
            )
        now = time.monotonic()
        self._unanswered[_key(frame)] = waiting = _Unanswered(frame, digests, now + self._timeout_s)
        self._transmit(waiting, now)

    def receive(self, timeout_s: float) -> tuple[Frame, Result] | None:
        """The next result of a frame given to `send`, or None if there is none in that time."""
        until = time.monotonic() + timeout_s
        while not self._answered:
            left = max(0, until - time.monotonic())
            if not self._exchange(min(left, _CHECK_S)) and not left:
                return None
        return self._answered.popleft()

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._transport.wait_until_connected(timeout_s)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _has_room_for(self, frame: Frame) -> bool:
        """Through shared memory, a few large frames could overfill a station in an instant."""
        if len(self._unanswered) >= self._window:
            return False
        if (size := _size(frame)) * self._window <= _WINDOW_BYTES:
            return True
        others = (each.frame for each in self._unanswered.values())
        held = sum(_size(each) for each in others if each.station == frame.station)
        return not held or held + size <= _WINDOW_BYTES

    def _exchange(self, timeout_s: float) -> bool:
        """Take in one message, if any comes, and send what is due."""
        if message := self._transport.receive(timeout_s):
            self._note(*message)
        if (now := time.monotonic()) >= self._check_at:
            self._check_at = now + _CHECK_S
            for key, waiting in self._unanswered.items():
                if now >= waiting.give_up_at:
                    del self._unanswered[key]
                    if waiting.sendings:
                        _remember(self._abandoned, key, hash(waiting.digests))
                    raise self._no_result(*key)
                if now >= waiting.send_at and not self._is_in_line(waiting, now):
                    self._transmit(waiting, now)
        return message is not None

    def _is_in_line(self, waiting: _Unanswered, now: float) -> bool:
        """Earlier frames are still being answered. A copy would only lengthen the queue."""
        sent_at, answered_at = self._progress
        return sent_at < waiting.sent_at and now - answered_at < _RESEND_S

    def _no_result(self, station: str, frame: str) -> NoResult:
        cause = self._transport.explain_silence(station)
        return NoResult(
            f"no result for {frame!r} from {self.address} in {self._timeout_s:g} s; "
            + (cause or f"is an engine with the station {station!r} running?")
        )

    def _transmit(self, waiting: _Unanswered, now: float) -> None:
        frame = waiting.frame
        messages = zip(frame.messages, waiting.digests, strict=True)
        if all(self._transport.send(frame.station, *each, digest) for each, digest in messages):
            waiting.sendings += 1
            travel_s = _size(frame) / _SLOW_LINK_BYTES_A_SECOND
            waiting.sent_at = now
            waiting.send_at = now + travel_s + min(_RESEND_S * waiting.sendings, _LONGEST_RESEND_S)

    def _note(self, topic: str, payload: bytes) -> None:
        try:
            result = Result.model_validate_json(payload)
        except ValidationError:
            return
        key = (topic.rpartition("/")[2], result.frame)
        waiting = self._unanswered.get(key)
        if waiting is None:
            return
        sent = waiting.frame.header.serial or ""
        if result.serial != sent and canonical(sent):  # With none sent, a code may have given one.
            return
        # A result may come twice. Its echo must not answer the next frame under the same id.
        content = hash(waiting.digests)
        if result.n and _remember(self._content_by_result, (key, result.n), content) != content:
            return
        self._abandoned.pop(key, None)
        self._progress = waiting.sent_at, time.monotonic()
        del self._unanswered[key]
        self._answered.append((waiting.frame, result))


def _open(address: str | Broker, prefix: str, keys: Keys | None) -> Transport:
    try:
        if isinstance(address, Broker) or address.startswith("mqtt"):
            if keys:
                raise LinelensError("`keys` are for ZeroMQ; towards a broker, use mqtts://")
            return MqttTransport(address, Topics(prefix))
        return ZeroMQTransport(check_zeromq_address(address), Topics(prefix), keys)
    except ValueError as error:
        raise LinelensError(str(error)) from None


def _remember(memory: OrderedDict[Any, int], key: object, digest: int) -> int:
    """The digest first noted under `key`."""
    if len(memory) > _REMEMBERED:
        memory.popitem(last=False)
    return memory.setdefault(key, digest)


def _size(frame: Frame) -> int:
    return sum(len(data) for _, data in frame.messages)


def _key(frame: Frame) -> Key:
    return frame.station, frame.header.id
