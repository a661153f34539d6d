"""The rules of a board's summary, in whatever order its frames come."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.boards.board import Board, Site
from linelens.config.stations import RouteConfig
from linelens.inspection.jobs import Answer
from linelens.inspection.plans import Plan
from linelens.inspection.steps import Step
from linelens.sdk import Outcome, Report
from linelens.stations.decisions import make_verdicts
from linelens_contracts import Disposition, FrameHeader, worst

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


def ruling(told, outcome, revision=1):
    fields = told.result.model_dump() | {"outcome": outcome, "code": Outcome(outcome).code}
    where = {"site": told.site or "", "attempt": told.attempt or 0}
    return Disposition(**fields, **where, revision=revision, by="kim")


@given(
    st.lists(st.sampled_from(Outcome), min_size=1, max_size=24),
    st.lists(st.tuples(st.integers(0, 23), st.sampled_from(Outcome))),
)
def test_a_decision_on_one_frame_never_hides_another_of_its_site(outcomes, decisions):
    board, frames, first = Board(), [verdict(each) for each in outcomes], worst(outcomes)
    for told in frames:
        site = board.add(told, ROUTE)
    for revision, (index, outcome) in enumerate(decisions, 1):
        outcomes[index % len(frames)] = outcome
        board = Board(0, [Site.model_validate_json(site.model_dump_json())])
        site = board.rule("a", told := ruling(frames[index % len(frames)], outcome, revision))
        assert board.rule("a", told) is None
    assert summary(board).outcome.severity >= worst(outcomes).severity
    assert len(frames) > 16 or summary(board).outcome is worst(outcomes)
    assert summary(board).first_outcome.severity >= first.severity


def test_rework_outlasts_a_decision_on_the_attempt_before_it():
    board, before = Board(), verdict("pass")
    board.add(before, ROUTE)
    board.rule("a", ruling(before, "fail"))
    board.add(verdict("review", attempt=2), ROUTE)
    assert board.rule("a", ruling(before, "pass", 2)) is None
    assert (summary(board).outcome, summary(board).first_outcome) == ("review", "fail")


@pytest.mark.parametrize(("others", "outcome"), [([], "pass"), (["error"], "fail")])
def test_a_site_from_a_journal_of_format_2_is_overruled_only_if_it_had_one_frame(others, outcome):
    board, failed = Board(), verdict("fail")
    for told in (failed, *map(verdict, others)):
        stored = board.add(told, ROUTE).model_dump_json(exclude={"frames"})
    board = Board(0, [Site.model_validate_json(stored)])
    board.rule("a", ruling(failed, "pass"))
    assert summary(board).outcome == outcome
