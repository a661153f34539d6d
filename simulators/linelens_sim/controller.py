"""A simulated line controller: subscribes as a real one does, and scores against the truth."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from linelens.client import Received, Subscription
from linelens.sdk import LinelensError, named_class
from linelens_contracts import DEFAULT_PREFIX, Outcome, Result, Topics, Verdict


class Truth(NamedTuple):
    station: str
    frame: str
    label: str
    good: bool
    due_tick: float


@dataclass
class Score:
    sent: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    escapes: int = 0
    """Bad parts that passed."""
    false_calls: int = 0
    """Good parts that failed."""
    late: int = 0
    decided_twice: int = 0
    named_right: int = 0
    models: Counter[str] = field(default_factory=Counter)
    """Verdicts by the model that decided."""
    latest_model: str = ""
    latencies_ms: list[float] = field(default_factory=list)
    """From when each frame was due to be sent until its result arrived."""
    first_tick: float = 0
    last_tick: float = 0

    @property
    def answered(self) -> int:
        return self.outcomes.total()

    @property
    def unanswered(self) -> int:
        return self.sent - self.answered

    @property
    def accuracy(self) -> float:
        return self.named_right / max(self.models.total(), 1)

    @property
    def rate(self) -> float:
        return (self.answered - 1) / (self.last_tick - self.first_tick) if self.answered > 1 else 0

    def latency_ms(self, percentile: float) -> float:
        return float(np.percentile(self.latencies_ms, percentile)) if self.latencies_ms else 0


class Controller:
    """Cameras may `announce` from their own threads; the rest belongs to one thread."""

    def __init__(self, url: str, prefix: str = DEFAULT_PREFIX) -> None:
        self.scores: dict[str, Score] = defaultdict(Score)
        self._topics = topics = Topics(prefix)
        self._truths: dict[tuple[str, str], Truth] = {}
        self._heard: dict[tuple[str, str, str | None], bytes] = {}
        filters = [topics.verdicts("+", "+"), topics.results("+"), topics.late("+")]
        self._subscription = Subscription(url, filters)
        if not self._subscription.wait_until_connected(30):
            self.close()
            raise LinelensError(f"cannot reach {self._subscription.broker}")

    def announce(self, truth: Truth) -> None:
        self._truths[truth.station, truth.frame] = truth
        self.scores[truth.station].sent += 1

    def listen(self, seconds: float) -> None:
        """Score what has come, and what comes in that time."""
        until = time.monotonic() + seconds
        while received := self._subscription.get(max(0, until - time.monotonic())):
            self._score(received)

    def settle(self, timeout_s: float = 5) -> None:
        """Listen until every frame has its result, or for that long."""
        until = time.monotonic() + timeout_s
        self.listen(0)
        while any(s.unanswered for s in list(self.scores.values())) and time.monotonic() < until:
            self.listen(0.02)

    def close(self) -> None:
        self._subscription.close()

    def _score(self, received: Received) -> None:
        kind, station, *inspection = received.topic[len(self._topics.prefix) + 1 :].split("/")
        message = (Verdict if inspection else Result).model_validate_json(received.payload)
        if (truth := self._truths.get((station, message.frame))) is None:
            return
        score, key = self.scores[station], (station, message.frame, next(iter(inspection), None))
        if key in self._heard:  # An identical repeat is allowed.
            score.decided_twice += self._heard[key] != received.payload
            return
        self._heard[key] = received.payload
        if isinstance(message, Verdict):
            score.latest_model = str(message.model or message.inspector)
            score.models[score.latest_model] += 1
            score.named_right += named_class(message) == truth.label
            return
        score.outcomes[message.outcome] += 1
        score.reasons[message.reason] += 1
        score.escapes += message.outcome is Outcome.PASS and not truth.good
        score.false_calls += message.outcome is Outcome.FAIL and truth.good
        score.late += kind == "late"
        score.latencies_ms.append((received.tick - truth.due_tick) * 1000)
        score.first_tick, score.last_tick = score.first_tick or received.tick, received.tick
