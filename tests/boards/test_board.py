"""The rules of a board's summary."""

from datetime import timedelta
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.boards.board import Board
from linelens.boards.stored import read_sites
from linelens.config.stations import RouteConfig
from linelens.inspection.jobs import Answer
from linelens.inspection.plans import Plan
from linelens.inspection.steps import Step
from linelens.sdk import Outcome, Report
from linelens_contracts import Disposition, FrameHeader, worst
from support.journal import make_verdicts

numbers = count(1)


def verdict(outcome="pass", at="a", **header):
    n, plan = next(numbers), Plan("e", at, 1, (Step("kind", "probe", None),))
    header = FrameHeader(**{"id": n, "serial": "SN"} | header)
    return make_verdicts(plan, header, [Answer({}, Report(outcome=outcome))], 0, n)[0]


class OnRoute:
    """A board that is stored and read back after each piece of news."""

    def __init__(self, stations="a", **sites):
        self.route = RouteConfig(stations=list(stations), sites=sites)
        self.rows, self.board = {}, Board("SN")

    def add(self, *arguments, told=None, **header):
        told, waiting = told or verdict(*arguments, **header), not self.complete
        self._store(self.board.add(told, self.route, waiting))
        assert self.board.add(told, self.route, waiting) is None
        return told

    def decide(self, told, outcome, revision=1):
        fields = told.result.model_dump() | {"outcome": outcome, "code": Outcome(outcome).code}
        where = {"site": told.site or "", "attempt": told.attempt or 0}
        ruling = Disposition(**fields, **where, revision=revision, by="kim")
        self._store(self.board.rule(told.station, ruling))
        assert self.board.rule(told.station, ruling) is None

    @property
    def complete(self):
        return self.board.is_complete(self.route)

    @property
    def summary(self):
        return Board("SN", 0, read_sites(self.rows.values())).summarise("smt", self.route, "e")

    @property
    def outcome(self):
        assert self.summary.outcome is self.board.outcome(self.route)
        return self.summary.outcome

    def _store(self, site):
        if site:
            self.rows[site.station, site.key] = site.model_dump_json()
            assert self.outcome
            self.board = Board("SN", 0, read_sites(self.rows.values()))


@pytest.mark.parametrize(
    ("routed", "headers", "complete", "missing"),
    [
        (0, [{}], True, []),
        (0, [{"site": "", "sites": 0}], True, []),
        (0, [{"site": "x", "sites": 2}, {"site": "X\r", "sites": 2}], False, ["a/1 of 2"]),
        (0, [{"site": "x", "sites": 2}, {}], False, ["a/1 of 2"]),
        (0, [{"site": "x", "sites": 2}, {"sites": 2}], False, ["a/1 of 2"]),
        (0, [{"sites": 2}, {"sites": 2}], True, []),
        (0, [{"sites": 2}, {"sites": 2, "attempt": 1}], False, ["a/1 of 2"]),
        (0, [{"sites": 2}] * 3, False, ["a/1 of 2"]),
        (0, [{"site": "x", "sites": ["x", "y"]}, {"site": "w", "sites": 1}], False, ["a/y"]),
        (0, [{"site": "x"}], False, []),
        (2, [{}, {"attempt": 1}], False, ["a/1 of 2"]),
        (3, [{"site": it, "sites": ["x", "y"]} for it in "xy"], False, ["a/1 of 3"]),
        (["x", "y"], [{"site": "x"}], False, ["a/y"]),
        (["x", "y"], [{"site": "x", "sites": 1}], False, ["a/y"]),
        (["x", "y"], [{"sites": 1}], False, ["a/x", "a/y"]),
        (["x", "y"], [{"site": "X "}, {"site": "Y"}], True, []),
    ],
)
def test_only_what_was_seen_counts(routed, headers, complete, missing):
    board = OnRoute(a=routed)
    for header in headers:
        board.add(**header)
    assert (board.complete, board.summary.missing) == (complete, missing)
    assert board.outcome == ("error" if missing else "pass")


