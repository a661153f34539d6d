"""Assembled boards, mostly surface-mount: invent a product, build units of it, and render them.

`model` states the coordinates and holds the types.
"""

from linelens_sim.scenes.smt.assembly import build
from linelens_sim.scenes.smt.faults import possible, random_fault, random_faults
from linelens_sim.scenes.smt.files import write_kicad, write_positions
from linelens_sim.scenes.smt.layout import make_product
from linelens_sim.scenes.smt.light import Light
from linelens_sim.scenes.smt.model import (
    FAULTS,
    KINDS,
    PART_FAULTS,
    SURFACE_FAULTS,
    Fault,
    Part,
    Placed,
    Product,
    Unit,
)
from linelens_sim.scenes.smt.panels import Panel, photograph_panel, with_room_for_a_label
from linelens_sim.scenes.smt.rendering import Rendering, outline, photograph, render
from linelens_sim.scenes.smt.scene import PanelScene, SmtScene

__all__ = [
    "FAULTS", "KINDS", "PART_FAULTS", "SURFACE_FAULTS", "Fault", "Light", "Panel", "PanelScene",
    "Part", "Placed", "Product", "Rendering", "SmtScene", "Unit", "build", "make_product",
    "outline", "photograph",
    "photograph_panel", "possible", "random_fault", "random_faults", "render",
    "with_room_for_a_label", "write_kicad", "write_positions",
]  # fmt: skip
