"""The network that is trained, and the graph that is exported from it."""

from collections.abc import Sequence

import torch
from timm.models import MobileNetV3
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

    def first_layers(self) -> list[nn.Module]:
        """Those of a MobileNet down to a quarter of the picture's size; none of other designs."""
        network = self.backbone.network
        if not isinstance(network, MobileNetV3):
            return []
        (last,) = (each["stage"] for each in network.feature_info if each["reduction"] == 4)
        return [network.conv_stem, network.bn1, *network.blocks[:last]]

    @torch.no_grad()
    def go_on_from(
        self, saved: dict[str, Tensor], before: Sequence[str], labels: Sequence[str]
    ) -> None:
        """Take the weights of a network whose classes were `before`. New classes begin at zero."""
        blank = self.head.state_dict(prefix="head.")
        self.load_state_dict(saved | blank)
        for old, label in enumerate(before):
            if label in labels:
                for kind, layer in self.head.named_children():
                    for name, values in layer.named_parameters():
                        # A row for each change and class.
                        rows, shape = saved[f"head.{kind}.{name}"], values.shape[1:]
                        own = values.view(-1, len(labels), *shape)
                        own[:, labels.index(label)] = rows.view(-1, len(before), *shape)[:, old]


class Exported(nn.Module):
    """Normalised pictures to the logits of `known` classes, and the distance from what was learnt.

    A further class is that of unknown things. Its chance adds to the distance.
    """

    def __init__(self, network: Network, familiarity: Familiarity, known: int) -> None:
        super().__init__()
        self.network = network
        self.familiarity = familiarity
        self.known = known

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return self.judge(self.network(pictures))

    @torch.no_grad()
    def judge(self, features: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network.head(features)
        unknown = 1 - logits.softmax(1)[:, : self.known].sum(1)
        logits = logits[:, : self.known]
        return logits, self.familiarity(features, logits.argmax(1)) + unknown
