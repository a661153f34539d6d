import json

import numpy as np
import pytest
from probe_plugin import Pair, Probe

from linelens.inspection.jobs import Job, Payload
from linelens.inspection.pipeline import Pipeline
from linelens.inspection.steps import make_step
from linelens.sdk import encode_picture, read_picture
from linelens.testing import run_inspector
from support import png
from support.docs import code_blocks

GREY = np.full((8, 8, 3), 100, np.uint8)


def reports(inspector, jobs, **options):
    step = make_step("kind", inspector, None, **options)
    pipeline = Pipeline(lambda _: inspector)
    pipeline.load(step)
    return [answer.report for (answer,) in pipeline.run([step], jobs)]


def job(data=None, **expect):
    return Job({"": Payload(data or png())}, expect)


@pytest.mark.parametrize("fault", ["raise", "nan", "garble", "nothing", "omit"])
def test_a_faulty_report_is_an_error_for_its_frame_alone(fault):
    batch = reports(Probe, [job(), job(do=fault), job(outcome="fail")])
    assert [each.reason for each in batch] == ["ok", "crashed", "fail"]
    assert batch[1].outcome == "error"


@pytest.mark.parametrize(("side", "frames", "sizes"), [(8, 20, [16, 4]), (1024, 4, [3, 1])])
def test_a_long_batch_reaches_its_inspector_in_parts_and_in_order(side, frames, sizes):
    seen = []

    class Counting(Probe):
        def inspect(self, samples):
            seen.append(len(samples))
            return super().inspect(samples)

    file = encode_picture(np.zeros((side, side, 3), np.uint8))
    outcomes = ["pass" if number % 3 else "fail" for number in range(frames)]
    batch = reports(Counting, [job(file, outcome=each) for each in outcomes])
    assert ([each.outcome for each in batch], seen) == (outcomes, sizes)


def test_a_report_is_no_better_than_its_findings():
    assert run_inspector(Probe, GREY, expect={"do": "contradict"}).outcome == "fail"


def test_a_missing_view_is_an_error():
    assert run_inspector(Pair, {"side": GREY}).reason == "missing-view"


def test_a_forgotten_expectation_is_no_pass():
    class Checker(Probe):
        needs_expectation = True

    jobs = [job(), job(outcome=None), job(outcome="pass")]
    assert [each.reason for each in reports(Checker, jobs)] == ["no-expectation"] * 2 + ["ok"]
    assert reports(Checker, [job()], identify=True)[0].outcome == "pass"


@pytest.mark.parametrize(
    ("second", "expect", "reasons"),
    [
        ("review", {"outcome": "pass"}, ["bad-expect"] * 2),
        ("review", {"outcome": None, "sleep_s": 0}, ["fail", "review"]),
        ("review", {"outcome": "pass", "b": {"outcome": "fail"}}, ["ok", "fail"]),
        ("fail", {"outcome": "pass"}, ["ok", "ok"]),
    ],
)
def test_one_plain_key_does_not_override_inspections_that_differ_in_it(second, expect, reasons):
    pipeline, expected = Pipeline(lambda _: Probe), {"a": "fail", "b": second}
    steps = [make_step(name, Probe, None, expect={"outcome": it}) for name, it in expected.items()]
    for step in steps:
        pipeline.load(step)
    assert [each.report.reason for each in pipeline.run(steps, [job(**expect)])[0]] == reasons


def test_a_null_does_not_erase_what_the_station_expects():
    assert reports(Probe, [job(outcome=None)], expect={"outcome": "fail"})[0].outcome == "fail"


def test_boxes_are_in_the_pixels_of_the_frame_as_sent():
    class Coarse(Probe):
        enough_pixels = 16

    (report,) = reports(Coarse, [job(encode_picture(np.zeros((64, 64, 3), np.uint8)))])
    assert report.findings[0].box == (4, 8, 12, 16)


@pytest.mark.parametrize(("outcome", "status"), [("pass", 0), ("fail", 1), ("review", 1)])
def test_inspect_exits_by_the_worst_outcome(cli, tmp_path, outcome, status):
    (tmp_path / "rev1.2.PNG").write_bytes(png())
    arguments = ["inspect", "probe", tmp_path, "--expect", f"outcome={outcome}", "--json"]
    done = cli(*arguments)
    assert (done.returncode, json.loads(done.stdout)["frame"]) == (status, "rev1.2")
    (tmp_path / "broken.jpg").touch()
    assert cli(*arguments).returncode == 2


def test_draw_never_writes_over_a_picture(cli, tmp_path):
    (tmp_path / "a.jpg").write_bytes(original := encode_picture(GREY))
    assert cli("inspect", "probe", tmp_path / "a.jpg", "--draw", tmp_path).returncode == 0
    assert (tmp_path / "a.jpg").read_bytes() == original
    assert read_picture(tmp_path / "a-2.jpg").std() > 10


def test_the_plugin_in_the_docs_works():
    plugin, test, *_ = (code for *_, code in code_blocks("guides/plugins.md"))
    names = {"__name__": __name__}
    exec(plugin + test.replace("from brightness import Brightness", ""), names)
    names["test_a_dark_picture_fails"]()
