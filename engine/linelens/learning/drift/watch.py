"""Watches the light, the focus and the confidence of one recipe at one station."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import TypeAdapter
from xxhash import xxh32_hexdigest

from linelens.inspection.jobs import Look
from linelens.learning.drift.gauge import Baseline, Gauge
from linelens_contracts import Verdict
from linelens_contracts.status import Drift

Signal = Literal["light", "focus", "confidence"]
# Gauges hold logarithms: a tenth of the light or of the sharpness, or twice the doubt.
_LEAST_SHIFTS: dict[Signal, float] = {"light": 0.1, "focus": 0.1, "confidence": math.log(2)}
_LEAST_DOUBT = 0.02
_REPEATS, _MOST_EXPECTATIONS = 8, 4096


class _Quantity(NamedTuple):
    signal: Signal
    inspection: str
    view: str


_Saved = TypeAdapter(list[tuple[_Quantity, str, Baseline]])


class RecipeWatch:
    def __init__(self, saved: str | None = None) -> None:
        self._gauges: dict[_Quantity, tuple[str, Gauge]] = {}
        """Each with what its values depend on. If that changes, it starts afresh."""
        self._expectations: OrderedDict[str, int] = OrderedDict()
        for channel, basis, baseline in _Saved.validate_json(saved or "[]"):
            self._open(channel, basis, baseline)

    def add(self, verdict: Verdict, looks: Sequence[Look]) -> None:
        name, first = verdict.inspection, verdict.findings[0] if verdict.findings else None
        kind = self._kind(verdict, first.label if first else "")
        if first and first.confidence is not None:
            model = verdict.model.sha256 if verdict.model else ""
            doubt = math.log(1 - first.confidence + _LEAST_DOUBT)
            self._gauge(_Quantity("confidence", name, ""), model).add(kind, doubt)
        familiar = verdict.reason != "unfamiliar"
        for view, light, focus, scale in looks:
            lamp = self._gauge(_Quantity("light", name, view), "")
            if verdict.reason == "ok":
                lamp.add(kind, math.log(light + 1))
            else:
                lamp.add_doubted(kind if familiar else None, math.log(light + 1))
            if familiar:
                lens = self._gauge(_Quantity("focus", name, view), "")
                lens.add(f"{kind}/{scale:.1f}", -math.log(focus))

    @property
    def learnt(self) -> int:
        """How many of the frames that make the baseline it has had."""
        lamps = (gauge for key, (_, gauge) in self._gauges.items() if key.signal == "light")
        return max((gauge.learnt for gauge in lamps), default=0)

    @property
    def moved(self) -> bool:
        return any(gauge.baseline.shift is not None for _, gauge in self._gauges.values())

    def drift(self, models: dict[str, str]) -> list[Drift]:
        """`models` has the hash of each present inspection's model."""
        return [
            Drift(**channel._asdict(), summary=_summary(channel, shift))
            for channel, (basis, gauge) in self._gauges.items()
            if (shift := gauge.baseline.shift) is not None
            and channel.inspection in models
            and basis in ("", models[channel.inspection])
        ]

    def take_changes(self) -> str | None:
        """All that there is to save, if any of it has changed."""
        if not any(gauge.changed for _, gauge in self._gauges.values()):
            return None
        for _, gauge in self._gauges.values():
            gauge.changed = False
        gauges = self._gauges.items()
        return _Saved.dump_json([(key, it, gauge.baseline) for key, (it, gauge) in gauges]).decode()

    def _kind(self, verdict: Verdict, label: str) -> str:
        """An expectation tells products apart once it repeats, which a serial number does not."""
        expected = xxh32_hexdigest(repr(verdict.expect).encode())
        self._expectations[expected] = seen = self._expectations.pop(expected, 0) + 1
        if len(self._expectations) > _MOST_EXPECTATIONS:
            self._expectations.popitem(last=False)
        told = expected if seen > _REPEATS else ""
        return xxh32_hexdigest(repr((verdict.site, label, told)).encode())

    def _gauge(self, channel: _Quantity, basis: str) -> Gauge:
        found = self._gauges.get(channel)
        return found[1] if found and found[0] == basis else self._open(channel, basis, Baseline())

    def _open(self, channel: _Quantity, basis: str, baseline: Baseline) -> Gauge:
        gauge = Gauge(_LEAST_SHIFTS[channel.signal], channel.signal == "light", baseline)
        self._gauges[channel] = basis, gauge
        return gauge


def _summary(channel: _Quantity, shift: float) -> str:
    if channel.signal == "confidence":
        return f"{channel.inspection} is less sure: it has {math.exp(shift):.1f} times the doubt"
    pictures = f"pictures of the view {channel.view}" if channel.view else "pictures"
    if channel.signal == "focus":
        return f"{pictures} are {-math.expm1(-shift):.0%} less sharp"
    return f"{pictures} are {abs(math.expm1(shift)):.0%} {'darker' if shift < 0 else 'brighter'}"
