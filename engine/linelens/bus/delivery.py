"""A frame message as a source hands it to the engine."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple


class Asker(NamedTuple):
    """A sender that waits for the result, and sends again if none comes."""

    peer: Hashable
    reply: Callable[[bytes], None]


@dataclass(slots=True)
class Delivery:
    station: str
    header: bytes | None
    """JSON. A bare file has none."""
    data: bytes | memoryview
    asker: Asker | None = None
    packet_id: int = 0
    redelivered: bool = False
    """The broker sent this packet before, and had no acknowledgement."""


Accept = Callable[[Delivery], None]
