"""Engines that divide the stations of one prefix. The broker's log shows who is sent what."""

import json
import re
from contextlib import ExitStack
from itertools import count

import pytest

from linelens.client import NoResult
from linelens_sim.mosquitto import Mosquitto
from support import eventually, png
from support.equipment import problem, result, station_status
from support.line import Line

numbers = count()


def stations(*names):
    one = 'stations.{} = {{ deadline_ms = 20000, inspections.kind.inspector = "probe" }}\n'
    return "".join(map(one.format, names))


@pytest.fixture
def line(tmp_path):
    (tmp_path / "more.conf").write_text("log_type all\n")
    broker = Mosquitto(tmp_path / "mosquitto", tmp_path / "more.conf")
    broker.config.write_text(broker.config.read_text().replace("log_dest none", "log_dest stderr"))
    with ExitStack() as stack:
        yield Line(tmp_path / "line", stack, stations("a", "b"), stack.enter_context(broker))


def announce(line, state, *names):
    """As another engine would."""
    status = {"engine": "smt2", "state": state, "stations": {name: {} for name in names}}
    line.mqtt.paho.publish("linelens/status/smt2", json.dumps(status), 1, True).wait_for_publish(30)


def receives(line, station):
    """Whether the broker sends the engine a frame for this station."""
    log = line.broker.config.with_suffix(".log")
    sent = rf"Sending PUBLISH to linelens-smt1-\w+ \(.*'linelens/frames/{station}'"
    before = len(re.findall(sent, log.read_text()))
    line.mqtt.publish(station, {"id": next(numbers)})
    line.mqtt.publish("a", {"id": (after := f"after-{next(numbers)}")})
    assert result(line, after)["outcome"] == "pass"
    return len(re.findall(sent, log.read_text())) > before


def silence(client, station):
    with pytest.raises(NoResult) as caught:
        client.inspect(station, png())
    return str(caught.value)


def edit(line, old, new):
    line.engine.config.write_text(line.engine.config.read_text().replace(old, new))


def test_an_engine_takes_only_its_own_frames_while_another_runs(line):
    line.start()
    assert receives(line, "aa")
    assert "did you mean 'a'?" in line.engine.log

    announce(line, "ready", "far")
    eventually(lambda: not receives(line, "far"))
    assert receives(line, "b")
    client = line.client(line.url, timeout_s=0.2)
    eventually(lambda: "has the station 'farr'; did you mean 'far'?" in silence(client, "farr"))

    edit(line, "stations.b", "stations.far")
    eventually(lambda: not receives(line, "b"))
    assert "the engine smt2 has the station far too" in problem(line, "two results")
    assert receives(line, "far")

    # While it is down, its session keeps the subscription of a station that is then removed.
    line.engine.stop()
    edit(line, "stations.far", "stations.c")
    line.engine.start()
    station_status(line, "c", ready=True)
    assert receives(line, "far")
    eventually(lambda: not receives(line, "far"))

    announce(line, "offline")
    eventually(lambda: receives(line, "aa"))

    line.engine.stop()
    edit(line, "mqtt.prefix", "mqtt.shared = true\nmqtt.prefix")
    line.engine.start()
    eventually(lambda: not receives(line, f"stray-{next(numbers)}"))


def test_an_engine_that_is_told_to_hears_all_and_reports_only_unclaimed_stations(line):
    edit(line, "mqtt.prefix", "mqtt.shared = false\nmqtt.prefix")
    announce(line, "ready", "far")
    line.start()
    assert receives(line, "far") and receives(line, "farr")
    assert re.findall(r'"station": "(far+)"', line.engine.log) == ["farr"]
