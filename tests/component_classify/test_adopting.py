import json

import cv2
import numpy as np
import onnx
import pytest

from linelens.inspection.loading import load_inspector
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


ULTRALYTICS = {"author": "Ultralytics", "task": "classify", "imgsz": "[32, 32]"}
ULTRALYTICS["names"] = "{0: 'red', 1: 'green', 2: 'blue'}"


def test_an_ultralytics_export_sees_the_middle_of_the_frame(write_onnx, adopt, look, draw):
    write_onnx(("n", 3, "h", "w"), metadata=ULTRALYTICS)
    frame = np.hstack([draw("green"), draw("red"), draw("green")])
    assert look(adopt(labels=None), frame, "green").summary == "expected green, saw red"
    assert look(adopt(crop=0), frame).findings[0].label == "green"


@pytest.mark.parametrize(
    ("metadata", "files", "description", "complaint"),
    [
        (ULTRALYTICS, {}, {"labels": ["Green", "red", "blue"]}, "order in the model's metadata"),
        (ULTRALYTICS, {}, {"mean": 0.45}, "mean is .* implies"),
        (ULTRALYTICS | {"task": "detect"}, {}, {}, "no classifier"),
        ({"Image.BitmapPixelFormat": "Bgr8"}, {}, {"channels": "rgb"}, "implies bgr"),
        ({}, {"labels.txt": "0 blue\r\n1 green\r\n2 red\r\n"}, {}, "order in labels.txt"),
        ({}, {"config.json": '{"id2label": {"1": "red", "0": "green"}}'}, {}, "order in config"),
        ({}, {}, {"labels": None}, "labels: this key is needed"),
    ],
)
def test_a_manifest_must_not_contradict_the_export(
    write_onnx, adopt, tmp_path, metadata, files, description, complaint
):
    write_onnx(metadata=metadata)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(LinelensError, match=complaint):
        adopt(**description)


def test_preprocessing_is_taken_from_the_export(write_onnx, adopt, tmp_path):
    write_onnx(
        metadata={
            "Image.BitmapPixelFormat": "Bgr8",
            "Image.NominalPixelRange": "NominalRange_0_255",
        }
    )
    assert adopt().bundle.manifest.preprocessing.items() >= {"channels": "bgr", "scale": 1}.items()
    write_onnx(("n", 3, "h", "w"))
    saved = {"size": {"shortest_edge": 64}, "crop_pct": 0.875, "image_std": [0.5, 0.5, 0.5]}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(saved))
    found = adopt().bundle.manifest.preprocessing
    assert (found["width"], found["crop"], found["std"]) == (64, 0.875, [0.5] * 3)


def test_a_teachable_machine_export_gets_its_own_scaling(write_onnx, adopt, tmp_path):
    write_onnx(("n", 224, 224, 3))
    (tmp_path / "labels.txt").write_text("0 red\n1 green\n2 blue\n")
    found = adopt(labels=None).bundle.manifest.preprocessing
    assert (found["crop"], found["mean"], found["std"]) == (1, [0.5], [0.5])


def test_weights_beside_the_graph_travel_with_it(write_onnx, adopt, tmp_path, look, draw):
    write_onnx(save_as_external_data=True, location="mine.onnx.data", size_threshold=0)
    bundle = adopt().bundle
    (tmp_path / "mine.onnx.data").unlink()
    assert look(load_inspector(ComponentClassify, bundle), draw("red"), "red").outcome == "pass"
    with pytest.raises(LinelensError, match=r"'mine\.onnx\.data', which is not beside it"):
        adopt()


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
    # Its network cannot tell a red ring from a red block.
    ring = cv2.circle(draw("background"), (48, 48), 30, (220, 30, 30), 12)
    report = look(inspector, ring, "red")
    assert report.measurements["distance"] < inspector.bundle.manifest.thresholds["max_distance"]
    assert (report.findings[0].label, report.reason) == ("red", "unfamiliar")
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
