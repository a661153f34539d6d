"""A frame message as a source hands it to the engine."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xxhash import xxh3_128

from linelens.plugin.inspector import Report

MAX_OPEN_BYTES = 512 * 1024 * 1024
"""Of a station's undecided frames."""
READING_S = 0.02
"""The longest that a turn reads one socket. What it reads is held until the turn's commit."""


class ReplyTo(NamedTuple):
    """A sender that waits for the result."""

    peer: Hashable
    reply: Callable[[bytes], None]
    sends_again: bool = True
    """It does so if no result comes, as after a crash."""


@dataclass(slots=True)
class Delivery:
    station: str
    header: bytes | None
    """JSON. A bare file has none."""
    data: bytes | memoryview
    reply_to: ReplyTo | None = None
    packet_id: int = 0
    redelivered: bool = False
    """The broker sent this packet before, and had no acknowledgement."""
    marks: Sequence[bytes] = ()
    """To be journalled together with the verdicts."""
    refusal: Report | None = None
    """Its source knows already that it cannot be inspected."""
    sent: float | None = None
    """When, by `time.monotonic`, if it may have waited through a changeover."""
    backlog: bool = False
    """Its source found it when it started, so it says nothing of what is on the line now."""
    digest: bytes | None = None
    """Its `message_digest`, if the sender has worked that out."""

    @property
    def comes_again(self) -> bool:
        return self.reply_to is not None and self.reply_to.sends_again


Accept = Callable[[Delivery], None]


def message_digest(station: str, header: bytes, *parts: bytes | memoryview) -> bytes:
    digest = xxh3_128(b"%b/%d/%b" % (station.encode(), len(header), header))
    for part in parts:
        digest.update(part)
    return digest.digest()
