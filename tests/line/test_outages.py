"""A broker or a journal that is away, and engines that get in each other's way."""

import signal
import sqlite3
import time

import pytest

from linelens.client import NoResult
from linelens.sdk import LinelensError
from support import eventually, png

STATION = """
stations.a.deadline_ms = 700
stations.a.inspections.kind.inspector = "probe"
"""


def test_with_the_broker_down_inspection_goes_on_and_old_results_go_to_late(make_line):
    line = make_line(STATION).start()
    line.broker.stop()
    held = [line.dealer.ask("a", {"id": f"h{number}"}) for number in range(200)]
    time.sleep(0.8)
    line.broker.start()

    assert {result["outcome"] for result in held} == {"pass"}
    assert line.mqtt.wait("late", 200) == held
    assert [v["frame"] for v in line.mqtt.distinct("verdicts")] == [r["frame"] for r in held]
    line.mqtt.publish("a", {"id": "fresh"})
    assert [result["frame"] for result in line.mqtt.wait("results", 1)] == ["fresh"]


def test_results_are_not_written_to_a_broker_that_has_gone_silent(make_line):
    line = make_line(STATION).start()
    line.broker.process.send_signal(signal.SIGSTOP)
    line.dealer.ask("a", {"id": "unlucky"})
    time.sleep(0.4)
    line.dealer.ask("a", {"id": "held"})
    time.sleep(0.8)
    line.broker.process.send_signal(signal.SIGCONT)
    assert [result["frame"] for result in line.mqtt.wait("late", 1)] == ["held"]


def test_undelivered_verdicts_outlive_the_engine(make_line):
    line = make_line(STATION).start()
    line.broker.stop()
    result = line.dealer.ask("a", {"id": "held"})
    line.engine.kill()
    time.sleep(0.7)
    line.broker.start()
    line.start()
    assert line.mqtt.wait("late", 1) == [result]
    assert line.mqtt.verdict("held") == line.journal()[0]


def test_nothing_passes_while_the_journal_cannot_be_written(make_line):
    line = make_line(STATION).start()
    blocker = sqlite3.connect(line.engine.home / "journal.sqlite", isolation_level=None)
    blocker.execute("BEGIN IMMEDIATE")

    assert line.dealer.ask("a", {"id": "z"})["reason"] == "journal-unavailable"
    line.mqtt.publish("a", {"id": "m"})
    assert line.mqtt.verdict("m")["reason"] == "journal-unavailable"
    assert line.mqtt.status("degraded")["stations"]["a"]["ready"] is False

    blocker.close()
    line.mqtt.status("ready")
    assert line.dealer.ask("a", {"id": "after"}).items() >= {"outcome": "pass", "n": 3}.items()
    assert [verdict["frame"] for verdict in line.journal()] == ["after"]


def test_a_retained_frame_is_ignored(make_line):
    line = make_line(STATION)
    line.mqtt.publish("a", {"id": "old"}, retain=True).wait_for_publish(30)
    line.start()
    assert eventually(lambda: "retained" in line.engine.log)
    assert line.dealer.ask("a", {"id": "new"})["n"] == 1


def test_two_engines_of_one_name_are_told_why_they_lose_the_broker(make_line):
    first, second = make_line(STATION).start(), make_line(STATION, folder="second")
    second.engine.launch()
    assert eventually(lambda: "another engine with the same name" in first.engine.log)


def test_a_second_engine_on_one_home_is_refused(make_line):
    line = make_line(STATION).start()
    with pytest.raises(LinelensError, match="another engine is running"):
        line.engine.command("run")
    assert line.dealer.ask("a", {"id": "x"})["outcome"] == "pass"


def test_a_client_with_no_engine_gives_up_with_the_cause(make_line):
    line = make_line(STATION)
    for address in (line.address, line.url):
        with pytest.raises(NoResult, match="is an engine with the station 'a' running"):
            line.client(address, timeout_s=0.3).inspect("a", png())
