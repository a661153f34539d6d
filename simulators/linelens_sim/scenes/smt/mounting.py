"""Draws the parts of a unit with their joints, and marks what their faults changed."""

import math
from random import Random

import numpy as np

from linelens_sim.scenes.smt.canvas import FLAT_ROLES, GLOSS, Canvas, Patch
from linelens_sim.scenes.smt.faults import bridges
from linelens_sim.scenes.smt.model import (
    GLOSSY,
    Bounds,
    Finish,
    Package,
    Pad,
    Placed,
    Point,
    Pose,
    Shape,
    Unit,
)
from linelens_sim.scenes.smt.packages.pieces import BLACK, SILVER, WHITE, mix, near

_FLUX = (150, 110, 45)
_FLUX_ABSORBS = np.array((0.3, 0.55, 1), np.float32)[:, None, None]
_ORIGIN = Pose(0, 0)
_CAMERA_MM = 350


def mount(canvas: Canvas, unit: Unit, dice: Random) -> None:
    product, own = unit.product, Random(unit.product.seed + 2)
    dull, pasted = own.uniform(0.35, 1), own.random() < 0.6
    alloy = Finish(0.8 + 0.2 * dull, min(1, dull + dice.uniform(-0.15, 0.15) * unit.variation))
    flux = dice.random() ** 2 * 0.35 * unit.variation
    view = [dice.triangular(-0.07, 0.07) * unit.variation for _ in range(2)]
    seen = [
        (number, placed)
        for number, placed in enumerate(unit.parts, 1)
        if canvas.window(
            placed.x, placed.y, *[max(map(abs, placed.part.package.extent)) * 2 + 3] * 2
        )
    ]
    for _, placed in seen:
        _joints(canvas, placed, alloy, flux, pasted)
    for number, placed in sorted(seen, key=lambda each: each[1].part.package.tall):
        if placed.package:
            lean = (
                view[0] + (placed.x - product.width_mm / 2) / _CAMERA_MM,
                view[1] + (placed.y - product.height_mm / 2) / _CAMERA_MM,
            )
            _part(canvas, placed, placed.package, number, lean, unit.variation)
    for _, placed in seen if own.random() < 0.25 * product.roughness else ():
        _hand_solder(canvas, placed, alloy)
    for _, placed in seen:
        if placed.fault and placed.fault.kind == "bridge":
            _bridge(canvas, unit, placed, placed.fault.variant, alloy)


def _joints(canvas: Canvas, placed: Placed, alloy: Finish, flux: float, pasted: bool) -> None:
    dice, part, pose = Random(placed.seed + 1), placed.part, placed.part.pose
    fault = placed.fault
    how = (
        fault.variant
        if fault and fault.kind == "missing"
        else ""
        if part.fit or fault
        else "unfitted"
    )
    width, height = part.size
    if dice.random() < 0.5 and flux > 0.04:
        film = _box(
            part.package.extent if part.package.edge is None else (-1, -1, 1, 1),
            dice.uniform(0, 0.5),
        )
        if patch := canvas.draw(film._replace(corner=1.5), pose, paint=False):
            sheen = canvas.planes[GLOSS][patch[0]]
            sheen += (1 - sheen) * patch[1] * 0.7
            colours = canvas.planes[:3, patch[0][0], patch[0][1]]
            colours *= 1 - patch[1] * flux * _FLUX_ABSORBS
    if how == "glue":
        size = min(width * 0.35, height * 0.7, 2)
        glue = dice.choice(((190, 40, 35), (200, 150, 50), _FLUX))
        canvas.draw(Shape(0, 0, size, size * 1.2, glue, GLOSSY, 0.1, corner=9, bevel=9), pose)
    for pad in part.pads:
        hidden = (
            abs(pad.x) + pad.width / 2 < width / 2 - 0.3
            and abs(pad.y) + pad.height / 2 < height / 2 - 0.3
        )
        if how == "bare" or (how == "unfitted" and (pad.drill or not pasted)):
            continue
        if hidden and placed.package and not fault and not part.package.play:
            continue
        joint = _joint(pad, dice, alloy, bool(how), len(part.pads) == 2)
        canvas.draw(joint, pose, dice.uniform(0.3, 0.8))
        if how == "stubs":
            stub = joint._replace(
                width=joint.width * dice.uniform(0.3, 0.6),
                height=joint.height * dice.uniform(0.4, 0.8),
            )
            tone = near(dice, dice.choice((SILVER, (110, 105, 100))), 0.2)
            canvas.draw(
                stub._replace(colour=tone, finish=Finish(0.6, 0.4), corner=0.05, bevel=0.1, z=0.4),
                pose,
            )
    if fault and fault.kind not in ("bridge", "damaged") and fault.variant != "marking":
        canvas.blame(
            canvas.draw(_box((-width / 2, -height / 2, width / 2, height / 2)), pose, paint=False),
            fault.kind,
        )
        for shape in part.package.shapes:
            if shape.role == "lead":
                canvas.blame(canvas.draw(shape, pose, paint=False), fault.kind)


