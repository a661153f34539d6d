"""What a study may conclude, and from how many boards."""

import json

import pytest
from scipy.stats import binom
from typer.testing import CliRunner

from linelens.cli import build_app
from linelens.reports.agreement import Board, Limits, Rate, Showing, figures, percent
from linelens.sdk import LinelensError
from support import png

OUTCOMES = {"p": "pass", "f": "fail", "r": "review", "e": "error"}


def boards(truth, *patterns):
    return [
        Board(
            name="", truth=truth, showings=[Showing(name="", outcome=OUTCOMES[it]) for it in each]
        )
        for each in patterns
    ]


@pytest.mark.parametrize(("count", "of"), [(0, 1), (0, 59), (1, 20), (7, 30), (29, 30)])
def test_the_bounds_are_the_exact_binomial_ones(count, of):
    rate = Rate.counted(count, of, 0.05, 0.95)
    assert binom.cdf(count, of, rate.upper) == pytest.approx(0.05)
    assert binom.sf(count - 1, of, rate.lower) == pytest.approx(0.05) if count else not rate.lower
    assert binom.cdf(count, rate.needed, 0.05) <= 0.05 < binom.cdf(count, rate.needed - 1, 0.05)


@pytest.mark.parametrize(
    ("good", "bad", "conclusion"),
    [
        (["ppp"] * 29, ["ffr"] * 59, "qualified"),
        (["ppp"] * 29, ["fff"] * 58, "not-proven"),
        (["p" * 500], ["f" * 500], "not-proven"),
        (["p"] * 100, ["f"] * 100, "not-proven"),
        (["ppp"] * 29, ["eee"] * 59, "not-proven"),
        (["ppp"] * 99, ["fff"] * 99 + ["ffe"], "not-proven"),
        (["ppp"] * 99, ["fff"] * 999 + ["ffp"], "failed"),
        (["ppp"] * 80 + ["rrr"] * 20, ["fff"] * 59, "failed"),
    ],
)
def test_only_enough_boards_that_were_really_found_qualify_it(good, bad, conclusion):
    found = figures(boards("good", *good) + boards("bad", *bad), Limits())
    assert found.conclusion == conclusion
    assert bool(found.reasons) == (conclusion != "qualified")


def test_kappa():
    table = boards("good", "p" * 20 + "f" * 5) + boards("bad", "p" * 10 + "f" * 15)
    assert figures(table, Limits()).kappa == pytest.approx(0.4)


@pytest.fixture
def qualify(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LINELENS_HOME", str(tmp_path / "home"))
    judge = '{ inspector = "probe", expect = { do = "judge" } }'
    (tmp_path / "linelens.toml").write_text(f"stations.a.inspections.kind = {judge}")

    def qualify(levels, *options):
        for name, level in levels.items():
            (path := tmp_path / "boards" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(png(level) if level else b"no picture")
        words = ["qualify", "a", "boards", "--json", "--out", "report.html", *options]
        done = CliRunner().invoke(build_app(), words, catch_exceptions=False)
        return done.exit_code, json.loads(done.stdout), (tmp_path / "report.html").read_text()

    return qualify


def test_copies_of_a_picture_prove_nothing_more(qualify):
    levels = {f"Good/{board}/{n}.png": 200 for board in range(40) for n in range(3)}
    levels |= {f"bad/<b>{board}/{n}.png": 10 + n for board in range(3) for n in range(2)}
    code, study, report = qualify(levels)
    counts = [study["figures"][it]["of"] for it in ("escapes", "false_calls", "unrepeatable")]
    assert (code, study["figures"]["conclusion"], counts) == (1, "not-proven", [1, 1, 1])
    assert "43 count as 2" in report and "Too few bad boards" in report
    assert "<b>0" not in report and "&lt;b&gt;0" in report
    with pytest.raises(LinelensError, match="the very same picture"):
        qualify({"bad/mixed-up/1.png": 200})


def test_an_escape_fails_it_and_is_shown(qualify):
    levels = {f"good/{board} ({n}).png": 200 + 2 * board + n for board in range(4) for n in (1, 2)}
    levels |= {f"bad/SN{board}-{n}.png": 2 * board + n for board in range(4) for n in (1, 2)}
    lenient = "--escapes=60", "--false-calls=60", "--unrepeatable=60"
    code, study, _ = qualify(levels, *lenient)
    assert (code, study["figures"]["conclusion"], len(study["boards"])) == (0, "qualified", 8)
    code, study, report = qualify({"bad/SN2-3.png": 130, "bad/SN3-3.png": 0}, *lenient)
    assert (code, study["figures"]["conclusion"]) == (1, "failed")
    assert "1 of 4 bad boards passed" in report and "1 of the showings could not" in report
    assert report.count("data:image/jpeg") == 1 and "http:" not in report


def test_pictures_that_are_only_numbered_are_not_taken_for_one_board(qualify):
    levels = {"good/board-1.png": 200, "good/board-2.png": 201, "bad/extra_2.png": 10}
    _, study, _ = qualify(levels | {f"bad/test_{n}.png": 10 + n for n in (1, 12, 14)})
    assert (len(study["boards"]), study["figures"]["unrepeatable"]["of"]) == (6, 0)


def test_a_picture_that_cannot_be_read_is_not_passed_over(qualify):
    levels = {f"good/{board}/{n}.png": 200 + 2 * board + n for board in range(4) for n in (1, 2)}
    levels |= {f"bad/{board}/{n}.png": 2 * board + n for board in range(4) for n in (1, 2)}
    lenient = "--escapes=60", "--false-calls=60", "--unrepeatable=60"
    code, study, report = qualify(levels | {"bad/sly/1.HEIC": 0}, *lenient)
    assert (code, study["figures"]["conclusion"]) == (1, "not-proven")
    assert "such as sly/1.HEIC" in report and "Too few" not in report


def test_less_than_all_is_never_printed_as_all():
    assert [percent(it) for it in (0.0495, 0.9999, 1)] == ["4.95%", "99.99%", "100%"]
