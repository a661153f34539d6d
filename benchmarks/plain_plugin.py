"""`PlainModel` as an inspector, and networks of a chosen cost for it."""

from pathlib import Path

import numpy as np

from benchmarks.plain_model import PlainModel
from linelens.sdk import Bundle, Finding, Inspector, Manifest, Report, hookimpl

CLASSES = 8


class Plain(Inspector):
    name = "plain"

    def __init__(self, bundle, settings):
        super().__init__(bundle, settings)
        self._model = PlainModel(bundle.read("model.onnx"))

    def inspect(self, samples):
        return [
            Report(
                outcome="pass",
                findings=[Finding(label=str(chances.index(most := max(chances))), confidence=most)],
            )
            for chances in self._model.of_pictures([sample.image for sample in samples])
        ]


@hookimpl
def register_inspectors(register):
    register(Plain)


def plain_bundle(folder: Path, width: int, height: int, channels: list[int]) -> Bundle:
    """Strided convolutions with seeded weights: only their cost matters."""
    from onnx import TensorProto, helper, numpy_helper

    random, node = np.random.default_rng(0), helper.make_node
    nodes = [
        node("Cast", ["pictures"], ["floats"], to=TensorProto.FLOAT),
        node("Transpose", ["floats"], ["x0"], perm=[0, 3, 1, 2]),
    ]
    weights = []
    for n, (before, after) in enumerate(zip([3, *channels], [*channels, CLASSES], strict=True)):
        kernel = random.normal(0, 0.5 / np.sqrt(9 * before), (after, before, 3, 3))
        weights.append(numpy_helper.from_array(kernel.astype(np.float32), f"w{n}"))
        nodes.append(node("Conv", [f"x{n}", f"w{n}"], [f"c{n}"], strides=[2, 2], pads=[1] * 4))
        nodes.append(node("Relu", [f"c{n}"], [f"x{n + 1}"]))
    nodes += [
        node("GlobalAveragePool", [f"x{len(weights)}"], ["pooled"]),
        node("Flatten", ["pooled"], ["logits"]),
        node("Softmax", ["logits"], ["chances"]),
    ]
    given = helper.make_tensor_value_info("pictures", TensorProto.UINT8, ["n", height, width, 3])
    answer = helper.make_tensor_value_info("chances", TensorProto.FLOAT, ["n", CLASSES])
    graph = helper.make_graph(nodes, "plain", [given], [answer], weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    folder.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return Bundle.seal(folder, Manifest(inspector=Plain.name))
