import json
import shutil

import cv2
import numpy as np
import pytest
import torch

from linelens.inspection.loading import load_inspector
from linelens.models.registry import Registry
from linelens.sdk import LinelensError, encode_picture, read_picture
from linelens.training.backbone import Backbone
from linelens.training.data import PictureSet
from linelens_plugins.defect_verify.inspector import DefectVerify
from linelens_plugins.defect_verify.kinds import Kinds
from linelens_plugins.defect_verify.patches import read_patches, training_patches
from linelens_plugins.defect_verify.training.frozen import frozen_opinion
from linelens_plugins.defect_verify.training.opinion import Opinion, WithOpinions
from linelens_plugins.defect_verify.training.options import held_share
from linelens_plugins.defect_verify.training.tuned import tuned_opinion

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


def needs(backbone):
    if not Backbone(backbone).pretrained:
        pytest.skip("no backbone can be downloaded")


@pytest.mark.parametrize("learnable", [True, False])
def test_frozen_features_have_a_say_only_where_they_know_something(learnable):
    needs("mobilenetv3_small_100.lamb_in1k")
    rng = np.random.default_rng(0)
    targets = np.arange(48) // 24
    rough = targets if learnable else np.arange(48) % 2
    noise = rng.normal(128, 3 + 20 * rough[:, None, None, None], (48, 48, 48, 3))
    pixels, labels = torch.from_numpy(noise.clip(0, 255).astype(np.uint8)), ["good", "rough"]
    pictures = PictureSet([], pixels, labels, targets)
    opinion = frozen_opinion(pictures, np.arange(48), Kinds.of(labels, None))
    assert (opinion is not None) == learnable
    if opinion:
        risks = opinion.judge(pixels.permute(0, 3, 1, 2)).flatten().detach().numpy()
        assert np.array_equal(risks > 0, targets)


def test_a_fine_tuned_network_that_cannot_learn_has_no_say():
    needs("resnet18.a1_in1k")
    labels, pixels = ["good", "pit"], torch.full((8, 16, 16, 3), 128, dtype=torch.uint8)
    pictures, spots = PictureSet([], pixels, labels, np.arange(8) // 4), np.full((8, 2), 8.0)
    rng = np.random.default_rng(0)
    assert tuned_opinion(pictures, np.arange(8), Kinds.of(labels, None), spots, 4, rng) is None


def test_opinions_each_move_a_maps_score_a_third_of_the_way_and_leave_its_peak():
    class Says(torch.nn.Module):
        def __init__(self, answer):
            super().__init__()
            self.forward = lambda _: torch.tensor(answer)

    opinions = [Opinion(Says([[odds]]), {}) for odds in (4.0, 8.0)]
    maps = WithOpinions(Says([[[[-40.0, -3.0]]]]), opinions)(torch.zeros(1))
    assert maps.flatten().tolist() == pytest.approx([-34, 3])
    maps = WithOpinions(Says([[[[-40.0, -3.0]]]]), opinions[:1])(torch.zeros(1))
    assert maps.max() == pytest.approx(-3 + 7 / 3)


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_where_only_good_passes_a_fine_tuned_network_helps_unless_told_not_to(tmp_path, look):
    needs("resnet18.a1_in1k")
    patches = write(tmp_path / "set", 30, ["top"])
    shutil.rmtree(patches / "Lint")
    for name in ("helped", "alone"):
        (tmp_path / name).mkdir()
    bundle = DefectVerify.train(patches, tmp_path / "helped", {"epochs": 100})
    assert bundle.manifest.origin["opinions"][0]["backbone"] == "resnet18.a1_in1k"
    helped = load_inspector(DefectVerify, bundle)
    for marks, label in (([], "good"), ([("pit", (32, 24))], "pit"), ([("pit", (16, 30))], "pit")):
        assert look(helped, {"top": draw(1, *marks)["top"]}).findings[0].label == label
    alone = DefectVerify.train(patches, tmp_path / "alone", {"epochs": 4, "pretrained": False})
    assert alone.manifest.origin["opinions"] == []
