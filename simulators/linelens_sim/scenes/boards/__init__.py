"""The scene for assembly-detect: through-hole boards before, during and after assembly."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from linelens.sdk import Picture, Shot
from linelens_sim.scenes.boards.design import FAULTS, Design, assemble, can_have, new_design
from linelens_sim.scenes.boards.files import write_truth
from linelens_sim.scenes.boards.parts import LEADED
from linelens_sim.scenes.boards.photo import Photo

# The share of through-hole parts that are in, and how many lie loose.
_STAGES = {"before": (0.0, 14), "during": (0.55, 10)}
_CARELESS_SHARE = 0.4


class BoardScene:
    """Even frames are finished boards of the seed's one product, in `good/` or `bad/`.

    Each odd frame is a new design on the bench, `before/` or `during/` its assembly.
    """

    name = "assembly-detect"
    bad_share = 0.3

    def __init__(self, zoom: int = 1) -> None:
        self._zoom = zoom

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        if index % 2:
            return self._unfinished("before" if index % 6 == 1 else "during", rng, bad)
        entropy = cast(np.random.SeedSequence, rng.bit_generator.seed_seq).entropy
        seed = int(np.ravel(np.asarray(entropy))[0])
        design = new_design(np.random.default_rng(seed))
        faults = {}
        if bad:
            fault = FAULTS[rng.integers(len(FAULTS))]
            faults[str(rng.choice([s.ref for s in design.sites if can_have(s, fault)]))] = fault
        picture, truth = self._photograph(design, faults, 0, rng)
        truth["image"] |= {"placements": f"placements-s{seed}.csv", "faults": faults}
        expect = {"placements": design.placements()}
        return Shot({"": picture}, "bad" if bad else "good", expect, not bad, truth=truth | expect)

    def describe(self, folder: Path, truths: Mapping[str, Mapping[str, Any]]) -> None:
        write_truth(folder, truths)

    def _unfinished(self, stage: str, rng: np.random.Generator, bad: bool) -> Shot:
        """Many parts sit badly, so that a detector cannot learn a part's pose from its pads."""
        design, (share_in, loose) = new_design(rng), _STAGES[stage]
        faults = {}
        for site in design.sites:
            if site.part in LEADED and rng.random() >= share_in:
                faults[site.ref] = "missing"
            elif rng.random() < _CARELESS_SHARE:
                faults[site.ref] = str(rng.choice([f for f in FAULTS if can_have(site, f)]))
        picture, truth = self._photograph(design, faults, loose, rng)
        counts = Counter(thing["label"] for thing in truth["objects"])
        expect = {part.fitted_class: counts[part.fitted_class] for part in LEADED}
        expect[LEADED[rng.integers(len(LEADED))].fitted_class] += bad
        return Shot({"": picture}, stage, expect, not bad, truth=truth)

    def _photograph(
        self, design: Design, faults: Mapping[str, str], loose: int, rng: np.random.Generator
    ) -> tuple[Picture, dict[str, Any]]:
        photo = Photo(rng, self._zoom)
        fitted = {site.ref: assemble(site, faults.get(site.ref), rng) for site in design.sites}
        picture = photo.take(design, fitted, loose)
        image = {"width": picture.shape[1], "height": picture.shape[0]}
        return picture, {"image": image, "objects": photo.objects}
