"""From a torch network to the files of a bundle."""

import copy
import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from linelens.base.errors import LinelensError
from linelens.models.bundle import onnx_session

_OPSET = 17
_EXPORT_TOLERANCE = 0.03
_WORTH_HALVING = 1024


def export_onnx(
    model: nn.Module,
    example: Tensor,
    path: Path,
    outputs: Sequence[str],
    *,
    free_axes: Mapping[int, str] | None = None,
) -> None:
    """Write `model` with one input, `pictures`, and prove on `example` that it answers the same.

    The batch is of any size, as are the input's `free_axes`. Large weights are stored in 16 bits,
    which halves the file; onnxruntime widens them once, as it loads.
    """
    model, example = copy.deepcopy(model).cpu().eval(), example.cpu().contiguous()
    axes = {name: {0: "batch"} for name in outputs}
    axes["pictures"] = {0: "batch", **(free_axes or {})}
    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a second, where the newer one takes as long as a small fit.
        torch.onnx.export(
            model,
            (example,),
            traced,  # type: ignore[arg-type]
            input_names=["pictures"],
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    exported = onnx.load_from_string(traced.getvalue())
    _halve_weights(exported.graph)
    data = exported.SerializeToString()
    _check_same_answers(model, data, example, outputs)
    path.write_bytes(data)


def _halve_weights(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype != np.float32 or values.size < _WORTH_HALVING:
            continue
        if np.abs(values).max() < np.finfo(np.float16).max:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)


@torch.no_grad()
def _check_same_answers(
    model: nn.Module, exported: bytes, example: Tensor, outputs: Sequence[str]
) -> None:
    wanted = model(example)
    wanted = [wanted] if isinstance(wanted, Tensor) else wanted
    got = onnx_session(exported).run(None, {"pictures": example.numpy()})
    for name, before, after in zip(outputs, wanted, got, strict=True):
        gap = np.abs(before.numpy() - after).max()
        if not gap <= _EXPORT_TOLERANCE * max(1, before.abs().max().item()):
            raise LinelensError(f"the exported model's {name} differ from torch's by {gap:.3g}")
