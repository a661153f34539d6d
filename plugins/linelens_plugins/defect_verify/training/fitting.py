"""Teaches the network where defects are, from labels that only say what each patch holds.

An AOI machine centres what it flags, so the first batches are small windows on the middle. Then
the network points at the spot in each patch, and most batches are windows about that spot: they
cost a fraction of a whole patch. In a good patch, the spot is the one most like a defect.
Patches that the network still gets wrong are drawn more often, since the rest teach it little.
"""

from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from linelens.sdk import Picture
from linelens.training.data import Indexes, PictureSet, balanced_batches
from linelens.training.loop import best_device, fit, predict
from linelens_plugins.defect_verify.geometry import Geometry
from linelens_plugins.defect_verify.kinds import Kinds, any_of
from linelens_plugins.defect_verify.training.network import Exported, Network
from linelens_plugins.defect_verify.training.options import BATCH
from linelens_plugins.defect_verify.training.windows import cut_window

# Sides, in steps of the first layer.
_FIRST_WINDOW, _WINDOW, _WHOLE_IN_A_FULL_BATCH = 20, 28, 46
_LOOKS = (0.25, 0.45, 0.7)
"""How far through training the spots are found anew."""
_SETTLED = 0.8
"""From here on, batch norm is as it will be on the line, for windows and whole patches alike."""
_CANDIDATES = 8 * BATCH
_LEAST_CHANCE = 0.08
_LEAST_WHOLE_SHARE = 0.2
_ANYWHERE_SHARE = 0.3
_WHOLE_SHIFT, _WINDOW_SHIFT = 0.08, 0.12
_OFF_CENTRE_COST = 8.0
_MOST_HANDICAP = 2.0
_SPARSENESS = 0.5
_RATE = 0.012
_WEIGHT_DECAY, _MOST_DECAY_IN_ALL = 0.1, 260


