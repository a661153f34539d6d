"""A study on boards that were run through the station itself, which the journal knows by serial."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.journal.reads import Reader, reading
from linelens.learning.archive.kept import ALL_SHELVES, read_kept
from linelens.reports.agreement import Board, Truth
from linelens.reports.study import Trials, digest_of, worst_of
from linelens_contracts import Outcome, Verdict
from linelens_contracts.spelling import canonical

_Frame = tuple[int, list[Verdict]]
_MOST_NAMED = 10


def recall_boards(
    home: Path, station: str, good: Sequence[str], bad: Sequence[str], since: datetime | None
) -> Trials:
    """What the inspectors said counts, and not what an operator then decided."""
    truths: dict[str, tuple[str, Truth]] = {canonical(it): (it, "good") for it in good}
    if both := [it for it in bad if canonical(it) in truths]:
        raise LinelensError(f"{both[0]} is given as both good and bad")
    truths |= {canonical(it): (it, "bad") for it in bad}
    if "" in truths or not (good and bad):
        raise LinelensError("give the serials of both good and bad boards")
    trials, unseen = Trials("line", "", station), []
    with reading(home) as journal:
        for serial, truth in truths.values():
            if frames := _frames(journal, station, serial, since):
                trials.boards.append(_board(home, serial, truth, frames, trials))
            else:
                unseen.append(serial)
    if unseen:
        named = ", ".join(unseen[:_MOST_NAMED]) + " and others" * (len(unseen) > _MOST_NAMED)
        raise LinelensError(f"{station} has no frame of {named}{' since then' if since else ''}")
    if since:
        trials.notes.append(f"Frames count from {since.astimezone():%Y-%m-%d %H:%M %Z}.")
    if unknown := sum(not it.digest for board in trials.boards for it in board.showings):
        trials.notes.append(
            f"No picture is kept of {unknown} of the showings, so they could not be checked for "
            "being the same picture as another."
        )
    return trials


def _frames(journal: Reader, station: str, serial: str, since: datetime | None) -> list[_Frame]:
    frames = (
        (row, [_of_board(Verdict.model_validate_json(body), serial) for body in bodies])
        for row, bodies, _ in journal.bodies(station, serial)
    )
    return [it for it in frames if not since or it[1][0].decided_at >= since.astimezone()]


def _of_board(verdict: Verdict, serial: str) -> Verdict:
    """A bad board is not found because another of its panel failed."""
    for board in verdict.boards:
        if canonical(board.serial) == canonical(serial):
            outcome = Outcome.ERROR if board.skipped else board.outcome
            return verdict.model_copy(update={"outcome": outcome, "summary": board.reason})
    return verdict


def _board(home: Path, serial: str, truth: Truth, frames: list[_Frame], trials: Trials) -> Board:
    """A board that takes several frames has been shown once when each of its sites has one."""
    by_site: dict[str, list[_Frame]] = defaultdict(list)
    for row, verdicts in frames:
        by_site[canonical(verdicts[0].site)].append((row, verdicts))
        trials.engine = verdicts[0].engine
    if len({len(each) for each in by_site.values()}) > 1:
        trials.doubts.append(f"The sites of {serial} were not all shown equally often.")
    board = Board(name=serial, truth=truth, showings=[])
    for turn in zip(*by_site.values(), strict=False):
        kept = [read_kept(home, row, ALL_SHELVES[::-1]) for row, _ in turn]
        verdicts = [verdict for _, own in turn for verdict in own]
        worst, digest = worst_of(verdicts), None
        if all(kept):  # The boards of a panel share its picture, and are still boards of their own.
            digest = "".join(digest_of(it.views) for it in kept if it)
            digest += canonical(serial) if worst.boards else ""
        shown = next(it for it, (_, own) in zip(kept, turn, strict=True) if worst in own)
        name = f"{worst.decided_at.astimezone():%Y-%m-%d %H:%M:%S}"
        views, scales = (shown.views, shown.scales) if shown else ({}, {})
        trials.add_showing(board, name, verdicts, digest, views, scales)
    return board
