"""Serials and per-board results, from a configuration to a frame's result."""

import probe_plugin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linelens.config import read_config
from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.plans import Planner
from linelens.inspection.verdicts import make_result
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.sdk import BoardResult, LinelensError, Outcome, Report
from linelens_contracts import FrameHeader, Result
from support.journal import make_verdicts
from support.panels import panel

STATION = '[stations.a]\ninspections.parts.inspector = "probe-panel"\n'
PLUGINS = Plugins()


@pytest.fixture
def judge(tmp_path):
    def verdicts(keys, picture, **fields):
        (tmp_path / "c.toml").write_text(STATION + keys)
        plan = Planner(read_config(tmp_path / "c.toml"), PLUGINS, Registry(tmp_path)).plan("a")
        pipeline, header = Pipeline(PLUGINS.inspector), FrameHeader(id="f", **fields)
        for step in plan.steps:
            pipeline.load(step)
        job = Job.of(header, {"": Payload(picture)}, plan.reads_codes)
        return make_verdicts(plan, header, pipeline.run(plan.steps, [job])[0], 0, 1)[0]

    return verdicts


def test_one_board_and_no_code_adds_nothing_to_the_messages(judge):
    verdict = judge("", panel())
    assert b"boards" not in verdict.to_json()
    assert verdict.result.to_json() == (
        b'{"frame":"f","serial":"","n":1,"code":1,"outcome":"pass","reason":"ok"}'
    )


@pytest.mark.parametrize(
    ("keys", "rail", "said", "reason", "serial"),
    [
        ("", ["SN1"], None, "ok", "SN1"),
        ("", ["SN1", "SN1"], " ", "ok", "SN1"),
        ("", ["SN1"], "sn1\r\n", "ok", "sn1\r\n"),
        ("", [], None, "no-code", ""),
        ("", [], "SN1", "no-code", "SN1"),
        ("", ["SN1"], "SN2", "serial-mismatch", "SN2"),
        ("", ["SN1", "SN2"], "SN1", "several-codes", "SN1"),
        (r"pattern = 'SN\d'", ["SN1", "a module"], None, "ok", "SN1"),
        (r"pattern = 'SN\d'", ["SN12"], None, "code-pattern", ""),
        (r"pattern = 'P7-(?P<serial>\d+)'", ["P7-0042"], None, "ok", "0042"),
    ],
)
def test_a_code_gives_the_serial_or_an_error_of_its_own(judge, keys, rail, said, reason, serial):
    verdict = judge(f"[stations.a.barcode]\n{keys}", panel(rail=rail), serial=said)
    assert (verdict.reason, verdict.result.serial, verdict.serial or "") == (reason, serial, serial)
    assert verdict.outcome == ("pass" if reason == "ok" else "error")


def test_a_fault_on_a_board_with_no_serial_cannot_be_accepted_away(judge):
    assert judge("barcode = {}", panel("fail")).outcome == "error"


def test_a_region_tells_two_codes_apart(judge):
    keys = 'regions.label = [150, 200, 150, 150]\nbarcode.region = "label"'
    assert judge(keys, panel(rail=["A1", "B2"])).serial == "B2"


@pytest.mark.parametrize(
    ("on", "codes", "rail", "serial", "serials", "reasons"),
    [
        ("", "A B C", "", "", "A,B,C", "ok,ok,ok"),
        ("", "A B C", "P", "P", "A,B,C", "ok,ok,ok"),
        ("", "", "P", "P", "", "ok,ok,ok"),
        ("", "A - -", "", "", "A,,", "ok,no-code,no-code"),
        ("", "A B A", "", "", "A,B,A", "duplicate-serial,ok,duplicate-serial"),
        ("panel", "A - -", "", "A", "", "ok,ok,ok"),
        ("boards", "", "P", "", "", "no-code,no-code,no-code"),
        ("both", "A B C", "", "", "", "no-code,no-code,no-code"),
    ],
)
def test_codes_go_to_the_panel_or_to_its_boards(judge, on, codes, rail, serial, serials, reasons):
    picture = panel("pass pass pass", [it.strip("-") for it in codes.split()], rail.split())
    result = judge("boards = 3\n[stations.a.barcode]\n" + (on and f'on = "{on}"'), picture).result
    assert (result.serial, result.serials, result.reasons) == (serial, serials, reasons)
    assert result.outcome == ("pass" if reasons == "ok,ok,ok" else "error")


