"""Where a board lies in a frame."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from linelens.imaging.locating.transforms import Array, moved, scale_of, shift, warp, zoom
from linelens.imaging.pictures import Picture, Undecodable
from linelens.imaging.regions import Box, Region

REGION_SHARE = 0.3
_MOST_CUT_OFF = 0.02


class NotLocated(Undecodable):
    reason = "not-located"


class Cut(NamedTuple):
    """A region's pixels, turned as in the reference."""

    picture: Picture
    to_frame: Array


@dataclass(frozen=True)
class Pose:
    to_frame: Array
    """3 × 3, from pixels of the reference to pixels of the frame."""
    shares: dict[Box, float]
    """For each box, the share of the corners around it that look as in the reference."""

    def cut(self, picture: Picture, region: Region) -> Cut:
        if self.shares[region.box] < REGION_SHARE:
            raise NotLocated(f"around {region.name}, the board does not look like its reference")
        x, y, width, height = region.box
        # At the frame's own resolution, but in the very size of the box if that is close.
        scale = scale_of(self.to_frame)
        scale = 1 if abs(scale - 1) < 0.05 else scale
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        to_frame = self.to_frame @ shift(x, y) @ zoom(1 / scale)
        left, top, across, down = box_in_frame((0, 0, *size), to_frame)
        beyond = (-left, -top, left + across - picture.shape[1], top + down - picture.shape[0])
        if max(beyond) > 2 + _MOST_CUT_OFF * min(size):
            raise NotLocated(f"{region.name} lies partly outside the picture")
        pixels = warp(picture, to_frame, size, cv2.INTER_CUBIC)
        pixels.flags.writeable = False
        return Cut(pixels, to_frame)


def box_in_frame(box: Box, to_frame: Array) -> Box:
    """The upright box around `box`, once that is moved into the frame."""
    x, y, width, height = box
    corners = np.array([(x, y), (x + width, y), (x, y + height), (x + width, y + height)])
    there = moved(corners - 0.5, to_frame) + 0.5  # Transforms map the centres of pixels.
    (left, top), (right, bottom) = np.rint(there.min(0)), np.rint(there.max(0))
    return int(left), int(top), int(right - left), int(bottom - top)
