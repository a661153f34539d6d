"""One engine goes through the whole loop, by its console, its commands and the bus."""

import json
import os
import shutil
import time
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from linelens.learning.archive.kept import kept_views
from linelens.models.registry import Registry
from linelens.sdk import LinelensError, encode_picture, read_classes
from linelens_sim.line import SimulatedLine
from support import PROBE_SITE, eventually

RED, GREEN, BLUE = (200, 20, 20), (20, 200, 20), (20, 20, 200)
PINK, YELLOW = (200, 90, 90), (200, 200, 20)
IDLE_S = 400  # On busy cores, a shadow gets almost no time.
CONFIG = """
workers.count = 1
commands.allow = ["promote"]
kept.passes = 0
[stations.a]
deadline_ms = 30000
inspections.kind = {inspector = "tint", model = "m"}
recipes.lax.inspections.kind = {inspector = "tint", model = "m", settings.reach = 255}
[stations.lamp]
deadline_ms = 30000
inspections.kind.inspector = "probe"
"""


def part(colour):
    return encode_picture(np.full((8, 8, 3), colour, np.uint8), ".png")


class Bench(SimulatedLine):
    """Rows are counted here, since the frames go one at a time."""

    row = 0

    def show(self, colour, station="a", **expect):
        self.row += 1
        return self.sender.inspect(
            station, part(colour), id=f"../{self.row}", expect=expect
        ).outcome

    def api(self, path, **body):
        url = f"{self.console}/api/{path}"
        return (self.http.post(url, json=body) if body else self.http.get(url)).json()

    def wait_for(self, path, done):
        """Seldom asked, so that there is idle time."""
        eventually(lambda: done(self.api(path)) or time.sleep(0.3), IDLE_S)

    def review(self, row, action, **truth):
        revision = len(self.api(f"frames/{row}")["reviews"])
        body = {"inspection": "kind", "action": action, "revision": revision, "by": "kim"}
        assert len(self.api(f"frames/{row}/review", **body, **truth)["reviews"]) > revision

    def model(self, reference):
        return Registry(self.engine.home).find(reference).open().manifest

    def drift(self):
        return self.mqtt.all("status")[-1]["stations"]["lamp"]["drift"]


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    with (
        pytest.MonkeyPatch.context() as patch,
        closing(Bench(folder, CONFIG, console=True)) as line,
    ):
        patch.setenv("PYTHONPATH", f"{PROBE_SITE}:{Path(__file__).with_name('site')}")
        for label, colour in ("red", RED), ("green", GREEN):
            (folder / "photos" / label).mkdir(parents=True)
            (folder / "photos" / label / "1.png").write_bytes(part(colour))
        line.engine.command("train", "tint", "photos", "--name", "m")
        shutil.rmtree(folder / "photos")
        line.sender = line.start().client()
        line.http = line.closing(httpx.Client(timeout=60, trust_env=False))
        yield line
        print(line.engine.log)


