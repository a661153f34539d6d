"""Changeovers, commands and edits, in turn on one engine."""

import json
import sqlite3
import threading
from itertools import count, takewhile

import pytest

from linelens.client import Frame, FramePublisher
from linelens.sdk import Finding, Golden
from linelens.testing import free_port
from support import eventually, png
from support.equipment import line_on_mosquitto, problem, result, station_status

STATIONS = """
[stations.a]
deadline_ms = 10000
recipe = "small"
recipes.small.inspections.kind = { inspector = "probe", model = "m" }
recipes.pinned.inspections.kind = { inspector = "probe", model = "m@1", expect.outcome = "review" }
recipes.pinned.inspections.extra.inspector = "probe"
recipes.rare = { preload = false, inspections.kind = { inspector = "probe", model = "m@2" } }
recipes.broken = { preload = false, inspections.kind = { inspector = "probe", model = "m@3" } }

[stations.b]
deadline_ms = 10000
inspections.list = { inspector = "probe-file", expect.parts = "parts.txt" }
"""
numbers = count()


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with line_on_mosquitto(tmp_path_factory.mktemp("recipes"), STATIONS) as line:
        line.add_model("v1"), line.add_model("v2")
        wrong = Golden(views={"": "label.txt"}, findings=[Finding(label="other")])
        line.add_model("v3", golden=[wrong])
        (line.engine.folder / "parts.txt").write_text("R1")
        line.original = line.engine.config.read_text()
        yield line.start()


@pytest.fixture
def line(started):
    assert started.command("recipe", station="a", recipe="small")["ok"]
    yield started
    if started.engine.config.read_text() != started.original:
        edit(started, started.original)
    started.command("recipe", station="a", recipe="small")
    started.mqtt.status("ready")


def inspect(line, station="a", **header):
    """The first verdict."""
    return line.mqtt.verdict(line.dealer.ask(station, {"id": next(numbers)} | header)["frame"])


def edit(line, text, answer="applied the edited configuration", file=None):
    before = line.engine.log.count(answer)
    (file or line.engine.config).write_text(text)
    eventually(lambda: line.engine.log.count(answer) > before)


def test_a_changeover_switches_inspections_models_and_expectations_together(line):
    assert inspect(line)["recipe"] == "small"
    assert line.command("recipe", station="a", recipe="pinned")["ok"]
    verdict = inspect(line)
    assert (verdict["recipe"], verdict["outcome"]) == ("pinned", "review")
    assert set(station_status(line, "a", recipe="pinned")["inspections"]) == {"kind", "extra"}
    eventually(lambda: line.mqtt.all("ready/a")[-1]["recipe"] == "pinned")


def test_a_frame_switches_the_recipe_and_earlier_frames_keep_theirs(line):
    for number, recipe in enumerate(["small", None, "pinned", None, "rare", "small"]):
        line.dealer.send(
            "a", {"id": f"mixed-{number}", "recipe": recipe, "expect": {"sleep_s": 0.02}}
        )
    assert "error" not in [line.dealer.reply()["outcome"] for _ in range(6)]
    used = [line.mqtt.verdict(f"mixed-{number}")["recipe"] for number in range(6)]
    assert used == ["small", "small", "pinned", "pinned", "rare", "small"]


@pytest.mark.parametrize("way", ["command", "frame"])
def test_an_unknown_recipe_is_an_error_and_never_the_one_before(line, way):
    if way == "command":
        reply = line.command("recipe", station="a", recipe="smal")
        assert (reply["ok"], reply["reason"]) == (False, "unknown-recipe")
    else:
        assert inspect(line, recipe="smal")["reason"] == "unknown-recipe"
    verdict = inspect(line)
    assert (verdict["outcome"], verdict["recipe"], verdict["model"]) == ("error", "smal", None)
    assert "did you mean 'small'" in problem(line, "a has no recipe in force")
    station_status(line, "a", ready=False)
    assert inspect(line, recipe="small")["outcome"] == "pass"


def test_the_reply_waits_for_the_models_of_a_recipe_that_was_not_loaded(line):
    assert line.command("recipe", station="a", recipe="rare")["ok"]
    assert inspect(line)["findings"][0]["label"] == "v2"
    assert line.command("recipe", station="a", recipe="broken")["reason"] == "recipe-refused"
    assert inspect(line)["reason"] == "recipe-refused"


def test_promote_and_rollback_act_once_and_leave_a_pinned_recipe_alone(line):
    assert line.command("promote", model="m@2")["ok"]
    assert inspect(line)["model"]["version"] == 2
    assert inspect(line, recipe="pinned")["model"]["version"] == 1

    reply = line.command("rollback", id="back", model="m")
    assert (reply["message"], inspect(line, recipe="small")["model"]["version"]) == (
        "m@1 is active",
        1,
    )
    assert line.command("promote", model="m@2")["ok"]
    assert line.command("rollback", id="back", model="m") == reply
    assert line.registry.record("m").active == 2
    assert line.command("rollback", model="m")["ok"]


@pytest.mark.parametrize("model", ["m@3", "m@9", "n@1"])
def test_a_promotion_that_is_refused_changes_nothing(line, model):
    assert line.command("promote", model=model)["reason"] == "model-refused"
    assert line.registry.record("m").active == inspect(line)["model"]["version"] == 1


def test_a_past_result_is_fetched_as_it_was(line):
    first = line.dealer.ask("a", {"id": "twice", "serial": "SN1", "expect": {"outcome": "fail"}})
    second = line.dealer.ask("a", {"id": "twice", "serial": "SN2"})
    assert line.command("result", station="a", frame="twice")["result"] == second
    reply = line.command("result", station="a", frame="twice", serial="SN1")
    assert (reply["result"], reply["verdicts"]) == (first, [line.mqtt.verdict("twice")])
    assert line.command("result", station="b", frame="twice")["reason"] == "not-found"
    printed = line.engine.command("command", "result", "station=a", "frame=twice")
    assert json.loads(printed)["result"] == second


