"""Fits the network to a set of pictures."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.training.augmentation import Augmentation
from linelens.training.data import Indexes, PictureSet, balanced_batches
from linelens.training.loop import best_device, fit, predict
from linelens_plugins.component_classify.preprocessing import Preprocessing
from linelens_plugins.component_classify.training.network import Network
from linelens_plugins.component_classify.training.options import UNKNOWN

_PRETRAINED_RATE = 1e-3
_FRESH_RATE = 3e-3
_LABEL_SMOOTHING = 0.1
_MOST_REPEATS = 5
_UNKNOWN_GROUPS = 4


@dataclass(frozen=True)
class Fitter:
    network: Network
    pictures: PictureSet
    preprocessing: Preprocessing
    batch_size: int
    augmentation: Augmentation
    rng: np.random.Generator
    going_on: bool = False
    """From a trained network, whose normalisation then stays as it is."""

    def teach(self, among: Indexes, steps: int, title: str, pace: float = 1) -> None:
        """Fit on the pictures `among`, at `pace` times the usual learning rate."""
        network, device = self.network, best_device()
        among = np.concatenate([among, self.repeats(among)])
        batches = balanced_batches(self._groups(), among, self.batch_size, self.rng)
        learnt = network.backbone.pretrained or self.going_on
        # Edges and colours need no teaching, and at that size they are a third of the work.
        kept = nn.ModuleList(network.first_layers() if learnt else []).requires_grad_(False)

        def next_loss() -> Tensor:
            (network if self.going_on else kept).eval()
            batch = next(batches)
            changed, changes = self.augmentation(_floats(self.pictures.pixels[batch].to(device)))
            logits = network.head(network(self._normalised(changed)), changes)
            targets = torch.from_numpy(self.pictures.targets[batch]).to(device)
            return functional.cross_entropy(logits, targets, label_smoothing=_LABEL_SMOOTHING)

        rate = _PRETRAINED_RATE if learnt else _FRESH_RATE
        rates = {network.backbone: rate * pace, network.head: _FRESH_RATE * pace}
        fit(network, next_loss, steps, rates, title=title)

    def repeats(self, among: Indexes) -> Indexes:
        """What brings a new class of a few reviewed frames nearer to the size of the others."""
        targets = self.pictures.targets[among]
        classes = [among[targets == target] for target in np.unique(targets)]
        usual = int(np.median([len(each) for each in classes])) if self.going_on else 0
        lacks = [np.clip(usual - len(each), 0, _MOST_REPEATS * len(each)) for each in classes]
        return np.concatenate(list(map(np.resize, classes, lacks)))

    def features(self) -> Tensor:
        """Of every picture, as it is."""
        return predict(
            lambda pixels: self.network(self._normalised(_floats(pixels))), self.pictures.pixels
        )

    def varied_features(self, indexes: Indexes) -> Tensor:
        """Of these pictures, each in another pose and light."""
        return predict(
            lambda pixels: self.network(self._normalised(self.augmentation(_floats(pixels))[0])),
            self.pictures.pixels[indexes],
        )

    def _groups(self) -> Indexes:
        """Unknown things are of many kinds, so they are drawn as often as several classes."""
        targets = self.pictures.targets
        unknown = np.array(self.pictures.labels)[targets] == UNKNOWN
        return np.asarray(targets + unknown * (np.arange(len(targets)) % _UNKNOWN_GROUPS))

    def _normalised(self, pictures: Tensor) -> Tensor:
        mean, std = (
            pictures.new_tensor(each).view(-1, 1, 1)
            for each in (self.preprocessing.mean, self.preprocessing.std)
        )
        return ((pictures - mean) / std).contiguous(memory_format=torch.channels_last)


def _floats(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2) / 255
