"""A simulated line controller: subscribes as a real one does, and scores against the truth."""

import time
from collections import defaultdict
from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic import ValidationError

from linelens.client import Broker, Received, Subscription
from linelens.sdk import LinelensError, named_class
from linelens_contracts import DEFAULT_PREFIX, Outcome, Result, Topics, Verdict
from linelens_sim.score import Score

__all__ = ["Controller", "Fate", "Score", "Truth"]

Fate = Literal["sent", "lost", "repeated"]


class Truth(NamedTuple):
    station: str
    frame: str
    label: str
    good: bool
    due_tick: float
    seq: int = 0
    fate: Fate = "sent"


class Controller:
    """Cameras may `announce` from their own threads; the rest belongs to one thread."""

    def __init__(self, url: str | Broker, prefix: str = DEFAULT_PREFIX) -> None:
        self.scores: dict[str, Score] = defaultdict(Score)
        self._topics = topics = Topics(prefix)
        self._truths: dict[tuple[str, str], Truth] = {}
        self._unreported: dict[str, set[int]] = defaultdict(set)
        self._heard: dict[tuple[str, str, str | None], int] = {}
        filters = [topics.verdicts("+", "+"), topics.results("+"), topics.late("+")]
        self._subscription = Subscription(url, filters)
        if not self._subscription.wait_until_connected(30):
            self.close()
            raise LinelensError(f"cannot reach {self._subscription.broker}")

    def announce(self, truth: Truth) -> None:
        score = self.scores[truth.station]
        if truth.fate == "lost":
            self._unreported[truth.station].add(truth.seq)
            score.dropped += 1
        else:
            self._truths[truth.station, truth.frame] = truth
            score.sent += 1
            score.repeated += truth.fate == "repeated"

    def listen(self, seconds: float) -> None:
        """Score what has come, and what comes in that time."""
        until = time.monotonic() + seconds
        while received := self._subscription.get(max(0, until - time.monotonic())):
            with suppress(ValidationError):  # Someone else's message on a shared broker.
                self._score(received)

    def settle(self, timeout_s: float = 5) -> None:
        """Listen until every frame is accounted for, or none more has been for that long."""
        self.listen(0)
        before, until = None, 0.0
        while awaited := sum(score.losses for score in list(self.scores.values())):
            if awaited != before:
                before, until = awaited, time.monotonic() + timeout_s
            elif time.monotonic() > until:
                break
            self.listen(0.02)

    def close(self) -> None:
        self._subscription.close()

    def _score(self, received: Received) -> None:
        kind, station, *inspection = received.topic[len(self._topics.prefix) + 1 :].split("/")
        message = (Verdict if inspection else Result).model_validate_json(received.payload)
        if (truth := self._truths.get((station, message.frame))) is None:
            if isinstance(message, Verdict) and message.reason == "missed":
                self._score_gap(message)
            return
        score, key = self.scores[station], (station, message.frame, next(iter(inspection), None))
        if key in self._heard:  # An identical repeat is allowed.
            score.decided_twice += self._heard[key] != hash(received.payload)
            return
        self._heard[key] = hash(received.payload)
        if isinstance(message, Verdict):
            score.latest_model = str(message.model or message.inspector)
            score.models[score.latest_model] += 1
            if message.boards and message.outcome is Outcome.FAIL:
                score.latest_panel = message.summary
            score.named_right += named_class(message) == truth.label
            return
        score_result(score, message, truth, received.tick)
        score.late += kind == "late"

    def _score_gap(self, verdict: Verdict) -> None:
        first, last = (verdict.measurements[key] or 0 for key in ("first_seq", "last_seq"))
        unreported = self._unreported[verdict.station]
        if reported := {seq for seq in list(unreported) if first <= seq <= last}:
            unreported -= reported
            self.scores[verdict.station].dropped_and_reported += len(reported)


def score_result(score: Score, result: Result, truth: Truth, tick: float) -> None:
    score.latencies_ms.append((tick - truth.due_tick) * 1000)
    score.first_tick, score.last_tick = score.first_tick or tick, tick
    score.outcomes[result.outcome] += 1
    score.reasons[result.reason] += 1
    escape = result.outcome is Outcome.PASS and not truth.good
    false_call = result.outcome is Outcome.FAIL and truth.good
    score.escapes += escape
    score.false_calls += false_call
    if escape or false_call or result.outcome is Outcome.ERROR:
        part = f"{'good' if truth.good else 'bad'} ({truth.label})"
        score.mistakes.append(f"{truth.frame} is {part}, and got {result.outcome}: {result.reason}")
