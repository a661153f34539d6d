"""A product's design files, as KiCad writes them: its angles run anticlockwise."""

import csv
from pathlib import Path

from linelens_sim.scenes.smt.model import Part, Product


def write_positions(product: Product, path: Path) -> None:
    """The parts to be fitted. In this file y runs up."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["Ref", "Val", "Package", "PosX", "PosY", "Rot", "Side"])
        for part in product.parts:
            if part.fit:
                place = (f"{each:.4f}" for each in (part.x, -part.y, -part.angle % 360))
                writer.writerow([part.ref, part.value, part.footprint, *place, "top"])


def write_kicad(product: Product, path: Path) -> None:
    lines = [
        '(kicad_pcb (version 20221018) (generator "linelens")',
        "  (general (thickness 1.6))",
        '  (layers (0 "F.Cu" signal) (31 "B.Cu" signal) (44 "Edge.Cuts" user)'
        ' (47 "F.CrtYd" user) (49 "F.Fab" user))',
        *(line for part in product.parts for line in _footprint(part)),
        "  " + _rectangle("gr_rect", (0, 0, product.width_mm, product.height_mm), "Edge.Cuts"),
        ")\n",
    ]
    path.write_text("\n".join(lines), encoding="utf-8")


def _footprint(part: Part) -> list[str]:
    (width, height), angle = part.size, -part.angle % 360
    left, top, right, bottom = part.package.extent
    mounting = "through_hole" if any(pad.drill for pad in part.pads) else "smd"
    inner = [
        f"(attr {mounting}{'' if part.fit else ' dnp'})",
        f'(fp_text reference "{part.ref}" (at 0 0) (layer "F.Fab"))',
        f'(fp_text value "{part.value}" (at 0 0) (layer "F.Fab"))',
        _rectangle("fp_rect", (-width / 2, -height / 2, width / 2, height / 2), "F.Fab"),
        _rectangle("fp_rect", (left - 0.15, top - 0.15, right + 0.15, bottom + 0.15), "F.CrtYd"),
    ]
    for number, pad in enumerate(part.pads, 1):
        place = f"(at {pad.x:.3f} {pad.y:.3f} {angle:g}) (size {pad.width:.3f} {pad.height:.3f})"
        if pad.drill:
            inner.append(
                f'(pad "{number}" thru_hole circle {place} (drill {pad.drill:.2f}) (layers "*.Cu"))'
            )
        else:
            inner.append(f'(pad "{number}" smd rect {place} (layers "F.Cu"))')
    head = (
        f'  (footprint "Simulated:{part.footprint}" (layer "F.Cu") (at {part.x} {part.y} {angle:g})'
    )
    return [head, *(f"    {line}" for line in inner), "  )"]


def _rectangle(tag: str, bounds: tuple[float, float, float, float], layer: str) -> str:
    corners = "(start {:.3f} {:.3f}) (end {:.3f} {:.3f})".format(*bounds)
    return f'({tag} {corners} (stroke (width 0.05) (type solid)) (layer "{layer}"))'
