"""The Muon optimiser (Keller Jordan and others, 2024), for convolutions and in 32 bits.

torch's own takes only matrices, and works in 16 bits, which most CPUs emulate slowly.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ROUNDS = 5
_ADAM_STEP_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    """Steps equally far in every direction of a layer's gradient, at about AdamW's pace."""

    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (each for each in group["params"] if each.grad is not None):
                gradient = weight.grad.flatten(1)
                mean = self.state[weight].setdefault("mean", torch.zeros_like(gradient))
                mean.lerp_(gradient, 1 - _MOMENTUM)
                direction = _orthogonal(gradient.lerp(mean, _MOMENTUM))
                length = group["lr"] * _ADAM_STEP_SIZE * math.sqrt(max(direction.shape))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(direction.view(weight.shape), alpha=length)


def _orthogonal(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values brought near to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (torch.linalg.matrix_norm(matrix) + 1e-12)
    for _ in range(_ROUNDS):
        square = matrix @ matrix.T
        matrix = linear * matrix + (cubic * square + quintic * square @ square) @ matrix
    return matrix
