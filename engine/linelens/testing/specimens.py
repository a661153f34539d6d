"""The frames that the conformance checks show an inspector."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from linelens.data.datasets import find_examples
from linelens.imaging.pictures import Picture
from linelens.inspection.jobs import Job
from linelens.inspection.steps import Step
from linelens.plugin.scene import Scene
from linelens.testing.inspectors import as_job

USUAL_SIZE = (640, 480)
ODD_SIZES = ((1, 1), (7, 5), (1, 900), (900, 1), (33, 17), (479, 641), (2000, 31), (3000, 2000))
_FROM_A_SCENE = 6
_MOST_FILES = 24


def ordinary_frames(
    step: Step, scene: Scene | None, paths: Sequence[Path], expect: Mapping[str, Any]
) -> dict[str, Job]:
    """By description: the user's files, or else the scene's frames, or else made-up pictures."""
    if paths:
        examples = find_examples(paths, [view for view in step.views if view], step.input)
        spread = examples[:: -(-len(examples) // _MOST_FILES)]
        return {
            str(next(iter(example.files.values()))): as_job(
                {view: file.read_bytes() for view, file in example.files.items()}, expect
            )
            for example in spread
        }
    frames = {}
    for index in range(_FROM_A_SCENE):
        if scene:
            shot = scene.render(index, np.random.default_rng(index), index % 2 == 1)
            frames[f"frame {index} of its scene"] = as_job(shot.encoded(), expect or shot.expect)
        else:
            views = dict.fromkeys(step.views, blotches(USUAL_SIZE, index))
            frames[f"made-up picture {index}"] = as_job(views, expect)
    return frames


def blotches(size: tuple[int, int], seed: int) -> Picture:
    """Coloured blocks with some grain. Each seed has a brightness of its own."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(10, 70 + 35 * (seed % 6), (9, 12, 3), np.uint8)
    blocks = cv2.resize(coarse, size, interpolation=cv2.INTER_NEAREST)
    return np.asarray(blocks + rng.integers(0, 8, blocks.shape, np.uint8), np.uint8)


def blanks() -> dict[str, Picture]:
    """What a dead lamp, a capped lens and a blinded sensor give."""
    shape = (*reversed(USUAL_SIZE), 3)
    return {
        "a black picture": np.zeros(shape, np.uint8),
        "a picture of dark noise": np.random.default_rng(0).integers(0, 5, shape, np.uint8),
        "a white picture": np.full(shape, 255, np.uint8),
    }
