import json
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from linelens.sdk import Finding, NoOptions, Sample, encode_picture, read_picture, resize
from linelens_sim.dataset import write_dataset
from linelens_sim.scenes.patches import PSEUDO, TRUE, PatchScene, render_patch
from support.line import Line


def patches(count, *kinds):
    return [render_patch(kinds, np.random.default_rng([77, seed])) for seed in range(count)]


def touches(box, other):
    return all(box[i] < other[i] + other[i + 2] and other[i] < box[i] + box[i + 2] for i in (0, 1))


@pytest.mark.parametrize("kind", [*TRUE, *PSEUDO])
def test_each_kind_is_named_and_boxed(shipped, look, kind):
    right = 0
    for shot in patches(20, kind):
        report = look(shipped, shot.views)
        assert report.outcome != ("fail" if shot.good else "pass")
        first, (mark,) = report.findings[0], shot.truth["marks"]
        right += (
            report.outcome != "review" and first.label == kind and touches(first.box, mark["box"])
        )
    assert right >= 18


def test_a_defect_off_to_the_side_of_dust_fails_and_both_are_found(shipped, look):
    reports = [look(shipped, shot.views) for shot in patches(20, "large-dust", "lack")]
    assert "pass" not in {report.outcome for report in reports}
    seen = [[(each.label, each.outcome) for each in report.findings] for report in reports]
    assert seen.count([("lack", "fail"), ("large-dust", "pass")]) >= 18


def test_boxes_are_in_the_pixels_of_the_frame_and_a_far_larger_one_cannot_pass(shipped, look):
    (shot,) = patches(1, "large-dust")
    plain, double, triple = (
        look(shipped, {name: resize(view, side, side) for name, view in shot.views.items()})
        for side in (256, 512, 768)
    )
    assert double.outcome == "pass"
    assert double.findings[0].box == pytest.approx([2 * x for x in plain.findings[0].box], abs=10)
    assert (triple.outcome, triple.reason) == ("review", "wrong-size")


def test_a_setting_makes_a_false_call_a_defect(shipped, load, look):
    strict = load(passing="Dust,large dust")
    for kind, outcome in (("oxidation", "fail"), ("large-dust", "pass")):
        shots = patches(10, kind)
        assert Counter(look(strict, shot.views).outcome for shot in shots)[outcome] >= 8
        assert Counter(look(shipped, shot.views).outcome for shot in shots)["pass"] >= 8


@pytest.mark.parametrize("view", ["coaxial", "side"])
def test_a_spoilt_view_never_passes(shipped, look, shared_data, view):
    shots, rng = patches(30), np.random.default_rng(0)
    assert Counter(look(shipped, shot.views).outcome for shot in shots)["pass"] >= 28
    photos = sorted(shared_data.glob("*/train/*/*.[jp][pn]g"))[::150]
    spoilt = [np.full((256, 256, 3), level, np.uint8) for level in (0, 128, 255)]
    spoilt += [rng.integers(256, size=(256, 256, 3), dtype=np.uint8)]
    spoilt += [resize(read_picture(photo), 256, 256) for photo in photos]
    for number, picture in enumerate(spoilt):
        assert look(shipped, shots[number % 30].views | {view: picture}).outcome != "pass"
    for shot, before in zip(shots[1:], shots, strict=False):
        own, (other,) = shot.views[view], (v for name, v in shot.views.items() if name != view)
        for picture in (before.views[view], other, cv2.GaussianBlur(own, (0, 0), 8)):
            assert look(shipped, shot.views | {view: picture}).outcome != "pass"


def test_the_drawing_is_red_where_the_defect_is(shipped):
    (shot,) = patches(1, "connection")
    drawn = shipped.draw(Sample(shot.views, NoOptions()), None)["side"]
    reddened = (drawn.astype(int) - shot.views["side"]) @ (1, -1, 0)
    y, x = np.unravel_index(reddened.argmax(), reddened.shape)
    assert touches((x - 16, y - 16, 32, 32), shot.truth["marks"][0]["box"])
    assert (reddened > 20).mean() < 0.1


@pytest.mark.parametrize(
    ("named", "reason", "accepted", "label"),
    [
        ("dust", "unsure", True, "dust"),
        ("dust", "unsure", False, None),
        ("lack", "defect", True, "good"),
        ("lack", "defect", False, "lack"),
        ("good", "views-disagree", True, None),
    ],
)
def test_what_an_operator_s_decision_teaches(shipped, named, reason, accepted, label):
    verdict = SimpleNamespace(findings=[Finding(label=named)], reason=reason)
    assert shipped.implied_label(verdict, accepted) == label


def test_a_retrained_model_passes_the_same_classes(load, tmp_path, monkeypatch):
    for label in ("dust", "oxidation", "lack", "pseudo", "burn"):
        (tmp_path / label).mkdir()
        (tmp_path / label / "1.jpg").touch()
    strict = load(passing="dust", escape_rate=0.01)
    monkeypatch.setattr(type(strict.trainer), "train", lambda _, dataset, out, options: options)
    wanted = {"passing": ["dust", "pseudo"], "escape_rate": 0.01, "size": 256, "pretrained": True}
    assert strict.retrain(tmp_path, tmp_path) == wanted | {"views": ["coaxial", "side"]}


def test_inspect_and_eval_read_pairs_of_files(cli, tmp_path, home):
    write_dataset(PatchScene(), tmp_path / "set", 24, seed=9)
    lost = next((tmp_path / "set").glob("lack/*.side.jpg"))
    lost.unlink()
    done = cli("inspect", "defect-verify", lost.parent, "--json", "--draw", tmp_path / "drawn")
    reasons = {v["frame"]: v["reason"] for v in map(json.loads, done.stdout.splitlines())}
    assert reasons.pop(lost.name.split(".")[0]) == "missing-view"
    assert (done.returncode, set(reasons.values())) == (2, {"defect"})
    assert len([*(tmp_path / "drawn").iterdir()]) == 2 * len(reasons) + 1

    printed = cli("eval", "defect-verify", tmp_path / "set").stdout
    plot = home / "plots" / "defect-verify@0.png"
    assert "true \\ named" in printed
    assert str(plot) in printed
    assert read_picture(plot).std() > 0
    done = cli("eval", "defect-verify", tmp_path / "set", "--json", "--plot", tmp_path / "a.svg")
    scores = json.loads(done.stdout)
    assert (scores["count"], scores["errors"], scores["escapes"]) == (24, 1, 0)
    assert "False calls cleared" in (tmp_path / "a.svg").read_text()


def test_views_join_on_the_bus_in_any_order(tmp_path):
    station = '[stations.aoi]\ndeadline_ms = 4000\ninspections.a.inspector = "defect-verify"'
    with ExitStack() as stack:
        dealer = Line(tmp_path, stack, station).start().dealer
        for kind, views, reason in (
            ("connection", ("side", "coaxial"), "defect"),
            ("large-dust", ("coaxial", "side"), "ok"),
            ("dust", ("side",), "missing-view"),
        ):
            (shot,) = patches(1, kind)
            for view in views:
                dealer.send("aoi", {"id": kind, "view": view}, encode_picture(shot.views[view]))
            assert dealer.reply()["reason"] == reason
