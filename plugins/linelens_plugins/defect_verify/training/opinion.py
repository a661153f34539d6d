"""Joins the network's maps with the opinions of pretrained networks, which err elsewhere."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Opinion(NamedTuple):
    judge: nn.Module
    """From patches to the log odds of each defect against `good`."""
    credit: dict[str, Any]


class WithOpinions(nn.Module):
    """Raises or lowers each map, so that its score is the mean of all opinions and its own."""

    def __init__(self, network: nn.Module, opinions: Sequence[Opinion]) -> None:
        super().__init__()
        self.network, self.judges = network, nn.ModuleList(each.judge for each in opinions)

    def forward(self, pictures: Tensor) -> Tensor:
        maps: Tensor = self.network(pictures)
        own = maps.flatten(2).logsumexp(2)
        mean = torch.stack([own, *(judge(pictures) for judge in self.judges)]).mean(0)
        return maps + (mean - own)[:, :, None, None]
