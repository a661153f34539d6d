"""Pictures of a unit with their labels: square on, or as a camera sees it."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Picture
from linelens_sim.scenes.optics import grain
from linelens_sim.scenes.smt.bare import paint_board, paint_ground
from linelens_sim.scenes.smt.blemishes import scatter_dust, spoil
from linelens_sim.scenes.smt.canvas import Canvas
from linelens_sim.scenes.smt.layout import bounds_of
from linelens_sim.scenes.smt.light import Light, shade
from linelens_sim.scenes.smt.model import Bounds, Product, Unit
from linelens_sim.scenes.smt.mounting import mount

_GRAIN_MID, _GRAIN_SIGMA = 128, 24


@dataclass(frozen=True)
class Rendering:
    picture: Picture
    bodies: NDArray[np.int32]
    """1 + the index in the product's parts of the body at each pixel, else 0."""
    assembly: NDArray[np.bool_]
    """The board, and all that overhangs it."""
    faults: NDArray[np.uint8]
    """1 + the index in FAULTS where a fault changed the picture, else 0."""
    homography: NDArray[np.float64]
    """From mm to pixels, whose centres are at whole numbers."""


def outline(product: Product, margin_mm: float = 0) -> Bounds:
    """Round the board and all that is designed to overhang it."""
    points = [(0.0, 0.0), (product.width_mm, product.height_mm)]
    points += [at for part in product.parts for at in part.pose.corners(part.package.extent)]
    left, top, right, bottom = bounds_of(points)
    return left - margin_mm, top - margin_mm, right + margin_mm, bottom + margin_mm


def render(
    unit: Unit, px_per_mm: float, light: Light, margin_mm: float = 2, bounds: Bounds | None = None
) -> Rendering:
    """Square on and without noise: all of the unit, or what lies within `bounds`."""
    canvas = Canvas(bounds or outline(unit.product, margin_mm), px_per_mm)
    for step, draw in enumerate((paint_ground, paint_board, mount, scatter_dust)):
        draw(canvas, unit, Random(unit.seed + step))
    for number, fault in enumerate(unit.faults):
        if fault.at:
            spoil(canvas, fault, fault.at, Random(unit.seed + 10 + number))
    picture = shade(canvas, light, Random(unit.seed - 1))
    x, y = canvas.pixel(0, 0)
    homography = np.array([[px_per_mm, 0, x], [0, px_per_mm, y], [0, 0, 1]], np.float64)
    return Rendering(picture, canvas.bodies, canvas.assembly, canvas.faults, homography)


def photograph(
    unit: Unit,
    rng: np.random.Generator,
    light: Light,
    px_per_mm: float,
    size: tuple[int, int] | None = None,
    angle: float = 0,
    tilt: float = 0.02,
    bounds: Bounds | None = None,
) -> Rendering:
    """A frame `size` wide and high, with the unit near its middle and turned by about `angle`.

    `tilt` is the most by which the scale differs between the middle and a side. With `bounds`,
    the camera is aimed at only that much of the unit.
    """
    homography, size = aim(bounds or outline(unit.product), rng, px_per_mm, size, angle, tilt)
    frame = np.array(
        [[(-2, -2), (size[0] + 2, -2), np.add(size, 2), (-2, size[1] + 2)]], np.float64
    )
    seen = cv2.perspectiveTransform(frame, np.linalg.inv(homography))[0]
    flat = render(unit, px_per_mm, light, bounds=bounds_of(seen.tolist()))
    warp = homography @ np.linalg.inv(flat.homography)

    def label(layer: NDArray[np.generic]) -> cv2.typing.MatLike:
        return cv2.warpPerspective(layer.astype(np.float32), warp, size, flags=cv2.INTER_NEAREST)

    return Rendering(
        expose(flat.picture, warp, size, rng),
        label(flat.bodies).astype(np.int32),
        label(flat.assembly).astype(np.bool_),
        label(flat.faults).astype(np.uint8),
        homography / homography[2, 2],
    )


def aim(
    bounds: Bounds,
    rng: np.random.Generator,
    px_per_mm: float,
    size: tuple[int, int] | None,
    angle: float,
    tilt: float,
) -> tuple[NDArray[np.float64], tuple[int, int]]:
    """From mm to the pixels of a frame, and its size."""
    left, top, right, bottom = bounds
    turn = np.radians(angle + rng.uniform(-2, 2))
    if size is None:
        cos, sin = np.abs([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        spans = np.array([[cos, sin], [sin, cos]]) @ (right - left, bottom - top)
        size = round((spans[0] * 1.1 + 8) * px_per_mm), round((spans[1] * 1.1 + 8) * px_per_mm)
    middle = np.array([left + right, top + bottom]) / 2 + rng.uniform(-1.5, 1.5, 2)
    pose = np.eye(3)
    pose[:2, :2] = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    pose[:2, :2] *= px_per_mm * rng.uniform(0.99, 1.01)
    pose[:2, 2] = -pose[:2, :2] @ middle
    lens = np.array([[1, 0, 0], [0, 1, 0], [*(rng.uniform(-tilt, tilt, 2) * 2 / max(size)), 1]])
    homography = np.array([[1, 0, size[0] / 2], [0, 1, size[1] / 2], [0, 0, 1]]) @ lens @ pose
    return homography, size


def expose(
    flat: Picture, warp: NDArray[np.float64], size: tuple[int, int], rng: np.random.Generator
) -> Picture:
    sharp = cv2.warpPerspective(flat, warp, size, borderMode=cv2.BORDER_REPLICATE)
    soft = cv2.GaussianBlur(sharp, (5, 5), rng.uniform(0.4, 0.8))
    strength = rng.uniform(1, 3.5) / _GRAIN_SIGMA
    picture = cv2.addWeighted(soft, 1, grain(*size, rng), strength, -_GRAIN_MID * strength)
    return np.asarray(picture, np.uint8)
