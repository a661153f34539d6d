"""A station's health, from the times and outcomes of its frames."""

import time
from types import SimpleNamespace

import pytest

from linelens.console.in_engine.tallies import Tally
from linelens.stations.frames import Ruling
from linelens_contracts import Outcome
from support import eventually, png


def figures(gaps, quiet_s, frames_a_board=1):
    tally, at = Tally(), time.monotonic() - quiet_s - sum(gaps)
    plan = SimpleNamespace(deadline_s=1)
    for number, gap in enumerate(gaps):
        serial = f"SN{number // frames_a_board}"
        ruling = Ruling(None, Outcome.PASS, "ok", serial, False, False, 1)
        tally.add(SimpleNamespace(ruling=ruling, plan=plan), at := at + gap)
    return tally.figures()


@pytest.mark.parametrize(
    ("gaps", "frames_a_board", "not_yet_s", "stalled_s"),
    [
        ([1] * 21, 1, 2, 4),
        ([1] * 20 + [600] + [1] * 9, 1, 2, 4),
        ([30] * 6, 1, 80, 100),
        (([20] + [0.1] * 15) * 4, 16, 50, 70),
    ],
    ids=["steady", "after a break", "slow", "in bursts"],
)
def test_a_stall_shows_within_a_few_of_its_own_cycles(gaps, frames_a_board, not_yet_s, stalled_s):
    assert [figures(gaps, it, frames_a_board).stalled for it in (not_yet_s, stalled_s)] == [
        False,
        True,
    ]


def test_pictures_that_were_copied_in_at_once_are_no_line_that_stalls():
    after = figures([0, 22] + [0.4] * 12, 60)
    assert (after.stalled, after.per_second) == (False, 0)


def test_a_slow_rate_is_right_after_a_few_frames():
    assert figures([2, 2, 600, 2, 2, 2], 0.5).per_second == pytest.approx(0.5)


def test_a_missed_known_bad_board_stays_on_the_tile_through_a_pass(line):
    def troubles():
        return " ".join(line.get("line")["stations"]["aoi"]["troubles"])

    line.inspect("aoi", png(1), serial="GOLD")
    line.inspect("aoi", png(2))
    eventually(lambda: "Known-bad board GOLD did not fail" in troubles())
    line.inspect("aoi", png(3), {"outcome": "fail"}, serial="GOLD")
    eventually(lambda: "GOLD" not in troubles())
