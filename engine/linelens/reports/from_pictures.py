"""A study on files: `good/BOARD/` and `bad/BOARD/` each hold one board's pictures."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from linelens.base.errors import LinelensError
from linelens.data.datasets import Example, find_examples
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.plans import Plan, Planner
from linelens.inspection.verdicts import make_verdict
from linelens.reports.agreement import Board, Showing, Truth
from linelens.reports.study import Trials, digest_of
from linelens_contracts import FrameHeader, Outcome
from linelens_contracts.wire import MAX_PAYLOAD_BYTES

_TRUTHS: tuple[Truth, ...] = ("good", "bad")
_REPEAT = re.compile(r"(.+?)(?:[-_ .]\d{1,2}| ?\(\d{1,2}\))")
_LAYOUT = "give it the folders good/BOARD/ and bad/BOARD/, each with one board's pictures"


def show_pictures(
    planner: Planner,
    station: str,
    recipe: str | None,
    root: Path,
    expect: dict[str, Any] | None = None,
) -> Trials:
    """Through the same pipeline as the station's frames."""
    planner.check_has(station, recipe)
    if not recipe and len(recipes := planner.config.stations[station].all_recipes) > 1:
        raise LinelensError(f"say which recipe, with --recipe; {station} has {', '.join(recipes)}")
    plan, pipeline = planner.plan(station, recipe), Pipeline(planner.plugins.inspector)
    if plan.problem:
        raise LinelensError(plan.problem)
    header = FrameHeader(id="qualify", expect=expect or {})
    trials = Trials("pictures", plan.engine, station)
    boards = {truth: _boards(it, plan, trials) for truth, it in _folders(root, trials).items()}
    for step in plan.steps:
        pipeline.load(step)
    for truth, own in boards.items():
        for name, examples in own.items():
            board = Board(name=name, truth=truth, showings=[])
            for example in examples:
                views, was_wrong = _read(example), board.is_wrong
                job = Job.of(header, views, plan.reads_codes)
                board.showings.append(showing := _show(example.id, job, plan, pipeline, trials))
                if board.is_wrong and not was_wrong:
                    caption = f"The {truth} board {name}, {showing.name}: {showing.outcome}"
                    trials.add_picture(caption, next(iter(views.values())))
            trials.boards.append(board)
    return trials


def _folders(root: Path, trials: Trials) -> dict[Truth, Path]:
    if not root.is_dir():
        raise LinelensError(f"{root}: no such folder")
    entries = sorted(it for it in root.iterdir() if it.is_dir() and not it.name.startswith("."))
    found: dict[Truth, Path] = {}
    for truth in _TRUTHS:
        if len(own := [it for it in entries if it.name.casefold() == truth]) != 1:
            raise LinelensError(f"{root.name} needs one folder named {truth}; {_LAYOUT}")
        found[truth] = own[0]
    if others := [it.name for it in entries if it not in found.values()]:
        trials.notes.append(f"Only good/ and bad/ were read, and not {', '.join(others)}.")
    return found


def _boards(folder: Path, plan: Plan, trials: Trials) -> dict[str, list[Example]]:
    views = sorted(filter(None, plan.views))
    boards: dict[str, list[Example]] = defaultdict(list)
    loose = []
    for example in find_examples([folder], views, "grid" if plan.takes_grids else "picture"):
        inner = next(iter(example.files.values())).parent.relative_to(folder)
        (boards[inner.as_posix()] if inner.parts else loose).append(example)
    by_name: dict[str, list[Example]] = defaultdict(list)
    for example in loose:
        by_name[found[1] if (found := _REPEAT.fullmatch(example.id)) else example.id].append(
            example
        )
    # board-1, board-2 and so on are rather boards. a-1, a-2, b-1 and b-2 are showings of two.
    if len(by_name) > 1 and any(len(each) > 1 for each in by_name.values()):
        how = "were taken for one board where their names differ only in a last number"
    else:
        by_name, how = defaultdict(list), "were each taken for a board of its own"
        for example in loose:
            by_name[example.id].append(example)
    if loose:
        trials.notes.append(f"The pictures that lie directly in {folder.name}/ {how}.")
    for name, examples in by_name.items():
        boards[name] += examples
    return boards


def _read(example: Example) -> dict[str, Payload]:
    for file in example.files.values():
        if file.stat().st_size > MAX_PAYLOAD_BYTES:
            raise LinelensError(f"{file} is larger than {MAX_PAYLOAD_BYTES:,} bytes")
    return {view: Payload(file.read_bytes()) for view, file in example.files.items()}


def _show(name: str, job: Job, plan: Plan, pipeline: Pipeline, trials: Trials) -> Showing:
    header = FrameHeader(id="qualify")
    (answers,) = pipeline.run(plan.steps, [job])
    verdicts = [
        make_verdict(it, header, one, 0) for it, one in zip(plan.inspections, answers, strict=True)
    ]
    trials.note_set_up(verdicts)
    worst = max(verdicts, key=lambda verdict: verdict.outcome.severity)
    return Showing(
        name=name,
        outcome=worst.outcome,
        summary="" if worst.outcome is Outcome.PASS else worst.summary or worst.reason,
        digest=digest_of(job.views),
    )
