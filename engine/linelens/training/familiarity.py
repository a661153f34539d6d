"""How far a picture's features lie from those of the class that it was given."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_SHRINKAGE = 0.1
_MOST_REMEMBERED = 1500


class Familiarity(nn.Module):
    """The cosine distance, 0 to 2, to the nearest remembered picture of a class.

    Features are whitened by their spread within the classes, so a change that good pictures
    often show counts for little, and one that they never show counts for much. It exports with
    the network.
    """

    centre: Tensor
    whitening: Tensor
    memory: Tensor
    classes: Tensor

    def __init__(self, features: Tensor, targets: Tensor) -> None:
        super().__init__()
        self.register_buffer("centre", features.mean(0))
        self.register_buffer("whitening", _whitening(features, targets))
        members = [torch.where(targets == target)[0] for target in sorted(set(targets.tolist()))]
        room = (
            len(targets) if len(targets) <= _MOST_REMEMBERED else _MOST_REMEMBERED // len(members)
        )
        kept = torch.cat([each[:: -(-len(each) // max(room, 1))] for each in members])
        self.register_buffer("memory", self._directions(features[kept]).T.contiguous())
        self.register_buffer("classes", targets[kept])

    def forward(self, features: Tensor, named: Tensor) -> Tensor:
        likeness = self._directions(features) @ self.memory
        return 1 - torch.where(named[:, None] == self.classes, likeness, -1).amax(1)

    def _directions(self, features: Tensor) -> Tensor:
        return functional.normalize((features - self.centre) @ self.whitening)


def _whitening(features: Tensor, targets: Tensor) -> Tensor:
    residuals = features.double().clone()
    for target in sorted(set(targets.tolist())):
        residuals[targets == target] -= residuals[targets == target].mean(0)
    spread = residuals.T @ residuals
    spread /= spread.diag().mean() + 1e-12
    steadied = (1 - _SHRINKAGE) * spread + _SHRINKAGE * torch.eye(len(spread))
    whitening: Tensor = torch.linalg.inv(torch.linalg.cholesky(steadied)).T
    return whitening.float().contiguous()