def test_a_fault_is_on_its_own_board_and_serial(judge):
    verdict = judge("boards = 3\nbarcode = {}", panel("pass fail review", "ABC"))
    assert [(it.serial, it.outcome, it.box[0]) for it in verdict.boards] == [
        ("A", "pass", 0), ("B", "fail", 300), ("C", "review", 600),
    ]  # fmt: skip
    assert (verdict.result.code, verdict.result.boards) == (2, "123")


@pytest.mark.parametrize(
    ("keys", "states", "header", "boards", "reason"),
    [
        ("", "pass crossed", {}, "12", "missing"),
        ("skip_marked = true", "pass crossed", {}, "10", "ok"),
        ("", "fail pass", {"skip": "1"}, "01", "ok"),
        ("skip_marked = true", "crossed pass", {"skip": 2}, "00", "all-skipped"),
        ("", "pass pass", {"skip": [3]}, "", "board-count"),
        ("", "pass pass", {"serials": "A,B,C"}, "444", "board-count"),
        ("barcode = {}", "pass pass", {"serials": ["B", "A"]}, "44", "serial-mismatch"),
        ('challenges = "B"\nbarcode = {}', "fail pass", {}, "24", "challenge-missed"),
        (
            'inspections.all = { inspector = "probe", expect.outcome = "review" }',
            "pass pass", {"skip": [1]}, "03", "review",
        ),
    ],
)  # fmt: skip
def test_what_stands_against_a_panel_or_skips_a_board(judge, keys, states, header, boards, reason):
    result = judge(f"boards = 2\n{keys}", panel(states, "AB"), **header).result
    assert (result.boards, result.reason) == (boards, reason)


@pytest.mark.parametrize(
    ("outcome", "boards", "expected"),
    [
        ("pass", ["pass", "skipped"], ("error", "")),
        ("pass", ["pass", "fail"], ("fail", "12")),
        ("review", ["pass", "pass"], ("review", "33")),
    ],
)
def test_a_report_cannot_contradict_its_boards(judge, monkeypatch, outcome, boards, expected):
    listed = [BoardResult(board=n, outcome=it, reason="so") for n, it in enumerate(boards, 1)]
    monkeypatch.setattr(
        probe_plugin.Panel, "report", lambda *_: Report(outcome=outcome, boards=listed)
    )
    result = judge("", panel()).result
    assert (result.outcome, result.boards) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("barcode.pattern = 'SN('", "stations.a.barcode.pattern: this is not a regular expression"),
        ('barcode.region = "label"', "stations.a.barcode.region, .*unknown region 'label'"),
        ('barcode.view = "top"', "stations.a.barcode.view: with this"),
    ],
)
def test_a_faulty_barcode_table_is_refused(judge, keys, message):
    with pytest.raises(LinelensError, match=message):
        judge(keys, b"")


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([*Outcome, "skipped"]), st.text()), max_size=5))
def test_any_serials_survive_the_flat_result(pairs):
    boards = [
        BoardResult(board=number, outcome=outcome, reason="so", serial=serial)
        for number, (outcome, serial) in enumerate(pairs, 1)
    ]
    sent = make_result("f", None, 1, Outcome.FAIL, "so").with_panel(boards).to_json()
    assert sent.isascii()
    assert Result.model_validate_json(sent).panel == boards


def test_the_command_line_reads_codes_and_lists_boards(cli, tmp_path):
    (file := tmp_path / "p.png").write_bytes(panel("pass crossed fail", ["S1", "", "S3"], ["P9"]))
    words = "inspect", "probe-panel", str(file), "--expect", "boards=3", "--barcode"
    done = cli(*words, "--skip-marked", "--draw", tmp_path / "out")
    first, *boards = (line.split() for line in done.stdout.splitlines())
    assert (done.returncode, first[0], first[2]) == (1, "fail", "P9")
    assert boards == [
        ["board", "1", "S1", "pass", "ok"],
        ["board", "2", "skipped", "crossed-out"],
        ["board", "3", "S3", "fail", "missing"],
    ]
