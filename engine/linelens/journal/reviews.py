"""What operators decided. Each decision is a row beside the verdict, and so is its undoing."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Literal

from linelens.errors import LinelensError
from linelens.journal.opening import connect
from linelens_contracts import Outcome
from linelens_contracts.verdict import Message, Timestamp

Action = Literal["accept", "reject", "undo"]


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


def reviews_in_force(home: Path, station: str | None = None) -> list[Review]:
    """Oldest frame first. Works beside a running engine."""
    if (database := connect(home, writing=False)) is None:
        return []
    query = (
        "SELECT body FROM verdicts WHERE role = 'operator' AND (?1 IS NULL OR station = ?1)"
        " ORDER BY result, id"
    )
    try:
        with closing(database):
            rows = database.execute(query, (station,)).fetchall()
    except sqlite3.Error as error:
        raise LinelensError(f"cannot read the journal in {home}: {error}") from None
    return in_force(Review.model_validate_json(body) for (body,) in rows)
