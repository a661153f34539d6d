"""A third party's plugin, whose inspectors do what each frame's `expect` tells them to."""

import ctypes
import time
from pathlib import Path

from pydantic import BaseModel

from linelens.sdk import BadExpectation, Finding, Inspector, Report, hookimpl


class Orders(BaseModel):
    outcome: str = "pass"
    do: str | None = None
    sleep_s: float = 0
    touch: str | None = None


class Settings(BaseModel):
    sleep_s: float = 0


class Probe(Inspector):
    """Its finding has the label that its model holds, and the mean level of each view."""

    name = "probe"
    Expect = Orders
    Settings = Settings

    def __init__(self, bundle, settings):
        super().__init__(bundle, settings)
        self.label = bundle.read("label.txt").decode() if bundle else "none"
        self.ballast = b"x" * 2_000_000  # So that a leaked model shows in the memory.
        if self.label == "segfault":
            ctypes.string_at(0)

    def check_expect(self, expect):
        if expect.outcome not in ("pass", "fail", "review"):
            raise BadExpectation(f"unknown outcome {expect.outcome!r}")

    def inspect(self, samples):
        return [self.report(sample) for sample in samples if sample.expect.do != "omit"]

    def report(self, sample):
        orders = sample.expect
        if orders.touch:
            Path(orders.touch).touch()
        time.sleep(orders.sleep_s + self.settings.sleep_s)
        levels = {view or "level": float(picture.mean()) for view, picture in sample.views.items()}
        report = Report(
            outcome=orders.outcome,
            findings=[Finding(label=self.label, confidence=1, box=(1, 2, 3, 4))],
            measurements=levels,
        )
        match orders.do:
            case "raise":
                raise RuntimeError("as ordered")
            case "segfault":
                ctypes.string_at(0)
            case "nan":
                report.measurements["level"] = float("nan")
            case "garble":
                return report.model_copy(update={"summary": "SN\udcff"})
            case "nothing":
                return None
            case "contradict":
                report.findings.append(Finding(label="crack", outcome="fail"))
        return report


class Pair(Probe):
    name = "probe-pair"
    views = ("coaxial", "side")


@hookimpl
def register_inspectors(register):
    register(Probe)
    register(Pair)
