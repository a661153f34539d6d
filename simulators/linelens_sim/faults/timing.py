"""Audits what the engine said and did against when it happened."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence

from linelens_contracts import Outcome, Ready, Result
from linelens_sim.faults.ledger import Audit, Heard, Ledger, Span

_BEAT_LASTS_S, _MOST_READY_S = 3, 5
# For the way through the broker, and for the listener's own thread.
_HEARING_S = 0.25


def audit_readiness(audit: Audit, ledger: Ledger, heard: Sequence[Heard]) -> None:
    """As a controller sees it: ready while the last beat says so, and is under 3 s old."""
    ready: dict[str, list[Span]] = defaultdict(list)
    arrivals: dict[str, tuple[str, float]] = {}
    for message in heard:
        station, tick = message.topic.rpartition("/")[2], message.tick
        if message.kind in ("results", "late"):
            arrivals.setdefault(Result.model_validate_json(message.payload).frame, (station, tick))
        elif message.kind == "ready":
            spans = ready[station]
            start = spans.pop().start if spans and tick <= spans[-1].end else tick
            lasts_s = _BEAT_LASTS_S if Ready.model_validate_json(message.payload).ready else 0
            spans.append(Span(start, tick + lasts_s))
    for frame, (station, arrived) in arrivals.items():
        since, spans = ledger.acknowledged.get(frame, arrived), ready[station]
        ready_s = max(
            (
                min(span.end, arrived) - max(span.start, since)
                for span in spans[bisect_left(spans, since, key=lambda span: span.end) :]
            ),
            default=0,
        )
        audit.longest_ready_s = max(audit.longest_ready_s, ready_s)
        if ready_s >= _MOST_READY_S:
            audit.note("ready while its result did not get through", frame)


def audit_slow_disk(
    audit: Audit, ledger: Ledger, heard: Iterable[Heard], deadline_s: float
) -> None:
    """While the disk is slow, no pass reaches `results` after its deadline."""
    verdicts = {verdict.frame: verdict for verdict in audit.verdicts.values()}
    for message in heard:
        if message.kind != "results" or not any(it.holds(message.tick) for it in ledger.slow_disk):
            continue
        result = Result.model_validate_json(message.payload)
        if result.outcome is Outcome.PASS and (verdict := verdicts.get(result.frame)):
            accepted = verdict.decided_at.timestamp() - ledger.epoch - verdict.latency_ms / 1000
            if message.tick > accepted + deadline_s + _HEARING_S:
                audit.note("a pass came after its deadline", result.frame)


def audit_recipes(audit: Audit, ledger: Ledger, first_recipe: str) -> None:
    """A frame's recipe was in force at some time between its sending and its acknowledgement."""
    for verdict in audit.verdicts.values():
        sent = ledger.sent.get(verdict.frame, -math.inf)
        acknowledged = ledger.acknowledged.get(verdict.frame, math.inf)
        allowed = {first_recipe}
        for station, recipe, span in ledger.changeovers:
            if station == verdict.station and span.end < sent:
                allowed = {recipe}
            elif station == verdict.station and span.start < acknowledged:
                allowed.add(recipe)
        if verdict.recipe not in allowed:
            audit.note("judged by the recipe of another time", verdict.frame)
