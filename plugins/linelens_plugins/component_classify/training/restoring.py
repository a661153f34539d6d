"""Takes a network's weights back out of its export, so that training can go on from there.

Any model from `train` will then do as a start, and nothing needs to be downloaded.
"""

from collections.abc import Iterator, Mapping, Sequence

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from linelens.sdk import Bundle, LinelensError
from linelens_plugins.component_classify.training.network import Network

_UNLIKE = "the model's graph is not that of the backbone which its manifest names"


@torch.no_grad()
def restore(network: Network, labels: Sequence[str], start: Bundle, pictures: Tensor) -> None:
    """`network` then scores the `labels` that `start` knows as that did. Others begin at zero."""
    graph = onnx.load_from_string(start.read("model.onnx")).graph
    values = _constants(graph)
    _restore_backbone(network.backbone, _layers(graph, values, "Conv"), pictures)
    *_, (*_, mean, variance) = _layers(graph, values, "BatchNormalization")
    network.norm.running_mean, network.norm.running_var = mean, variance
    *_, (weight, bias) = _layers(graph, values, "Gemm")
    head = network.head.plain
    for old, label in enumerate(start.manifest.labels):
        if label in labels:
            new = labels.index(label)
            head.weight[new], head.bias[new] = weight[old], bias[old]


def _restore_backbone(
    backbone: nn.Module, convolutions: Iterator[list[Tensor]], pictures: Tensor
) -> None:
    """The export has each normalisation folded into the convolution before it.

    They are parted again so that the two together do as they did, and the normalisation's
    statistics are those of the normalised `pictures`.
    """
    folded: list[tuple[nn.Conv2d, Tensor]] = []

    def fill(layer: nn.Conv2d, _: object) -> None:
        weight, *biases = next(convolutions, [torch.empty(0)])
        if weight.shape != layer.weight.shape:
            raise LinelensError(_UNLIKE)
        layer.weight.copy_(weight)
        bias = biases[0] if biases else torch.zeros(len(weight))
        if layer.bias is not None:
            layer.bias.copy_(bias)
        folded.append((layer, bias if layer.bias is None else torch.zeros_like(bias)))

    def part(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> Tensor:
        layer, bias = folded[-1]
        # Filters of one length learn at one pace.
        length = layer.weight.flatten(1).norm(dim=1).clamp(min=1e-4)
        layer.weight /= length.view(-1, 1, 1, 1)
        if layer.bias is not None:
            layer.bias /= length
        maps: Tensor = inputs[0] / length.view(-1, 1, 1)
        variance, mean = torch.var_mean(maps, (0, 2, 3))
        norm.running_mean, norm.running_var = mean, variance
        norm.weight.copy_(length * (variance + norm.eps).sqrt())
        norm.bias.copy_(length * mean + bias)
        return maps

    hooks = [
        layer.register_forward_pre_hook(fill if isinstance(layer, nn.Conv2d) else part)
        for layer in backbone.modules()
        if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)
    ]
    backbone.eval()(pictures)
    for hook in hooks:
        hook.remove()
    if next(convolutions, None):
        raise LinelensError(_UNLIKE)


def _constants(graph: onnx.GraphProto) -> dict[str, Tensor]:
    values = {it.name: torch.tensor(numpy_helper.to_array(it)).float() for it in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Cast", "Identity") and node.input[0] in values:
            values[node.output[0]] = values[node.input[0]]
    return values


def _layers(
    graph: onnx.GraphProto, values: Mapping[str, Tensor], kind: str
) -> Iterator[list[Tensor]]:
    """The weights of each layer of a kind, in the order in which they run."""
    for node in graph.node:
        if node.op_type == kind:
            yield [values[name] for name in node.input[1:] if name in values]
