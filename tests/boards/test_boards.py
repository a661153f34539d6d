"""Boards in the journal: those that 0.1.0 left, very large ones, and those of a removed route."""

import json
import sqlite3
import time
from contextlib import closing
from itertools import count

import pytest

from linelens.journal.export import stored_verdicts
from linelens.stations.delivery import Delivery
from support import png
from support.journal import restore
from support.rig import Broker, Rig

STATIONS = """
workers.count = 1
stations.a = { deadline_ms = 600000, check_frozen = false, inspections.kind.inspector = "probe" }
stations.b = { deadline_ms = 600000, check_frozen = false, inspections.kind.inspector = "probe" }
"""
numbers = count(100)


class Line:
    def __init__(self, home):
        self.home, self.broker, self.rig = home, Broker(), None

    def start(self, routes):
        if self.rig:
            self.rig.kill()
        self.rig = Rig(self.home, STATIONS + routes, self.broker, lambda _: None)

    def send(self, station, outcome="pass", **header):
        header = {"id": next(numbers), "serial": "S1", "expect": {"outcome": outcome}} | header
        self.rig.accept(Delivery(station, json.dumps(header).encode(), png()))
        self.rig.settle()

    def wait(self, seconds):
        self.rig.boards.tick(time.monotonic() + seconds)
        self.rig.settle()

    @property
    def summaries(self):
        heard = dict.fromkeys(body for kind, body in self.broker.heard if kind == "boards")
        return [each for each in map(json.loads, heard) if each["route"] == "flow"]


@pytest.fixture
def line(home):
    home.mkdir(exist_ok=True)
    yield (line := Line(home))
    line.rig.kill()


def store_as_the_first_release(home, *boards):
    """Each is a serial, a revision, and its sites at station `b`."""
    restore(home, 3)
    with closing(sqlite3.connect(home / "journal.sqlite")) as journal, journal:
        for serial, revision, sites in boards:
            times = (None, time.time()) if revision else (time.time() + 600, None)
            journal.execute(
                "INSERT INTO boards VALUES ('flow', ?, ?, ?, ?)", (serial, revision, *times)
            )
            for n, (site, frame, outcome) in enumerate(sites, 1):
                said = {"frame": frame, "outcome": outcome, "reason": "ok"}
                summary = said | {
                    "station": "b",
                    "site": site,
                    "attempt": 0,
                    "first_outcome": outcome,
                }
                body = {"summary": summary, "first_attempt": 0, "count": 2, "heard": [[frame, n]]}
                body["frames"] = [] if outcome == "pass" else [said | {"n": n}]
                row = serial, site, json.dumps(body)
                journal.execute("INSERT INTO sites VALUES ('flow', ?, 'b', ?, ?)", row)
        journal.execute("UPDATE verdicts SET serial = 'sn1 ' WHERE serial = 'SN1'")


def test_boards_of_the_first_release_mean_the_same_and_their_spellings_are_joined(line):
    store_as_the_first_release(
        line.home,
        ("S1", 3, [("U1", "f1", "pass"), ("U2", "f2", "pass")]),
        ("s1\0", 0, [("u2", "f3", "fail")]),
        ("open\r", 0, [("f4", "f4", "pass")]),
        ("S3", 1, [("U1", "U1", "fail"), ("U2", "U2", "pass")]),
    )
    line.start('routes.flow.stations = ["b"]')
    line.wait(0)
    line.send("b", site="U1", attempt=1)
    line.send("b", site="U2", attempt=1)
    line.start('routes.flow.stations = ["b"]')
    line.send("b", site="U1", attempt=2)
    line.send("b", serial="open\r", sites=2)
    line.send("b", serial="S3", site="U1", attempt=1)
    assert [(it["serial"], it["revision"], it["outcome"]) for it in line.summaries] == [
        ("S1", 4, "fail"), ("S1", 5, "pass"), ("S1", 6, "pass"), ("open\r", 1, "pass"),
        ("S3", 2, "pass"),
    ]  # fmt: skip
    assert list(stored_verdicts(line.home, serial="SN1"))


def test_the_rework_of_a_large_board_is_gathered_but_a_change_of_outcome_is_not(line):
    line.start(route := 'routes.flow = { stations = ["a"], sites.a = 80 }')
    for attempt, outcome in enumerate(["fail", "pass"]):
        for site in range(80):
            line.send("a", outcome, site=site, attempt=attempt)
    line.send("a", site=5, attempt=2)
    assert [each["outcome"] for each in line.summaries] == ["fail", "pass"]
    line.start(route)
    line.wait(1)
    line.send("a", "fail", site=6, attempt=2)
    assert [each["outcome"] for each in line.summaries] == ["fail", "pass", "pass", "fail"]


def test_a_removed_route_still_summarises_the_boards_that_were_on_it_and_no_others(line):
    line.start('routes.flow.stations = ["a", "b"]')
    line.send("a")
    line.rig.edit(STATIONS)
    line.rig.settle()
    line.start("")
    line.send("a", serial="later"), line.send("b", serial="later")
    line.wait(601)
    assert [(it["serial"], it["missing"]) for it in line.summaries] == [("S1", ["b"])]


def test_a_board_that_enters_again_gets_no_summary_until_it_has_one_to_give(line):
    line.start('routes.flow.stations = ["a", "b"]')
    for station in "aba":
        line.send(station)
    assert [each["outcome"] for each in line.summaries] == ["pass"]
    line.send("b")
    line.send("a", "fail", serial="s1\r")
    assert [each["outcome"] for each in line.summaries] == ["pass", "pass", "fail"]
