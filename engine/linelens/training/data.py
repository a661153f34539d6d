"""A folder of classes in memory, split and drawn in batches."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from linelens.base.errors import LinelensError
from linelens.data.datasets import Example
from linelens.imaging.pictures import Picture, Undecodable, read_picture
from linelens.training.progress import say, track
from linelens.training.shots import Indexes as Indexes
from linelens.training.shots import same_shots


@dataclass(frozen=True)
class PictureSet:
    examples: list[Example]
    pixels: Tensor
    """Count × height × width × channels, 8 bits. Views lie side by side, sorted by name."""
    labels: list[str]
    targets: Indexes
    """Each example's place in `labels`."""


def load_classes(
    examples: Sequence[Example],
    prepare: Callable[[Picture], Picture],
    rng: np.random.Generator,
    *,
    enough_pixels: int | None = None,
    most: int = 12_000,
) -> PictureSet:
    """Read what `read_classes` found. `prepare` brings each picture to one size.

    Unreadable files are named and left out. Beyond `most` examples, the largest classes are
    thinned at random, which bounds memory and time.
    """

    def read(example: Example) -> Picture | Undecodable:
        try:
            files = (example.files[view] for view in sorted(example.files))
            return np.dstack([prepare(read_picture(file, enough_pixels)) for file in files])
        except Undecodable as error:
            return error

    chosen = _thin(examples, most, rng)
    kept, pictures = [], []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
        results = track(threads.map(read, chosen), "Reading pictures", len(chosen))
        for example, result in zip(chosen, results, strict=True):
            if isinstance(result, Undecodable):
                say(f"Left out {result}")
            else:
                kept.append(example)
                pictures.append(result)
    if lost := {each.label for each in examples} - {each.label for each in kept}:
        raise LinelensError(f"no picture of class {min(map(str, lost))!r} can be read")
    labels, targets = np.unique([str(each.label) for each in kept], return_inverse=True)
    return PictureSet(kept, torch.from_numpy(np.stack(pictures)), labels.tolist(), targets)


def hold_out(
    pictures: PictureSet, share: float, rng: np.random.Generator
) -> tuple[Indexes, Indexes]:
    """Indexes to fit on, and about `share` of each class to keep back.

    Repeated shots stay on one side where the class allows it, so that what is kept back is as
    new to the model as tomorrow's pictures. A class of one picture is only fitted on.
    """
    held: list[int] = []
    for target in range(len(pictures.labels)):
        members = np.flatnonzero(pictures.targets == target)
        wanted = min(max(1, round(share * len(members))), len(members) - 1)
        shots = same_shots(pictures.pixels.numpy(), members)
        taken: list[int] = []
        for shot in rng.permutation(np.unique(shots)):
            repeats = members[shots == shot]
            if len(taken) + len(repeats) <= wanted:
                taken += repeats.tolist()
        if 2 * len(taken) < wanted:  # Nearly all are alike, as pictures of an empty belt are.
            taken = rng.choice(members, wanted, replace=False).tolist()
        held += taken
    return np.setdiff1d(np.arange(len(pictures.targets)), held), np.array(sorted(held), np.int64)


def balanced_batches(
    targets: Indexes, among: Indexes, size: int, rng: np.random.Generator
) -> Iterator[Indexes]:
    """Endless batches from `among`. A class is drawn by the square root of its count."""
    chances = np.bincount(targets[among])[targets[among]] ** -0.5
    bounds = np.cumsum(chances) / chances.sum()
    draws = size * -(-len(among) // size)
    while True:
        # Evenly spaced draws give each picture its due in every round; independent ones would not.
        places = np.searchsorted(bounds[:-1], (np.arange(draws) + rng.random()) / draws)
        yield from rng.permutation(among[places]).reshape(-1, size)


def _thin(examples: Sequence[Example], most: int, rng: np.random.Generator) -> list[Example]:
    if len(examples) <= most:
        return list(examples)
    say(f"Using {most:,} of the {len(examples):,} pictures: the largest classes are thinned.")
    seen: dict[str | None, int] = defaultdict(int)
    turns = np.empty(len(examples))
    for index in rng.permutation(len(examples)):
        turns[index] = seen[examples[index].label]
        seen[examples[index].label] += 1
    return [examples[index] for index in np.sort(np.argsort(turns, kind="stable")[:most])]
