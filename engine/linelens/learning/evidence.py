"""What speaks against a promotion: defects that the candidate lets through."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from linelens.base.errors import LinelensError
from linelens.journal.opening import FILE_NAME
from linelens.journal.reads import read_case, reading, reviews_in_force
from linelens.journal.reviews import Review
from linelens.learning.line import learning_folder, write_whole
from linelens.models.registry import Registry
from linelens_contracts import ModelRef, Outcome, Verdict

Key = tuple[int, str]
"""A result's row, and an inspection."""
Waved = dict[Key, Outcome]
"""What a candidate passed though it was stopped, with the outcome that stopped it."""

STOPPED = (Outcome.FAIL, Outcome.REVIEW)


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


def note_replay(home: Path, model: ModelRef, waved: Mapping[Key, Outcome]) -> None:
    if waved:
        rows = [(*key, was) for key, was in (_replayed(home, model) | dict(waved)).items()]
        write_whole(_replay_file(home, model), json.dumps(rows))


def decisions(home: Path, row: int) -> dict[str, Verdict]:
    """The engine's verdicts on one frame, by inspection."""
    case = read_case(home, row)
    return {verdict.inspection: verdict for verdict in case.verdicts} if case else {}


def _shadowed(home: Path, model: ModelRef) -> Waved:
    changes = Registry(home).record(model.name).changes_of(model.version)
    if all(each.action != "shadow" for each in changes) or not (home / FILE_NAME).exists():
        return {}
    with reading(home) as journal:
        pairs = journal.shadow_pairs(model.sha256, waved=True)
        return {(each.row, each.given.inspection): each.given.outcome for each in pairs}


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
