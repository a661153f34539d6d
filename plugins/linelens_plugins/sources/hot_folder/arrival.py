"""The files of one frame, from the first sight of them until they are sent."""

from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, Self

from xxhash import xxh3_128_hexdigest

from linelens.sdk import Result
from linelens_plugins.sources.hot_folder.files import LATER_S, File, NotYet, Place, Refusal
from linelens_plugins.sources.hot_folder.names import Name, as_text
from linelens_plugins.sources.hot_folder.watching import Stamp

_TOGETHER_S = 0.1


@dataclass(eq=False)
class Arrival:
    name: Name
    changed_at: float
    files: dict[str, File] = field(default_factory=dict)
    """By view."""
    look_at: float | None = None
    contents: list[str] = field(default_factory=list)
    """Marks by name and content, so that a file which is touched, copied or moved is known."""
    lost: tuple[str, str] | None = None
    """The reason and summary of a frame that can no longer be inspected."""

    @property
    def size(self) -> int:
        return sum(file.stamp.size for file in self.files.values())

    def note(self, view: str, new: File, now: float) -> None:
        old = self.files.setdefault(view, new)
        if old is new or (old.path, old.stamp) != (new.path, new.stamp):
            old.path, old.stamp, self.changed_at = new.path, new.stamp, now

    def restat(self, place: Place, now: float) -> None:
        for view, file in list(self.files.items()):
            try:
                present = Stamp.of((place.folder / file.path).stat())
            except OSError:  # Renamed or removed. If it is back, a listing finds it.
                del self.files[view]
                continue
            if present != file.stamp:
                file.stamp, self.changed_at = present, now

    def part_with_earlier(self, place: Place, now: float, peek: bool) -> list[Self]:
        """Takes out the files of earlier boards. With `peek`, a later loss will show too."""
        earlier = [self._overwritten(place, now, peek), self._left_behind(place)]
        return [each for each in earlier if each]

    def send(self, place: Place, now: float) -> Future[Result] | None:
        """None if it was inspected before, or has gone. Raises `NotYet` while it may change."""
        if not self.files:
            return None
        feed, quiet_s = place.feed, now - self.changed_at
        marks = [file.mark for file in self.files.values()]
        if self.lost:
            return feed.refuse(*self.lost, marks, **self._header())
        patient = quiet_s < place.settings.patience_s
        # A view that was only touched must not wait, and so join those of the next board.
        if self._missing and patient and not any(file.rewritten for file in self.files.values()):
            raise NotYet(LATER_S)
        # If the earlier view is replaced soon, the later one came with its successor.
        if (gap_s := max(self._gaps().values(), default=0)) > max(_TOGETHER_S, 2 * quiet_s):
            raise NotYet(gap_s / 2 - quiet_s)
        try:
            views = {view: file.read(place, quiet_s) for view, file in self.files.items()}
        except Refusal as refusal:
            reason, summary = refusal.args
            if place.knows(marks):
                return None
            return feed.refuse(reason, summary, marks, **self._header())
        except OSError as error:
            if patient:
                raise NotYet(LATER_S) from None
            # With no marks, since it may be readable later, and no different.
            summary = f"cannot read {as_text(str(error.filename))}: {error.strerror}"
            return feed.refuse("undecodable", summary, (), **self._header())
        contents = [self._content(view, xxh3_128_hexdigest(data)) for view, data in views.items()]
        if place.knows(contents):
            return None
        if self._missing and patient:
            raise NotYet(LATER_S)
        self.contents = contents
        if self._missing:  # Were it sent, the engine would wait on, and join it to the next board.
            return feed.refuse("missing-view", self._lack, marks + contents, **self._header())
        return feed.send(views, marks + contents, **self._header())

    @property
    def _missing(self) -> list[str]:
        return sorted(self.name.views - self.files.keys())

    @property
    def _lack(self) -> str:
        return f"no file came for the view {', '.join(self._missing)}"

    def _overwritten(self, place: Place, now: float, peek: bool) -> Self | None:
        settled = now - self.changed_at >= place.settings.settle_ms / 1000
        lost: dict[str, File] = {}
        for view, file in self.files.items():
            with suppress(OSError):
                if (peek or file.finished) and (old := file.peek(place, settled)):
                    if not place.knows([self._content(view, old.digest)]):
                        lost[view] = replace(file, stamp=old.stamp)
                    file.tick = min(now, file.tick + (file.stamp.changed_ns - file.began_ns) / 1e9)
                    file.began_ns, file.rewritten = file.stamp.changed_ns, True
        if not lost:
            return None
        view, old_file = next(iter(lost.items()))
        between_ns = (old_file.stamp.changed_ns + self.files[view].began_ns) // 2
        for other in self.files.keys() - lost:
            if self.files[other].stamp.changed_ns < between_ns:
                lost[other] = self.files.pop(other)
        earlier = replace(self, files=lost)
        summary = f"{as_text(old_file.path)} was overwritten before it could be inspected"
        earlier.lost = ("overwritten", summary)
        if earlier._missing:
            earlier.lost = ("missing-view", f"{earlier._lack}, and {summary}")
        return earlier

    def _left_behind(self, place: Place) -> Self | None:
        most_s = place.settings.views_within_s
        if not (late := [view for view, gap_s in self._gaps().items() if gap_s > most_s]):
            return None
        began_ns = self.files[late[-1]].began_ns
        older = [view for view, file in self.files.items() if file.began_ns < began_ns]
        earlier = replace(self, files={view: self.files.pop(view) for view in older})
        earlier.lost = ("missing-view", f"{earlier._lack} within `views_within_s`, {most_s:g} s")
        return earlier

    def _gaps(self) -> dict[str, float]:
        """Before each view, where only time tells one board's files from the next one's."""
        files = sorted(self.files.items(), key=lambda each: each[1].began_ns)
        if self.name.identifies or all("/" in it.path and not it.rewritten for _, it in files):
            return {}
        return {
            view: (file.began_ns - before.stamp.changed_ns) / 1e9
            for (_, before), (view, file) in pairwise(files)
        }

    def _content(self, view: str, digest: str) -> str:
        return f"{sorted(self.name.header.items())}/{view}/{digest}"

    def _header(self) -> dict[str, Any]:
        files = self.files.values()
        modified_ns = min(file.stamp.modified_ns for file in files)
        return self.name.header | {
            "captured_at": datetime.fromtimestamp(modified_ns / 1e9, UTC),
            "meta": {"files": sorted(as_text(file.path) for file in files)},
            "arrived": min(file.tick for file in files),
        }
