"""Joins the network's maps with the opinions of pretrained networks, which err elsewhere."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

_SAY = 1 / 3
"""Less than half, since the pretrained networks miss defects of a few pixels."""


class Opinion(NamedTuple):
    judge: nn.Module
    """From patches to the log odds of each defect against `good`."""
    credit: dict[str, Any]


class WithOpinions(nn.Module):
    """Raises or lowers each map, so that each opinion has a third of the say in its score."""

    def __init__(self, network: nn.Module, opinions: Sequence[Opinion]) -> None:
        super().__init__()
        self.network, self.judges = network, nn.ModuleList(each.judge for each in opinions)

    def forward(self, pictures: Tensor) -> Tensor:
        maps: Tensor = self.network(pictures)
        own = maps.flatten(2).logsumexp(2)
        pull = torch.stack([judge(pictures) - own for judge in self.judges]).sum(0)
        return maps + _SAY * pull[:, :, None, None]
