"""Every board of a frame on which a layout's regions lie: one alone, or all those of a panel."""

import math
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from linelens.imaging.locating.locator import Locator
from linelens.imaging.locating.panel import PanelSearch, Place
from linelens.imaging.locating.pattern import working_copy
from linelens.imaging.locating.pose import NotLocated, Pose, box_in_frame
from linelens.imaging.locating.transforms import Array, zoom
from linelens.imaging.pictures import Picture, decode_file
from linelens.imaging.regions import Box, Layout

_SIDE = 480
_EDGE, _GAP = 130, 17
_PATCH, _ALIKE = 40, 0.7
_IN_VIEW = 0.8


class RegionBoard(NamedTuple):
    pose: Pose | None
    """None where its neighbours say that a board belongs, and none is seen."""
    box: Box
    place: Place | None = None
    """None where one board, or one whole panel, is all that there is and should be."""


class RegionBoards:
    def __init__(self, layout: Layout) -> None:
        self._locator, self._layout = Locator(layout), layout
        self._reference = decode_file(layout.reference.data).picture
        self._shrink = min(1, _SIDE / max(self._reference.shape[:2]))
        self._grey = working_copy(self._reference, self._shrink)
        self._outline = layout.outline or self._detail_around_regions()

    def find(self, picture: Picture, expected: int = 1) -> list[RegionBoard]:
        """In reading order. A reference of a whole panel counts as one board."""
        if expected == 1:
            return self._one_or_more(picture)
        if not self._layout.outline and self._repeats > 1:
            with suppress(NotLocated):
                whole, _ = self._the_one(picture)
                if expected * math.prod(whole.box[2:]) > math.prod(picture.shape[:2]):
                    return self._one_or_more(picture)
        if boards := self._places(picture, expected):
            return boards
        raise NotLocated(f"no board of {self._layout.reference.name} was found in the picture")

    def _one_or_more(self, picture: Picture) -> list[RegionBoard]:
        """The search for more is dear, and is made only if something points to them."""
        try:
            board, has_company = self._the_one(picture)
        except NotLocated:
            if self._is_alone and len(boards := self._in_view(picture)) > 1:
                return boards
            raise
        if has_company and self._is_alone and len(boards := self._in_view(picture)) > 1:
            return boards
        return [board]

    def _in_view(self, picture: Picture) -> list[RegionBoard]:
        """Without one that is only coming in at the edge."""
        boards = self._places(picture, 1)
        return [each for each in boards if _share_within(each.box, picture) > _IN_VIEW]

    def _the_one(self, picture: Picture) -> tuple[RegionBoard, bool]:
        pose, has_company = self._locator.locate_among(picture, self._outline)
        return RegionBoard(pose, box_in_frame(self._outline, pose.to_frame)), has_company

    def _places(self, picture: Picture, expected: int) -> list[RegionBoard]:
        places = self._search.places(picture, expected)
        found = [each.sighting.pose for each in places if each.found]
        poses = iter(self._locator.refine(picture, found) if found else ())
        return [
            RegionBoard(
                next(poses) if each.found else None,
                box_in_frame(self._outline, each.sighting.pose),
                each,
            )
            for each in places
        ]

    @cached_property
    def _search(self) -> PanelSearch:
        x, y, width, height = self._outline
        mask = np.zeros(self._reference.shape[:2], bool)
        mask[y : y + height, x : x + width] = True
        size = self._reference.shape[1], self._reference.shape[0]
        return PanelSearch(self._reference, mask, size, bad_mark=self._layout.bad_mark)

    @cached_property
    def _is_alone(self) -> bool:
        """Otherwise the regions were drawn on a panel, whose other boards are no surprise."""
        return bool(self._layout.outline) or len(self._in_view(self._reference)) <= 1

    @cached_property
    def _repeats(self) -> int:
        """How often the first region's surroundings show within the outline, either way up."""
        x, y, width, height = box_in_frame(self._layout.boxes[0], zoom(self._shrink))
        patch = _window(self._grey, (x, y, width, height), max(_PATCH - min(width, height), 0) // 2)
        board = _window(self._grey, box_in_frame(self._outline, zoom(self._shrink)), _PATCH)
        ways = (
            cv2.matchTemplate(board, it, cv2.TM_CCOEFF_NORMED) for it in (patch, np.flip(patch))
        )
        alike = cv2.dilate((np.maximum(*ways) > _ALIKE).astype(np.uint8), np.ones_like(patch))
        return int(cv2.connectedComponents(alike)[0]) - 1

    def _detail_around_regions(self) -> Box:
        """A board is what hangs together with its regions, on a plainer ground."""
        small = cv2.resize(self._reference, self._grey.shape[::-1], interpolation=cv2.INTER_AREA)
        colours = cv2.normalize(cv2.GaussianBlur(small, (3, 3), 0), small, 0, 255, cv2.NORM_MINMAX)
        detail = cv2.dilate(cv2.Canny(colours, _EDGE / 2, _EDGE), np.ones((_GAP, _GAP), np.uint8))
        regions = np.zeros_like(detail)
        for box in self._layout.boxes:
            _window(regions, box_in_frame(box, zoom(self._shrink)), 1)[:] = 255
        labels = cv2.connectedComponents(cv2.max(detail, regions))[1]
        board = np.isin(labels, np.unique(labels[regions > 0])).astype(np.uint8)
        core = cv2.max(cv2.erode(board, np.ones((_GAP, _GAP), np.uint8)), regions)
        x, y, width, height = cv2.boundingRect(core)
        return box_in_frame((x, y, width, height), zoom(1 / self._shrink))


def _window(grey: Array, box: Box, margin: int) -> Array:
    x, y, width, height = box
    sides = y - margin, y + height + margin, x - margin, x + width + margin
    top, bottom, left, right = (max(each, 0) for each in sides)
    return grey[top:bottom, left:right]


def _share_within(box: Box, picture: Picture) -> float:
    return _window(picture[..., 0], box, 0).size / max(box[2] * box[3], 1)
