from collections import Counter

import numpy as np
import pytest

from linelens_plugins.char_ocr.training.coreset import coreset
from linelens_plugins.char_ocr.training.dataset import Strip

LEVELS = {20: 300, 120: 99, 220: 1}


@pytest.mark.parametrize(
    ("method", "taken"),
    [("grid", {20: 74, 120: 25, 220: 1}), ("n-pick", {20: 50, 120: 49, 220: 1})],
)
def test_grid_keeps_the_density_and_n_pick_flattens_it(method, taken):
    strips = [
        Strip(np.full((4, 4), level, np.uint8), str(level), 1, None)
        for level, count in LEVELS.items()
        for _ in range(count)
    ]
    kept = coreset(strips, method, 0.25, np.random.default_rng(0))
    counts = Counter(int(strip.text) for strip in kept)
    assert counts.total() == len(set(map(id, kept))) == 100
    assert counts[220] == 1
    assert counts == pytest.approx(taken, abs=1)
