"""How a station did, against the truth."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from linelens_contracts import Outcome


@dataclass
class Score:
    sent: int = 0
    repeated: int = 0
    """Frames that the camera sent twice."""
    dropped: int = 0
    """Frames that the camera numbered, and never sent."""
    dropped_and_reported: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    escapes: int = 0
    """Bad parts that passed."""
    false_calls: int = 0
    """Good parts that failed."""
    mistakes: list[str] = field(default_factory=list, repr=False)
    """A line on each escape, false call and error."""
    late: int = 0
    decided_twice: int = 0
    named_right: int = 0
    models: Counter[str] = field(default_factory=Counter)
    """Verdicts by the model that decided."""
    latest_model: str = ""
    latest_panel: str = ""
    """What was found on the last panel that failed."""
    latencies_ms: list[float] = field(default_factory=list, repr=False)
    """From when each frame was due to be sent until its result arrived."""
    first_tick: float = field(default=0, repr=False)
    last_tick: float = field(default=0, repr=False)

    @property
    def answered(self) -> int:
        return self.outcomes.total()

    @property
    def unanswered(self) -> int:
        return self.sent - self.answered

    @property
    def losses(self) -> int:
        """Parts of which a controller heard nothing: no result, and no report of a gap."""
        return self.unanswered + self.dropped - self.dropped_and_reported

    @property
    def errors(self) -> int:
        return self.outcomes[Outcome.ERROR]

    @property
    def review_rate(self) -> float:
        return self.outcomes[Outcome.REVIEW] / max(self.answered, 1)

    @property
    def accuracy(self) -> float:
        return self.named_right / max(self.models.total(), 1)

    @property
    def rate(self) -> float:
        elapsed = self.last_tick - self.first_tick
        return (self.answered - 1) / elapsed if elapsed else 0

    @property
    def p50_ms(self) -> float:
        return self.latency_ms(50)

    @property
    def p99_ms(self) -> float:
        return self.latency_ms(99)

    def latency_ms(self, percentile: float) -> float:
        return float(np.percentile(self.latencies_ms, percentile)) if self.latencies_ms else 0
