"""Compares single parts with the photo."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from linelens_plugins.assembly_detect.design.features import (
    Maps,
    photo_maps,
    shade_of,
    sketch_maps,
    unlike_mask,
)
from linelens_plugins.assembly_detect.design.laying import View
from linelens_plugins.assembly_detect.design.model import Artwork, Part
from linelens_plugins.assembly_detect.design.photo import Photo
from linelens_plugins.assembly_detect.design.sketch import Bytes, Face, Sheet, sketch
from linelens_plugins.assembly_detect.placements.geometry import Box, Points, box_around


@dataclass(frozen=True)
class Closeups:
    photo: Photo
    view: View
    mask_colour: Maps

    def cut(self, box: Box, size: tuple[int, int], px_per_mm: float) -> Bytes:
        """About the box's centre, along its axes."""
        middle = (np.array(size) - 1) / 2
        return self.photo.sample(
            lambda pixels: self.view.to_pixels(box.at((pixels - middle) / px_per_mm)), size
        )

    def cover(self, box: Box) -> float:
        """How little of the box shows the mask, from 0 to 1."""
        scale = 16 / max(box.sides)
        size = max(round(box.length * scale), 1), max(round(box.width * scale), 1)
        return float(unlike_mask(self.cut(box, size, scale), self.mask_colour).mean())

    def likeness(self, part: Part, steps: Points) -> Points:
        """Of the part's sketch with the photo, after each step in millimetres."""
        scale = float(np.clip(30 / max(part.extent.sides), 2.5, 7))
        reach = int(abs(steps).max() * scale) + 1
        sheet = Sheet(box_around([part.extent.corners()]).grown((reach + 3) / scale), 2 * scale)
        alone = sketch(Face(part.side, False, (part,), Artwork(), None), sheet)
        drawn = sketch_maps(alone, shade_of(self.mask_colour))[reach:-reach, reach:-reach]
        seen = photo_maps(self.photo.flatten(self.view, sheet), self.mask_colour)
        surface = cv2.matchTemplate(seen, drawn, cv2.TM_CCORR_NORMED)
        places = np.moveaxis(steps[..., ::-1] * scale + reach, -1, 0)
        return np.asarray(map_coordinates(surface, places, order=1, prefilter=False), np.float64)
