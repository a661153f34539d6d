import cv2
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from linelens.inspection.loading import load_inspector
from linelens.sdk import Sample, encode_picture
from linelens_plugins.component_classify.inspector import ComponentClassify, ExpectedPart

COLOURS = {"red": (220, 30, 30), "green": (30, 220, 30), "blue": (30, 30, 220)}


def _draw(label, seed=0):
    """A part on paper: a coloured block, a dark one with a stripe at one end, a ring, or none."""
    rng = np.random.default_rng([seed, *label.encode()])
    picture = np.full((96, 96, 3), rng.uniform(140, 170)) + np.linspace(-8, 8, 96)[:, None]
    x, y = rng.integers(42, 54, 2).tolist()
    if label == "ring":
        cv2.circle(picture, (x, y), 30, (240, 220, 20), 8)
    elif label != "background":
        cv2.rectangle(picture, (x - 30, y - 20), (x + 30, y + 20), COLOURS.get(label, [40] * 3), -1)
    if side := {"correct": -1, "reversed": 1}.get(label):
        cv2.rectangle(picture, (x + 14 * side, y - 20), (x + 24 * side, y + 20), [235] * 3, -1)
    return (picture + rng.normal(0, 1.5, picture.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="session")
def draw():
    return _draw


@pytest.fixture(scope="session")
def make_dataset(tmp_path_factory):
    def make(**counts):
        root = tmp_path_factory.mktemp("dataset")
        for label, count in counts.items():
            (root / label).mkdir()
            for seed in range(1000, 1000 + count):
                data = encode_picture(_draw(label, seed), ".png")
                (root / label / f"{seed}.png").write_bytes(data)
        return root

    return make


@pytest.fixture(scope="session")
def look():
    def inspect(inspector, picture, label=None):
        (report,) = inspector.inspect([Sample({"": picture}, ExpectedPart(label=label))])
        return report

    return inspect


@pytest.fixture
def write_onnx(tmp_path):
    """A classifier whose three scores are the mean of each channel, times 60, then `last`."""

    def write(
        shape=(1, 3, 32, 32), last="Identity", dtype=onnx.TensorProto.FLOAT, metadata=(), **saving
    ):
        gain = 60 / 255 if dtype == onnx.TensorProto.UINT8 else 60
        axes = [1, 2] if shape[-1] == 3 else [2, 3]
        nodes = [
            helper.make_node("Cast", ["x"], ["pixels"], to=onnx.TensorProto.FLOAT),
            helper.make_node("ReduceMean", ["pixels"], ["means"], axes=axes, keepdims=0),
            helper.make_node("Mul", ["means", "gain"], ["scores"]),
            helper.make_node(last, ["scores"], ["y"]),
        ]
        graph = helper.make_graph(
            nodes,
            "colours",
            [helper.make_tensor_value_info("x", dtype, shape)],
            [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
            [numpy_helper.from_array(np.array(gain, np.float32), "gain")],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, dict(metadata))
        onnx.save(model, tmp_path / "mine.onnx", **saving)

    return write


@pytest.fixture
def adopt(tmp_path, tmp_path_factory):
    def load(settings=None, **description):
        description = {"labels": list(COLOURS)} | description
        description = {key: value for key, value in description.items() if value is not None}
        bundle = ComponentClassify.adopt(description, tmp_path, tmp_path_factory.mktemp("bundle"))
        return load_inspector(ComponentClassify, bundle, settings)

    return load
