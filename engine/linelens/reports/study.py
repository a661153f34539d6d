"""A study's record: what was tried, on which boards, and what that shows."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel

from linelens.base.changes import note_change
from linelens.base.errors import LinelensError
from linelens.base.files import write_atomically
from linelens.inspection.jobs import Payload
from linelens.reports.agreement import Board, Figures, Limits, Showing, figures
from linelens.reports.printing import inline_pictures, render
from linelens_contracts import ModelRef, Outcome, Verdict

FOLDER = "qualifications"
_MOST_PICTURES = 24


class Tried(BaseModel, frozen=True):
    """One inspection, as it was set up."""

    recipe: str
    inspection: str
    inspector: str
    model: ModelRef | None
    settings: dict[str, Any] | None
    files: dict[str, str] | None

    @classmethod
    def of(cls, verdict: Verdict) -> "Tried":
        return cls(**{key: getattr(verdict, key) for key in cls.model_fields})


class Heading(BaseModel):
    at: AwareDatetime
    by: str
    engine: str
    station: str
    recipe: str
    figures: Figures


class Study(Heading):
    source: Literal["pictures", "line"]
    confidence: float
    tried: list[Tried]
    expects: dict[str, list[dict[str, Any]]]
    """By inspection."""
    notes: list[str]
    boards: list[Board]


@dataclass
class Trials:
    """What either way of showing boards gathers."""

    source: Literal["pictures", "line"]
    engine: str
    station: str
    boards: list[Board] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    tried: list[Tried] = field(default_factory=list)
    expects: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    pictures: dict[str, str] = field(default_factory=dict)
    """Of showings that went wrong, by caption."""

    def add_showing(
        self,
        board: Board,
        name: str,
        verdicts: Sequence[Verdict],
        digest: str | None,
        views: Mapping[str, Payload],
        scales: Mapping[str, float] | None = None,
    ) -> None:
        """The worst of `verdicts` counts. `views` are the pictures of its frame."""
        worst, was_wrong = worst_of(verdicts), board.is_wrong
        summary = "" if worst.outcome is Outcome.PASS else worst.summary or worst.reason
        showing = Showing(name=name, outcome=worst.outcome, summary=summary, digest=digest)
        board.showings.append(showing)
        if board.is_wrong and not was_wrong and len(self.pictures) < _MOST_PICTURES:
            for picture in inline_pictures(views, scales or {}, [worst])[:1]:
                self.pictures[f"The {board.truth} board {board.name}: {worst.outcome}"] = picture
        for verdict in verdicts:
            if (tried := Tried.of(verdict)) not in self.tried:
                self.tried.append(tried)
            known = self.expects.setdefault(verdict.inspection, [])
            if verdict.expect and verdict.expect not in known:
                known.append(verdict.expect)

    def concluded(self, by: str, limits: Limits) -> Study:
        boards, repeats = _independent(self.boards)
        notes, doubts = self.notes + repeats, list(self.doubts)
        recipes = list(dict.fromkeys(each.recipe for each in self.tried))
        if len(recipes) > 1 or len(self.tried) > len(self.expects):
            doubts.append("The recipe, a model or a setting changed during the study.")
        return Study(
            at=datetime.now(UTC),
            by=by,
            engine=self.engine,
            station=self.station,
            recipe=", ".join(recipes),
            figures=figures(boards, limits, doubts),
            source=self.source,
            confidence=limits.confidence,
            tried=self.tried,
            expects=self.expects,
            notes=notes,
            boards=boards,
        )


def keep(trials: Trials, home: Path, by: str, limits: Limits) -> tuple[Study, Path]:
    """Concludes it, and returns it with its report. Every study is kept, however it came out."""
    study = trials.concluded(by, limits)
    report = home / FOLDER / f"{study.at:%Y%m%d-%H%M%S-%f}.html"
    page = render("qualification", study=study, pictures=trials.pictures)
    write_atomically(report, page.encode(), 0o666)
    write_atomically(report.with_suffix(".json"), study.model_dump_json().encode(), 0o666)
    said = f"{study.station} on {study.recipe}: {study.figures.conclusion} (study {report.stem})"
    note_change(home, by, "qualify", said)
    return study, report


def kept_studies(home: Path, most: int) -> dict[str, Heading]:
    """By name, newest first."""
    found = {}
    for path in sorted((home / FOLDER).glob("*.json"), reverse=True)[:most]:
        with suppress(OSError, ValueError):
            found[path.stem] = Heading.model_validate_json(path.read_bytes())
    return found


def worst_of(verdicts: Sequence[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.outcome.severity)


def digest_of(views: Mapping[str, Payload]) -> str:
    """For a frame of one picture, its file's SHA-256."""
    digest = hashlib.sha256()
    for view in sorted(views):
        digest.update(views[view].data)
    return digest.hexdigest()


def _independent(boards: Sequence[Board]) -> tuple[list[Board], list[str]]:
    """The same bytes again are no new showing, and boards that share a picture are one board."""
    first_with: dict[str, int] = {}
    joined_to = list(range(len(boards)))

    def root(number: int) -> int:
        while joined_to[number] != number:
            joined_to[number] = number = joined_to[joined_to[number]]
        return number

    for number, board in enumerate(boards):
        for digest in filter(None, (it.digest for it in board.showings)):
            if (
                other := boards[first := first_with.setdefault(digest, number)]
            ).truth != board.truth:
                raise LinelensError(
                    f"the {other.truth} board {other.name} and the {board.truth} board "
                    f"{board.name} have the very same picture"
                )
            joined_to[root(number)] = root(first)
    groups: dict[int, list[Board]] = defaultdict(list)
    for number, board in enumerate(boards):
        groups[root(number)].append(board)
    merged, repeats = [], 0
    for group in groups.values():
        distinct: dict[object, Showing] = {}
        for number, it in enumerate(showings := [it for each in group for it in each.showings]):
            # Of two verdicts on the same bytes, one that differs must not be lost.
            distinct.setdefault((it.digest or number, it.outcome), it)
        repeats += len(showings) - len(distinct)
        name = " = ".join(it.name for it in group)
        merged.append(Board(name=name, truth=group[0].truth, showings=[*distinct.values()]))
    notes = [f"{repeats} of the showings had the very bytes of another, and do not count."]
    joined = [f"Boards that share a picture count as one, so {len(boards)} count as {len(merged)}."]
    return merged, notes * bool(repeats) + joined * (len(merged) < len(boards))
