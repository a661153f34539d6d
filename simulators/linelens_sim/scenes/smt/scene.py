"""The scene that `linelens simulate smt` renders."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import numpy as np

from linelens.sdk import Shot
from linelens_sim.scenes.smt.assembly import build
from linelens_sim.scenes.smt.faults import random_fault
from linelens_sim.scenes.smt.files import write_kicad, write_positions
from linelens_sim.scenes.smt.layout import make_product
from linelens_sim.scenes.smt.light import Light
from linelens_sim.scenes.smt.model import Product
from linelens_sim.scenes.smt.rendering import photograph

_PX_PER_MM = 20
_SURFACE_SHARE = 0.2


class SmtScene:
    """Units of the seed's one product at one station. A bad one has one fault."""

    name = "smt"
    bad_share = 0.3

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        entropy = cast(np.random.SeedSequence, rng.bit_generator.seed_seq).entropy
        seed = int(np.ravel(np.asarray(entropy))[0])
        product, light = _line(seed)
        part = (
            None
            if rng.random() < _SURFACE_SHARE
            else product.parts[rng.integers(len(product.parts))]
        )
        fault = random_fault(product, part, rng)
        unit = build(product, rng, [fault] * bad)
        picture = photograph(unit, rng, light.varied(rng, 0.05), _PX_PER_MM).picture
        cells = {"fault": fault.kind, "variant": fault.variant, "ref": fault.ref or ""}
        row = cells if bad else dict.fromkeys(cells, "")
        return Shot({"": picture}, "bad" if bad else "good", {}, not bad, row, {"seed": seed})

    def describe(self, folder: Path, truths: Mapping[str, Mapping[str, Any]]) -> None:
        for seed in {truth["seed"] for truth in truths.values()}:
            write_kicad(_line(seed)[0], folder / f"board-s{seed}.kicad_pcb")
            write_positions(_line(seed)[0], folder / f"board-s{seed}-pos.csv")


@lru_cache(4)
def _line(seed: int) -> tuple[Product, Light]:
    rng = np.random.default_rng(seed)
    return make_product(rng, 50, 35), Light.random(rng)
