"""Codes and panels on a running engine."""

from contextlib import closing
from itertools import count

import pytest

from linelens.client import Client, Frame
from support.console import ConsoleLine
from support.equipment import station_status
from support.panels import panel

STATIONS = """
[stations.mixed]
deadline_ms = 20000
recipe = "fan"
recipes.fan = { code = 'FAN-.*', inspections.fan.inspector = "probe" }
recipes.psu.code = 'PSU-.*'
recipes.psu.inspections.psu = { inspector = "probe", expect.outcome = "fail" }
recipes.rare = { code = 'RARE-.*', preload = false, inspections.rare.inspector = "probe" }
"""
numbers = count()


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    with closing(ConsoleLine(tmp_path_factory.mktemp("serials"), STATIONS)) as line:
        yield line.start()


def ask(line, station, picture, **header):
    return line.dealer.ask(station, {"id": f"f{next(numbers)}"} | header, picture)


def test_each_frame_gets_the_recipe_of_its_code_and_the_station_follows(line):
    codes = ["PSU-1", "FAN-1", "RARE-1", "FAN-2", "PSU-2"]
    for code in codes:
        line.dealer.send("mixed", {"id": code}, panel(rail=[code]))
    results = {it["frame"]: it for it in (line.dealer.reply() for _ in codes)}
    for code in codes:
        recipe = code.partition("-")[0].lower()
        assert (results[code]["serial"], results[code]["code"]) == (code, 1 + (recipe == "psu"))
        assert line.mqtt.verdict(code)["inspection"] == recipe
    ask(line, "mixed", panel(rail=["PSU-3"]))
    assert station_status(line, "mixed", recipe="psu")


def test_a_code_of_no_recipe_or_of_another_than_the_headers_is_an_error(line):
    assert ask(line, "mixed", panel(rail=["LED-1"]))["reason"] == "unknown-recipe"
    assert ask(line, "mixed", panel(rail=["PSU-4"]), recipe="fan")["reason"] == "recipe-mismatch"


def test_a_frozen_camera_does_not_pass_one_serial_for_ever(line):
    picture = panel(rail=["FAN-5"])
    reasons = [ask(line, "mixed", picture)["reason"] for _ in range(3)]
    assert reasons == ["ok", "ok", "frozen-camera"]


def test_the_client_gets_the_serial_that_was_read_and_so_does_a_repeat(line):
    frame = Frame("mixed", panel(rail=["FAN-6"]))
    with Client(line.address, timeout_s=30) as client:
        ((_, result),) = client.inspect_all([frame])
    assert result.serial == "FAN-6"
    assert line.dealer.ask("mixed", *frame.messages[0]) == result.model_dump()
