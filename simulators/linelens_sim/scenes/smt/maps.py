"""Writes pictures of many products with their label maps, to train a finder of boards and parts.

    python -m linelens_sim.scenes.smt.maps FOLDER COUNT [SEED]

Each picture is NAME_PXPERMM.jpg. The PNG beside it has three channels: 1 + the index in KINDS of
the body at each pixel, a number that tells neighbouring bodies apart, and 1 on the assembly.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from linelens_sim.scenes.smt import KINDS, Light, build, make_product, random_fault, render

_WIDE_SHARE, _LEADED_SHARE = 0.15, 0.2
_EMPTY_SHARES = (0, 0, 0.05, 0.1, 0.1, 0.2, 0.2, 0.5, 0.95)


def write_maps(folder: Path, count: int, seed: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        wide = rng.random() < _WIDE_SHARE
        width, height = rng.uniform(25, 100, 2) if wide else rng.uniform(18, 50, 2)
        sparse = wide or rng.random() < 0.1
        product = make_product(rng, width, height, int(rng.integers(3, 150)) if sparse else None)
        wants_leaded = rng.random() < _LEADED_SHARE
        for _ in range(20):
            if not wants_leaded or sum(part.package.play > 0.3 for part in product.parts) > 5:
                break
            product = make_product(rng, max(width, 40), max(height, 40))
        empty = rng.choice(_EMPTY_SHARES)
        gone = [part for part in product.parts if part.fit and rng.random() < empty]
        unit = build(product, rng, [random_fault(product, part, rng, "missing") for part in gone])
        scale = round(rng.uniform(3.5, 6) if wide else rng.uniform(11, 16), 2)
        margin = rng.uniform(8, 30) if wide else rng.uniform(1, 5)
        made = render(unit, scale, Light.random(rng), margin)
        kinds = np.array([0, *(1 + KINDS.index(part.kind) for part in product.parts)])
        numbers = np.where(made.bodies, made.bodies % 255 + 1, 0)
        labels = np.dstack([kinds[made.bodies], numbers, made.assembly]).astype(np.uint8)
        stem = f"{folder}/s{seed}-{index:05}_{scale}"
        cv2.imwrite(f"{stem}.jpg", cv2.cvtColor(made.picture, cv2.COLOR_RGB2BGR))
        cv2.imwrite(f"{stem}.png", labels)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    write_maps(Path(sys.argv[1]), *map(int, sys.argv[2:]))
