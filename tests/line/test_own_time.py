"""A frame is judged by the recipe of its own time, and a trigger pictures its own board."""

import json
import signal
import time
from contextlib import contextmanager
from itertools import count

import pytest

from support import eventually, png
from support.equipment import line_on_mosquitto, problem, result, station_status

STATIONS = """
[stations.cam]
deadline_ms = 20000
inspections.kind.inspector = "probe"
recipes.other.inspections.kind.inspector = "probe"
sources.top = { source = "probe-camera", settings = { orders = "top", trigger = true } }

[stations.a]
deadline_ms = 20000
inspections.kind.inspector = "probe"
sources.plain = { source = "hot-folder", settings.folder = "plain" }
sources.named.source = "hot-folder"
sources.named.settings = { folder = "named", pattern = "{recipe}/{serial}" }
recipes.coils.inspections.kind = { inspector = "probe", expect.outcome = "fail" }
recipes.fans.inspections.kind = { inspector = "probe", settings.sleep_s = 0.001 }

[routes.smt]
stations = ["a", "cam"]
"""
numbers = count()


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    with line_on_mosquitto(tmp_path_factory.mktemp("time"), STATIONS) as line:
        for name in ("plain", "named/coils"):
            (line.engine.folder / name).mkdir(parents=True)
        yield line.start()


