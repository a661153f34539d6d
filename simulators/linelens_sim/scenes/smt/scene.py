"""The scenes `smt` and `smt-panel` of `linelens simulate`."""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import numpy as np

from linelens.sdk import Shot
from linelens_sim.scenes.smt.assembly import build
from linelens_sim.scenes.smt.faults import random_fault
from linelens_sim.scenes.smt.files import write_kicad, write_positions
from linelens_sim.scenes.smt.layout import make_product
from linelens_sim.scenes.smt.light import Light
from linelens_sim.scenes.smt.model import Fault, Product
from linelens_sim.scenes.smt.panels import Panel, photograph_panel, with_room_for_a_label
from linelens_sim.scenes.smt.rendering import photograph

_PX_PER_MM = 20
_SURFACE_SHARE = 0.2
_PANEL_SEED, _PANEL_VARIATION, _CROSSED_SHARE = 4, 0.5, 0.2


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


class PanelScene:
    """Panels of four units of one product, each with its serial on a label.

    In a bad one, one board has a fault or is crossed out. The product is the same for every seed.
    """

    name = "smt-panel"
    bad_share = 0.3

    def render(self, index: int, rng: np.random.Generator, bad: bool) -> Shot:
        panel, light = _panel_line()
        product, boards = panel.product, range(1, panel.count + 1)
        number, crossed = int(rng.choice(boards)), bad and rng.random() < _CROSSED_SHARE
        fitted = [part for part in product.parts if part.fit]
        fault = Fault("missing", fitted[rng.integers(len(fitted))].ref, "reflowed")
        units = [
            build(product, rng, [fault] * (bad and it == number and not crossed), _PANEL_VARIATION)
            for it in boards
        ]
        serials = {it: f"SN{rng.integers(10**6):06}" for it in boards}
        picture = photograph_panel(
            panel, units, rng, light, _PX_PER_MM, [number] * crossed, serials
        )
        cells = {"board": str(number), "fault": "crossed-out", "ref": ""}
        cells |= {} if crossed else {"fault": fault.kind, "ref": fault.ref or ""}
        row = (cells if bad else dict.fromkeys(cells, "")) | {"serials": " ".join(serials.values())}
        return Shot({"": picture}, "bad" if bad else "good", {}, not bad, row)

    def describe(self, folder: Path, truths: Mapping[str, Mapping[str, Any]]) -> None:
        panel = _panel_line()[0]
        write_kicad(panel.product, folder / "board.kicad_pcb")
        write_positions(panel.as_designed(), folder / "panel-pos.csv")


@cache
def _panel_line() -> tuple[Panel, Light]:
    rng = np.random.default_rng(_PANEL_SEED)
    product = with_room_for_a_label(make_product(rng, 28, 20))
    return Panel(product, 2, 2, turned=True), Light.random(rng)


@lru_cache(4)
def _line(seed: int) -> tuple[Product, Light]:
    rng = np.random.default_rng(seed)
    return make_product(rng, 50, 35), Light.random(rng)
