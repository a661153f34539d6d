"""Copies of a station's frames, for `linelens capture`.

A taker asks again and again, each time with the number of copies that it has got. It is sent only
a few beyond that, so one that is slow or gone costs the engine no memory.
"""

import json
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass

from linelens.inspection.jobs import Payload
from linelens_contracts import FrameHeader

_WINDOW = 32
_MAX_TAKERS = 8
_PATIENCE_S = 5

Send = Callable[[Sequence[bytes | memoryview]], None]


@dataclass
class _Taker:
    station: str
    send: Send
    sent: int
    got: int = 0
    skipped: int = 0
    until: float = 0


class Tap:
    def __init__(self, stations: Container[str]) -> None:
        self._stations = stations
        self._takers: dict[bytes, _Taker] = {}

    @property
    def wanted(self) -> bool:
        return bool(self._takers)

    def request(self, station: str, peer: bytes, got: bytes, send: Send) -> None:
        self._forget_the_silent()
        if station not in self._stations or not got.isdigit():
            send([json.dumps({"problem": f"the engine has no station {station!r}"}).encode()])
            return
        if peer not in self._takers:
            if len(self._takers) == _MAX_TAKERS:
                send([json.dumps({"problem": f"{_MAX_TAKERS} captures are running"}).encode()])
                return
            self._takers[peer] = _Taker(station, send, int(got))
            send([b"{}"])
        taker = self._takers[peer]
        taker.got, taker.until = int(got), time.monotonic() + _PATIENCE_S

    def offer(
        self, station: str, header: FrameHeader, views: Mapping[str, Payload], **facts: object
    ) -> None:
        """A copy is one part of JSON, and then the bytes of each view."""
        self._forget_the_silent()
        for taker in self._takers.values():
            if taker.station != station:
                continue
            if taker.sent - taker.got >= _WINDOW:
                taker.skipped += 1
                continue
            taker.sent += 1
            formats = {view: payload[1:] for view, payload in views.items()}
            about = {"id": header.id, "views": formats, "skipped": taker.skipped, **facts}
            taker.send([json.dumps(about).encode(), *(each.data for each in views.values())])

    def _forget_the_silent(self) -> None:
        now = time.monotonic()
        self._takers = {peer: each for peer, each in self._takers.items() if each.until > now}
