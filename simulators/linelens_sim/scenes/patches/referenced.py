"""Flagged spots with a `reference` view, some of whose defects look like valid layout."""

from dataclasses import replace

import numpy as np

from linelens.sdk import Shot
from linelens_sim.scenes.patches import GOOD, render_patch, shifted
from linelens_sim.scenes.patches.board import LEAST_EDGES
from linelens_sim.scenes.patches.defects import PSEUDO, TRUE
from linelens_sim.scenes.patches.layout import Plane, draw_copper, find_edges

LAYOUT = "layout"

_MOST_FEATURES = 70
_WELL_INSIDE, _LEAST_PIXELS = np.s_[40:-40, 40:-40], 60
_OUT_OF_REGISTER = 4


class ReferencedScene:
    """Half of the bad frames have a trace, pad or hole too many or too few."""

    name = "referenced-patches"
    bad_share = 0.5

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        labels = [*TRUE, *[LAYOUT] * len(TRUE)] if bad else [*PSEUDO, GOOD]
        return render_with_reference(labels[index % len(labels)], rng, artwork=rng.random() < 0.5)


def render_with_reference(label: str, rng: np.random.Generator, artwork: bool) -> Shot:
    """The reference is black and white `artwork`, or a photo of a good board of another batch."""
    designed, changed = _two_layouts(rng)
    kinds = [] if label in (GOOD, LAYOUT) else [label]
    shot = render_patch(kinds, rng, changed if label == LAYOUT else designed)
    if artwork:
        reference = np.dstack([(255 * designed).astype(np.uint8)] * 3)
    else:
        reference = render_patch([], rng, designed).views["coaxial"]
    reference = shifted(reference, rng.uniform(-_OUT_OF_REGISTER, _OUT_OF_REGISTER, 2))
    views = {**shot.views, "reference": reference}
    return replace(shot, views=views, label=label, good=shot.good and label != LAYOUT)


def _two_layouts(rng: np.random.Generator) -> tuple[Plane, Plane]:
    """One has a feature that the other lacks."""
    while True:
        seed = rng.integers(2**63)
        whole = draw_copper(np.random.default_rng(seed))
        for feature in rng.permutation(_MOST_FEATURES).tolist():
            lacking = draw_copper(np.random.default_rng(seed), feature)
            if np.abs(whole - lacking)[_WELL_INSIDE].sum() >= _LEAST_PIXELS:
                if min(len(find_edges(each)) for each in (whole, lacking)) < LEAST_EDGES:
                    break
                return (whole, lacking) if rng.random() < 0.5 else (lacking, whole)