@pytest.mark.parametrize(
    ("payload", "name", "words"),
    [
        (b"trigger", "", "not one line of JSON"),
        (b'{"id": "cut", "command": ', "cut", "not one line of JSON"),
        (b'{"id": 5, "command": "triger"}', "5", "did you mean 'trigger'"),
        (b'{"id": "k", "command": "trigger", "station": "a", "serail": 1}', "k", "mean 'serial'"),
        (
            b'{"command": "recipe", "station": "a", "recipe": "pinned"}',
            "",
            "id: this key is needed",
        ),
        (b'{"id": "s", "command": "trigger", "station": "#"}', "s", "unknown station"),
        (b'{"id": "v", "command": "promote", "model": "../m@1"}', "v", "not a usable name"),
    ],
)
def test_a_faulty_command_is_refused_with_the_cause(line, payload, name, words):
    before = len(line.mqtt.all("replies"))
    line.mqtt.paho.publish("linelens/commands/smt1", payload, qos=1)
    (reply,) = eventually(lambda: line.mqtt.all("replies")[before:])
    assert (reply["id"], reply["ok"]) == (name, False)
    assert words in reply["message"]


def test_an_edit_is_applied_under_load_and_loses_nothing(line):
    done, results, camera = threading.Event(), [], f"tcp://127.0.0.1:{free_port()}"

    def load():
        going = takewhile(lambda _: not done.is_set(), count())
        frames = (Frame("a", png(), expect={"sleep_s": 0.03}) for _ in going)
        results.extend(each.outcome for _, each in line.client(window=2).inspect_all(frames))

    (loading := threading.Thread(target=load)).start()
    try:
        edited = line.original.replace('model = "m" }', 'expect.outcome = "fail" }')
        added = f'[stations.c]\nsubscribe = "{camera}"\ninspections.k.inspector = "probe"\n'
        edit(line, edited[: edited.index("[stations.b]")] + added + "deadline_ms = 10000")
        eventually(lambda: "fail" in results)
    finally:
        done.set()
        loading.join()
    assert set(results) == {"pass", "fail"}
    assert line.dealer.ask("b", {"id": "gone"})["reason"] == "unknown-station"
    with FramePublisher(camera) as publisher:
        publisher.send(Frame("c", png(), id="new"))
        assert result(line, "new")["outcome"] == "pass"


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("[stations.b]", "[stations.b", "line"),
        ('model = "m@1"', 'model = "m@3"', "recipes.pinned.inspections.kind (m@3)"),
        ("parts.txt", "other.txt", "cannot read"),
    ],
)
def test_a_bad_edit_changes_nothing(line, right, wrong, words):
    edited = line.original.replace('model = "m" }', 'expect.outcome = "fail" }')
    edit(line, edited.replace(right, wrong), "refused the edited configuration")
    assert words in problem(line, "was refused, and changes nothing")
    assert inspect(line)["outcome"] == "pass"


def test_an_edit_of_a_named_file_is_an_edit(line):
    assert inspect(line, "b")["summary"] == "R1"
    edit(line, "R1 C2", file=line.engine.folder / "parts.txt")
    assert inspect(line, "b")["summary"] == "R1 C2"


def test_an_edit_that_needs_a_restart_says_so_and_the_rest_is_applied(line):
    edit(line, line.original.replace("count = 2", "count = 3").replace('"small"', '"pinned"'))
    assert problem(line, "restart") == "restart to apply the edit of workers"
    assert inspect(line)["recipe"] == "pinned"


def test_the_choice_and_the_command_ids_outlive_the_engine_but_no_command_waits_for_it(line):
    assert line.command("recipe", id="once", station="a", recipe="pinned")["ok"]
    assert line.command("recipe", id="cut-off", station="a", recipe="rare")["ok"]
    assert not line.command("recipe", station="a", recipe="broken")["ok"]
    line.engine.kill()
    with sqlite3.connect(line.engine.home / "journal.sqlite") as journal:
        journal.execute("UPDATE commands SET reply = NULL WHERE id = 'cut-off'")
    stale = json.dumps({"id": "stale", "command": "recipe", "station": "a", "recipe": "small"})
    line.mqtt.paho.publish("linelens/commands/smt1", stale, 1, retain=True).wait_for_publish(30)
    line.mqtt.status("offline")
    line.engine.launch()
    line.mqtt.status("degraded")
    assert line.command("recipe", id="once", station="a", recipe="pinned")["ok"]
    assert (
        line.command("recipe", id="cut-off", station="a", recipe="rare")["reason"] == "interrupted"
    )
    assert inspect(line).items() >= {"recipe": "broken", "reason": "recipe-refused"}.items()
    assert "ignored a retained command" in line.engine.log


def test_one_of_many_recipes_is_checked_though_it_does_not_stay_loaded(line):
    recipe = 'recipes.p{}.inspections.kind = {{ inspector = "probe", model = "m@{}" }}\n'.format
    many = line.original + "".join(recipe(n, 2) for n in range(12))
    many = many.replace("[stations.b]\n", '[stations.b]\nrecipe = "default"\n')
    edit(line, many + recipe(12, 3), "refused the edited configuration")
    assert "recipes.p12" in problem(line, "was refused")
    edit(line, many)
    assert inspect(line, "b", recipe="p7")["model"]["version"] == 2
    assert inspect(line, "b", recipe="default")["recipe"] == "default"
