"""Remembers the taught pictures, and sets how far from them a new one may lie."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from linelens.sdk import Picture
from linelens.training.progress import say, track
from linelens.training.shots import Indexes, same_shots
from linelens_plugins.component_classify.neighbours import (
    FEATURES,
    MEMORY,
    Describer,
    NeighbourLimits,
    Vectors,
)
from linelens_plugins.component_classify.preprocessing import Preprocessing

SHIPPED_FEATURES = Path(__file__).parents[1] / "model" / FEATURES
"""Every bundle gets a copy of the shipped model's, so that nothing is downloaded."""

_MOST_A_CLASS, _MOST_REMEMBERED = 300, 3000
# The furthest few of a set are often odd or mislabelled, so the limit is scaled from the bulk.
_BULK, _MARGIN = 0.9, 1.5
_OWN_BULK, _ENOUGH_FOR_OWN = 0.8, 5
_LEAST_LIMIT = 0.04  # Two shots of one part on plain paper lie about this far apart.
_MOSTLY = 0.5


def remember(
    pixels: Picture,
    targets: Indexes,
    labels: Sequence[str],
    preprocessing: Preprocessing,
    out: Path,
) -> NeighbourLimits:
    """`pixels` are fitted to the model's input. Targets beyond `labels` are not remembered."""
    most = min(_MOST_A_CLASS, max(_MOST_REMEMBERED // len(labels), 30))
    members = [_spread(np.flatnonzero(targets == at), most) for at in range(len(labels))]
    kept = np.concatenate(members)
    describer = Describer(SHIPPED_FEATURES.read_bytes(), preprocessing)
    described = (
        describer.describe_fitted(pixels[at]) for at in track(kept, "Remembering", len(kept))
    )
    vectors, classes = np.array(list(described)), targets[kept]
    gaps = [_gaps(vectors[classes == at], pixels, each) for at, each in enumerate(members)]
    pooled = np.concatenate(gaps)
    common = max(_MARGIN * np.quantile(pooled, _BULK) if len(pooled) else 0, _LEAST_LIMIT)
    # A class that varies more than the others, or is new and small, gets the room that it needs.
    own = [np.quantile(it, _OWN_BULK) if len(it) >= _ENOUGH_FOR_OWN else 0 for it in gaps]
    limits = np.maximum(np.array(own), common)
    _name_look_alikes(vectors, classes, limits / _MARGIN, labels)
    shutil.copyfile(SHIPPED_FEATURES, out / FEATURES)
    np.savez_compressed(out / MEMORY, vectors=vectors.astype(np.float16), targets=classes)
    return NeighbourLimits(max_distance=limits.round(5).tolist())


def _spread(members: Indexes, most: int) -> Indexes:
    return members.take(np.linspace(0, len(members) - 1, min(most, len(members))).astype(np.intp))


def _gaps(vectors: Vectors, pixels: Picture, members: Indexes) -> Vectors:
    """From each picture of a class to the nearest that is not the same shot again."""
    if len(members) < 2:
        return np.empty(0, np.float32)
    shots = same_shots(pixels, members)
    if not shots.any():  # All are alike, as pictures of an empty belt are.
        shots = np.arange(len(members))
    return np.asarray(np.where(shots[:, None] == shots, 1, 1 - vectors @ vectors.T).min(1))


def _name_look_alikes(
    vectors: Vectors, classes: Indexes, limits: Vectors, labels: Sequence[str]
) -> None:
    likeness = vectors @ vectors.T
    near = [1 - likeness[:, classes == at].max(1, initial=0) < it for at, it in enumerate(limits)]
    pairs = {
        " and ".join(sorted((labels[one], labels[other]))): None
        for one in np.unique(classes)
        for other in range(len(labels))
        if one != other and near[other][classes == one].mean() >= _MOSTLY
    }
    if pairs:
        more = f", and {len(pairs) - 10} more pairs" if len(pairs) > 10 else ""
        named = "; ".join(list(pairs)[:10]) + more
        say(f"These look much alike, so an untaught part like them may pass: {named}")
