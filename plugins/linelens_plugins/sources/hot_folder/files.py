"""One file of a frame: reads it once it is finished, and notices if another took its place."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from linelens.sdk import Feed
from linelens_contracts.wire import MAX_PAYLOAD_BYTES
from linelens_plugins.sources.hot_folder.names import as_text
from linelens_plugins.sources.hot_folder.settings import Settings
from linelens_plugins.sources.hot_folder.watching import Stamp
from linelens_plugins.sources.hot_folder.wholeness import (
    Flaw,
    find_flaw,
    has_a_writer,
    is_sealed,
    may_have_holes,
)

SOON_S, LATER_S = 0.02, 0.5
_ZEROS = (
    "ends in zeros, as a file does that was never finished; "
    "if the machine's pictures really have a black edge, set `black_edges`"
)


class NotYet(Exception):
    def __init__(self, wait_s: float) -> None:
        self.wait_s = wait_s


class Refusal(Exception):
    """Its arguments are a reason and a summary."""


class Place(NamedTuple):
    folder: Path
    local: bool
    settings: Settings
    feed: Feed
    unanswered: set[str]
    """The marks that are on their way into the journal."""

    def knows(self, marks: list[str]) -> bool:
        return all(mark in self.unanswered or self.feed.is_marked(mark) for mark in marks)


class Version(NamedTuple):
    """What a file held when it was seen finished."""

    stamp: Stamp
    digest: str

    def goes_on_in(self, data: bytes) -> bool:
        return xxh3_128_hexdigest(memoryview(data)[: self.stamp.size]) == self.digest


@dataclass
class File:
    path: str
    stamp: Stamp
    began_ns: int
    """Its change time when it was first seen."""
    tick: float
    """The same, by this machine's monotonic clock."""
    rewritten: bool = False
    """A file of this name was dealt with before, and this one may only have been touched."""
    finished: Version | None = None

    @property
    def mark(self) -> str:
        return place_mark(self.path, self.stamp)

    def peek(self, place: Place, settled: bool) -> Version | None:
        """Note what it holds, if it is finished. Returns what it held before, if that is lost."""
        if self.finished and self.finished.stamp == self.stamp:
            return None
        if not 0 < self.stamp.size <= MAX_PAYLOAD_BYTES:
            return None
        with (place.folder / self.path).open("rb") as file:
            writer = has_a_writer(file) if place.local else None
            sealed = is_sealed(file, self.stamp.size)
            # One that is overwritten in place has the old end marker all along.
            if writer or (writer is None and not (settled or (sealed and not self.rewritten))):
                return None
            data = file.read(self.stamp.size)
            if Stamp.of(os.fstat(file.fileno())) != self.stamp:
                return None
        before = self.finished
        if sealed or not may_have_holes(data):
            self.finished = Version(self.stamp, xxh3_128_hexdigest(data))
        elif settled:
            self.finished = None
        else:
            return None
        return before if before and not before.goes_on_in(data) else None

    def read(self, place: Place, quiet_s: float) -> bytes:
        settings, path, stamp = place.settings, self.path, self.stamp
        patient = quiet_s < settings.patience_s
        with (place.folder / path).open("rb") as file:
            writer, sealed = place.local and has_a_writer(file), is_sealed(file, stamp.size)
            if writer and (patient or not sealed):
                if not patient:
                    place.feed.warn("a file is still open for writing", file=as_text(path))
                raise NotYet(min(SOON_S + quiet_s / 4, LATER_S))
            closed_and_sealed = sealed and place.local and writer is False
            if not closed_and_sealed and (early_s := settings.settle_ms / 1000 - quiet_s) > 0:
                raise NotYet(early_s)
            if stamp.size > MAX_PAYLOAD_BYTES:
                raise Refusal("too-large", f"{as_text(path)} has over {MAX_PAYLOAD_BYTES:,} bytes")
            data = file.read(stamp.size)
            if Stamp.of(os.fstat(file.fileno())) != stamp:
                raise NotYet(SOON_S)
        flaw = None if sealed else find_flaw(data, Path(path).suffix.lower(), settings.black_edges)
        if flaw and patient:
            raise NotYet(LATER_S)
        if flaw is Flaw.ENDS_IN_ZEROS:
            raise Refusal("incomplete-file", f"{as_text(path)} {_ZEROS}")
        return data  # Even if it cannot be decoded: the engine's verdict then says why.


def place_mark(path: str, stamp: Stamp) -> str:
    """Lets a start pass over an inspected file without reading it."""
    return f"{path}/{stamp.modified_ns}/{stamp.size}"
