"""The six kinds of defect. Each takes a place on an edge of copper, and gives what it covers.

False calls borrow the shapes of true defects, and often their colour under one lighting: a shiny
flake is copper to the coaxial light, tan lint is copper to the side light, and a stain or dark
grit is a hole to the coaxial light.
"""

from collections.abc import Callable

import cv2
import numpy as np

from linelens_sim.scenes.patches.board import Board, Material, texture
from linelens_sim.scenes.patches.layout import SIDE, Edge, Plane, Point

Rng = np.random.Generator

_SUBPIXEL_BITS = 4
_THIN_SHARE = 0.25


def connection(board: Board, edge: Edge, rng: Rng) -> Plane:
    return _add_copper(board, _bridge(edge, rng), rng)


def projection(board: Board, edge: Edge, rng: Rng) -> Plane:
    return _add_copper(board, _spur(edge, rng), rng)


def lack(board: Board, edge: Edge, rng: Rng) -> Plane:
    shape = _bite(edge, rng)
    board.coat(shape, board.laminate)
    board.height *= 1 - shape
    return shape * board.copper


def dust(board: Board, edge: Edge, rng: Rng) -> Plane:
    shape = (_bridge, _spur, _bite, _speck)[rng.integers(4)](edge, rng)
    return _add_dirt(board, shape, rng)


def large_dust(board: Board, edge: Edge, rng: Rng) -> Plane:
    way = _turned(edge.outward, rng.uniform(0, np.pi))
    fibre = rng.random() < 0.5
    reach = way * (rng.uniform(32, 55) if fibre else rng.uniform(6, 16))
    radius = rng.uniform(1.8, 3.5) if fibre else rng.uniform(12, 20)
    shape = _stroke(edge.point - reach, edge.point + reach, (radius, radius), rng, bend=0.5)
    return _add_dirt(board, shape, rng)


def oxidation(board: Board, edge: Edge, rng: Rng) -> Plane:
    """It dulls the copper and has no height."""
    if rng.random() < 0.5:
        shape = _bite(edge, rng)
    else:
        middle = edge.point - edge.outward * rng.uniform(0.3, 0.7) * edge.depth
        reach = _turned(edge.outward, np.pi / 2) * rng.uniform(2, 18)
        blot = _stroke(middle - reach, middle + reach, tuple(rng.uniform(5, 14, 2)), rng)
        soft = cv2.GaussianBlur(blot, (0, 0), rng.uniform(1, 3))
        shape = np.clip(soft * (1 + 0.2 * texture(48, 48, rng)), 0, 1, dtype=np.float32)
    brown = board.metal.glossy * rng.uniform(0.3, 0.6) * (1, 0.85, 0.8)
    dulled = board.laminate.glossy if rng.random() < 0.4 else brown
    stain = shape * board.copper
    board.coat(stain, Material(dulled, board.metal.matte * rng.uniform(0.75, 1)))
    return stain


TRUE: dict[str, Callable[[Board, Edge, Rng], Plane]] = {
    "connection": connection,
    "projection": projection,
    "lack": lack,
}
PSEUDO = {"dust": dust, "large-dust": large_dust, "oxidation": oxidation}


def _add_copper(board: Board, shape: Plane, rng: Rng) -> Plane:
    """What etching has left is sometimes a mere film, which the side light hardly shows."""
    thickness = rng.uniform(0.25, 0.5) if rng.random() < _THIN_SHARE else 1
    added = shape * (1 - board.copper)
    matte = board.laminate.matte + thickness * (board.metal.matte - board.laminate.matte)
    board.coat(added, Material(board.metal.glossy, matte))
    board.height += added * thickness
    return added


def _add_dirt(board: Board, shape: Plane, rng: Rng) -> Plane:
    pale = rng.uniform(165, 235) * rng.uniform(0.94, 1.04, 3)
    dull = rng.uniform(35, 95) * rng.uniform(0.9, 1.1, 3)
    materials = (
        Material(board.metal.glossy, pale),
        Material(dull, board.metal.matte),
        Material(board.laminate.glossy, pale * rng.uniform(0.6, 1)),
        Material(dull, pale),
    )
    board.coat(shape, materials[rng.integers(len(materials))])
    top = rng.uniform(1, 1.8) * (1 + rng.uniform(0, 0.25) * texture(96, 96, rng))
    board.height += shape * np.maximum(top - board.height, 0.2)
    return shape


def _bridge(edge: Edge, rng: Rng) -> Plane:
    way = _turned(edge.outward, rng.uniform(-0.3, 0.3))
    start, end = edge.point - 2 * way, edge.point + way * (edge.gap * 1.1 + 3)
    return _stroke(start, end, tuple(rng.uniform(1.5, 4.5, 2)), rng)


def _spur(edge: Edge, rng: Rng) -> Plane:
    tip, length = rng.uniform(1.5, 3), max(5, edge.gap * rng.uniform(0.35, 0.62))
    end = edge.point + _turned(edge.outward, rng.uniform(-0.4, 0.4)) * (length - tip)
    return _stroke(edge.point - edge.outward, end, (min(rng.uniform(2.5, 6), length), tip), rng)


def _bite(edge: Edge, rng: Rng) -> Plane:
    """A nick, or a cut right through a trace."""
    tip, length = rng.uniform(1.5, 4), max(5, min(edge.depth, 24) * rng.uniform(0.35, 1.25))
    end = edge.point - _turned(edge.outward, rng.uniform(-0.4, 0.4)) * (length - tip)
    return _stroke(edge.point + edge.outward, end, (rng.uniform(2.5, 6), tip), rng)


def _speck(edge: Edge, rng: Rng) -> Plane:
    start = edge.point + rng.uniform(-10, 10, 2)
    return _stroke(start, start + rng.uniform(-6, 6, 2), tuple(rng.uniform(2, 5, 2)), rng)


def _stroke(
    start: Point, end: Point, radii: tuple[float, ...], rng: Rng, bend: float = 0.12
) -> Plane:
    """A wavering line of discs."""
    along = np.linspace(0, 1, int(np.linalg.norm(end - start)) + 3)
    sway = np.sin(np.pi * along[:, None] * (1, 2)) @ rng.uniform(-bend, bend, 2) / 2
    centres = start + np.outer(along, end - start) + np.outer(sway, _turned(end - start, np.pi / 2))
    sizes = np.interp(along, (0, 1), radii)
    centres += rng.normal(0, 0.12, centres.shape) * sizes[:, None]
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for x, y, radius in (np.column_stack([centres, sizes - 0.5]) * 2**_SUBPIXEL_BITS).astype(int):
        cv2.circle(mask, (x, y), radius, 255, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)
    return mask.astype(np.float32) / np.float32(255)


def _turned(way: Point, angle: float) -> Point:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([way[0] * cos - way[1] * sin, way[0] * sin + way[1] * cos])
