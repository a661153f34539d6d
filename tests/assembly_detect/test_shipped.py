import json

import numpy as np
import pytest

from linelens.sdk import encode_picture, read_picture
from linelens.testing.inspectors import Bench, as_job
from linelens_plugins.assembly_detect.boxes import as_boxes, overlaps
from linelens_plugins.assembly_detect.inspector import AssemblyDetect
from linelens_sim.dataset import render, write_dataset
from linelens_sim.scenes.boards import BoardScene
from linelens_sim.scenes.boards.design import FAULTS

SEED = 5000


@pytest.fixture(scope="module")
def inspect():
    bench = Bench(AssemblyDetect, None, None, None)
    return lambda picture, expect=None: bench.run([as_job({"": picture}, expect)])[0]


@pytest.fixture(scope="module")
def good():
    return render(BoardScene(), SEED, 0)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boards")
    for seed, count, bad_share in ((SEED, 4, 1), (SEED + 1, 2, 0)):
        write_dataset(BoardScene(), folder, count, seed, bad_share)
    return folder


def test_every_kind_of_fault_is_found_at_its_reference(inspect, good):
    assert inspect(good.views[""], good.expect).outcome == "pass"
    left, indexes = set(FAULTS), iter(range(0, 80, 2))
    while left:
        shot = render(BoardScene(), SEED, next(indexes), bad=True)
        ((ref, fault),) = shot.truth["image"]["faults"].items()
        if fault in left:
            left.remove(fault)
            report = inspect(shot.encoded()[""], shot.expect)
            failed = [(f.ref, f.label) for f in report.findings if f.outcome == "fail"]
            assert failed == [(ref, fault)]


def test_no_board_another_board_and_half_a_board_never_pass(inspect, good):
    picture, (left, _, width, _) = good.views[""], good.truth["objects"][0]["bbox"]
    half = np.pad(
        picture[:, round(left + width / 2) :],
        ((0, 0), (0, round(left + width / 2)), (0, 0)),
        "edge",
    )
    ground = np.ascontiguousarray(np.tile(picture[:30], (25, 1, 1)))
    for wrong in (ground, half, np.zeros_like(picture), picture[:1, :1]):
        for expect in (good.expect, {"Cap22uF": 0}, None):
            assert inspect(wrong, expect).outcome == "review"
    assert (
        inspect(render(BoardScene(), SEED + 1, 0).views[""], good.expect).reason == "unknown-board"
    )


def test_small_parts_survive_in_a_large_frame_and_across_tiles(good):
    frame = np.pad(good.views[""], ((350, 400), (520, 503), (0, 0)), "edge")
    bench = Bench(AssemblyDetect, None, {"zoom": 2}, None)
    (report,) = bench.run([as_job({"": frame}, good.expect)])
    assert report.outcome == "pass"


def test_a_camera_that_is_nearer_or_farther_needs_no_setting(inspect, good):
    x, y, width, height = map(round, good.truth["objects"][0]["bbox"])
    near = good.views[""][max(y - 60, 0) : y + height + 60, max(x - 90, 0) : x + width + 90]
    far = np.pad(good.views[""], ((100, 100), (170, 170), (0, 0)), "edge")
    assert [inspect(each, good.expect).reason for each in (near, far)] == ["ok", "ok"]


def test_a_12_megapixel_jpeg_gets_boxes_in_its_own_pixels(inspect):
    shot = render(BoardScene(zoom=4), SEED, 0)
    report = inspect(encode_picture(shot.views[""]), shot.expect)
    found = {each.ref: each.box for each in report.findings if each.ref}
    truths = {each["ref"]: each["bbox"] for each in shot.truth["objects"] if "rotation_deg" in each}
    ours, true = (as_boxes([boxes[ref] for ref in truths]) for boxes in (found, truths))
    ours[:, 2:] += ours[:, :2]
    true[:, 2:] += true[:, :2]
    assert report.outcome == "pass"
    assert overlaps(ours, true).diagonal().min() > 0.7


@pytest.mark.parametrize(
    ("expect", "message"),
    [({"PBC": 1}, "did you mean 'PCB'"), ({"PCB": -1}, "greater than"),
     ({"placements": []}, "no placement"), ({"side": "top"}, "need `placements`")],
)  # fmt: skip
def test_a_bad_expectation_is_named(inspect, good, expect, message):
    report = inspect(good.views[""], expect)
    assert report.reason == "bad-expect"
    assert message in report.summary


def test_simulated_files_serve_inspect_draw_and_eval(cli, dataset, tmp_path):
    image = json.loads((dataset / "annotations.json").read_text())["images"][0]
    ((ref, fault),) = image["faults"].items()
    expect = f"placements={dataset / image['placements']}"
    done = cli(
        "inspect",
        "assembly-detect",
        dataset / image["file_name"],
        "--expect",
        expect,
        "--json",
        "--draw",
        tmp_path,
    )
    finding = json.loads(done.stdout)["findings"][0]
    assert (done.returncode, finding["ref"], finding["label"]) == (1, ref, fault)
    drawn = read_picture(next(tmp_path.glob("*.jpg")))[-image["height"] :]
    x, y, _, height = finding["box"]
    assert np.abs(drawn[y + height // 2, x].astype(int) - (200, 20, 20)).max() < 70

    scores = json.loads(cli("eval", "assembly-detect", dataset, "--json").stdout)
    assert (scores["count"], scores["escapes"], scores["faults_found"]) == (6, 0, 1)
    assert scores["map50"] > 0.95


def test_a_frame_can_choose_a_configured_file_but_open_none(simulated_line, dataset, good):
    own, other = (str(dataset / f"placements-s{seed}.csv") for seed in (SEED, SEED + 1))
    line = simulated_line(
        f"""
        stations.a.deadline_ms = 60000
        stations.a.inspections.b = {{ inspector = "assembly-detect", expect.placements = "{own}" }}
        stations.bare.deadline_ms = 60000
        stations.bare.inspections.b.inspector = "assembly-detect"
        """
    )
    frames = [("a", {}), ("a", {"placements": own}), ("a", {"placements": other}), ("bare", {})]
    frames.append(("bare", good.expect))
    with line.client() as client:
        reasons = [
            client.inspect(station, good.encoded(), expect=expect).reason
            for station, expect in frames
        ]
    assert reasons == ["ok", "ok", "bad-expect", "no-expectation", "ok"]
