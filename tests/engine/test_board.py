"""The rules of a board's summary, in whatever order its frames come."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.config.stations import RouteConfig
from linelens.jobs import Answer
from linelens.runtime.board import Board, Site
from linelens.runtime.decisions import make_verdicts
from linelens.runtime.plans import Plan
from linelens.sdk import Outcome, Report
from linelens.steps import Step
from linelens_contracts import FrameHeader, worst

ROUTE = RouteConfig(stations=["a"])
PLAN = Plan("e", "a", 1, (Step("kind", "probe", None),))
numbers = count(1)


def verdict(outcome="pass", **header):
    n = next(numbers)
    header = FrameHeader(**{"id": n, "serial": "SN"} | header)
    return make_verdicts(PLAN, header, [Answer({}, Report(outcome=outcome))], 0, n)[0]


def summary(board, route=ROUTE):
    return board.summarise("SN", "smt", route, "e")


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.integers(0, 2), st.sampled_from(Outcome))))
def test_each_site_counts_by_its_highest_attempt_and_remembers_its_lowest(frames):
    board, stored = Board(), {}
    for site, attempt, outcome in frames:
        told = verdict(outcome, site=site, attempt=attempt, sites=["x", "y", "z"])
        stored[site] = board.add(told, ROUTE).model_dump_json()
        assert board.add(told, ROUTE) is None
        board = Board(0, map(Site.model_validate_json, stored.values()))

    def at(site, pick):
        attempt = pick((a for s, a, _ in frames if s == site), default=None)
        return worst(o for s, a, o in frames if (s, a) == (site, attempt))

    assert board.is_complete(ROUTE) == (len(stored) == 3)
    assert summary(board).outcome is worst(at(site, max) for site in "xyz")
    assert summary(board).first_outcome is worst(at(site, min) for site in "xyz")


@pytest.mark.parametrize(
    ("headers", "complete", "missing"),
    [
        ([{}], True, []),
        ([{"site": "", "sites": 0}], True, []),
        ([{"site": "x", "sites": 2}, {"site": "x", "sites": 2}], False, ["a/1 of 2"]),
        ([{"site": "x", "sites": 2}, {}], False, ["a/1 of 2"]),
        ([{"sites": 2}, {"sites": 2}], True, []),
        ([{"site": "x", "sites": ["x", "y"]}, {"site": "w", "sites": 1}], False, ["a/y"]),
        ([{"site": "x"}], False, []),
    ],
)
def test_a_board_is_complete_only_when_nothing_more_can_come(headers, complete, missing):
    board = Board()
    for header in headers:
        board.add(verdict(**header), ROUTE)
    assert (board.is_complete(ROUTE), summary(board).missing) == (complete, missing)
    assert summary(board).outcome == ("error" if missing else "pass")


def test_a_route_can_say_which_sites_a_station_has():
    board, route = Board(), RouteConfig(stations=["a"], sites={"a": ["x", "y"]})
    board.add(verdict(site="x"), route)
    assert summary(board, route).missing == ["a/y"]


def test_a_known_bad_board_is_marked_and_never_a_pass():
    board = Board()
    board.add(verdict("fail", challenge=True), ROUTE)
    board.add(verdict("pass", attempt=2), ROUTE)
    assert (summary(board).challenge, summary(board).outcome) == (True, "error")
