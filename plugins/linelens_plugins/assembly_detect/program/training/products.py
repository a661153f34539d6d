"""Reads the products that `linelens_sim.comparisons` wrote."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from linelens import sdk
from linelens_plugins.assembly_detect.placements.geometry import Box, Point
from linelens_plugins.assembly_detect.program.crops import Pyramid

GOOD_UNITS = 2
"""A product's first units have no fault."""


@dataclass(frozen=True, slots=True)
class Designed:
    centre: Point
    size: Point
    angle: float
    kind: str
    twins: str
    polarised: bool
    play: float

    @property
    def body(self) -> Box:
        return Box(self.centre, *self.size, self.angle)


@dataclass(frozen=True, slots=True)
class Placed:
    centre: Point
    angle: float
    fitted: bool
    fault: str
    variant: str
    amount: float


class Unit(BaseModel):
    elsewhere: bool
    """It lies on another ground."""
    parts: list[Placed]


class Truth(BaseModel):
    px_per_mm: float
    faults: list[str]
    parts: list[Designed]
    units: list[Unit]


@dataclass(frozen=True)
class Product:
    truth: Truth
    pictures: list[Pyramid]
    file: Path

    @classmethod
    def read(cls, file: Path) -> "Product":
        with zipfile.ZipFile(file) as archive:
            truth = Truth.model_validate(json.loads(archive.read("truth.json")))
            files = (archive.read(f"{number}.jpg") for number in range(len(truth.units)))
            return cls(truth, [Pyramid(sdk.decode_file(each).picture) for each in files], file)

    def maps(self, unit: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """The faults, by 1 + their index in the truth's list, and where the assembly is."""
        with zipfile.ZipFile(self.file) as archive:
            data = np.frombuffer(archive.read(f"{unit}.png"), np.uint8)
        both = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR), np.uint8)
        return both[..., 0], both[..., 1]
