"""Counts a station's frames for the console and its metrics, at a microsecond or two each."""

import time
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterable
from itertools import pairwise
from statistics import median_low

from linelens.console.protocol import LATENCY_BOUNDS_MS, Figures, Preview
from linelens.inspection.jobs import Payload
from linelens.stations.frames import Decided
from linelens_contracts import Outcome

_RECENT, _SHOWN = 200, 40
_NEAR = 0.8
_PASS = Outcome.PASS
_RATE_S, _RATE_FRAMES = 5, 10
_CYCLES_FOR_A_STALL, _SHORTEST_STALL_S, _GAPS_FOR_A_CYCLE = 3, 3, 3
# A handful of pictures that are copied into a folder at once is no line that could stall.
_SHORTEST_RUN_S = 20
_RUN, _WINDOW = 5, 24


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
        self._totals: deque[tuple[float, int]] = deque(maxlen=_RATE_S + 1)
        self._came_at: deque[float] = deque(maxlen=_SHOWN)
        self._boards_at: deque[float] = deque(maxlen=_RATE_FRAMES)
        self._stopped: deque[bool] = deque(maxlen=_WINDOW)

    def add(self, frame: Decided, now: float) -> None:
        _, outcome, reason, serial, challenge, _, took_ms = frame.ruling
        self._came_at.append(now)
        if not serial or self._latest is None or serial != self._latest.ruling.serial:
            self._boards_at.append(now)
        if not challenge:
            self._stopped.append(outcome is not _PASS)
        self._latest = frame
        self.total += 1
        self._outcomes[outcome] += 1
        self._latencies[bisect_left(LATENCY_BOUNDS_MS, took_ms)] += 1
        self._latency_sum_ms += took_ms
        self._near_deadline += took_ms / 1000 > _NEAR * frame.plan.deadline_s
        self._recent.append((outcome, took_ms))
        if outcome is not _PASS:  # An error may lie beside a fail.
            said = {(outcome, reason), *((it.outcome, it.reason) for it in frame.answers)}
            self._errors.update(reason for outcome, reason in said if outcome is Outcome.ERROR)

    def mark_second(self, now: float) -> None:
        self._totals.append((now, self.total))

    def figures(self) -> Figures:
        took = sorted(took_ms for _, took_ms in self._recent)
        cycle_s = self._cycle_s()
        quiet_s = time.monotonic() - self._came_at[-1] if cycle_s is not None else 0
        stall_s = max(_CYCLES_FOR_A_STALL * (cycle_s or 0), _SHORTEST_STALL_S)
        quiet = quiet_s > stall_s
        stalled = quiet and self.total * (cycle_s or 0) >= _SHORTEST_RUN_S
        return Figures(
            dict(self._outcomes),
            dict(self._errors),
            list(self._latencies),
            self._latency_sum_ms,
            self._near_deadline,
            0 if quiet else self._per_second(stall_s),
            [outcome for outcome, _ in self._recent][-_SHOWN:],
            took[len(took) * 95 // 100] if took else None,
            cycle_s,
            stalled,
            self._troubles(),
        )

    def preview(self) -> Preview:
        frame = self._latest
        assert frame is not None
        # Only a memoryview goes by shared memory.
        views = {name: Payload(memoryview(it.data), *it[1:]) for name, it in frame.views.items()}
        return Preview(frame.row, self.total, frame.ruling.event, views)

    def _cycle_s(self) -> float | None:
        """Frames may come in bursts, board by board. An earlier stall must not count."""
        frames, boards = _gaps(self._came_at), _gaps(self._boards_at)
        if len(frames) < _GAPS_FOR_A_CYCLE:
            return None
        return max(frames[(len(frames) - 1) * 9 // 10], median_low(boards or [0]))

    def _troubles(self) -> list[str]:
        stopped = list(self._stopped)
        if sum(stopped) >= max(_RUN, len(stopped) / 2):
            return [f"{sum(stopped)} of the last {len(stopped)} did not pass"]
        return [f"The last {_RUN} did not pass"] if sum(stopped[-_RUN:]) == _RUN else []

    def _per_second(self, stall_s: float) -> float:
        """Over a few seconds, or over the last frames where those are few. A stop is left out."""
        if len(totals := self._totals) > 1 and totals[-1][1] - totals[0][1] >= _RATE_FRAMES:
            return (totals[-1][1] - totals[0][1]) / (totals[-1][0] - totals[0][0])
        gaps = [it for it in _gaps(list(self._came_at)[-_RATE_FRAMES:]) if it <= stall_s]
        return len(gaps) / max(sum(gaps), 1)


def _gaps(times: Iterable[float]) -> list[float]:
    return sorted(later - earlier for earlier, later in pairwise(times))
