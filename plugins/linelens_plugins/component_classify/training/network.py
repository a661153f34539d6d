"""The network that is trained, and the graph that is exported from it."""

import torch
from torch import Tensor, nn

from linelens.training.augmentation import Augmentation
from linelens.training.backbone import Backbone
from linelens.training.familiarity import Familiarity


class Head(nn.Module):
    """A linear classifier that is told how each picture was augmented.

    Classes may differ by the very thing that augmentation changes: half a turn makes a `correct`
    diode look `reversed`. Told of the turn, the head can undo it, so such classes stay learnable
    while all others still gain from every flip. A picture on the line has had no change.
    """

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.plain = nn.Linear(width, classes)
        self.per_change = nn.Linear(width, Augmentation.CHANGES * classes)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor, changes: Tensor | None = None) -> Tensor:
        logits: Tensor = self.plain(features)
        if changes is None:
            return logits
        corrections: Tensor = self.per_change(features).unflatten(1, (Augmentation.CHANGES, -1))
        return logits + (corrections * changes[..., None]).sum(1)


class Network(nn.Module):
    def __init__(self, backbone: Backbone, classes: int) -> None:
        super().__init__()
        width = backbone.channels[-1]
        self.backbone = backbone
        self.norm = nn.BatchNorm1d(width, affine=False)
        self.head = Head(width, classes)

    def forward(self, pictures: Tensor) -> Tensor:
        """Normalised pictures to features."""
        features: Tensor = self.norm(self.backbone(pictures)[-1].mean((2, 3)))
        return features


class Exported(nn.Module):
    """Normalised pictures to logits, and to the distance from what was learnt."""

    def __init__(self, network: Network, familiarity: Familiarity) -> None:
        super().__init__()
        self.network = network
        self.familiarity = familiarity

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return self.judge(self.network(pictures))

    @torch.no_grad()
    def judge(self, features: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network.head(features)
        return logits, self.familiarity(features, logits.argmax(1))
