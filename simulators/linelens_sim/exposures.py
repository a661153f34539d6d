"""What a camera is going to send. It is rendered beforehand, since rendering is slower."""

import math
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from linelens.sdk import Scene
from linelens_sim.dataset import choose, render
from linelens_sim.drift import Drift


@dataclass(frozen=True)
class Exposure:
    """A shot, as the files that a camera would send."""

    files: dict[str, bytes]
    expect: dict[str, object]
    label: str
    good: bool


def expose(
    scene: Scene,
    frames: int,
    seed: int,
    bad_share: float = 0.1,
    *,
    pictures: int | None = None,
    drift: Drift | None = None,
) -> list[Exposure]:
    """One for each frame. About `pictures` of them differ; with `drift`, all do."""
    bad = choose(frames, seed, bad_share)
    fresh_share = 1 if drift or not pictures else pictures / frames

    def take(index: int) -> Exposure:
        shot = render(scene, seed, index, bad[index])
        if drift:
            shot = drift.apply(shot, index / max(frames - 1, 1), np.random.default_rng(index))
        return Exposure(shot.encoded(), dict(shot.expect), shot.label, shot.good)

    # Good and bad pictures are reused apart, so that a rare defect keeps its rate.
    exposures: dict[int, Exposure] = {}
    for kind in (False, True):
        indexes = [index for index in range(frames) if bad[index] == kind]
        fresh = indexes[: math.ceil(len(indexes) * fresh_share)]
        exposures.update(zip(indexes, cycle(map(take, fresh)), strict=False))
    return [exposures[index] for index in range(frames)]
