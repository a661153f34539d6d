"""Board summaries over two engines."""

import json
import sqlite3
from contextlib import ExitStack, closing

import jsonschema
import pytest

from linelens_contracts.schema import SCHEMA_FOLDER
from support import eventually
from support.console import ConsoleLine
from support.equipment import line_on_mosquitto

HERE = """
routes.smt = { stations = ["spi", "aoi"], timeout_s = 600 }
routes.quick = { stations = ["solo", "absent"], timeout_s = 0.3 }
stations.spi = { deadline_ms = 10000, inspections.kind.inspector = "probe" }
stations.solo = { deadline_ms = 10000, inspections.kind.inspector = "probe" }
"""
THERE = """
[stations.aoi]
deadline_ms = 10000
inspections.first.inspector = "probe"
inspections.second.inspector = "probe"
"""


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boards")
    with line_on_mosquitto(folder, HERE) as here, ExitStack() as stack:
        there = stack.enter_context(
            closing(ConsoleLine(folder / "there", THERE, broker=here.broker))
        )
        there.engine.config.write_text(there.engine.config.read_text().replace("smt1", "smt2"))
        yield here.start(), there.start()


def summaries(line, serial, count):
    def so_far():
        return [each for each in line.mqtt.distinct("boards") if each["serial"] == serial]

    eventually(lambda: len(so_far()) >= count)
    return so_far()


def test_one_summary_has_the_worst_of_every_site_and_engine_and_rework_revises_it(lines):
    here, there = lines
    board = {"serial": "SN1", "sites": ["U1", "U2"]}
    here.dealer.ask("spi", {"id": "paste", "serial": "SN1"})
    there.dealer.ask("aoi", board | {"id": "u1", "site": "U1"})
    defect = {"id": "u2", "site": "U2", "expect": {"second": {"outcome": "fail"}}}
    there.dealer.ask("aoi", board | defect)
    there.dealer.ask("aoi", board | {"id": "dust", "site": "U2"})
    there.dealer.ask("aoi", board | {"id": "mended", "site": "U2", "attempt": 2})

    first, dusted, mended = summaries(here, "SN1", 3)
    assert [(each["station"], each["site"], each["outcome"]) for each in first["sites"]] == [
        ("spi", "", "pass"), ("aoi", "U1", "pass"), ("aoi", "U2", "fail"),
    ]  # fmt: skip
    assert [(each["revision"], each["code"]) for each in (first, dusted)] == [(1, 2), (2, 2)]
    assert (mended["outcome"], mended["first_outcome"]) == ("pass", "fail")
    jsonschema.validate(mended, json.loads((SCHEMA_FOLDER / "board.schema.json").read_text()))


def test_an_operator_at_another_engine_revises_the_summary(lines):
    here, there = lines
    here.dealer.ask("spi", {"id": "sound", "serial": "SN9"})
    row = there.frame("aoi", expect={"second": {"outcome": "review"}}, serial="SN9")
    summaries(here, "SN9", 1)
    there.decide(row, "accept", "second")
    _, released = summaries(here, "SN9", 2)
    assert (released["outcome"], released["sites"][1]["by"]) == ("pass", "kim")


def test_a_station_that_does_not_report_in_time_makes_it_an_error(lines):
    lines[0].dealer.ask("solo", {"id": "alone", "serial": "SN2"})
    (summary,) = summaries(lines[0], "SN2", 1)
    assert (summary["outcome"], summary["missing"]) == ("error", ["absent"])


def test_a_board_outlives_a_kill_and_hears_what_came_meanwhile(lines):
    here, there = lines
    here.dealer.ask("spi", {"id": "bad", "serial": "SN3", "expect": {"outcome": "fail"}})
    here.engine.kill()
    there.dealer.ask("aoi", {"id": "good", "serial": "SN3"})
    with sqlite3.connect(here.engine.home / "journal.sqlite") as journal:
        # As if the kill had come before the commit that follows the verdict's.
        journal.execute("DELETE FROM sites WHERE serial = 'SN3'")
        journal.execute("DELETE FROM boards WHERE serial = 'SN3'")
        journal.execute("UPDATE counters SET value = 0 WHERE name = 'followed'")
    here.engine.start()
    (summary,) = summaries(here, "SN3", 1)
    assert (summary["outcome"], summary["missing"]) == ("fail", [])
    assert len(summaries(here, "SN1", 3)) == 3


def test_a_reject_during_an_outage_reaches_the_other_engines_board(lines):
    def outcomes():
        with closing(sqlite3.connect(here.engine.home / "journal.sqlite")) as journal:
            rows = journal.execute(
                "SELECT body FROM notices WHERE kind = 'summary' ORDER BY id"
            ).fetchall()
        notices = (json.loads(body) for (body,) in rows)
        return [each["outcome"] for each in notices if each["serial"] == "SN7"]

    here, there = lines
    here.dealer.ask("spi", {"id": "before", "serial": "SN7"})
    here.broker.stop()
    for number in range(400):  # More than the outbox sends in one turn.
        there.dealer.ask("aoi", {"id": f"backlog-{number}"})
    assert there.inspect("aoi", serial="SN7")["outcome"] == "pass"
    there.decide(there.get("history", serial="SN7")["frames"][0]["row"], "reject", "first")
    here.broker.start()
    eventually(lambda: outcomes() == ["pass", "fail"], 60)
