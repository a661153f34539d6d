"""Observing, known-bad boards, capture and sinks, on one engine."""

import json
from contextlib import contextmanager
from subprocess import PIPE, Popen

import numpy as np
import pytest

from linelens.sdk import encode_picture, find_examples, read_classes, read_picture
from support import LINELENS, eventually, png
from support.equipment import clutter, line_on_mosquitto, placed, problem, result

STATIONS = """
sinks.book.sink = "probe-sink"

[stations.a]
deadline_ms = 10000
challenges = ["BAD-1", { serial = "BAD-2", site = "U3" }]
inspections.kind.inspector = "probe"

[stations.new]
deadline_ms = 10000
mode = "observe"
inspections.kind.inspector = "probe"

[stations.pair]
deadline_ms = 10000
inspections.kind.inspector = "probe-pair"

[stations.board]
deadline_ms = 10000
reference = "board.png"
regions.u3 = [200, 180, 60, 40]
inspections.u3 = { inspector = "probe", region = "u3" }

[stations.lamp]
deadline_ms = 10000
inspections.light.inspector = "probe-grid"
"""
FAIL = {"expect": {"outcome": "fail"}}
BOARD = clutter(1)


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    with line_on_mosquitto(tmp_path_factory.mktemp("commissioning"), STATIONS) as line:
        (line.engine.folder / "board.png").write_bytes(encode_picture(placed(BOARD)[0], ".png"))
        yield line.start()


def logbook(line, last):
    path = line.engine.folder / "logbook"
    eventually(lambda: path.exists() and f"{last} " in path.read_text())
    return path.read_text().splitlines()


@contextmanager
def capturing(line, *arguments):
    command = [LINELENS, "capture", *map(str, arguments), "--config", line.engine.config]
    with Popen(command, stdout=PIPE, stderr=PIPE, text=True) as capture:
        try:
            assert capture.stderr.readline().startswith("capturing")
            yield
            assert capture.wait(30) == 0
        finally:
            capture.kill()


def test_a_station_that_observes_journals_and_drives_nothing(line):
    for _ in range(2):
        reply = line.dealer.ask("new", {"id": "seen", "serial": "SN1"})
        assert (reply["outcome"], reply["reason"], reply["n"]) == ("error", "observing", 0)
    line.mqtt.publish("new", {"id": "also"}), line.mqtt.publish("new", {"id": "also"})
    observed = line.mqtt.wait("observed/new/kind", 2)
    assert [each["outcome"] for each in observed] == ["pass", "pass"]
    assert line.command("result", station="new", frame="seen")["reason"] == "observing"
    line.dealer.ask("a", {"id": "live"})
    assert logbook(line, "live") == ["live pass 1"]
    assert line.journal()[:2] == observed
    result(line, "live")
    assert [len(line.mqtt.all(kind)) for kind in ("results", "verdicts", "late")] == [1, 1, 0]


def test_a_known_bad_board_must_fail_or_an_alarm_stands_until_one_does(line):
    before = line.engine.command("verdicts", "yield", "--json")
    assert line.dealer.ask("a", {"id": "c1", "serial": "BAD-1"} | FAIL)["outcome"] == "fail"
    assert line.dealer.ask("a", {"id": "c2", "serial": "BAD-2", "site": "R1"})["outcome"] == "pass"

    for header in ({"serial": "BAD-2", "site": "u3"}, {"serial": "any", "challenge": True}):
        missed = line.dealer.ask("a", {"id": "missed"} | header)
        assert (missed["outcome"], missed["reason"]) == ("error", "challenge-missed")
    alarms = line.mqtt.wait("alarms/a", 2)
    assert [(each["serial"], each["active"]) for each in alarms] == [("BAD-2", True), ("any", True)]

    line.dealer.ask("a", {"id": "c3", "serial": "BAD-1"} | FAIL)
    assert line.mqtt.wait("alarms/a", 3)[-1].items() >= {"site": "", "active": False}.items()
    assert problem(line, "BAD-2") == "the known-bad board BAD-2 did not fail at a/u3"
    line.dealer.ask("a", {"id": "c4", "serial": "bad-2\r", "site": "u3"} | FAIL)
    line.mqtt.status("ready")
    assert line.engine.command("verdicts", "yield", "--json") == before
    assert json.loads(before)[0].items() >= {"station": "a", "frames": 1, "yield": 1}.items()


