"""The whole loop on a running line, as an operator would drive it: through the console's API."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np

from benchmarks.report import Row, listed
from linelens.client import Frame
from linelens.sdk import LinelensError
from linelens_sim.line import SimulatedLine

STATION, LABELLED, SHADOWED, RATE = "feeder", 20, 60, 20
_PATIENCE_S = 900


class Part(NamedTuple):
    label: str
    data: bytes


class Score(NamedTuple):
    count: int
    named: int
    """The likeliest class is the true one."""
    firm: int
    """That, with no review."""
    wrong: int
    """Another class, with no review."""

    def __str__(self) -> str:
        return (
            f"{self.named} of {self.count} named rightly, {self.firm} of them with no review; "
            f"{self.wrong} firmly wrong"
        )


class Camera(threading.Thread):
    """Sends its parts round and round, at a steady rate. A frame's id is its number."""

    def __init__(self, line: SimulatedLine, parts: Sequence[Part]) -> None:
        super().__init__(daemon=True)
        self.sent, self.stopping = 0, False
        self._client, self._parts = line.client(window=64), parts

    def run(self) -> None:
        started = time.monotonic()
        for number in count():
            while (wait_s := started + number / RATE - time.monotonic()) > 0:
                self._client.receive(wait_s)
            if self.stopping:
                return
            data = self._parts[number % len(self._parts)].data
            self._client.send(Frame(STATION, data, id=str(number)))
            self.sent += 1


def learn_a_new_part(
    folder: Path,
    models: dict[str, Path],
    running: Sequence[Part],
    new: str,
    test: Sequence[Part],
) -> Iterator[Row]:
    """The station names the parts in `running`, with the one model given or the shipped one."""
    model = "".join(f', model = "{name}"' for name in models)
    inspection = f'{{inspector = "component-classify", identify = true{model}}}'
    config = f"stations.{STATION}.inspections.kind = {inspection}"
    with closing(SimulatedLine(folder, config, models=models, console=True)) as line:
        line.start()
        new_before, others_before = _score(line, test, new, "before")
        (camera := Camera(line, running)).start()
        with httpx.Client(base_url=str(line.console), timeout=60, trust_env=False) as console:
            marks, labelled, comparison = _operate(console, camera, running, new)
        camera.stopping = True
        camera.join()
        _until(lambda: len(_live(line)) >= camera.sent, 30)
        live = _live(line)
        new_after, others_after = _score(line, test, new, "after")

    seconds = np.diff([at for at, _ in marks])
    stages = zip(("labelling", "retraining", "shadow", "promotion"), seconds, strict=True)
    took = f"{seconds.sum():.0f} s: " + ", ".join(f"{name} {s:.0f} s" for name, s in stages)
    yield Row(f"{new}: from its first frame until promoted", took)
    yield Row("Labelled from the queue", str(labelled))
    outcomes = Counter(v["reason" if v["outcome"] == "error" else "outcome"] for v in live.values())
    yield Row(
        f"{camera.sent} frames meanwhile", f"{listed(outcomes)}; {camera.sent - len(live)} lost"
    )
    for name, stage in (("retraining", 1), ("shadow", 2)):
        sent = range(marks[stage][1], marks[stage + 1][1])
        spread = np.percentile([live[str(n)]["latency_ms"] for n in sent], (50, 99))
        yield Row(f"Latency during the {name}: p50, p99", "{:.1f} ms, {:.1f} ms".format(*spread))
    figures = ("frames", "differing", "escapes")
    yield Row("The shadow", ", ".join(f"{comparison[key]} {key}" for key in figures))
    yield Row(f"{new}, before", str(new_before))
    yield Row(f"{new}, after", str(new_after))
    yield Row("The others, before", str(others_before))
    yield Row("The others, after", str(others_after))


def _operate(
    console: httpx.Client, camera: Camera, running: Sequence[Part], new: str
) -> tuple[list[tuple[float, int]], int, dict[str, Any]]:
    """The time and frame at which each stage began, the labels given, and the shadow's record."""

    def get(path: str) -> Any:
        return console.get(f"/api/{path}").raise_for_status().json()

    def post(path: str, **body: object) -> None:
        answer = console.post(f"/api/{path}", json={"by": "benchmark", **body})
        if answer.is_error:
            raise LinelensError(answer.text)

    marks, seen, labelled = [(time.monotonic(), 0)], set(), set()

    def label_the_queue() -> bool:
        for row in set(get("queue?first=newest")["rows"]) - seen:
            seen.add(row)
            if (frame := get(f"frames/{row}")["result"]["frame"]).isdecimal():
                place = int(frame) % len(running)
                if running[place].label == new and place not in labelled:
                    post(f"frames/{row}/review", inspection="kind", action="accept", label=new)
                    labelled.add(place)
            if len(labelled) == LABELLED:
                return True
        return camera.sent > 2 * len(running)  # The rest were firmly misnamed, and never queue.

    _until(label_the_queue)
    marks.append((time.monotonic(), camera.sent))
    (model,) = (each["model"] for each in get("models"))
    post(f"models/{model}/retrain")
    _until(lambda: get("retraining")["state"] != "running")
    if (job := get("retraining"))["state"] == "failed":
        raise LinelensError(job["message"])
    marks.append((time.monotonic(), camera.sent))
    post(f"models/{model}/shadow", version=(version := int(job["candidate"].partition("@")[2])))
    _until(lambda: get(f"models/{model}/comparison")["frames"] >= SHADOWED)
    comparison = get(f"models/{model}/comparison")
    marks.append((time.monotonic(), camera.sent))
    post(f"models/{model}/promote", version=version, despite=["stops"])
    return [*marks, (time.monotonic(), camera.sent)], len(labelled), comparison


def _live(line: SimulatedLine) -> dict[str, Any]:
    return {v["frame"]: v for v in line.mqtt.all("verdicts") if v["frame"].isdecimal()}


def _score(line: SimulatedLine, test: Sequence[Part], new: str, when: str) -> tuple[Score, Score]:
    """Of the new part, and of the others."""
    truths = {f"{when}-{number}": part for number, part in enumerate(test)}
    frames = (Frame(STATION, part.data, id=name) for name, part in truths.items())
    list(line.client().inspect_all(frames))
    _until(lambda: truths.keys() <= {v["frame"] for v in line.mqtt.all("verdicts")})
    tallies = {True: np.zeros(4, int), False: np.zeros(4, int)}
    for verdict in line.mqtt.distinct("verdicts"):
        if part := truths.get(verdict["frame"]):
            named = [each["label"] for each in verdict["findings"][:1]] == [part.label]
            firm = verdict["outcome"] in ("pass", "fail")
            tallies[part.label == new] += 1, named, named and firm, firm and not named
    return Score(*tallies[True]), Score(*tallies[False])


def _until(done: Callable[[], bool], patience_s: float = _PATIENCE_S) -> None:
    give_up_at = time.monotonic() + patience_s
    while not done() and time.monotonic() < give_up_at:
        time.sleep(0.5)