@pytest.mark.timeout(3 * IDLE_S)
def test_review_retrain_shadow_promote_and_a_second_round(line, tmp_path):
    home, command = line.engine.home, line.engine.command
    outcomes = [line.show(RED), line.show(BLUE), line.show(PINK, label="red"), line.show(YELLOW)]
    assert outcomes == ["pass", "review", "review", "review"]
    blue, pink, yellow = line.row - 2, line.row - 1, line.row
    eventually(lambda: kept_views(home, yellow))
    assert kept_views(home, blue)[""].data == part(BLUE)
    assert not kept_views(home, blue - 1)

    line.review(blue, "accept", label="blue")
    line.review(pink, "accept")
    line.review(yellow, "reject")
    line.api("models/m/retrain", by="kim")
    line.wait_for("retraining", lambda job: job["state"] != "running")
    job = line.api("retraining")
    assert (job["candidate"], job["lessons"]) == ("m@2", {"blue": 1, "red": 1}), job
    assert "1 reviews do not say" in job["message"]
    assert line.model("m@2").labels == ["blue", "green", "red"]
    assert line.model("m@2").origin["niceness"] == min(os.nice(0) + 5, 19)

    command("models", "shadow", "m@2")
    eventually(lambda: '"models": ["m@2"' in line.engine.log)
    assert [line.show(GREEN), line.show(BLUE), line.show(PINK, label="red")] == outcomes[:3]
    line.wait_for("models/m/comparison", lambda comparison: comparison["frames"] == 3)
    children = psutil.Process(line.engine.process.pid).children()
    assert [os.sched_getscheduler(each.pid) for each in children].count(os.SCHED_IDLE) == 1
    assert {each["model"]["version"] for each in line.mqtt.wait("verdicts", line.row)} == {1}

    line.review(line.row - 1, "accept", label="Blue")
    line.review(line.row, "reject")
    comparison = json.loads(command("models", "shadow", "m", "--json"))
    counts = [comparison[key] for key in ("differing", "escapes", "reviewed", "candidate_right")]
    assert counts == [2, 1, 2, 1]
    assert [(each["result"], each["right"]) for each in comparison["differences"]] == [
        (line.row, "neither"),
        (line.row - 1, "candidate"),
    ]

    with pytest.raises(LinelensError, match=r"lets through 1 of .* --confirm"):
        command("models", "promote", "m@2")
    assert line.command("promote", model="m@2")["reason"] == "needs-confirming"
    assert line.api("models/m/promote", by="kim", version=2)["reason"] == "needs-confirming"
    assert line.show(BLUE) == "review"
    line.api("models/m/promote", by="kim", version=2, confirm=True)
    assert line.show(BLUE) == "pass"
    record = Registry(home).record("m")
    assert (record.shadow, record.changes[-1].by) == (None, "kim")
    assert "lets through 1" in record.changes[-1].despite

    # The frames of the first round are gone, and one of its reviews was a mistake.
    faults = home / "kept/faults"  # The archive may still be writing the last frame into it.
    eventually(lambda: shutil.rmtree(faults, ignore_errors=True) or not faults.exists())
    line.review(pink, "undo")
    assert line.show(YELLOW) == "review"
    eventually(lambda: kept_views(home, line.row))
    line.review(line.row, "accept", label="../=yellow")
    command("models", "dataset", "a", "--out", tmp_path / "set")
    labels = [each.label for each in read_classes(tmp_path / "set", "train")]
    assert labels == ["_..-=yellow", "blue", "green", "red"]
    assert "m@3 is stored" in command("retrain", "m")
    assert line.model("m@3").labels == labels
    assert "m@3 is active" in command("models", "promote", "m@3")


def test_replay_lists_what_another_recipe_or_model_would_change(line):
    assert line.show((110, 20, 20), label="red") == "review"
    eventually(lambda: kept_views(line.engine.home, line.row))
    line.review(line.row, "reject")
    listed = line.engine.command("replay", "a", "--recipe", "lax", "--last", "1")
    assert f"../{line.row}" in listed
    assert "ESCAPE" in listed
    same = json.loads(line.engine.command("replay", "--model", "m@1", "--last", "1", "--json"))
    assert (same["frames"], same["differing"]) == (1, 0)


def test_an_inspector_that_cannot_learn_says_so(line):
    assert "probe cannot be retrained" in line.api("models/lamp/retrain", by="kim")["message"]


def test_drift_shows_in_the_status_outlasts_a_restart_and_can_be_reset(line):
    def run_until(done, level):
        eventually(lambda: line.show((level,) * 3, "lamp") and done(), 120)

    started = line.row
    run_until(lambda: line.row > started + 300, 100)
    assert line.drift() == []
    run_until(line.drift, 70)
    assert [(each["signal"], "darker" in each["summary"]) for each in line.drift()] == [
        ("light", True)
    ]
    line.engine.stop()
    line.mqtt.heard.clear()
    line.start()
    assert line.drift()
    line.engine.command("reset-drift", "lamp")
    eventually(lambda: not line.drift())
