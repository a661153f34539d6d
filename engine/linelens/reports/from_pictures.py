"""A study on files: `good/BOARD/` and `bad/BOARD/` each hold one board's pictures."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from linelens.base.errors import LinelensError
from linelens.data.datasets import Example, find_examples, unread_pictures
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.plans import Plan, Planner
from linelens.inspection.verdicts import make_verdict
from linelens.reports.agreement import Board, Truth
from linelens.reports.study import Trials, digest_of
from linelens_contracts import FrameHeader
from linelens_contracts.wire import MAX_PAYLOAD_BYTES

_TRUTHS: tuple[Truth, ...] = ("good", "bad")
_REPEAT = re.compile(r"(.+?)(?:[-_ .]| ?\()(\d{1,2})\)?")
_MOST_TURNS = 10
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
                job = Job.of(header, views := _read(example), plan.reads_codes)
                (answers,) = pipeline.run(plan.steps, [job])
                pairs = zip(plan.inspections, answers, strict=True)
                verdicts = [make_verdict(it, header, answer, 0) for it, answer in pairs]
                trials.add_showing(board, example.id, verdicts, digest_of(views), views)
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
    loose: list[Example] = []
    examples = find_examples([folder], views, "grid" if plan.takes_grids else "picture")
    if unread := unread_pictures(folder):  # The board that would have escaped may be among them.
        trials.doubts.append(
            f"{len(unread)} of the pictures in {folder.name}/, such as "
            f"{unread[0].relative_to(folder)}, cannot be read. Save them as JPEG or PNG."
        )
    for example in examples:
        inner = next(iter(example.files.values())).parent.relative_to(folder)
        (boards[inner.as_posix()] if inner.parts else loose).append(example)
    if loose:
        by_name = _as_repeats(loose)
        how = "were taken for one board where their names differ only in a last number"
        how = how if by_name else "were each taken for a board of its own"
        trials.notes.append(f"The pictures that lie directly in {folder.name}/ {how}.")
        for example in loose:
            boards[by_name.get(example.id, example.id)].append(example)
    return boards


def _as_repeats(examples: list[Example]) -> dict[str, str]:
    """Each one's board, if they are a-1, a-2, b-1, b-2 and so on. board-1, board-2 are not."""
    found = [it for example in examples if (it := _REPEAT.fullmatch(example.id))]
    turns: dict[str, set[int]] = defaultdict(set)
    for each in found:
        turns[each[1]].add(int(each[2]))
    counts = [len(it) for it in turns.values()]
    in_turn = all(
        max(it) - min(it) < len(it) <= _MOST_TURNS and min(it) <= 1 for it in turns.values()
    )
    if len(found) < len(examples) or len(counts) < 2 or min(counts) < 2 or not in_turn:
        return {}
    return {each[0]: each[1] for each in found}


def _read(example: Example) -> dict[str, Payload]:
    for file in example.files.values():
        if file.stat().st_size > MAX_PAYLOAD_BYTES:
            raise LinelensError(f"{file} is larger than {MAX_PAYLOAD_BYTES:,} bytes")
    return {view: Payload(file.read_bytes()) for view, file in example.files.items()}