def _hand_solder(canvas: Canvas, placed: Placed, alloy: Finish) -> None:
    """An iron leaves beads that cover the ends of a chip."""
    dice, part = Random(placed.seed + 5), placed.part
    if placed.package and part.footprint.endswith("Metric") and part.size[0] > 1.5:
        for pad in part.pads:
            bead = _joint(pad._replace(x=pad.x * 1.08), dice, alloy, empty=True, ends=True)
            canvas.draw(bead._replace(corner=bead.bevel * 0.8, z=0.6), part.pose, 0.7)


def _box(bounds: Bounds, grow: float = 0) -> Shape:
    left, top, right, bottom = bounds
    return Shape(
        (left + right) / 2, (top + bottom) / 2, right - left + grow, bottom - top + grow, BLACK
    )


def _joint(pad: Pad, dice: Random, alloy: Finish, empty: bool, ends: bool) -> Shape:
    """A fillet that falls away from the part, or a dome where there is none."""
    if ends or pad.width >= pad.height:
        along, across, angle = pad.width, pad.height, 0 if pad.x > 0 else 180
    else:
        along, across, angle = pad.height, pad.width, 90 if pad.y > 0 else 270
    along, across = along * dice.uniform(0.88, 1.04), across * dice.uniform(0.88, 1.04)
    least, fall = min(along, across), dice.uniform(0.2, 0.85)
    slope = (
        ()
        if empty or pad.drill
        else (fall, fall, fall * dice.uniform(0.2, 1), dice.uniform(-0.2, 0.2))
    )
    corner = least * (0.5 if pad.drill else dice.uniform(0.12, 0.42))
    bevel = least * (0.5 if empty else dice.uniform(0.2, 0.5))
    colour = near(dice, SILVER, 0.06)
    return Shape(
        pad.x, pad.y, along, across, colour, alloy, 0.15, "solid", corner, bevel, angle, 1, slope
    )


def _part(
    canvas: Canvas, placed: Placed, package: Package, number: int, lean: Point, vary: float
) -> None:
    dice, fault = Random(placed.seed + 2), placed.fault
    kind, variant = (fault.kind, fault.variant) if fault else ("", "")
    whole = kind not in ("", "bridge", "damaged") and variant != "marking"
    if package.edge is None:
        lean = (
            lean[0] + dice.gauss(0, 0.04) * package.play * vary,
            lean[1] + dice.gauss(0, 0.04) * package.play * vary,
        )
    leads = [index for index, shape in enumerate(package.shapes) if shape.role == "lead"]
    victim = Random(placed.seed).choice(leads) if variant.startswith("lead-") else None
    screw = dice.uniform(0, 360) * min(1, vary)
    chip = _chip_off(canvas, placed, package) if variant == "chipped" else None

    def lifted(z: float) -> Pose:
        return Pose(placed.x + lean[0] * z, placed.y + lean[1] * z, placed.angle)

    def keep(patch: Patch | None, is_body: bool) -> None:
        if patch:
            covered = patch[1] > 0.5
            canvas.assembly[patch[0]] |= covered
            if is_body:
                canvas.bodies[patch[0]][covered] = number
            if whole:
                canvas.blame(patch, kind)

    pose, top = placed.pose, placed.pose
    for index, shape in enumerate(package.shapes):
        if shape.role not in FLAT_ROLES:
            pose = lifted(shape.z)
        if shape.role == "screw":
            shape = shape._replace(angle=shape.angle + screw)
        elif shape.role == "loose":
            shape = _loosened(shape, dice, vary)
        elif shape.finish.metal and shape.role != "lead":
            shape = shape._replace(slope=tuple(dice.gauss(0, 0.07) * vary for _ in range(3)))
        elif shape.role == "lead":
            tip, swing = dice.gauss(0, 0.12) * vary, dice.gauss(0, 1.3) * vary * (shape.width > 3)
            shape = _swung(shape, swing)._replace(
                slope=tuple(each + tip for each in shape.slope or (0, 0))
            )
            if package.play > 0.3:
                shape = _tethered(shape, placed)
        if index == victim:
            canvas.blame(canvas.draw(shape, pose, paint=False), kind)
            if variant == "lead-missing":
                continue
            shape = _bent(shape, Random(placed.seed))
            canvas.blame(canvas.draw(shape, pose, paint=False), kind)
        if shape.role == "body":
            top = pose
            if math.hypot(*lean) * shape.z * canvas.scale > 1.5 and shape.opacity == 1:
                wall = shape._replace(colour=mix(shape.colour, BLACK, 0.3), z=shape.z / 2)
                keep(canvas.draw(wall, lifted(shape.z * 0.2)), True)
        patch = canvas.draw(shape, pose)
        if shape.role not in FLAT_ROLES:
            keep(patch, shape.role != "lead")
    for text in package.texts:
        patch = canvas.write(text, package.font, top)
        canvas.tint(patch, text.colour)
        if variant == "marking" and text.role == "value":
            field = Shape(text.x, text.y, text.width, text.height, BLACK, angle=text.angle)
            canvas.blame(canvas.draw(field, top, paint=False), kind)
    if variant == "cracked":
        _crack(canvas, package, top, dice)
    if chip:
        canvas.blame(_broken(canvas, chip, number, dice), kind)


