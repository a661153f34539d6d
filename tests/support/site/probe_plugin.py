"""A third party's plugin, whose inspectors do what each frame's `expect` tells them to."""

import ctypes
import json
import time
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from linelens.sdk import (
    BadExpectation,
    BoardResult,
    Camera,
    CameraSettings,
    Capture,
    Finding,
    Inspector,
    NamedFile,
    Report,
    Sink,
    hookimpl,
)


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
        while self.label == "slow" and not Path("go-on").exists():
            Path("loading").touch()
            time.sleep(0.01)
        self.leaked = []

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
            case "leak":
                self.leaked.append(b"x" * 50_000_000)
            case "nan":
                report.measurements["level"] = float("nan")
            case "garble":
                return report.model_copy(update={"summary": "SN\udcff"})
            case "nothing":
                return None
            case "judge" if (level := levels["level"]) < 128:  # A dark picture is a bad board.
                outcome = "fail" if level < 64 else "review"
                fault = Finding(
                    label="missing", ref="C7", outcome=outcome, measurements={"board": 2}
                )
                return Report(outcome=outcome, reason="missing", findings=[fault])
            case "contradict":
                report.findings.append(Finding(label="crack", outcome="fail"))
        return report


class Learner(Probe):
    """A station that names no model follows `STATION.probe-learner`, once there is one."""

    name = "probe-learner"
    learns_from = "classes"


class Pair(Probe):
    name = "probe-pair"
    views = ("coaxial", "side")


class Counted(BaseModel):
    boards: int = 1


class Panel(Inspector):
    """Boards lie side by side. The first pixel of each says what it is: see `support.panels`."""

    name = "probe-panel"
    Expect = Counted

    def inspect(self, samples):
        return [self.report(sample) for sample in samples]

    def report(self, sample):
        height, width = sample.image.shape[0] - 150, sample.image.shape[1] // sample.expect.boards
        boards, findings = [], []
        for n in range(1, sample.expect.boards + 1):
            box = ((n - 1) * width, 0, width, height)
            state = ("pass", "fail", "review", "crossed")[round(sample.image[0, box[0], 0] / 80)]
            outcome, reason = state, "ok" if state == "pass" else "missing"
            if n in sample.skip or (state == "crossed" and sample.skip_marked):
                outcome, reason = "skipped", "listed" if n in sample.skip else "crossed-out"
            elif state != "pass":
                outcome, at = "fail" if state == "crossed" else state, {"board": n}
                findings += [
                    Finding(label="missing", ref="C7", outcome=outcome, box=box, measurements=at)
                ]
            boards.append(BoardResult(board=n, outcome=outcome, reason=reason, box=box))
        outcome = max(["pass", *(each.outcome for each in findings)], key=_RISING.index)
        reason = "missing" if findings else "ok"
        return Report(outcome=outcome, reason=reason, findings=findings, boards=boards)


_RISING = ("pass", "review", "fail")


class Listed(BaseModel):
    parts: NamedFile


class Reader(Inspector):
    """Its summary is the text of the file that its expectation names."""

    name = "probe-file"
    Expect = Listed
    file_keys = ("parts",)

    def inspect(self, samples):
        return [Report(outcome="pass", summary=s.expect.parts.data.decode()) for s in samples]


class Gauge(Inspector):
    name = "probe-grid"
    input = "grid"

    def inspect(self, samples):
        return [Report(outcome="pass", measurements={"top": s.grid.values.max()}) for s in samples]


def obey(orders):
    """What the file `orders` holds: a fault to show, or else a number."""
    match text := orders.read_text() if orders.exists() else "0":
        case "raise":
            raise RuntimeError("as ordered")
        case "hang":
            time.sleep(3600)
        case "segfault":
            ctypes.string_at(0)
    return int(text or 0)


class LampSettings(CameraSettings):
    orders: Path


class Lamp(Camera):
    """Its pictures are as bright as its orders say."""

    name = "probe-camera"
    Settings = LampSettings

    def open(self):
        self.take(0)

    def take(self, after):
        return Capture(np.full((8, 8), obey(self.settings.orders), np.uint8))


class Logbook(Sink):
    name = "probe-sink"

    def write(self, result, verdicts):
        obey(Path("sink-orders"))
        with Path("logbook").open("a") as book:
            print(result.frame, result.outcome, len(verdicts), file=book)
        with Path("logbook.jsonl").open("a") as book:
            told = [each.model_dump(mode="json") for each in (result, *verdicts)]
            print(json.dumps(told), file=book)


@hookimpl
def register_inspectors(register):
    for inspector in (Probe, Learner, Pair, Reader, Gauge, Panel):
        register(inspector)


@hookimpl
def register_sources(register):
    register(Lamp)


@hookimpl
def register_sinks(register):
    register(Logbook)
