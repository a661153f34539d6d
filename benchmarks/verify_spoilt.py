"""Pictures that must keep a patch from passing, whichever view they stand in for."""

from collections.abc import Iterator, Sequence

import numpy as np

from linelens.sdk import Picture, resize


def spoilt_patches(
    patches: Sequence[dict[str, Picture]], unrelated: Sequence[Picture]
) -> Iterator[dict[str, Picture]]:
    """Patches with one view, or all, black, saturated, grey, noise or one of `unrelated`."""
    rng = np.random.default_rng(0)
    height, width, _ = shape = next(iter(patches[0].values())).shape
    plain = [rng.normal(*each, shape) for each in ((0, 0), (4, 3), (128, 0), (255, 0), (252, 3))]
    noises = [rng.uniform(0, 256, shape), rng.normal(128, 30, shape)]
    made = [each.clip(0, 255).astype(np.uint8) for each in plain + noises]
    for number, picture in enumerate(made + [resize(each, width, height) for each in unrelated]):
        patch = patches[number % len(patches)]
        for view in patch:
            yield patch | {view: picture}
        if len(patch) > 1:
            yield dict.fromkeys(patch, picture)
