"""What speaks against a promotion: defects that the candidate lets through."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.journal.opening import FILE_NAME, reading
from linelens.journal.reviews import Review, reviews_in_force
from linelens.learning.line import learning_folder, write_whole
from linelens.models.registry import Registry
from linelens_contracts import ModelRef, Outcome, Verdict

Key = tuple[int, str]
"""A result's row, and an inspection."""
Waved = dict[Key, Outcome]
"""What a candidate passed though it was stopped, with the outcome that stopped it."""

STOPPED = (Outcome.FAIL, Outcome.REVIEW)
SHADOW_PAIRS = """
    FROM verdicts s JOIN verdicts d
        ON d.result = s.result AND d.inspection = s.inspection AND d.role = 'decision'
    WHERE s.role = 'shadow' AND instr(CAST(s.body AS TEXT), :sha256)
"""


def promotion_warning(home: Path, model: ModelRef) -> str | None:
    """From its time as a shadow and from replays, in the light of the reviews now in force."""
    if Registry(home).record(model.name).active == model.version:
        return None
    if not (waved := _replayed(home, model) | _shadowed(home, model)):
        return None
    reviews = reviews_by_key(home)
    escapes = [key for key, was in waved.items() if is_escape(was, reviews.get(key))]
    if not escapes:
        return None
    rejected = sum(key in reviews for key in escapes)
    return (
        f"{model} lets through {len(escapes)} of the frames that the active model caught "
        f"({rejected} rejected by an operator, {len(escapes) - rejected} failed and not reviewed)"
    )


def is_escape(before: Outcome, review: Review | None) -> bool:
    """Whether to pass this frame is to let a caught defect through. Doubt alone is no defect."""
    return before in STOPPED and (review.outcome if review else before) is Outcome.FAIL


def reviews_by_key(home: Path) -> dict[Key, Review]:
    return {(review.result, review.inspection): review for review in reviews_in_force(home)}


def reviewed_rows(home: Path) -> set[int]:
    """Quick, and so with those whose review was undone."""
    with journal(home) as database:
        query = "SELECT DISTINCT result FROM verdicts WHERE role = 'operator'"
        return {row for (row,) in database.execute(query)}


def note_replay(home: Path, model: ModelRef, waved: Mapping[Key, Outcome]) -> None:
    if waved:
        rows = [(*key, was) for key, was in (_replayed(home, model) | dict(waved)).items()]
        write_whole(_replay_file(home, model), json.dumps(rows))


@contextmanager
def journal(home: Path) -> Iterator[sqlite3.Connection]:
    with reading(home) as database:
        if database is None:
            raise LinelensError(f"{home} has no journal yet: `linelens run` on it first")
        yield database


def decisions(database: sqlite3.Connection, row: int) -> dict[str, Verdict]:
    """Of one frame, by inspection."""
    query = "SELECT inspection, body FROM verdicts WHERE result = ? AND role = 'decision'"
    return {name: Verdict.model_validate_json(it) for name, it in database.execute(query, (row,))}


def _shadowed(home: Path, model: ModelRef) -> Waved:
    changes = Registry(home).record(model.name).changes_of(model.version)
    if all(each.action != "shadow" for each in changes) or not (home / FILE_NAME).exists():
        return {}
    query = f"SELECT s.result, s.inspection, d.outcome {SHADOW_PAIRS}"
    query += " AND s.outcome = 'pass' AND d.outcome IN ('fail', 'review')"
    with journal(home) as database:
        return _waved(database.execute(query, {"sha256": model.sha256}))


def _replayed(home: Path, model: ModelRef) -> Waved:
    try:
        return _waved(json.loads(_replay_file(home, model).read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise LinelensError(f"cannot read {_replay_file(home, model)}: {error}") from None


def _waved(rows: Iterable[tuple[int, str, str]]) -> Waved:
    return {(row, inspection): Outcome(was) for row, inspection, was in rows}


def _replay_file(home: Path, model: ModelRef) -> Path:
    return learning_folder(home) / "replays" / f"{model.sha256}.json"
