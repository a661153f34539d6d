"""What operators decided. Each decision is a row beside the verdict, and so is its undoing."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from linelens.journal.opening import reading
from linelens_contracts import Outcome, Result, Verdict
from linelens_contracts.verdict import Message, Timestamp

Action = Literal["accept", "reject", "undo"]
_REASONS = {"accept": "accepted", "reject": "rejected"}


class Review(Message):
    """One operator's word on one inspection of one frame."""

    result: int
    """The frame's row in `results`."""
    station: str
    inspection: str
    action: Action
    outcome: Outcome
    """Pass if accepted, fail if rejected, and after an undo the verdict's own."""
    label: str | None = None
    """What the part or patch truly is, if the operator said so."""
    text: str | None = None
    """What the marking truly reads, with `|` between lines, if the operator said so."""
    by: str
    at: Timestamp


def in_force(history: Iterable[Review]) -> list[Review]:
    """The last word on each inspection of each frame, unless that was an undo."""
    last = {(review.result, review.inspection): review for review in history}
    return [review for review in last.values() if review.action != "undo"]


class Case(NamedTuple):
    """A frame's result and verdicts, and all that operators have said of them, oldest first."""

    result: Result
    verdicts: list[Verdict]
    reviews: list[Review]

    @classmethod
    def read(cls, database: sqlite3.Connection, result: int) -> "Case | None":
        query = "SELECT role, body FROM verdicts WHERE result = ? ORDER BY id"
        rows = database.execute(query, (result,)).fetchall()
        verdicts = [Verdict.model_validate_json(body) for role, body in rows if role == "decision"]
        reviews = [Review.model_validate_json(body) for role, body in rows if role == "operator"]
        found = database.execute("SELECT body FROM results WHERE id = ?", (result,)).fetchone()
        if not (found and verdicts):
            return None
        return cls(Result.model_validate_json(found[0]), verdicts, reviews)

    @property
    def standing(self) -> tuple[Outcome, str]:
        """The frame's outcome and reason now. A decision replaces only its own inspection's."""
        if not (decided := in_force(self.reviews)):
            return self.result.outcome, self.result.reason
        words = {each.inspection: (each.outcome, _REASONS[each.action]) for each in decided}
        others = [(it.outcome, it.reason) for it in self.verdicts if it.inspection not in words]
        return max([*words.values(), *others], key=lambda each: each[0].severity)


def read_case(home: Path, result: int) -> Case | None:
    with reading(home) as database:
        return Case.read(database, result) if database else None


def reviews_in_force(home: Path, station: str | None = None) -> list[Review]:
    """Oldest frame first. Works beside a running engine."""
    query = (
        "SELECT body FROM verdicts WHERE role = 'operator' AND (?1 IS NULL OR station = ?1)"
        " ORDER BY +result, id"
    )
    with reading(home) as database:
        rows = database.execute(query, (station,)).fetchall() if database else []
    return in_force(Review.model_validate_json(body) for (body,) in rows)
