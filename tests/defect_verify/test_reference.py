"""The optional view of a good board or its artwork."""

from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pytest

from linelens.inspection.offline import FileInspector
from linelens.inspection.steps import make_step, unregistered_model
from linelens.sdk import encode_picture, find_examples
from linelens_plugins.defect_verify.inspector import DefectVerify
from linelens_plugins.defect_verify.patches import read_patches, training_patches
from linelens_sim.scenes.patches.referenced import LAYOUT, render_with_reference
from support.line import Line


def shots(label, artwork, count=6):
    return [
        render_with_reference(label, np.random.default_rng([9, n]), artwork) for n in range(count)
    ]


def lit(shot):
    return {view: shot.views[view] for view in ("coaxial", "side")}


@pytest.mark.parametrize("artwork", [True, False])
def test_a_defect_that_is_valid_layout_is_stopped_only_by_the_reference(shipped, look, artwork):
    fooling = [it for it in shots(LAYOUT, artwork) if look(shipped, lit(it)).outcome == "pass"]
    assert len(fooling) >= 4
    for shot in fooling:
        report = look(shipped, shot.views)
        assert (report.outcome, report.reason) == ("review", "differs")
        assert report.findings[1].label == "differs"


@pytest.mark.parametrize("label", ["good", "dust"])
def test_false_calls_pass_with_their_own_reference_and_with_no_other(shipped, look, label):
    some = shots(label, artwork=True)
    assert sum(look(shipped, shot.views).outcome == "pass" for shot in some) >= 5
    for shot, other in pairwise(some):
        for wrong in (other.views["reference"], 0 * shot.views["reference"]):
            assert look(shipped, lit(shot) | {"reference": wrong}).outcome != "pass"


def test_files_bring_a_reference_or_not(tmp_path):
    shot = shots(LAYOUT, artwork=True, count=1)[0]
    for name, views in (("with", shot.views), ("without", lit(shot))):
        for view, picture in views.items():
            (tmp_path / f"{name}.{view}.png").write_bytes(encode_picture(picture, ".png"))
    model = unregistered_model(DefectVerify.shipped_model)
    for settings, without in (({}, "ok"), ({"reference": True}, "missing-view")):
        files = FileInspector(make_step("v", DefectVerify, model, settings=settings), DefectVerify)
        examples = find_examples([tmp_path], files.views)
        assert [files.inspect(each).reason for each in examples] == ["differs", without]


def test_a_reference_beside_a_plain_picture_is_no_patch_of_its_own(tmp_path):
    for label in ("good", "open"):
        (tmp_path / label).mkdir()
        for name in ("1.png", "1.reference.png", "2.png", "2.reference.png"):
            (tmp_path / label / name).touch()
    assert [list(each.files) for each in training_patches(tmp_path, None)] == [[""]] * 4
    assert [sorted(each.files) for each in read_patches(tmp_path, "test", [])] == [
        ["", "reference"]
    ] * 4


def test_a_station_waits_for_the_reference(tmp_path):
    inspection = '{ inspector = "defect-verify", settings = { reference = true } }'
    shot = shots(LAYOUT, artwork=True, count=1)[0]
    with ExitStack() as stack:
        station = f"[stations.aoi]\ndeadline_ms = 20000\ninspections.a = {inspection}"
        dealer = Line(tmp_path, stack, station).start().dealer
        for view in ("coaxial", "side", "reference"):
            dealer.send("aoi", {"id": "1", "view": view}, encode_picture(shot.views[view]))
        assert dealer.reply()["reason"] == "differs"
