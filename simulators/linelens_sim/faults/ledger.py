"""What was sent, by the senders' own account, held against what came back."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from linelens_contracts import Outcome, Result, Verdict

_UNJOURNALLED = "journal-unavailable"


@dataclass
class Audit:
    frames: int
    reasons: Counter[str] = field(default_factory=Counter)
    """Of each frame's result."""
    repeats: int = 0
    """Messages that came again, identical, as they may."""
    breaches: dict[str, list[str]] = field(default_factory=dict)
    """The frames, by what went wrong. Empty if the promise held."""

    def note(self, breach: str, frame: str) -> None:
        self.breaches.setdefault(breach, []).append(frame)


class Ledger:
    """Senders write in it from their own threads. Frames are known by their id alone."""

    def __init__(self, inspections: Collection[str]) -> None:
        self.acknowledged: set[str] = set()
        self.good: dict[str, bool] = {}
        """Every frame that was sent, and whether its part is good."""
        self.replies: list[Result] = []
        self._inspections = set(inspections)

    def audit(self, heard: Iterable[tuple[str, bytes]], journal: Iterable[bytes]) -> Audit:
        """`heard` is each topic and payload, in order. `journal` is the verdicts that it holds."""
        audit, recorded = Audit(len(self.acknowledged)), set(journal)
        verdicts: dict[str, list[str]] = defaultdict(list)
        results: dict[str, set[bytes]] = defaultdict(set)
        counts: dict[str, list[tuple[int, str]]] = defaultdict(list)
        seen: set[bytes] = set()
        for topic, payload in heard:
            audit.repeats += payload in seen
            if payload in seen:
                continue
            seen.add(payload)
            *_, kind, station = topic.split("/")
            if kind in ("results", "late"):
                result = Result.model_validate_json(payload)
                results[result.frame].add(result.to_json())
                counts[station].append((result.n, result.frame))
                audit.reasons[result.reason] += 1
                continue
            verdict = Verdict.model_validate_json(payload)
            verdicts[verdict.frame].append(verdict.inspection)
            if payload not in recorded and verdict.reason != _UNJOURNALLED:
                audit.note("not in the journal", verdict.frame)
        for frame in self.acknowledged:
            if frame not in results or not self._inspections <= set(verdicts.get(frame, ())):
                audit.note("lost", frame)
        for reply in self.replies:
            results[reply.frame].add(reply.to_json())
        for frame in results.keys() | verdicts.keys():
            self._check(frame, verdicts[frame], results[frame], audit)
        for numbers in counts.values():
            for (before, _), (n, frame) in pairwise([(0, ""), *numbers]):
                if n != before + 1:
                    audit.note("out of order, or after a gap", frame)
        return audit

    def _check(self, frame: str, inspections: list[str], results: set[bytes], audit: Audit) -> None:
        if frame not in self.good:
            audit.note("never sent", frame)
        if len(results) > 1 or len(inspections) > len(set(inspections)):
            audit.note("decided twice", frame)
        outcomes = {Result.model_validate_json(each).outcome for each in results}
        if Outcome.PASS in outcomes and not self.good.get(frame):
            audit.note("a bad part passed", frame)
