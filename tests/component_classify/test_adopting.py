import json

import cv2
import numpy as np
import onnx
import pytest

from linelens.sdk import Bundle, LinelensError
from linelens_plugins.component_classify.inspector import ClassifySettings, ComponentClassify


@pytest.mark.parametrize(
    ("graph", "description"),
    [
        ({}, {}),
        ({"shape": ("n", 40, 24, 3), "last": "Softmax"}, {}),
        ({"shape": (1, 32, 32, 3), "dtype": onnx.TensorProto.UINT8}, {}),
        ({"shape": ("n", 3, "h", "w")}, {"width": 48, "height": 32, "mean": 0.5, "std": 0.5}),
        ({}, {"channels": "bgr", "labels": ["blue", "green", "red"]}),
    ],
)
def test_common_kinds_of_model_need_little_said(write_onnx, adopt, look, draw, graph, description):
    write_onnx(**graph)
    inspector = adopt(**description)
    for colour in ("red", "green", "blue"):
        report = look(inspector, draw(colour), colour)
        assert report.outcome == "pass"
        assert report.findings[0].confidence > 0.99


@pytest.mark.parametrize(
    ("graph", "description", "complaint"),
    [
        ({}, {"labels": ["a", "b"]}, "each of its 2 labels"),
        ({}, {"labels": ["a", "b", "a"]}, "'a' is there twice"),
        ({}, {"width": 64}, r"takes .*\[1, 3, 32, 32\].*\[1, 3, 32, 64\]"),
        ({}, {"mean": [0.5, 0.5]}, "mean and std"),
        ({}, {"stds": 1}, "did you mean 'std'"),
        ({}, {"onnx": "other.onnx"}, "no file"),
        ({}, {"output": "probabilities"}, "not between 0 and 1"),
        ({"shape": ("n", 3, "h", "w")}, {}, "give `width` and `height`"),
        ({"last": "Acos"}, {}, "NaN"),
    ],
)
def test_a_model_unlike_its_manifest_is_refused(write_onnx, adopt, graph, description, complaint):
    write_onnx(**graph)
    with pytest.raises(LinelensError, match=complaint):
        adopt(**description)


def test_a_bundle_of_the_wrong_shape_does_not_load(write_onnx, adopt):
    write_onnx()
    bundle = adopt().bundle
    wrong = Bundle.seal(bundle.folder, bundle.manifest.model_copy(update={"labels": ["a", "b"]}))
    with pytest.raises(LinelensError, match="2 labels"):
        ComponentClassify(wrong, ClassifySettings())


def test_nan_is_an_error(write_onnx, adopt, look, draw):
    write_onnx(last="Sqrt")
    report = look(adopt(mean=0.3), draw("red") // 2)
    assert (report.outcome, report.reason) == ("error", "bad-model-output")


def test_a_sure_model_still_passes_no_spoilt_picture(write_onnx, adopt, look, draw):
    write_onnx()
    inspector = adopt()
    noise = np.random.default_rng(0).integers(0, (256, 99, 99), (96, 96, 3)).astype(np.uint8)
    blank = np.full((96, 96, 3), (200, 0, 0), np.uint8)
    for picture in (noise, blank, cv2.GaussianBlur(draw("red"), (0, 0), 3)):
        report = look(inspector, picture, "red")
        assert report.findings[0].confidence > 0.99
        assert (report.outcome, report.reason) == ("review", "bad-picture")


def test_samples_calibrate_and_check_the_model(write_onnx, adopt, make_dataset, look, draw):
    write_onnx()
    samples = str(make_dataset(red=8, green=8, blue=8))
    inspector = adopt(samples=samples)
    assert len(inspector.bundle.manifest.golden) == 3
    assert 0.9 < look(inspector, draw("red")).findings[0].confidence < 0.99
    assert look(inspector, draw("red") // 2).reason == "unfamiliar"
    with pytest.raises(LinelensError, match="check the order of `labels`"):
        adopt(samples=samples, channels="bgr")


def test_models_add_then_eval(write_onnx, make_dataset, cli, tmp_path):
    write_onnx()
    (tmp_path / "mine.toml").write_text(
        'inspector = "component-classify"\nlabels = ["Red", "green", "blue"]\n'
    )
    assert cli("models", "add", tmp_path / "mine.toml", "--name", "mine").returncode == 0
    dataset = make_dataset(red=4, green=2, blue=1, background=1)
    next(dataset.glob("green/*")).rename(dataset / "red" / "mislabelled.png")
    (dataset / "blue").rename(dataset / "violet")
    scores = json.loads(cli("eval", "component-classify", dataset, "--model=mine", "--json").stdout)
    assert (scores["escapes"], scores["false_calls"], scores["review_rate"]) == (2, 1, 1 / 8)
    assert scores["good_stopped"] == 1
    assert scores["confusion"]["Red"] == {"Red": 4, "green": 1}
