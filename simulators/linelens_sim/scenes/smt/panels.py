"""Units of one product in a panel: between rails, some turned, labelled or crossed out."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from linelens.sdk import Picture
from linelens_sim.scenes.barcodes import put_code
from linelens_sim.scenes.smt.artwork import style_of
from linelens_sim.scenes.smt.layout import bounds_of
from linelens_sim.scenes.smt.light import Light
from linelens_sim.scenes.smt.model import Bounds, Pose, Product, Unit
from linelens_sim.scenes.smt.rendering import aim, expose, outline, render

_GAP_MM, _RAIL_MM, _GROUND_MM = 2, 5, 4
_LABEL_MM, _MODULE_MM, _LABEL_PLAY_MM = 8, 0.28, 0.4
_INKS = ((14, 14, 18), (190, 25, 30), (235, 235, 230))


@dataclass(frozen=True, eq=False)
class Panel:
    """Its boards are numbered from 1, in reading order."""

    product: Product
    columns: int
    rows: int
    turned: bool = False
    """Every other board lies upside down."""

    @property
    def count(self) -> int:
        return self.columns * self.rows

    @property
    def cell(self) -> Bounds:
        """Round a board, with half the gap to the next one."""
        left, top, right, bottom = outline(self.product, _GAP_MM / 2)
        return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)

    def pose(self, number: int) -> Pose:
        """From a board's millimetres to the panel's, which start at the first cell's corner."""
        left, top, right, bottom = self.cell
        row, column = divmod(number - 1, self.columns)
        x, y = column * (right - left), row * (bottom - top)
        if self.turned and (row + column) % 2:
            return Pose(x + right, y + bottom, 180)
        return Pose(x - left, y - top)

    def as_designed(self) -> Product:
        """With each reference once for every board, as a panel's design files have it."""
        left, top, right, bottom = self.cell
        parts = (
            replace(part, x=round(x, 4), y=round(y, 4), angle=(part.angle + pose.angle) % 360)
            for pose in map(self.pose, range(1, self.count + 1))
            for part in self.product.parts
            for x, y in [pose.at(part.x, part.y)]
        )
        size = {"width_mm": self.columns * (right - left), "height_mm": self.rows * (bottom - top)}
        return replace(self.product, parts=tuple(parts), holes=(), **size)  # type: ignore[arg-type]


def with_room_for_a_label(product: Product) -> Product:
    """Without the parts and holes at the top left."""
    reach = _LABEL_MM + 1
    parts = (
        it for it in product.parts if max(bounds_of(it.pose.corners(it.package.extent))[:2]) > reach
    )
    holes = (hole for hole in product.holes if max(hole.x, hole.y) > reach + hole.width)
    return replace(product, parts=tuple(parts), holes=tuple(holes))


def photograph_panel(
    panel: Panel,
    units: Sequence[Unit | None],
    rng: np.random.Generator,
    light: Light,
    px_per_mm: int,
    crossed_out: Collection[int] = (),
    serials: Mapping[int, str] | None = None,
    angle: float = 0,
) -> Picture:
    """`units` has None where a board was broken out. A serial is a label at its top left."""
    left, top, right, bottom = (round(each * px_per_mm) for each in panel.cell)
    width, height, rim = right - left, bottom - top, (_RAIL_MM + _GROUND_MM) * px_per_mm

    def draw(number: int, unit: Unit) -> Picture:
        turn = panel.pose(number).angle
        lamps = replace(light, azimuth=light.azimuth + turn, room=light.room + turn)
        tile = render(unit, px_per_mm, lamps, bounds=panel.cell).picture.copy()
        if serial := (serials or {}).get(number):
            x, y = (_LABEL_MM / 2 + 0.5 + rng.uniform(-1, 1, 2) * _LABEL_PLAY_MM) * px_per_mm
            module, slant = _MODULE_MM * px_per_mm, rng.uniform(-4, 4)
            put_code(tile, serial, (x - left, y - top), module, turn_deg=slant, rng=rng)
        if number in crossed_out:
            wide, high = panel.product.width_mm * px_per_mm, panel.product.height_mm * px_per_mm
            bounds = -left, -top, wide - left, high - top
            cross_out(tile, bounds, rng.uniform(0.8, 2) * px_per_mm, rng)
        return tile[::-1, ::-1] if turn else tile

    tiles = [None if unit is None else draw(number, unit) for number, unit in enumerate(units, 1)]
    ground = np.median(next(each for each in tiles if each is not None)[0], 0)
    flat = np.empty((panel.rows * height + 2 * rim, panel.columns * width + 2 * rim, 3), np.uint8)
    flat[:] = ground
    _draw_rails(flat, panel, px_per_mm, light)
    for at, tile in enumerate(tiles):
        row, column = divmod(at, panel.columns)
        window = flat[rim + row * height :, rim + column * width :][:height, :width]
        window[:] = ground if tile is None else tile
    bounds = 0.0, 0.0, flat.shape[1] / px_per_mm, flat.shape[0] / px_per_mm
    size = None if angle % 180 else (round(flat.shape[1] * 1.04), round(flat.shape[0] * 1.04))
    homography, size = aim(bounds, rng, px_per_mm, size, angle, 0.01)
    return expose(flat, homography @ np.diag((1 / px_per_mm, 1 / px_per_mm, 1)), size, rng)


def cross_out(picture: Picture, bounds: Bounds, pen: float, rng: np.random.Generator) -> None:
    """In place, freehand, with a marker that shows on this board. `bounds` is in pixels."""
    low, high = np.reshape(bounds, (2, 2))
    colour = np.median(picture[int(low[1]) : int(high[1]), int(low[0]) : int(high[0])], (0, 1))
    showing = [ink for ink in _INKS if abs(colour - ink).max() > 70]
    middle, reach = (low + high) / 2 + (high - low) * rng.uniform(-0.06, 0.06, 2), (high - low) / 2
    cover, along = np.zeros(picture.shape[:2], np.uint8), np.linspace(-1, 1, 20)[:, None]
    for way in ((1, 1), (1, -1)):
        arm = reach * way * rng.uniform(0.6, 0.88, 2)
        path = middle + along * arm + along**2 * arm[::-1] * (1, -1) * rng.uniform(-0.06, 0.06)
        cv2.polylines(cover, [path.astype(np.int32)], False, (255,), round(pen), cv2.LINE_AA)
    ink, opacity = (
        showing[rng.integers(len(showing))],
        cover[..., None] * rng.uniform(0.85, 1) / 255,
    )
    picture[:] = picture + (np.array(ink) - picture) * opacity


def _draw_rails(flat: Picture, panel: Panel, px_per_mm: int, light: Light) -> None:
    style, margin = style_of(panel.product), _GROUND_MM * px_per_mm
    flat[margin:-margin, margin:-margin] = np.multiply(style.laminate, light.exposure).clip(0, 255)
    middle = margin + _RAIL_MM * px_per_mm // 2
    right, bottom = flat.shape[1] - middle, flat.shape[0] - middle
    for x, y in ((3 * middle, middle), (right - 2 * middle, middle), (2 * middle, bottom)):
        cv2.circle(flat, (x, y), px_per_mm // 2, style.plating, -1, cv2.LINE_AA)
    for x, y in ((middle, middle), (right, middle), (middle, bottom), (right, bottom)):
        cv2.circle(flat, (x, y), px_per_mm, flat[0, 0].tolist(), -1, cv2.LINE_AA)
