"""The process that tries a version on kept frames, against the active one, before a promotion."""

import os
import sys
import time
from collections.abc import Container, Iterator
from itertools import chain, islice
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.base.processes.child import live_as_child
from linelens.journal.reads import reading
from linelens.learning.archive.kept import Shelf, kept_files, kept_label
from linelens.learning.evidence import Key, Outcomes, Replayed, is_escape, reviews_by_key
from linelens.learning.line import Line, read_line
from linelens.learning.priority import run_behind_the_line
from linelens.learning.promotion import REPLAY_S, Check, Concern, unchecked, unfinished
from linelens.learning.replay import replay_model
from linelens.models.registry import StoredModel
from linelens.workers.memory import yield_to_the_engine
from linelens_contracts import ModelRef, Outcome

_NEWEST: dict[Shelf, int] = {"faults": 500, "sample": 200}
_SHADOW_FRAMES, _ENOUGH_PASSES = 2000, 50
_LEAST_STOPS, _SHARE_OF_STOPS = 2, 0.1
_MOST_CAUSE = 400


def replay_kept(line: Line, model: StoredModel, patience_s: float = REPLAY_S) -> int:
    """Those that it has not seen yet, rejected ones first. Returns how many it had no time for."""
    users = line.users.get(model.ref.name, {}).items()
    places = {place[:2] for place, each in users if "@" not in (each.model or "")}

    def is_its_own(row: int) -> bool:
        label = kept_label(line.home, row)
        return label is not None and (label.station, label.recipe) in places

    def newest(shelf: Shelf) -> Iterator[int]:
        rows = (row for row, _ in kept_files(line.home, shelf, newest_first=True))
        return islice(filter(is_its_own, rows), _NEWEST[shelf])

    reviews = reversed(reviews_by_key(line.home).items())
    rejected = (row for (row, _), review in reviews if review.action == "reject")
    wanted = chain(islice(filter(is_its_own, rejected), _NEWEST["faults"]), *map(newest, _NEWEST))
    seen = {row for row, _ in Replayed(line, model.ref).read()}
    rows = [row for row in dict.fromkeys(wanted) if row not in seen][::-1]
    until = time.monotonic() + patience_s

    def in_time() -> Iterator[int]:
        while rows and time.monotonic() < until:
            yield rows.pop()

    if rows:
        replay_model(line, str(model.ref), rows=in_time())
    return len(rows)


def check(line: Line, model: StoredModel) -> Check:
    ref, registry = model.ref, line.planner.registry
    active, concerns = registry.find(ref.name), []
    try:
        if left := replay_kept(line, model):
            cause = f"{left} kept frames are yet to be replayed; ask again to go on with them"
            concerns.append(unfinished(ref, cause))
    except LinelensError as error:
        concerns.append(unfinished(ref, f"it cannot be replayed: {str(error)[:_MOST_CAUSE]}"))
    reviews, replayed = reviews_by_key(line.home), Replayed(line, ref).read()
    shadowed, waved = _shadowed(line.home, ref, active.ref)
    pairs = shadowed | waved | replayed

    bad = [key for key, (before, _) in pairs.items() if is_escape(before, reviews.get(key))]
    if escapes := [key for key in bad if pairs[key][1] is Outcome.PASS]:
        rejected = sum(key in reviews for key in escapes)
        text = (
            f"{ref} lets through {len(escapes)} of the frames that the active model caught "
            f"({rejected} rejected by an operator, {len(escapes) - rejected} failed and not "
            "reviewed)"
        )
        concerns.insert(0, Concern(kind="escapes", text=text))
    elif not (bad or concerns):
        concerns.append(unchecked(ref))
    concerns += _more_stops(ref, pairs, shadowed, reviews)
    concerns += _lost_classes(line, active, model)
    caught = f"{len(bad) - len(escapes)} of the {len(bad)} that are known to be bad"
    summary = f"It was tried on {len(pairs)} frames, and stops {caught}"
    return Check(active=active.ref.version, summary=summary, concerns=concerns)


def _more_stops(
    model: ModelRef, pairs: Outcomes, shadowed: Outcomes, reviewed: Container[Key]
) -> Iterator[Concern]:
    """Frames on which a shadow disagrees are always kept, so its own sample is the fairer."""
    of_all, of_shadow = (
        [after for key, (was, after) in each.items() if was is Outcome.PASS and key not in reviewed]
        for each in (pairs, shadowed)
    )
    passes = of_shadow if len(of_shadow) >= _ENOUGH_PASSES else of_all
    stops = len(passes) - passes.count(Outcome.PASS)
    if stops >= max(_LEAST_STOPS, _SHARE_OF_STOPS * len(passes)):
        text = f"{model} stops {stops} of {len(passes)} frames that the active model passes"
        yield Concern(kind="stops", text=f"{text} ({passes.count(Outcome.REVIEW)} for review)")


def _lost_classes(line: Line, active: StoredModel, model: StoredModel) -> Iterator[Concern]:
    if line.planner.plugins.inspector(model.inspector).learns_from == "classes":
        had, has = (set(each.open().manifest.labels) for each in (active, model))
        if lost := ", ".join(sorted(had - has))[:_MOST_CAUSE]:
            yield Concern(kind="classes", text=f"{model.ref} no longer knows {lost}")


def _shadowed(home: Path, model: ModelRef, active: ModelRef) -> tuple[Outcomes, Outcomes]:
    """Some of what it saw as a shadow, and all that only it passed."""
    with reading(home) as journal:
        some = islice(journal.shadow_pairs(model.sha256, active.sha256), _SHADOW_FRAMES)
        sample, waved = (
            {(it.row, it.given.inspection): (it.given.outcome, it.shadow.outcome) for it in each}
            for each in (some, journal.shadow_pairs(model.sha256, active.sha256, waved=True))
        )
    return sample, waved


def main(home: Path, reference: str) -> None:
    answer = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # A plugin may print.
    run_behind_the_line(os.getpid())
    live_as_child()
    yield_to_the_engine()
    line = read_line(home)
    with answer:
        answer.write(check(line, line.planner.registry.find(reference)).model_dump_json())
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
