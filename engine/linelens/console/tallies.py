"""Counts a station's frames for the console and its metrics, at a microsecond or two each."""

from bisect import bisect_left
from collections import Counter, deque

from linelens.console.protocol import LATENCY_BOUNDS_MS, Figures, Preview
from linelens.inspection.jobs import Payload
from linelens.stations.frames import Decided
from linelens_contracts import Outcome

_RECENT, _SHOWN = 200, 40
_SHORT_S, _LONG_S = 5, 60
_ENOUGH_FOR_A_RATE = 10
_NEAR = 0.8


class Tally:
    def __init__(self) -> None:
        self.total = 0
        self._latest: Decided | None = None
        self._outcomes = dict.fromkeys(Outcome, 0)
        self._errors: Counter[str] = Counter()
        self._latencies = [0] * (len(LATENCY_BOUNDS_MS) + 1)
        self._latency_sum_ms = 0.0
        self._near_deadline = 0
        self._recent: deque[tuple[Outcome, float]] = deque(maxlen=_RECENT)
        self._totals: deque[tuple[float, int]] = deque(maxlen=_LONG_S + 1)

    def add(self, frame: Decided) -> None:
        result, took_ms = frame.verdicts[0].result, frame.verdicts[0].latency_ms
        assert result is not None
        self._latest = frame
        self.total += 1
        self._outcomes[result.outcome] += 1
        self._latencies[bisect_left(LATENCY_BOUNDS_MS, took_ms)] += 1
        self._latency_sum_ms += took_ms
        self._near_deadline += took_ms / 1000 > _NEAR * frame.plan.deadline_s
        self._recent.append((result.outcome, took_ms))
        if result.code != 1:  # An error may lie beside a fail.
            said = {
                (result.outcome, result.reason),
                *((v.outcome, v.reason) for v in frame.verdicts),
            }
            self._errors.update(reason for outcome, reason in said if outcome is Outcome.ERROR)

    def mark_second(self, now: float) -> None:
        self._totals.append((now, self.total))

    def figures(self) -> Figures:
        took = sorted(took_ms for _, took_ms in self._recent)
        return Figures(
            dict(self._outcomes),
            dict(self._errors),
            list(self._latencies),
            self._latency_sum_ms,
            self._near_deadline,
            self._per_second(),
            [outcome for outcome, _ in self._recent][-_SHOWN:],
            took[len(took) * 95 // 100] if took else None,
        )

    def preview(self) -> Preview:
        frame = self._latest
        assert frame is not None
        # Only a memoryview goes by shared memory.
        views = {name: Payload(memoryview(it.data), *it[1:]) for name, it in frame.views.items()}
        return Preview(frame.row, self.total, frame.verdicts, views)

    def _per_second(self) -> float:
        """Over a few seconds, or over a minute where that holds few frames."""
        if len(totals := self._totals) < 2:
            return 0
        end, then = totals[-1], totals[max(len(totals) - 1 - _SHORT_S, 0)]
        if end[1] - then[1] < _ENOUGH_FOR_A_RATE:
            then = totals[0]
        return (end[1] - then[1]) / (end[0] - then[0])
