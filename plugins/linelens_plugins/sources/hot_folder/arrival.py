"""The files of one frame, from the first sight of them until they are sent."""

import os
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from linelens.sdk import Feed, Result
from linelens_contracts.wire import MAX_PAYLOAD_BYTES
from linelens_plugins.sources.hot_folder.names import as_text
from linelens_plugins.sources.hot_folder.settings import Settings
from linelens_plugins.sources.hot_folder.watching import Stamp
from linelens_plugins.sources.hot_folder.wholeness import Flaw, find_flaw, has_a_writer, is_sealed

_SOON_S, _LATER_S = 0.02, 0.5
_ZEROS = (
    "ends in zeros, as a file does that was never finished; "
    "if the machine's pictures really have a black edge, set `black_edges`"
)


class NotYet(Exception):
    def __init__(self, wait_s: float) -> None:
        self.wait_s = wait_s


class _Refusal(Exception):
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


def place_mark(path: str, stamp: Stamp) -> str:
    """Lets a start pass over an inspected file without reading it."""
    return f"{path}/{stamp.modified_ns}/{stamp.size}"


@dataclass(eq=False)
class Arrival:
    header: dict[str, str]
    changed_at: float
    files: dict[str, tuple[Stamp, str]] = field(default_factory=dict)
    """By view."""
    look_at: float | None = None
    rewritten: bool = False
    """One of its files was dealt with before, and may only have been touched."""
    contents: list[str] = field(default_factory=list)
    """Marks by name and content, so that a file which is touched, copied or moved is known."""

    @property
    def size(self) -> int:
        return sum(stamp.size for stamp, _ in self.files.values())

    def send(self, place: Place, now: float) -> Future[Result] | None:
        """None if it was inspected before, or has gone. Raises `NotYet` while it may change."""
        self._restat(place, now)
        if not self.files:
            return None
        feed, quiet_s = place.feed, now - self.changed_at
        patient = quiet_s < place.settings.patience_s
        short_of_views = patient and not feed.views(self.header.get("recipe")) <= self.files.keys()
        # A view that was only touched must not wait, and so join those of the next board.
        if short_of_views and not self.rewritten:
            raise NotYet(_LATER_S)
        marks = [place_mark(path, stamp) for stamp, path in self.files.values()]
        try:
            views = {view: _read(place, *file, quiet_s) for view, file in self.files.items()}
        except _Refusal as refusal:
            reason, summary = refusal.args
            if place.knows(marks):
                return None
            return feed.refuse(reason, summary, marks, **self._header())
        except OSError as error:
            if patient:
                raise NotYet(_LATER_S) from None
            # With no marks, since it may be readable later, and no different.
            summary = f"cannot read {as_text(str(error.filename))}: {error.strerror}"
            return feed.refuse("undecodable", summary, (), **self._header())
        about = sorted(self.header.items())
        contents = [f"{about}/{view}/{xxh3_128_hexdigest(data)}" for view, data in views.items()]
        if place.knows(contents):
            return None
        if short_of_views:
            raise NotYet(_LATER_S)
        self.contents = contents
        return feed.send(views, marks + contents, **self._header())

    def _restat(self, place: Place, now: float) -> None:
        for view, (stamp, path) in list(self.files.items()):
            try:
                present = Stamp.of((place.folder / path).stat())
            except OSError:  # Renamed or removed. If it is back, a listing finds it.
                del self.files[view]
                continue
            if present != stamp:
                self.files[view], self.changed_at = (present, path), now

    def _header(self) -> dict[str, Any]:
        stamp, _ = min(self.files.values())
        return self.header | {
            "captured_at": datetime.fromtimestamp(stamp.modified_ns / 1e9, UTC),
            "meta": {"files": sorted(as_text(path) for _, path in self.files.values())},
        }


def _read(place: Place, stamp: Stamp, path: str, quiet_s: float) -> bytes:
    settings = place.settings
    patient = quiet_s < settings.patience_s
    with (place.folder / path).open("rb") as file:
        writer, sealed = place.local and has_a_writer(file), is_sealed(file, stamp.size)
        if writer and (patient or not sealed):
            if not patient:
                place.feed.warn("a file is still open for writing", file=as_text(path))
            raise NotYet(min(_SOON_S + quiet_s / 4, _LATER_S))
        closed_and_sealed = sealed and place.local and writer is False
        if not closed_and_sealed and (early_s := settings.settle_ms / 1000 - quiet_s) > 0:
            raise NotYet(early_s)
        if stamp.size > MAX_PAYLOAD_BYTES:
            raise _Refusal("too-large", f"{as_text(path)} has over {MAX_PAYLOAD_BYTES:,} bytes")
        data = file.read(stamp.size)
        if Stamp.of(os.fstat(file.fileno())) != stamp:
            raise NotYet(_SOON_S)
    flaw = None if sealed else find_flaw(data, Path(path).suffix.lower(), settings.black_edges)
    if flaw and patient:
        raise NotYet(_LATER_S)
    if flaw is Flaw.ENDS_IN_ZEROS:
        raise _Refusal("incomplete-file", f"{as_text(path)} {_ZEROS}")
    return data  # Even if it cannot be decoded: the engine's verdict then says why.
