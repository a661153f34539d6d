"""What was sent and done, by the harness's own account, held against what came back."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from linelens_contracts import Outcome, Result, Verdict

UNJOURNALLED = "journal-unavailable"


class Heard(NamedTuple):
    """A message at the broker. All times here are `time.monotonic`."""

    topic: str
    payload: bytes
    tick: float = 0

    @property
    def kind(self) -> str:
        return self.topic.split("/")[1]


class Span(NamedTuple):
    start: float
    end: float

    def holds(self, tick: float) -> bool:
        return self.start <= tick <= self.end


class Changeover(NamedTuple):
    station: str
    recipe: str
    span: Span
    """From the command to its reply."""


@dataclass
class Audit:
    frames: int
    reasons: Counter[str] = field(default_factory=Counter)
    """Of each frame's result."""
    repeats: int = 0
    """Messages that came again, identical, as they may."""
    results: dict[str, Result] = field(default_factory=dict)
    """By frame."""
    verdicts: dict[bytes, Verdict] = field(default_factory=dict)
    """By the bytes that were heard."""
    summaries: int = 0
    longest_ready_s: float = 0
    """That a station stayed ready while the result of an acknowledged frame did not come."""
    breaches: dict[str, list[str]] = field(default_factory=dict)
    """The frames or boards, by what went wrong. Empty if the promise held."""

    def note(self, breach: str, frame: str) -> None:
        self.breaches.setdefault(breach, []).append(frame)


class Ledger:
    """Senders write in it from their own threads. Frames are known by their id alone."""

    def __init__(self, inspections: Collection[str]) -> None:
        self.epoch = time.time() - time.monotonic()
        self.sent: dict[str, float] = {}
        self.acknowledged: dict[str, float] = {}
        self.good: dict[str, bool] = {}
        """Every frame that was sent, and whether its part is good."""
        self.replies: list[Result] = []
        self.changeovers: list[Changeover] = []
        self.slow_disk: list[Span] = []
        self.dropping: list[Span] = []
        """The broker dropped some messages and took later ones, so they are out of order."""
        self._inspections = set(inspections)

    def audit(self, heard: Iterable[Heard], journal: Iterable[bytes]) -> Audit:
        """`heard` is in order. `journal` is the verdicts that it holds."""
        audit, recorded = Audit(len(self.acknowledged)), set(journal)
        verdicts: dict[str, list[str]] = defaultdict(list)
        results: dict[str, set[bytes]] = defaultdict(set)
        counts: dict[str, list[tuple[Result, float]]] = defaultdict(list)
        seen: set[bytes] = set()
        for message in (each for each in heard if each.kind in ("verdicts", "results", "late")):
            topic, payload, tick = message
            audit.repeats += payload in seen
            if payload in seen:
                continue
            seen.add(payload)
            if message.kind != "verdicts":
                result = Result.model_validate_json(payload)
                audit.results[result.frame] = result
                results[result.frame].add(result.to_json())
                counts[topic.rpartition("/")[2]].append((result, tick))
                audit.reasons[result.reason] += 1
                continue
            audit.verdicts[payload] = verdict = Verdict.model_validate_json(payload)
            verdicts[verdict.frame].append(verdict.inspection)
            if payload not in recorded and verdict.reason != UNJOURNALLED:
                audit.note("not in the journal", verdict.frame)
        for frame in self.acknowledged:
            if frame not in results or not self._inspections <= set(verdicts.get(frame, ())):
                audit.note("lost", frame)
        for reply in self.replies:
            results[reply.frame].add(reply.to_json())
        for frame in results.keys() | verdicts.keys():
            self._check(frame, verdicts[frame], results[frame], audit)
        for in_order in counts.values():
            self._check_order(in_order, audit)
        return audit

    def _check(self, frame: str, inspections: list[str], results: set[bytes], audit: Audit) -> None:
        if frame not in self.good:
            audit.note("never sent", frame)
        if len(results) > 1 or len(inspections) > len(set(inspections)):
            audit.note("decided twice", frame)
        outcomes = {Result.model_validate_json(each).outcome for each in results}
        if Outcome.PASS in outcomes and not self.good.get(frame):
            audit.note("a bad part passed", frame)

    def _check_order(self, results: list[tuple[Result, float]], audit: Audit) -> None:
        numbers, highest = {0, *(result.n for result, _ in results)}, 0
        for result, tick in results:
            overtaken = result.n <= highest and not any(it.holds(tick) for it in self.dropping)
            if overtaken or result.n - 1 not in numbers:
                audit.note("out of order, or after a gap", result.frame)
            highest = max(highest, result.n)
