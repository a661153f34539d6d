"""One place on a board at one station: its frames, and which of them still count."""

from operator import not_
from typing import Literal

from pydantic import BaseModel, Field

from linelens.inspection.boards import panel_of
from linelens_contracts import BoardResult, Disposition, Outcome, SiteSummary, worst
from linelens_contracts.spelling import canonical

_MOST_FRAMES = 32
_CALLS = {Outcome.FAIL, Outcome.REVIEW}
NO_VISIT = -1
"""Of a frame that is no evidence for a pass, since it may be from before the board entered."""


class SiteFrame(BaseModel):
    frame: str
    n: int
    """Its result's; or 0 for frames that cannot be told apart, and so cannot be overruled."""
    attempt: int
    rank: int
    """Only an attempt above this replaces it: its own, or a higher one that came before it."""
    visit: int
    """How often the board had entered its route again."""
    judged: Outcome
    """By the engine."""
    outcome: Outcome
    reason: str
    by: str = ""
    revision: int = 0
    replaced: bool = False
    reopened: bool = False
    """An operator found a defect in it after it was replaced."""
    board: int = Field(default=0, exclude_if=not_)
    panel: str = Field(default="", exclude_if=not_)
    boards: list[BoardResult] = Field(default_factory=list, exclude_if=not_)

    @property
    def stands(self) -> bool:
        return self.reopened or not self.replaced


class Site(BaseModel):
    format: Literal[4]
    station: str
    name: str
    anonymous: bool = False
    """One of several frames that do not say where they are. Its name is the frame's id."""
    first_attempt: int
    first_outcome: Outcome
    challenge: bool = False
    frames: list[SiteFrame] = []
    heard: list[tuple[str, int]] = []
    """The last frames and their `n`, since another engine's verdicts come more than once."""
    count: int = 0
    """The most sites that its station was said to have, in this visit."""
    names: list[str] = []
    """The sites that were named in this visit, where no other site of the station has them."""

    # The board as of this site's last frame. The site with the highest `order` has it as it is.
    order: int = 0
    serial: str = ""
    visit: int = 0
    entered_at: float = 0

    @property
    def key(self) -> str:
        return canonical(self.name)

    def of_visit(self, visit: int) -> list[SiteFrame]:
        return [each for each in self.frames if each.visit == visit]

    def rank(self, visit: int) -> int:
        return max((each.rank for each in self.of_visit(visit)), default=0)

    def add(self, new: SiteFrame, visit: int) -> None:
        if new.attempt < self.first_attempt:
            self.first_attempt, self.first_outcome = new.attempt, new.judged
        elif new.attempt == self.first_attempt:
            self.first_outcome = worst([self.first_outcome, new.judged])
        for old in self._replaced_by(new):
            if new.visit == visit or old.visit != visit:
                old.replaced, old.reopened = True, False
        self.heard = [*self.heard[-_MOST_FRAMES:], (new.frame, new.n)]
        self._append(new)

    def rule(self, told: Disposition, visit: int) -> bool:
        """Take account of an operator's decision. False if it is no news."""
        frame = next((each for each in self.frames if each.n == told.n), None)
        if frame is None:
            frame = SiteFrame(
                **told.model_dump(include={"frame", "n", "attempt", "reason"}),
                rank=told.attempt,
                visit=NO_VISIT,
                judged=Outcome.FAIL,
                outcome=Outcome.FAIL,
                replaced=any(each.attempt > told.attempt for each in self.frames),
            )
            self._append(frame)
        elif frame.revision >= told.revision:
            return False
        # To confirm a fail says nothing against the rework that followed it.
        is_new_defect = Outcome.FAIL not in (frame.judged, frame.outcome)
        if frame.replaced and told.outcome is not Outcome.FAIL:
            frame.reopened = False
        elif frame.replaced and is_new_defect:
            frame.reopened, frame.rank = True, max(frame.rank, self.rank(visit))
        frame.outcome, frame.reason = told.outcome, told.reason
        frame.by, frame.revision, frame.boards = told.by, told.revision, told.panel
        return True

    def deciding(self, visit: int) -> SiteFrame | None:
        """The worst that stands. None if it has only passes from before `visit`."""
        return max(
            self._counting(visit), key=lambda it: (it.outcome.severity, bool(it.by)), default=None
        )

    def summarise(self, visit: int) -> SiteSummary | None:
        if (frame := self.deciding(visit)) is None:
            return None
        firsts = (each.outcome for each in self.frames if self._was_first(each))
        return SiteSummary(
            **frame.model_dump(
                include={"frame", "attempt", "outcome", "reason", "by", "board", "panel"}
            ),
            station=self.station,
            site=self.name,
            first_outcome=worst([self.first_outcome, *firsts]),
            boards=self._boards(visit),
        )

    def _counting(self, visit: int) -> list[SiteFrame]:
        return [
            each
            for each in self.frames
            if each.stands and (each.visit == visit or each.outcome is not Outcome.PASS)
        ]

    def _boards(self, visit: int) -> list[BoardResult]:
        """The worst of each place. Frames that count the boards differently tell nothing apart."""
        frames = self._counting(visit)
        return panel_of(frames) if len({len(it.boards) for it in frames} - {0}) == 1 else []

    def _was_first(self, frame: SiteFrame) -> bool:
        return frame.attempt == self.first_attempt

    def _replaced_by(self, new: SiteFrame) -> list[SiteFrame]:
        """A retake under a frame's own id shows what that frame showed, and nothing else."""
        lower = [each for each in self.frames if each.stands and each.rank < new.attempt]
        if retaken := [each for each in lower if each.frame == new.frame and each.n]:
            return retaken
        return lower if self.name else [each for each in lower if self._is_covered(each, new)]

    def _is_covered(self, old: SiteFrame, new: SiteFrame) -> bool:
        """Frames with no site that contradict each other may show different places.

        Then it takes as many frames of the new attempt to have seen them all.
        """
        beside = [
            it
            for it in self.of_visit(old.visit)
            if (it.attempt, it.rank) == (old.attempt, old.rank)
        ]
        judged = {each.judged for each in beside}
        if not (Outcome.PASS in judged and judged & _CALLS):
            return True
        again = {each.frame for each in self.of_visit(new.visit) if each.attempt == new.attempt}
        return len(again | {new.frame}) >= len({each.frame for each in beside})

    def _append(self, new: SiteFrame) -> None:
        """When it is full, what cannot fail the board goes first. The rest is merged."""
        if len(frames := self.frames) >= _MOST_FRAMES:
            idle = [each for each in frames if not each.stands or each.outcome is Outcome.PASS]
            if len(idle) > 1:  # The last may be the site's evidence.
                gone = idle[0]
            else:
                pair = [each for each in frames if each not in idle][:2]
                gone, kept = sorted(pair, key=lambda each: each.outcome.severity)
                kept.boards = []
                kept.n, kept.rank = 0, max(gone.rank, kept.rank)
            frames.remove(gone)
        frames.append(new)
