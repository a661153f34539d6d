"""Promotions, rollbacks, changeovers and retrains, asked for at the wrong time or twice."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import psutil
import pytest

from linelens.journal.reads import read_case
from linelens.journal.store import verdict_row
from linelens.learning.retrain.control import Retraining, retraining
from linelens.sdk import Bundle, LinelensError, Manifest
from linelens_contracts import Outcome
from support import eventually
from support.console import TINT_SITE, ConsoleLine, tinted

RED, GREEN, BLUE = (200, 20, 20), (20, 200, 20), (20, 20, 200)
TINT = 'inspector = "tint", model = "m"'
CONFIG = f"""
kept.passes = 1
[stations.a]
deadline_ms = 60000
inspections.kind = {{ {TINT} }}
recipes.strict.inspections.kind = {{ {TINT}, settings.strict = true }}
recipes.old.inspections.kind = {{ inspector = "tint", model = "m@1" }}
recipes.teal.preload = false
recipes.teal.inspections.kind = {{ {TINT}, settings.strict = true, expect.label = "teal" }}
"""
SOUND = [("red", RED), ("green", GREEN)]
VERSIONS = {
    "first": SOUND,
    "as good": SOUND[::-1],
    "takes all for red": [("red", RED), ("red", GREEN), ("red", BLUE)],
    "doubts all": [("red", BLUE), ("green", BLUE)],
    "knows blue": [*SOUND, ("blue", BLUE)],
}


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    folder = tmp_path_factory.mktemp("promotion")
    with pytest.MonkeyPatch.context() as patch, closing(ConsoleLine(folder, CONFIG)) as line:
        patch.setenv("PYTHONPATH", str(TINT_SITE))
        for name, colours in VERSIONS.items():
            (folder / name).mkdir()
            (folder / name / "colours.json").write_text(json.dumps(colours))
            manifest = Manifest(
                inspector="tint", labels=sorted(dict(colours)), metrics={"accuracy": 0.5}
            )
            line.registry.add("m", Bundle.seal(folder / name, manifest))
        yield line.start()
        print(line.engine.log)


def change(line, what, **body):
    return line.post(f"models/m/{what}", **body).json()


def test_a_promotion_replays_first_on_every_interface_and_is_never_unchecked_in_silence(line):
    assert "m@2 is unchecked" in change(line, "promote", version=2)["message"]
    assert "unchecked" in line.get("changes")[0]["despite"]
    change(line, "rollback")

    for colour in RED, RED, GREEN, GREEN:
        line.frame("a", tinted(colour), {"label": "red"})
    with pytest.raises(LinelensError, match=r"lets through 2 of .* no longer knows green"):
        line.engine.command("models", "promote", "m@3")
    assert line.command("promote", model="m@3")["reason"] == "needs-confirming"
    assert change(line, "promote", version=3, despite=["unchecked"])["reason"] == "needs-confirming"
    assert "stops 2 of 2 frames" in change(line, "promote", version=4)["message"]
    assert change(line, "promote", version=2)["message"].startswith("m@2 is active; a cannot use")
    assert line.registry.record("m").promotions == [1, 2]


def test_only_what_was_named_takes_effect_and_an_unused_recipe_holds_up_no_rollback(line):
    line.registry.promote(line.registry.find("m@2").ref)
    assert change(line, "promote", version=3, active=1, confirm=True)["reason"] == "conflict"
    assert "m@3 is active" in change(line, "promote", version=3, active=2, confirm=True)["message"]
    first, second = (change(line, "rollback", active=3, version=2) for _ in range(2))
    assert re.match("m@2 is active; a cannot use teal with it: .*no class 'teal'", first["message"])
    assert (second["reason"], line.registry.record("m").active) == ("conflict", 2)


def test_a_recipe_that_cannot_follow_a_rollback_does_not_go_on_with_the_bad_model(line):
    before = line.engine.config.read_text()
    change(line, "promote", version=5, confirm=True)
    more = f'more.inspections.kind = {{ {TINT}, settings.strict = true, expect.label = "blue" }}'
    line.engine.config.write_text(before.replace("recipes.old.", f"recipes.{more}\nrecipes.old."))
    eventually(lambda: "more" in line.get("line")["status"]["stations"]["a"]["recipes"])
    assert "a cannot use more with it" in change(line, "rollback")["message"]
    assert line.command("recipe", station="a", recipe="more")["reason"] == "recipe-refused"
    line.post("stations/a/recipe", recipe="default").raise_for_status()
    line.engine.config.write_text(before)
    eventually(lambda: "more" not in line.get("line")["status"]["stations"]["a"]["recipes"])


def test_a_shadow_is_compared_with_the_active_version_only(line):
    """Its verdict is put into the journal here, since a shadow gets no time on full cores."""
    change(line, "shadow", version=1)
    change(line, "promote", version=4, confirm=True)
    case = read_case(line.engine.home, row := line.frame("a", tinted(RED), {"label": "red"}))
    said = {"model": line.registry.find("m@1").ref, "outcome": Outcome.PASS}
    verdict = case.verdicts[0].model_copy(update=said)
    with closing(sqlite3.connect(line.engine.home / "journal.sqlite", 60)) as journal, journal:
        values = verdict_row(row, "shadow", verdict, 0, verdict.to_json())
        journal.execute(f"INSERT INTO verdicts VALUES (NULL{', ?' * len(values)})", values)
    assert line.get("models/m/comparison")["differing"] >= 1
    change(line, "rollback")
    found = line.get("models/m/comparison")
    assert (found["active"], found["frames"], found["differing"]) == ("m@2", 0, 0)
    assert "is the shadow now" in change(line, "end-shadow", version=3)["message"]
    change(line, "end-shadow", version=1)


def test_a_changeover_is_tried_first_and_recorded_as_is_a_new_baseline(line):
    refusal = line.post("stations/a/recipe", recipe="teal").json()
    assert refusal["message"].startswith("a stays on default")
    assert line.inspect("a", tinted(RED))["outcome"] == "pass"
    assert "could not change to teal" in line.get("changes")[0]["message"]
    line.engine.command("reset-drift", "a")
    eventually(lambda: line.get("changes")[0]["command"] == "reset-drift")


def test_a_class_that_the_model_lacks_can_be_taught_and_a_retrain_cancelled(line):
    row = line.frame("a", tinted(BLUE), {"label": "blue"}, recipe="strict")
    assert row in line.get("queue")["rows"]
    assert line.decide(row, "accept", label="blue")["reason"] == "not-inspected"
    line.decide(row, "reject", label="blue")
    assert row not in line.get("queue")["rows"]
    line.decide(line.frame("a", tinted(RED), recipe="default"), "reject")

    (model,) = line.get("models")
    assert (model["reviews"], model["lessons"], sum(model["left_out"].values())) == (
        1,
        {"blue": 1},
        1,
    )
    assert model["pinned"] == [[["a", "old", "kind"], "1"]]
    assert [(it["lost"], it["accuracy"]) for it in model["versions"][1:3]] == [
        ([], 0.5),
        (["green"], 0.5),
    ]

    line.post("models/m/retrain").raise_for_status()
    line.post("models/m/cancel-retrain").raise_for_status()
    job = line.get("retraining")
    assert (job["state"], job["message"]) == ("cancelled", "cancelled by kim")
    assert "not being retrained" in change(line, "cancel-retrain")["message"]


def test_a_retrain_on_full_cores_says_what_it_waits_for(tmp_path):
    spin = [sys.executable, "-S", "-c", "while True: pass"]
    with ExitStack() as stack:
        for _ in range(3):
            stack.callback((child := stack.enter_context(subprocess.Popen(spin))).kill)
            os.sched_setaffinity(child.pid, [min(os.sched_getaffinity(0))])
        process = child.pid, psutil.Process(child.pid).create_time()
        Retraining(model="m", by="kim", process=process).save(tmp_path)
        assert "waits for the processor" in eventually(lambda: retraining(tmp_path).waits_for)
