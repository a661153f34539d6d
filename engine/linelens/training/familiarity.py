"""How far a picture's features lie from those of the class that it was given."""

import torch
from torch import Tensor, nn

_SHRINKAGE = 0.1
_MOST_REMEMBERED = 1500
_FAR = 100.0


class Familiarity(nn.Module):
    """The distance to the nearest remembered picture of a class: |a - b|² / (2 |a| |b|).

    Features are whitened by their spread within the classes, so a change that good pictures
    often show counts for little, and one that they never show counts for much. Between features
    of one length this is the cosine distance; a scene from another world also differs in length.
    It exports with the network.
    """

    centre: Tensor
    whitening: Tensor
    memory: Tensor
    lengths: Tensor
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
        directions, lengths = self._polar(features[kept])
        self.register_buffer("memory", directions.T.contiguous())
        self.register_buffer("lengths", lengths[:, 0])
        self.register_buffer("classes", targets[kept])

    def forward(self, features: Tensor, named: Tensor) -> Tensor:
        directions, lengths = self._polar(features)
        ratios = lengths / self.lengths
        distances = (ratios + 1 / ratios) / 2 - directions @ self.memory
        return torch.where(named[:, None] == self.classes, distances, _FAR).amin(1)

    def _polar(self, features: Tensor) -> tuple[Tensor, Tensor]:
        whitened = (features - self.centre) @ self.whitening
        lengths = torch.linalg.vector_norm(whitened, dim=1, keepdim=True) + 1e-6
        return whitened / lengths, lengths


def _whitening(features: Tensor, targets: Tensor) -> Tensor:
    residuals = features.double().clone()
    for target in sorted(set(targets.tolist())):
        residuals[targets == target] -= residuals[targets == target].mean(0)
    spread = residuals.T @ residuals
    spread /= spread.diag().mean() + 1e-12
    steadied = (1 - _SHRINKAGE) * spread + _SHRINKAGE * torch.eye(len(spread))
    whitening: Tensor = torch.linalg.inv(torch.linalg.cholesky(steadied)).T
    return whitening.float().contiguous()
