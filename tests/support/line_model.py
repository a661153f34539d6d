"""What the documented rules say of boards and recipes, with no journal and no queues."""

from dataclasses import dataclass, field

from linelens_contracts import Outcome, worst

FIRST, SITES = "a", {("a", "x"), ("a", "y"), ("b", "u"), ("b", "v")}


@dataclass(eq=False)
class Frame:
    id: str
    serial: str
    place: tuple[str, str]
    attempt: int
    judged: Outcome
    n: int
    decisions: list[Outcome] = field(default_factory=list)
    rank: int = 0
    reworked: bool = False
    reopened: bool = False

    @property
    def outcome(self):
        return [self.judged, *self.decisions][-1]

    @property
    def stands(self):
        return self.reopened or not self.reworked


class Board:
    def __init__(self):
        self.frames, self.entered, self.waiting = [], 0, True

    def since_entering(self, place):
        return [each for each in self.frames[self.entered :] if each.place == place]

    def rank(self, place):
        return max((each.rank for each in self.since_entering(place)), default=0)

    @property
    def against(self):
        return [it.outcome for it in self.frames if it.stands and it.outcome is not Outcome.PASS]

    @property
    def complete(self):
        return all(map(self.since_entering, SITES))

    @property
    def outcome(self):
        return worst([Outcome.PASS if self.complete else Outcome.ERROR, *self.against])

    def enters_with(self, new):
        if not any(each.place[0] == FIRST for each in self.frames):
            return not self.waiting
        again = self.since_entering(new.place) and new.attempt <= self.rank(new.place)
        retake = self.frames[-1].place == new.place and (self.waiting or self.against)
        return again and not retake

    def see(self, new):
        if new.place[0] == FIRST and self.enters_with(new):
            self.entered, self.waiting = len(self.frames), True
        new.rank = max(new.attempt, self.rank(new.place))
        lower = [it for it in self.frames if it.place == new.place and it.rank < new.attempt]
        lower = [each for each in lower if each.stands]
        for old in [each for each in lower if each.id == new.id] or lower:
            old.reworked, old.reopened = True, False
        self.frames.append(new)
        self.waiting &= not self.complete

    def decide(self, frame, decisions):
        is_news = Outcome.FAIL not in (frame.judged, frame.outcome)
        frame.decisions = decisions
        if frame.outcome is not Outcome.FAIL:
            frame.reopened = False
        elif frame.reworked and is_news:
            frame.reopened, frame.rank = True, max(frame.rank, self.rank(frame.place))


@dataclass
class Terms:
    """A recipe, and how often the configuration had been edited; None where that may be either."""

    recipe: str
    edition: int | None