class Fitter:
    def __init__(
        self,
        pictures: PictureSet,
        among: Indexes,
        kinds: Kinds,
        geometry: Geometry,
        rng: np.random.Generator,
    ) -> None:
        self._pictures, self._among, self._kinds = pictures, among, kinds
        self._geometry, self._rng = geometry, rng
        self._size = np.array([geometry.width, geometry.height])
        self._window = self._sides(_FIRST_WINDOW)
        self._whole_share = 0.0
        self.spots = np.tile(self._size / 2, (len(pictures.targets), 1))
        typical = self._batch(rng.choice(among, BATCH), whole=True)
        self._network = Network(geometry, int(kinds.visible.sum()), typical)
        with torch.no_grad():
            rows, columns = np.indices(self._network(typical[:2]).shape[2:])
        self._places = geometry.centres(np.dstack([columns, rows]))

    def teach(self, steps: int) -> Exported:
        network = self._network
        targets, rng = self._pictures.targets, self._rng
        draws = balanced_batches(targets, self._among, _CANDIDATES, rng)
        wrongness = np.ones(len(targets))
        looks, counter = {int(share * steps) for share in _LOOKS}, count()

        def next_loss() -> Tensor:
            if (step := next(counter)) in looks:
                self._find_spots()
            network.train(step < _SETTLED * steps)
            candidates = next(draws)
            chances = wrongness[candidates] + _LEAST_CHANCE
            batch = rng.choice(candidates, BATCH, replace=False, p=chances / chances.sum())
            maps = network(self._batch(batch, rng.random() < self._whole_share).to(best_device()))
            batch = batch[: len(maps)]
            loss, wrong = _loss(maps, targets[batch], self._kinds)
            wrongness[batch] = (wrongness[batch] + wrong.numpy(force=True)) / 2
            return loss

        decay = min(_WEIGHT_DECAY, _MOST_DECAY_IN_ALL / steps)
        fit(network, next_loss, steps, {network: _RATE}, weight_decay=decay, muon=True)
        return Exported(network.cpu(), self._handicap()).eval()

    def _sides(self, steps: int) -> Indexes:
        return np.asarray(np.minimum(self._size, steps * self._geometry.step + 2))

    def _batch(self, batch: Indexes, whole: bool) -> Tensor:
        if whole:  # Fewer of larger patches, so that a step takes about as long for any size.
            share = self._sides(_WHOLE_IN_A_FULL_BATCH).prod() / self._size.prod()
            batch = batch[: max(round(share * BATCH), BATCH // 8)]
        cuts = [self._cut(index, whole) for index in batch]
        return torch.from_numpy(np.stack(cuts)).permute(0, 3, 1, 2)

    def _cut(self, index: int, whole: bool) -> Picture:
        rng, size = self._rng, self._size if whole else self._window
        if whole:
            centre = size * (0.5 + rng.uniform(-_WHOLE_SHIFT, _WHOLE_SHIFT, 2))
        else:
            spot = self.spots[index]
            good = not self._kinds.visible[self._pictures.targets[index]]
            if good and self._whole_share and rng.random() < _ANYWHERE_SHARE:
                spot = rng.uniform(0, self._size)
            centre = spot + size * rng.uniform(-_WINDOW_SHIFT, _WINDOW_SHIFT, 2)
            centre = centre.clip(0.4 * size, self._size - 0.4 * size)
        patch = self._pictures.pixels[index].numpy()
        return cut_window(patch, centre, (int(size[0]), int(size[1])), rng)

    def _find_spots(self) -> None:
        def look(batch: Tensor) -> Tensor:
            pixels = self._pictures.pixels[batch.cpu()].to(batch.device)
            maps: Tensor = self._network(pixels.permute(0, 3, 1, 2))
            return maps.flatten(2)

        self._network.eval()
        maps = predict(look, torch.from_numpy(self._among), 8).numpy()
        kinds, targets = self._kinds, self._pictures.targets[self._among]
        visible, places = kinds.visible[targets], self._places.reshape(-1, 2)
        own = maps[np.arange(len(targets)), (kinds.visible.cumsum() - 1)[targets]]
        suspect = maps[:, kinds.true[kinds.visible]].max(1)
        evidence = np.where((visible & ~kinds.true[targets])[:, None], own, suspect)
        cost = _OFF_CENTRE_COST * ((2 * places / self._size - 1) ** 2).mean(1)
        self.spots[self._among] = places[(evidence - np.outer(visible, cost)).argmax(1)]
        # A window may miss what the network cannot yet find.
        lost = float((any_of(evidence[visible], 1) < 0).mean())
        self._whole_share = max(_LEAST_WHOLE_SHARE, 2 * lost)
        self._window = self._sides(_WINDOW)

    def _handicap(self) -> Tensor:
        defects = self._among[self._kinds.true[self._pictures.targets[self._among]]]
        spots, places = (
            np.linalg.norm(each - self._size / 2, axis=-1) / self._geometry.cell
            for each in (self.spots[defects], self._places)
        )
        beyond = places - np.percentile(spots, 95)
        return torch.from_numpy(beyond.clip(0, _MOST_HANDICAP)).float()


def _loss(maps: Tensor, targets: Indexes, kinds: Kinds) -> tuple[Tensor, Tensor]:
    """The batch's loss, and for each patch the chance that it is named wrongly."""
    true, visible, wanted = (
        torch.from_numpy(each).to(maps.device) for each in (kinds.true, kinds.visible, targets)
    )
    scores = maps.new_zeros(len(maps), len(true))
    scores[:, visible] = maps.flatten(2).logsumexp(2)
    is_true, risk = true[wanted], scores[:, true].logsumexp(1)
    any_defect = functional.softplus(torch.where(is_true, -risk, risk))
    rivals = scores.masked_fill(true != is_true[:, None], -torch.inf)
    naming = any_defect + functional.cross_entropy(rivals, wanted, reduction="none")
    # A true defect's folder says nothing about the dust that may lie beside it.
    known = (visible & (true | ~is_true[:, None])).float()
    shown = functional.one_hot(wanted, len(true)).float()
    each_kind = functional.binary_cross_entropy_with_logits(scores, shown, known)
    # Most of any patch is sound board.
    sparseness = _SPARSENESS * functional.softplus(maps).mean()
    return naming.mean() + each_kind + sparseness, 1 - torch.exp(-naming)
