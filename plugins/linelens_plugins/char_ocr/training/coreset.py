"""The coresets of Gang and others (Sensors 21, 2921): fewer strips that are as varied as all."""

from collections.abc import Sequence

import numpy as np

from linelens_plugins.char_ocr.training.dataset import Strip
from linelens_plugins.char_ocr.training.options import Coreset

_CELL = 5


def coreset(
    strips: Sequence[Strip], method: Coreset, share: float, rng: np.random.Generator
) -> list[Strip]:
    """`share` of the strips, by cells of five grey levels in their mean and deviation.

    `grid` takes from each cell in proportion, but at least one. `n-pick` takes the same number
    from every cell that has as many, where n is what fills the share.
    """
    shuffled = [strips[index] for index in rng.permutation(len(strips))]
    moments = np.array([(strip.pixels.mean(), strip.pixels.std()) for strip in shuffled])
    _, cells, sizes = np.unique(moments // _CELL, axis=0, return_inverse=True, return_counts=True)
    by_cell = np.argsort(cells, kind="stable")
    rank = np.empty(len(strips))
    rank[by_cell] = np.arange(len(strips)) - (np.cumsum(sizes) - sizes)[cells[by_cell]]
    turn = {"grid": rank / sizes[cells], "n-pick": rank, "random": np.zeros(len(strips))}[method]
    wanted = max(1, round(share * len(strips)))
    return [shuffled[index] for index in np.argsort(turn, kind="stable")[:wanted]]
