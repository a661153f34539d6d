"""A frame as the pages show it: its verdicts, its decisions, and whatever pictures are left."""

import time
from pathlib import Path

from pydantic import BaseModel, Field

from linelens.console.live import Live
from linelens.journal.reads import Reader
from linelens.journal.reviews import Case, Review, in_force
from linelens.learning.archive.kept import SHELVES, Kept, kept_label, read_kept
from linelens_contracts import BoardResult, FrameHeader, Outcome, Result, Verdict

_WRITTEN_WITHIN_S = 10
_ANY = (*SHELVES, "small")


class Frame(BaseModel):
    row: int
    result: Result
    verdicts: list[Verdict]
    reviews: list[Review] = Field(description="Oldest first. Their number is the `revision`.")
    in_force: list[Review] = Field(description="Those that stand: one at most an inspection.")
    outcome: Outcome = Field(description="With what operators decided.")
    reason: str
    boards: list[BoardResult] = Field(description="Of a panel, with what operators decided.")
    views: list[str] = Field(description="Those whose pictures are still there.")
    small: bool = Field(description="Only small pictures are kept.")
    picture_is_coming: bool = Field(description="It has none, but one may still be written.")
    no_picture: str | None = Field(description="Why it has none.")


class Records:
    """They wait for the disk, so call them on a thread."""

    def __init__(self, home: Path, live: Live) -> None:
        self._home, self._live = home, live

    def frame(self, journal: Reader, row: int) -> Frame | None:
        if (case := journal.case(row)) is None:
            return None
        held, label = self._live.find(row), kept_label(self._home, row, _ANY)
        views = sorted(held.preview.views if held else label.views if label else ())
        age_s = time.time() - case.verdicts[0].decided_at.timestamp()
        coming = not views and abs(age_s) < _WRITTEN_WITHIN_S
        outcome, reason = case.standing
        return Frame(
            row=row,
            **case._asdict(),
            in_force=in_force(case.reviews),
            outcome=outcome,
            reason=reason,
            boards=case.result_now.panel,
            views=views,
            small=bool(not held and label and any(it > 1 for it in label.scales.values())),
            picture_is_coming=coming,
            no_picture=None if views else "Its picture is not saved yet" if coming else _why(case),
        )

    def pictures(self, row: int) -> Kept | None:
        if held := self._live.find(row):
            verdict = held.preview.verdicts[0]
            header = FrameHeader(id=verdict.frame)
            return Kept(verdict.station, verdict.recipe, header, held.preview.views)
        return read_kept(self._home, row, _ANY)


def _why(case: Case) -> str:
    room = "to stay within [kept] budget_mb"
    if case.result.outcome is Outcome.PASS:
        return (
            f"No picture is kept of this pass. It was deleted {room}, or passes came faster than "
            "their small pictures could be made, or [kept] small_pictures is off"
        )
    if case.result.outcome is Outcome.ERROR:
        return f"No picture is kept of this error. None came, or it was deleted {room}"
    return f"The picture of this frame was deleted, or never saved, {room}"
