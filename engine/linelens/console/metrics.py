"""The engine's figures, as Prometheus reads them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from shutil import disk_usage
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily as Histogram
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from linelens.console.protocol import LATENCY_BOUNDS_MS, Snapshot
from linelens_contracts import State

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_BOUNDS = [*(str(bound / 1000) for bound in LATENCY_BOUNDS_MS), "+Inf"]


def exposition(snapshot: Snapshot, home: Path) -> bytes:
    return generate_latest(_Collector(snapshot, home))


@dataclass
class _Collector(Collector):
    snapshot: Snapshot
    home: Path

    def collect(self) -> Iterator[Metric]:
        state = Gauge("linelens_state", "1 for the engine's state", labels=["state"])
        for name in get_args(State):
            state.add_metric([name], name == self.snapshot.status.state)
        yield state
        yield Gauge(
            "linelens_outbox_backlog", "Results that the broker lacks", self.snapshot.backlog
        )
        yield Gauge("linelens_disk_free_bytes", "On the journal's disk", disk_usage(self.home).free)
        damaged = len(list(self.home.glob("journal-damaged-*.sqlite")))
        yield Gauge("linelens_damaged_journals", "Journals that were set aside", damaged)
        yield from self._conditions()
        yield from self._counts()

    def _conditions(self) -> Iterator[Metric]:
        ready = Gauge("linelens_station_ready", "Whether it would inspect", labels=["station"])
        deadline = Gauge("linelens_deadline_seconds", "For each frame", labels=["station"])
        drift = Gauge("linelens_drift", "Signals that have moved", labels=["station"])
        for name, station in self.snapshot.status.stations.items():
            ready.add_metric([name], station.ready)
            deadline.add_metric([name], station.deadline_ms / 1000)
            drift.add_metric([name], len(station.drift))
        yield from (ready, deadline, drift)

    def _counts(self) -> Iterator[Metric]:
        results = Counter("linelens_results", "Frames decided", labels=["station", "outcome"])
        errors = Counter("linelens_errors", "Frames with an error", labels=["station", "reason"])
        latency = Histogram("linelens_latency_seconds", "From acceptance", labels=["station"])
        near = Counter("linelens_near_deadline", "Over 80% of the deadline", labels=["station"])
        for name, figures in self.snapshot.stations.items():
            for outcome, count in figures.outcomes.items():
                results.add_metric([name, outcome], count)
            for reason, count in figures.errors.items():
                errors.add_metric([name, reason], count)
            buckets = list(zip(_BOUNDS, accumulate(figures.latencies), strict=True))
            latency.add_metric([name], buckets, figures.latency_sum_ms / 1000)
            near.add_metric([name], figures.near_deadline)
        yield from (results, errors, near, latency)
