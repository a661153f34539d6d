import json

import cv2
import numpy as np
import pytest
import torch

from linelens.loading import load_inspector
from linelens.registry import Registry
from linelens.sdk import LinelensError, encode_picture, read_picture
from linelens.training.backbone import Backbone
from linelens.training.data import PictureSet
from linelens_plugins.defect_verify.inspector import DefectVerify
from linelens_plugins.defect_verify.kinds import Kinds
from linelens_plugins.defect_verify.opinion import with_opinion
from linelens_plugins.defect_verify.options import held_share
from linelens_plugins.defect_verify.patches import read_patches, training_patches

VIEWS = ("blue", "low", "top")


def draw(seed, *marks):
    """A striped sheet, 64 × 48. A pit shows only from the top, and lint only in low light."""
    rng = np.random.default_rng(seed)
    stripes = np.sin(np.arange(64) / rng.uniform(2, 4) + rng.uniform(0, 6))[:, None] * 25
    views = {name: rng.normal(120, 3, (48, 64, 3)) + stripes for name in VIEWS}
    for kind, centre in marks:
        view, level = {"pit": ("top", 20), "Lint": ("low", 240)}[kind]
        cv2.circle(views[view], centre, 3, [level] * 3, -1)
    return {name: view.clip(0, 255).astype(np.uint8) for name, view in views.items()}


def write(root, count, views=VIEWS):
    rng = np.random.default_rng(count)
    for label in ("good", "pit", "Lint"):
        (root / label).mkdir(parents=True)
        for number in range(count):
            centre = (rng.integers(-8, 9, 2) + np.array((32, 24))).tolist()
            patch = draw(rng.integers(10**6), *[(label, centre)] * (label != "good"))
            for view in views:
                (root / label / f"{number}.{view}.png").write_bytes(
                    encode_picture(patch[view], ".png")
                )
    return root


@pytest.fixture(scope="module")
def trained(cli, tmp_path_factory):
    root = tmp_path_factory.mktemp("verify")
    write(root / "train", 60)
    write(root / "test", 10)
    (root / "train/pit/0.low.png").unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LINELENS_HOME", str(root / "home"))
        options = ("--name=m", "--set=epochs=40", "--set=passing=lint")
        said = cli("train", "defect-verify", root, *options, check=True).stderr
        scores = json.loads(cli("eval", "defect-verify", root, "--model=m", "--json").stdout)
    return load_inspector(DefectVerify, Registry(root / "home").find("m").open()), said, scores


def test_three_views_are_learnt_from_folders_alone(trained):
    inspector, said, scores = trained
    assert inspector.bundle.manifest.views == list(VIEWS)
    assert "0.blue.png: it has no low view" in said
    assert (scores["accuracy"], scores["escapes"], scores["false_calls"]) == (1, 0, 0)
    assert scores["cleared"] >= 0.85


def test_the_bound_that_few_defects_support_is_printed_and_recorded(trained):
    inspector, said, _ = trained
    limits = inspector.bundle.manifest.thresholds
    assert limits["escape_bound"] == pytest.approx(1 - 0.05 ** (1 / limits["held_defects"]))
    assert f"at most {limits['escape_bound']:.2%}" in said
    assert "To support 0.50% takes 598" in said


def test_a_defect_beside_lint_fails_though_no_training_patch_had_both(trained, look):
    for seed in range(10):
        report = look(trained[0], draw(seed, ("Lint", (18, 24)), ("pit", (44, 22))))
        x, y, width, height = report.findings[0].box
        assert (report.outcome, report.findings[0].label) == ("fail", "pit")
        assert (x + width / 2, y + height / 2) == pytest.approx((44, 22), abs=10)


@pytest.mark.parametrize("view", VIEWS)
def test_a_trained_model_passes_no_spoilt_view(trained, look, shared_data, view):
    patch = draw(1)
    assert look(trained[0], patch).outcome == "pass"
    spoilt = [np.full((48, 64, 3), level, np.uint8) for level in (0, 120, 255)]
    photos = map(read_picture, sorted(shared_data.glob("*/train/*/*.jpg"))[::200])
    for picture in (*spoilt, *(cv2.resize(photo, (64, 48)) for photo in photos)):
        assert look(trained[0], patch | {view: picture}).outcome != "pass"


def test_views_are_the_suffixes_that_patches_share(tmp_path):
    three, one = write(tmp_path / "three", 2), write(tmp_path / "one", 2, ["top"])
    for patches in (
        training_patches(three, ["Top"]),
        training_patches(one, None),
        read_patches(three, "test", ["top"]),
    ):
        assert [set(each.files) for each in patches] == [{"top"}] * 6
    with pytest.raises(LinelensError, match="did you mean 'top'"):
        training_patches(three, ["tops"])
    for file in [*one.glob("*/*")]:
        file.rename(file.with_name(file.name.replace("top", "jpg")))
    assert {view for each in training_patches(one, None) for view in each.files} == {""}


def test_more_is_held_back_only_where_that_supports_the_rate():
    assert held_share(500, 0.005) == held_share(5000, 0.005) == 0.2
    assert 598 <= 2000 * held_share(2000, 0.005) < 620


def test_one_patch_a_class_is_refused(tmp_path):
    with pytest.raises(LinelensError, match="two or more of each class"):
        DefectVerify.train(write(tmp_path / "set", 1), tmp_path, {})


def test_more_patches_tighten_the_bound_with_no_training(trained, cli, tmp_path, home):
    write(tmp_path / "more", 30)
    model = trained[0].bundle
    (tmp_path / "more.toml").write_text(
        f"inspector = 'defect-verify'\nmodel = '{model.folder}'\nsamples = 'more'"
    )
    cli("models", "add", tmp_path / "more.toml", "--name=m", check=True)
    manifest = Registry(home).find("m").open().manifest
    assert manifest.thresholds["escape_bound"] == pytest.approx(1 - 0.05 ** (1 / 30))
    assert manifest.files["model.onnx"] == model.manifest.files["model.onnx"]
    (tmp_path / "more/pit").rename(tmp_path / "more/pits")
    assert "did you mean 'pit'" in cli("models", "add", tmp_path / "more.toml", "--name=m").stderr


@pytest.mark.parametrize("learnable", [True, False])
def test_a_second_opinion_is_added_only_where_it_knows_something(learnable):
    if not Backbone("mobilenetv3_small_100.lamb_in1k").pretrained:
        pytest.skip("no backbone can be downloaded")
    rng = np.random.default_rng(0)
    rough = np.arange(48) % 2
    pixels = rng.normal(128, 3 + 20 * rough[:, None, None, None], (48, 48, 48, 3))
    targets = np.sort(rough) if not learnable else rough
    order = np.argsort(targets, kind="stable")
    pixels = torch.from_numpy(pixels.clip(0, 255).astype(np.uint8)[order])
    pictures, kinds = (
        PictureSet([], pixels, ["good", "rough"], targets[order]),
        Kinds.of(["good", "rough"], None),
    )

    class Undecided(torch.nn.Module):
        def forward(self, patches):
            return torch.zeros(len(patches), 1, 1, 1)

    model, credit = with_opinion(Undecided(), pictures, np.arange(48), kinds)
    risks = model(pixels.permute(0, 3, 1, 2)).flatten().detach().numpy()
    assert ("backbone" in credit) == learnable
    assert np.array_equal(risks > 0, targets[order] * learnable)