@contextmanager
def frozen(*processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


def change_over(line, recipe):
    assert line.command("recipe", station="a", recipe=recipe)["ok"]


def order(line, command, qos=1, **fields):
    """Does not wait for the reply."""
    name = f"c-{next(numbers)}"
    payload = json.dumps({"id": name, "command": command} | fields)
    line.mqtt.paho.publish("linelens/commands/smt1", payload, qos)
    return name


def reply_to(line, name):
    return eventually(lambda: [it for it in line.mqtt.all("replies") if it["id"] == name])[0]


def publish(line, how_many):
    names = [f"f-{next(numbers)}" for _ in range(how_many)]
    for sending in [line.mqtt.publish("a", {"id": name}) for name in names]:
        sending.wait_for_publish(30)
    return names


def save(line, how_many, folder="plain"):
    names = [f"f-{next(numbers)}" for _ in range(how_many)]
    for name in names:
        (line.engine.folder / folder / f"{name}.png").write_bytes(png(int(name[2:]) % 256))
    return names


def recipes_of(line, frames):
    return {line.mqtt.verdict(frame)["recipe"] for frame in frames}


def recipe_now(line):
    return line.mqtt.verdict(line.dealer.ask("a", {"id": next(numbers)})["frame"])["recipe"]


def sources(line):
    return [each for each in line.children() if "source_host" in " ".join(each.cmdline())]


@pytest.mark.parametrize("qos", [1, 0])
def test_a_command_takes_its_place_among_the_frames_at_the_broker(line, qos):
    change_over(line, "coils")
    with frozen(line.engine.process):
        before = publish(line, 60)
        command = order(line, "recipe", qos, station="a", recipe="fans")
        after = publish(line, 5) if qos else []
    assert reply_to(line, command)["ok"]
    after += publish(line, 5)
    assert (recipes_of(line, before), recipes_of(line, after)) == ({"coils"}, {"fans"})


def test_frames_that_follow_a_command_at_once_are_of_its_recipe(line):
    sent = {"coils": [], "fans": []}
    for recipe in [*sent] * 10:
        last = order(line, "recipe", station="a", recipe=recipe)
        sent[recipe].append(name := f"f-{next(numbers)}")
        line.mqtt.publish("a", {"id": name})
    reply_to(line, last)
    assert [recipes_of(line, frames) for frames in sent.values()] == [{"coils"}, {"fans"}]


def test_files_from_before_a_changeover_keep_their_recipe_even_through_a_kill(line):
    change_over(line, "coils")
    with frozen(*sources(line)):
        before = save(line, 30)
        change_over(line, "fans")
        after = save(line, 3)
    assert (recipes_of(line, before), recipes_of(line, after)) == ({"coils"}, {"fans"})

    with frozen(*sources(line)):
        before = save(line, 3)
        change_over(line, "coils")
        change_over(line, "fans")
        change_over(line, "default")
        line.engine.kill()
    after, (old,) = save(line, 3), save(line, 1, "named/coils")
    line.start()
    assert (recipes_of(line, before), recipes_of(line, after)) == ({"fans"}, {"default"})
    assert (recipes_of(line, [f"coils/{old}"]), recipe_now(line)) == ({"coils"}, "default")
    (live,) = save(line, 1, "named/coils")
    assert (recipes_of(line, [f"coils/{live}"]), recipe_now(line)) == ({"coils"}, "coils")


@pytest.mark.parametrize(
    ("header", "data", "reason"),
    [({"seq": -1}, None, "bad-header"), ({}, b"no picture", "undecodable")],
)
def test_a_refused_frame_does_not_move_the_station(line, header, data, reason):
    change_over(line, "fans")
    header |= {"id": next(numbers), "recipe": "coils"}
    assert line.dealer.ask("a", header, data)["reason"] == reason
    assert recipe_now(line) == "fans"


def test_half_a_configuration_loses_neither_the_recipe_nor_a_board(line):
    def edit(text):
        before = line.engine.log.count("applied the edited configuration")
        line.engine.config.write_text(text)
        eventually(lambda: line.engine.log.count("applied the edited configuration") > before)

    change_over(line, "fans")
    line.dealer.ask("a", {"id": "first", "serial": "open"})
    whole, began = line.engine.config.read_text(), time.monotonic()
    edit(whole[: whole.index("recipes.coils")])
    assert time.monotonic() - began > 5
    assert line.dealer.ask("a", {"id": "meanwhile"})["reason"] == "unknown-recipe"
    line.dealer.ask("cam", {"id": "second", "serial": "open"})
    line.dealer.ask("cam", {"id": "bad", "serial": "new", "expect": {"outcome": "fail"}})
    edit(whole)
    assert recipe_now(line) == "fans"
    line.dealer.ask("a", {"id": "good", "serial": "new"})
    told = lambda: {it["serial"]: it["outcome"] for it in line.mqtt.all("boards")}  # noqa: E731
    eventually(lambda: told().items() >= {"open": "pass", "new": "fail"}.items())


@pytest.mark.parametrize("what", ["engine", "broker", "camera"])
def test_a_trigger_that_was_held_up_is_refused(line, what):
    station_status(line, "cam", ready=True)
    held = {"engine": [line.engine.process], "broker": [line.broker.process]}
    asked = {} if what == "camera" else {"recipe": "other"}
    with frozen(*held.get(what) or sources(line)):
        trigger = order(line, "trigger", 0, station="cam", **asked)
        time.sleep(2)
    assert result(line, trigger)["reason"] == "stale-trigger"
    fresh = eventually(lambda: (it := line.command("trigger", station="cam"))["ok"] and it)
    verdict = line.mqtt.verdict(fresh["id"])
    assert (verdict["outcome"], verdict["recipe"]) == ("pass", "default")


def test_the_same_bytes_for_board_after_board_are_a_frozen_camera(line):
    def reasons(*serials, level=77, **more):
        headers = ({"id": next(numbers), "serial": each} | more for each in serials)
        return [line.dealer.ask("cam", each, png(level))["reason"] for each in headers]

    assert reasons("S1", "s1\r", "S1", "S2", None) == ["ok"] * 5
    assert reasons("S3", "S3", "S4") == ["frozen-camera"] * 3
    assert "cam: the camera has frozen" in problem(line, "frozen")
    assert reasons("S5", "S6", "S7", simulated=True) == ["ok"] * 3
    assert reasons("S8", level=78) == ["ok"]
    eventually(lambda: line.mqtt.all("status")[-1]["state"] == "ready")