def _loosened(shape: Shape, dice: Random, vary: float) -> Shape:
    slip = min(0.3, shape.width * 0.25) * vary
    return shape._replace(
        x=shape.x + dice.uniform(-slip, slip),
        y=shape.y + dice.uniform(-slip, slip),
        colour=near(dice, shape.colour, 0.2 * vary),
        opacity=shape.opacity * (1 - dice.random() * 0.7 * min(1, vary)),
    )


def _swung(lead: Shape, turn: float) -> Shape:
    """Turned about its root."""
    root = Pose(lead.x, lead.y, lead.angle).at(-lead.width / 2, 0)
    x, y = Pose(*root, lead.angle + turn).at(lead.width / 2, 0)
    return lead._replace(x=x, y=y, angle=lead.angle + turn)


def _tethered(lead: Shape, placed: Placed) -> Shape:
    """A wire ends in the nearest hole, wherever the body has gone."""
    line = Pose(lead.x, lead.y, lead.angle)
    root, tip = line.at(-lead.width / 2, 0), line.at(lead.width / 2, 0)
    back = Pose(0, 0, -placed.angle)
    holes = [placed.part.pose.at(pad.x, pad.y) for pad in placed.part.pads]
    x, y = min(
        (back.at(x - placed.x, y - placed.y) for x, y in holes), key=lambda at: math.dist(at, tip)
    )
    return _between(lead, root, (x, y))._replace(width=math.dist(root, (x, y)) + 0.3)


def _between(shape: Shape, start: Point, end: Point) -> Shape:
    angle = math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))
    x, y = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    return shape._replace(x=x, y=y, width=math.dist(start, end), angle=angle)


def _bent(lead: Shape, dice: Random) -> Shape:
    side = dice.choice((-1, 1))
    if lead.width == lead.height and lead.z > 2:  # An upright pin shows its length.
        reach = dice.uniform(1, 3)
        return _swung(
            lead._replace(x=lead.x + reach / 2, width=lead.width + reach), dice.uniform(0, 360)
        )
    return _swung(lead, side * (dice.uniform(8, 35) if lead.width > 3 else dice.uniform(22, 50)))


def _crack(canvas: Canvas, package: Package, pose: Pose, dice: Random) -> None:
    (width, height), shade = (
        package.size,
        next(s.colour for s in package.shapes if s.role == "body"),
    )
    x, drift = dice.uniform(-0.2, 0.2), dice.uniform(-0.06, 0.06)
    path = [
        pose.at((x + step * drift + dice.gauss(0, 0.025)) * width, step * height / 6.2)
        for step in range(-3, 4)
    ]
    patch = canvas.stroke(path, dice.uniform(0.07, 0.14) * max(1, min(2.5, height / 2)))
    canvas.tint(patch, (10, 10, 10) if sum(shade) > 250 else (165, 160, 150), dice.uniform(0.7, 1))
    canvas.blame(patch, "damaged")


def _chip_off(canvas: Canvas, placed: Placed, package: Package) -> Patch | None:
    dice, (width, height) = Random(placed.seed + 3), package.size
    size = min(3, min(width, height) * dice.uniform(0.55, 0.9))
    bite = Shape(
        dice.uniform(-0.3, 0.3) * width, dice.choice((-0.4, 0.4)) * height, size, size, BLACK
    )
    return canvas.draw(bite._replace(angle=dice.uniform(20, 70)), placed.pose, paint=False)


def _broken(canvas: Canvas, bite: Patch, number: int, dice: Random) -> Patch:
    """The rough face that a lost piece leaves."""
    window, cover = bite
    patch = window, cover * (canvas.bodies[window] == number)
    light = float((canvas.planes[1][window] * patch[1]).sum() / (patch[1].sum() + 1e-6)) > 110
    canvas.tint(
        patch, near(dice, (55, 48, 42) if light else mix(WHITE, BLACK, dice.uniform(0.1, 0.5)))
    )
    return patch


def _bridge(canvas: Canvas, unit: Unit, placed: Placed, variant: str, alloy: Finish) -> None:
    dice, pairs = Random(placed.seed + 4), bridges(unit.product, placed.part, variant or "leads")
    if not pairs:
        raise ValueError(f"{placed.part.ref} has no pads that solder could join")
    first = dice.randrange(len(pairs))
    for start, end, room in pairs[first : first + dice.choice((1, 1, 1, 2))]:
        width = max(0.2, room * dice.uniform(0.25, 0.9))
        blob = _between(Shape(0, 0, 0, width, SILVER, alloy, 0.5, corner=9, bevel=9), start, end)
        patch = canvas.draw(
            blob._replace(width=blob.width + min(width, 0.4)), _ORIGIN, dice.uniform(0.45, 0.8)
        )
        canvas.blame(patch, "bridge")