@pytest.mark.parametrize(
    ("story", "outcome"),
    [
        ("ax ay b", "pass"),
        ("b ay ax", "pass"),
        ("ax b ay", "pass"),
        ("ax ax ay b", "pass"),
        ("ax ay b ax", "error"),
        ("ax ay b ay ax", "error"),
        ("ax ay b ax b", "error"),
        ("ax ay b ax ay b", "pass"),
        ("ax! ay b ax1", "pass"),
        ("ax ay b! ax ay b", "fail"),
        ("ax ay b! ax ay b1", "pass"),
        ("ax! ay b ax1 ax1", "error"),
        ("ax ay b! b1 b!", "fail"),
        ("ax ay b! b1 b! b1", "fail"),
        ("ax ay b! b1 b! b2", "pass"),
        ("ax ay b! b! b1", "pass"),
        ("ax ay b! b b1", "fail"),
        ("ax ay b b! b1", "fail"),
        ("ax ay b b! b1 b1", "pass"),
        ("ax! ax ay b ax1", "pass"),
    ],
)
def test_a_board_passes_only_on_what_it_has_shown_since_it_last_entered(story, outcome):
    """A word is a station, then any site and attempt. `!` is a fail."""
    board = OnRoute("ab", a=["x", "y"])
    for word in story.split():
        site, attempt = word[1:].strip("!12"), int(word.strip("abxy!") or 0)
        board.add("fail" if "!" in word else "pass", word[0], site=site, attempt=attempt)
    assert board.outcome == outcome


def test_a_second_side_has_sites_of_its_own():
    board = OnRoute("ab")
    for sites in ["U1", "U2"], ["U7", "U8"]:
        board.add()
        for site in sites:
            assert not board.complete
            board.add(at="b", site=site, sites=sites)
        assert (board.outcome, [it.site for it in board.summary.sites]) == ("pass", ["", *sites])


def test_a_pass_that_was_on_its_way_when_the_board_entered_again_is_no_evidence():
    board, early = OnRoute("ab"), verdict(at="b")
    for station in "aba":
        board.add(at=station)
    board.add(told=early.model_copy(update={"decided_at": early.decided_at - timedelta(seconds=1)}))
    assert board.summary.missing == ["b"]


@pytest.mark.parametrize("site", [None, "U1"])
def test_a_retake_under_a_frames_id_replaces_that_frame_alone(site):
    board = OnRoute()
    board.add("fail", id="scratch", site=site)
    board.add(id="dust", site=site)
    board.add(id="dust", site=site, attempt=1)
    assert board.outcome == "fail"
    board.add(id="scratch", site=site, attempt=1)
    assert (board.outcome, board.summary.first_outcome) == ("pass", "fail")


def test_a_known_bad_board_is_marked_and_never_a_pass():
    board = OnRoute()
    board.add("fail", challenge=True)
    board.add("pass", attempt=2)
    told = board.summary
    assert (told.challenge, told.outcome, told.reason) == (True, "error", "challenge-missed")


@given(
    st.lists(st.sampled_from(Outcome), min_size=1, max_size=48),
    st.lists(st.tuples(st.integers(0, 47), st.sampled_from(Outcome)), max_size=8),
)
def test_a_decision_on_one_frame_never_hides_another_of_its_site(outcomes, decisions):
    board, first = OnRoute(), worst(outcomes)
    frames = [board.add(each) for each in outcomes]
    for revision, (index, outcome) in enumerate(decisions, 1):
        outcomes[index % len(frames)] = outcome
        board.decide(frames[index % len(frames)], outcome, revision)
    assert board.outcome.severity >= worst(outcomes).severity
    assert len(frames) > 32 or board.outcome is worst(outcomes)
    assert board.summary.first_outcome.severity >= first.severity


def test_a_fail_that_comes_after_rework_counts_and_so_does_its_reject():
    board = OnRoute()
    board.add("fail")
    board.add(attempt=1)
    doubted = board.add("review")
    assert board.outcome == "review"
    board.decide(doubted, "fail")
    assert board.outcome == "fail"


@pytest.mark.parametrize(("judged", "outcome"), [("fail", "pass"), ("pass", "fail")])
def test_a_reject_after_rework_counts_unless_it_only_confirms_what_was_reworked(judged, outcome):
    board = OnRoute()
    before = board.add(judged)
    board.add(attempt=2)
    board.decide(before, "fail")
    assert (board.outcome, board.summary.first_outcome) == (outcome, "fail")
    board.decide(before, judged, 2)
    assert board.outcome == "pass"


def test_an_undo_brings_back_a_fail_from_before_the_board_entered_again():
    board = OnRoute("ab")
    board.add()
    board.decide(failed := board.add("fail", "b"), "pass")
    board.add(), board.add(at="b")
    assert board.outcome == "pass"
    board.decide(failed, "fail", 2)
    assert board.outcome == "fail"
