"""A patch of board as materials and heights, and how it looks under each lighting.

Coaxial light comes back from what is flat and glossy. Side light is scattered by what is pale,
and catches every slope.
"""

from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens.sdk import Picture
from linelens_sim.scenes.optics import grain
from linelens_sim.scenes.patches.layout import SIDE, Edge, Plane, Point, draw_copper, find_edges

Colour = NDArray[np.float64]

_LAMINATES = ((40, 92, 52), (62, 104, 48), (104, 98, 58), (84, 66, 40), (34, 70, 84))
_METALS = ((214, 150, 104), (222, 168, 128), (218, 182, 104))
_EDGE_SOFTNESS = 1.1
_KEPT_CLEAR = 56
LEAST_EDGES = 100
_RIM_LIGHT = 190


@dataclass(frozen=True)
class Material:
    """Its colour where it lies flat, under each lighting."""

    glossy: Colour
    matte: Colour


class Board:
    def __init__(self, rng: np.random.Generator, layout: Plane | None = None) -> None:
        laminate = rng.choice(_LAMINATES) * rng.uniform(0.88, 1.12, 3)
        metal = rng.choice(_METALS) * rng.uniform(0.95, 1.05, 3)
        self.laminate = Material(laminate * rng.uniform(0.45, 0.7), laminate)
        self.metal = Material(metal, metal * rng.uniform(0.55, 0.7) * (1, 0.88, 0.8))
        self.copper, self._edges = _etch(rng, layout)
        self.height = self.copper.copy()
        self._glossy = _blend(self.laminate.glossy, self.metal.glossy, self.copper)
        self._matte = _blend(self.laminate.matte, self.metal.matte, self.copper)

    def take_edge(self, place: Point) -> Edge:
        """The nearest that is free. Those around it are then kept clear of other defects."""
        points = np.array([edge.point for edge in self._edges])
        taken = self._edges[int(np.linalg.norm(points - place, axis=1).argmin())]
        free = np.linalg.norm(points - taken.point, axis=1) > _KEPT_CLEAR
        self._edges = list(compress(self._edges, free)) or self._edges
        return taken

    def coat(self, cover: Plane, material: Material) -> None:
        x, y, width, height = cv2.boundingRect((cover > 0.01).astype(np.uint8))
        region = np.s_[y : y + height, x : x + width]
        for layer, colour in ((self._glossy, material.glossy), (self._matte, material.matte)):
            layer[region] += cover[region][..., None] * (colour - layer[region])

    def light(self, rng: np.random.Generator) -> dict[str, Picture]:
        relief = cv2.GaussianBlur(self.height, (7, 7), _EDGE_SOFTNESS)
        across, down = cv2.Sobel(relief, -1, 1, 0), cv2.Sobel(relief, -1, 0, 1)
        slope = np.minimum(cv2.magnitude(across, down) * 0.35, 1)
        columns, rows = rng.permutation((128, int(rng.choice((12, 128)))))
        brushing = texture(columns, rows, rng)
        weave = texture(24, 24, rng)
        finish = 1 + rng.uniform(0.02, 0.07) * (weave + self.copper * (brushing - weave / 2))
        rims = slope * slope * _RIM_LIGHT * rng.uniform(0.5, 1)
        coaxial = self._glossy * _thrice(finish * (1 - 0.7 * slope))
        side = self._matte * _thrice(finish) + _thrice(rims)
        return {"coaxial": _eight_bits(coaxial), "side": _eight_bits(side)}


def texture(columns: int, rows: int, rng: np.random.Generator) -> Plane:
    """Smooth noise with about so many bumps each way, and a spread of about 1."""
    bumps = grain(columns, rows, rng)[..., 0].astype(np.float32)
    bumps = (bumps - bumps.mean()) / bumps.std()
    return np.asarray(cv2.resize(bumps, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC), np.float32)


def _etch(rng: np.random.Generator, layout: Plane | None) -> tuple[Plane, list[Edge]]:
    """Copper with no edge quite straight, and with room for defects."""
    while True:
        drawn = draw_copper(rng) if layout is None else layout
        rough = cv2.GaussianBlur(drawn, (7, 7), 1.5) + texture(64, 64, rng) * 0.05
        copper = np.clip(rough * 3 - 1, 0, 1, dtype=np.float32)
        if len(edges := find_edges(copper)) >= LEAST_EDGES or layout is not None:
            return copper, edges


def _blend(under: Colour, over: Colour, cover: Plane) -> Plane:
    layers = [cover * float(top - low) + float(low) for low, top in zip(under, over, strict=True)]
    return np.asarray(cv2.merge(layers), np.float32)


def _thrice(plane: NDArray[np.generic]) -> Plane:
    return np.asarray(cv2.merge([np.asarray(plane, np.float32)] * 3), np.float32)


def _eight_bits(picture: Plane) -> Picture:
    return np.asarray(cv2.convertScaleAbs(picture), np.uint8)
