"""Runs frames through a station as it is and as it is drafted. Nothing is recorded or published."""

import threading
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from secrets import token_hex

from pydantic import BaseModel, Field

from linelens.base.errors import LinelensError
from linelens.config import Config
from linelens.console.link import Denied
from linelens.console.setup.checks import LOAD_S
from linelens.console.setup.child import Child
from linelens.console.setup.uploads import given_name
from linelens.inspection.jobs import Job, Payload
from linelens.learning.archive.kept import SHELVES, Kept, kept_files, kept_label, read_kept
from linelens.learning.line import Line
from linelens_contracts import FrameHeader, Outcome, Verdict

KEPT_OF_EACH, _MOST_LOOKED_AT, _MOST_AT_ONCE, _MOST_HELD = 20, 20_000, 2, 8


class Tried(BaseModel):
    name: str
    recipe: str
    row: int | None = Field(default=None, description="Of a kept frame.")
    files: dict[str, str] = Field(default={}, description="Of an uploaded frame, by view.")
    views: list[str] = []
    before: list[Verdict] = Field(default=[], description="None if it cannot be inspected today.")
    after: list[Verdict] = []
    decided: Outcome | None = Field(default=None, description="By an operator.")
    took_ms: float = 0


class Trial(BaseModel):
    id: str = Field(default_factory=lambda: token_hex(8))
    station: str
    total: int | None = Field(default=None, description="Null while the draft is being loaded.")
    frames: list[Tried] = []
    done: bool = False
    problem: str | None = Field(default=None, description="Why the draft cannot run.")


class Trials:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: dict[str, tuple[Trial, Child[int | Tried | None]]] = {}

    def begin(
        self, home: Path, now: Config | None, draft: Config, recipe: str, files: Sequence[str]
    ) -> Trial:
        """It takes the place of the station's last one."""
        (station,) = draft.stations
        with self._lock:
            if last := self._held.pop(station, None):
                last[0].problem, last[0].done = "another trial took its place", True
                last[1].close()
            if sum(not trial.done for trial, _ in self._held.values()) >= _MOST_AT_ONCE:
                raise Denied("busy", "other stations are being tried; wait until they are done")
            for name in [key for key, (it, _) in self._held.items() if it.done][:-_MOST_HELD]:
                del self._held[name]
            trial, child = Trial(station=station), Child(_try, home, now, draft, recipe, files)
            self._held[station] = trial, child
        threading.Thread(target=_follow, args=(trial, child), daemon=True).start()
        return trial

    def find(self, station: str, name: str) -> Trial:
        if (held := self._held.get(station)) is None or held[0].id != name:
            raise Denied("not-found", "another trial has taken this one's place")
        return held[0]


def _follow(trial: Trial, child: Child[int | Tried | None]) -> None:
    try:
        with closing(child):
            while not trial.done and (item := child.next(LOAD_S)) is not None:
                if isinstance(item, int):
                    trial.total = item
                else:
                    trial.frames = [*trial.frames, item]
    except LinelensError as error:
        trial.problem = trial.problem or str(error)
    trial.done = True


def _try(
    home: Path, now: Config | None, draft: Config, recipe: str, files: Sequence[str]
) -> Generator[int | Tried | None, None, None]:
    from linelens.learning.evidence import decisions, reviews_by_key
    from linelens.learning.replay import Runner
    from linelens.stations.pending_config import check_config

    ((station, settings),) = draft.stations.items()
    line = Line(home, draft)
    plans = check_config(line.planner).plans[station]
    old, new = now and Runner(Line(home, now)), Runner(line)
    new.load(station, recipe)
    frames = [*_uploaded(files, recipe, plans[recipe].views), *_kept(home, station)]
    decided = defaultdict(list)
    for (row, _), review in reviews_by_key(home).items():
        decided[row].append(review.outcome)
    yield len(frames)
    for frame in frames:
        if frame.row:
            kept = read_kept(home, frame.row)
        else:
            views = {k: Payload((draft.folder / it).read_bytes()) for k, it in frame.files.items()}
            kept = Kept(station, recipe, FrameHeader(id="trial"), views)
        if kept is None or kept.recipe not in settings.all_recipes:
            continue
        job = Job(kept.views, kept.header.expect)
        if old and now and kept.recipe in now.stations[station].all_recipes:
            with suppress(LinelensError):  # The draft may be what mends it.
                frame.before = old.run(kept, kept.recipe, job)
        if frame.row and not frame.before:
            frame.before = list(decisions(home, frame.row).values())
        new.load(station, kept.recipe)
        began = time.perf_counter()
        frame.after = new.run(kept, kept.recipe, job)
        frame.took_ms = 1000 * (time.perf_counter() - began)
        frame.views = sorted(kept.views)
        frame.decided = max(decided[frame.row or 0], key=lambda it: it.severity, default=None)
        yield frame
    yield None


def _uploaded(files: Sequence[str], recipe: str, views: frozenset[str]) -> Iterator[Tried]:
    """`7.top.jpg` and `7.side.jpg` are one frame, if the recipe has such views."""
    frames: dict[str, Tried] = {}
    for file in files:
        name, _, view = (whole := Path(given_name(file)).stem).rpartition(".")
        if not (name and view in views):
            name, view = whole, next(iter(views)) if len(views) == 1 else ""
        if name == "capture" and len(views) > 1:  # It is of one view only.
            continue
        key = name if len(views) > 1 else file
        frames.setdefault(key, Tried(name=name, recipe=recipe)).files[view] = file
    return iter(frames.values())


def _kept(home: Path, station: str) -> Iterator[Tried]:
    """The newest that were stopped, and the newest of the rest."""
    for shelf in reversed(SHELVES):
        rows = (row for row, _ in islice(kept_files(home, shelf, True), _MOST_LOOKED_AT))
        labels = ((row, kept_label(home, row)) for row in rows)
        own = ((row, it) for row, it in labels if it and it.station == station)
        for row, label in islice(own, KEPT_OF_EACH):
            yield Tried(name=label.header.serial or label.header.id, recipe=label.recipe, row=row)