def test_capture_saves_a_dataset_that_reads_back(line, tmp_path):
    grey = np.arange(48, dtype=np.uint8).reshape(6, 8)
    with capturing(line, "pair", "--out", tmp_path, "--label", "good", "--count", 3):
        client = line.client()
        client.inspect("a", png(), id="elsewhere")
        client.inspect("pair", {"coaxial": png(), "side": png()}, id="bad", challenge=True, **FAIL)
        client.inspect("pair", {"coaxial": b"junk", "side": png()}, id="junk")
        for level in (1, 2):
            client.inspect("pair", {"coaxial": png(level), "side": png(level)}, id="../one.1")
        client.inspect("pair", {"coaxial": grey, "side": grey}, id="raw")
    examples = {each.id: each for each in read_classes(tmp_path, "train", None)}
    assert {name: each.label for name, each in examples.items()} == dict.fromkeys(
        ["___one_1", "___one_1-2", "raw"], "good"
    )
    assert examples["___one_1-2"].files["coaxial"].read_bytes() == png(2)
    assert (read_picture(examples["raw"].files["side"])[..., 0] == grey).all()


def test_capture_saves_a_region_as_its_inspector_sees_it(line, tmp_path):
    with capturing(line, "board", "--out", tmp_path, "--region", "u3", "--count", 1):
        line.client().inspect("board", placed(BOARD, 120, 170, 7)[0], id="turned")
    saved = read_picture(find_examples([tmp_path])[0].files[""])
    assert np.abs(saved.astype(int) - BOARD[40:80, 40:100]).mean() < 5
    assert line.mqtt.verdict("turned")["measurements"]["level"] == pytest.approx(saved.mean())


def test_capture_names_an_unknown_station(line, cli, tmp_path):
    done = cli("capture", "nope", "--out", tmp_path, "--config", line.engine.config, timeout=60)
    assert (done.returncode, done.stderr) == (2, "linelens: the engine has no station 'nope'\n")


def test_send_finds_the_grids_of_a_station_that_takes_them(line, cli, tmp_path):
    np.savetxt(tmp_path / "plane.csv", np.arange(400).reshape(20, 20) % 7 + 1, "%d", ",")
    (tmp_path / "photo.png").write_bytes(png(size=32))
    assert len(line.engine.command("send", "lamp", tmp_path).splitlines()) == 2
    assert line.mqtt.verdict("plane")["measurements"] == {"top": 7}
    (tmp_path / "photo.png").unlink()
    elsewhere = cli("send", "lamp", tmp_path, "--to", line.address, "--prefix", line.prefix)
    assert "plane" in elsewhere.stdout


@pytest.mark.parametrize(("fault", "cause"), [("raise", "as ordered"), ("segfault", "signal 11")])
def test_a_sink_that_fails_holds_nothing_up_and_misses_nothing(line, fault, cause):
    line.dealer.ask("a", {"id": f"before-{fault}"})
    before = logbook(line, f"before-{fault}")
    (orders := line.engine.folder / "sink-orders").write_text(fault)
    for number in range(3):
        assert line.dealer.ask("a", {"id": f"{fault}-{number}"})["outcome"] == "pass"
    assert cause in problem(line, "sinks.book")
    orders.unlink()
    assert logbook(line, f"{fault}-2") == [*before, *(f"{fault}-{n} pass 1" for n in range(3))]
    line.mqtt.status("ready")


def test_a_sink_that_hangs_and_an_alarm_are_taken_up_after_a_restart(line):
    line.dealer.ask("a", {"id": "before-hang"})
    before = logbook(line, "before-hang")
    (orders := line.engine.folder / "sink-orders").write_text("hang")
    assert line.dealer.ask("a", {"id": "hung", "serial": "BAD-1"})["reason"] == "challenge-missed"
    assert line.engine.stop() == 0
    orders.unlink()
    line.mqtt.status("offline")
    line.engine.launch()
    assert logbook(line, "hung") == [*before, "hung error 1"]
    assert problem(line, "BAD-1")
