"""Drift on simulated frames: a fading lamp, a slipping lens, and a line where nothing is wrong."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.report import Row, scratch
from linelens.config import Config
from linelens.inspection.jobs import Job, Look, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.steps import Sampler
from linelens.inspection.verdicts import make_verdict
from linelens.learning.drift.watch import RecipeWatch
from linelens.learning.line import Line
from linelens.sdk import Shot, Verdict, find_scene
from linelens_contracts import FrameHeader
from linelens_sim.dataset import render
from linelens_sim.drift import Drift
from linelens_sim.line import SimulatedLine

SEED = 2027
BEFORE, DURING = 500, 1000
DISTINCT, STEADY, LINES = 2200, 100_000, 3
CLASSIFY = "component-classify"


def worsening(inspector: str, drift: Drift, title: str) -> Iterator[Row]:
    """Through a running engine, one frame at a time. Every frame is rendered anew."""
    config = f'stations.a = {{deadline_ms = 30000, inspections.k.inspector = "{inspector}"}}'
    flagged, wrong, said = None, [], ""
    with closing(SimulatedLine(scratch() / title / inspector, config)) as line:
        client = line.start().client()

        def is_wrong(shot: Shot) -> bool:
            result = client.inspect("a", shot.encoded(), expect=shot.expect)
            return result.outcome == ("fail" if shot.good else "pass")

        for index in range(-BEFORE, DURING):
            rng = np.random.default_rng([SEED, BEFORE + index])
            shot = _shot(inspector, BEFORE + index)
            if is_wrong(drift.apply(shot, max(index, 0) / DURING, rng)) and index >= 0:
                wrong.append((index, shot))
            if flagged is None and (told := line.mqtt.all("status")[-1]["stations"]["a"]["drift"]):
                flagged, said = index, told[0]["summary"]
        # A model's ordinary mistakes are not the lamp's.
        caused = [index for index, shot in wrong if not is_wrong(drift.apply(shot, 0, rng))]
    yield Row(
        f"{inspector}, {title} over {DURING:,} frames",
        f"flagged at frame {flagged} ({said}); first wrong verdict: {next(iter(caused), 'none')}"
        f" ({len(wrong) - len(caused)} more are as wrong without it)",
    )


def steady() -> Iterator[Row]:
    """Frames are inspected once, and then drawn at random for the watch that an engine runs."""
    seen = _inspected(CLASSIFY)
    labels = np.unique([label for label, _, _ in seen], return_inverse=True)[1]
    for title, run in (("one mix", STEADY), ("another mix every 2,000 frames", 2000)):
        alarms = 0
        for seed in range(LINES):
            rng, watch, moved = np.random.default_rng(seed), RecipeWatch(), False
            for _ in range(STEADY // run):
                mix = rng.dirichlet(np.full(labels.max() + 1, 1e3 if run == STEADY else 0.2))
                chances = mix[labels] / mix[labels].sum()
                for index in rng.choice(len(seen), run, p=chances):
                    watch.add(*seen[index][1:])
                    alarms, moved = alarms + (watch.moved and not moved), watch.moved
        what = f"{LINES} steady lines of {STEADY:,} frames, {title}: false alarms"
        yield Row(what, str(alarms))


class _EveryFrame(Sampler):
    def picks(self) -> bool:
        return True


def _shot(inspector: str, index: int) -> Shot:
    """One in ten is bad."""
    return render(_scene(inspector), SEED, index, bad=index % 10 == 3)


_scene = cache(find_scene)


def _inspected(inspector: str) -> list[tuple[str, Verdict, tuple[Look, ...]]]:
    config = Config(stations={"a": {"inspections": {"k": {"inspector": inspector}}}})
    planner = Line(Path(scratch()), config).planner
    plan, pipeline = planner.plan("a"), Pipeline(planner.plugins.inspector)
    pipeline.load(step := replace(plan.steps[0], sampler=_EveryFrame()))
    seen = []
    for index in range(DISTINCT):
        shot = _shot(inspector, index)
        views = {view: Payload(data) for view, data in shot.encoded().items()}
        ((answer,),) = pipeline.run([step], [Job(views, shot.expect)])
        verdict = make_verdict(plan.inspections[0], FrameHeader(id="f"), answer, 0)
        seen.append((shot.label, verdict, answer.looks or ()))
    return seen
