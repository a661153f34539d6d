"""What is known of how a candidate does: its replays, in the light of operators' decisions."""

from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter
from xxhash import xxh3_64_hexdigest

from linelens.journal.reads import read_case, reviews_in_force
from linelens.journal.reviews import Review
from linelens.learning.line import Line, learning_folder, write_whole
from linelens_contracts import ModelRef, Outcome, Verdict

Key = tuple[int, str]
"""A result's row, and an inspection."""
Outcomes = dict[Key, tuple[Outcome, Outcome]]
"""What the active model says, and what the candidate does."""

STOPPED = (Outcome.FAIL, Outcome.REVIEW)
_Stored = TypeAdapter(list[tuple[Key, tuple[Outcome, Outcome]]])


def is_escape(before: Outcome, review: Review | None) -> bool:
    """Whether to pass this frame is to let a caught defect through. Doubt alone is no defect."""
    return before in STOPPED and (review.outcome if review else before) is Outcome.FAIL


def reviews_by_key(home: Path) -> dict[Key, Review]:
    return {(review.result, review.inspection): review for review in reviews_in_force(home)}


def decisions(home: Path, row: int) -> dict[str, Verdict]:
    """The engine's verdicts on one frame, by inspection."""
    case = read_case(home, row)
    return {verdict.inspection: verdict for verdict in case.verdicts} if case else {}


class Replayed:
    """A candidate's replays. They hold only against one active version, under one configuration."""

    def __init__(self, line: Line, model: ModelRef) -> None:
        active = line.planner.registry.find(model.name).ref.sha256
        stations = sorted({place.station for place in line.users.get(model.name, ())})
        terms = active + "".join(line.config.stations[it].model_dump_json() for it in stations)
        name = f"{model.sha256}-{xxh3_64_hexdigest(terms.encode())}.json"
        self._path = learning_folder(line.home) / "replays" / name

    def read(self) -> Outcomes:
        with suppress(OSError, ValueError):  # The frames are replayed again.
            return dict(_Stored.validate_json(self._path.read_bytes()))
        return {}

    def add(self, pairs: Outcomes) -> None:
        if pairs:
            write_whole(self._path, _Stored.dump_json([*(self.read() | pairs).items()]).decode())
