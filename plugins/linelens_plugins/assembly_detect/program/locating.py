"""Finds a program's boards in a frame, and lays each over the reference."""

from typing import NamedTuple

import cv2
import numpy as np

from linelens.sdk import BoardSearch, Picture, Sighting
from linelens_plugins.assembly_detect.program.light import Light
from linelens_plugins.assembly_detect.program.model import Mask, Program
from linelens_plugins.assembly_detect.reports import CUT_OFF, Doubt

UPRIGHT_DEG = 12

_MOST_UNSEEN, _MOST_UNSEEN_OF_A_PICTURE = 0.002, 0.08
_RIM = 0.02
"""The share of its size by which a board's outline is not known."""
_MOST_GAIN, _LEAST_SHARPNESS, _LEAST_SCALE = 3.2, 0.55, 0.5


class Board(NamedTuple):
    picture: Picture
    """Laid over the reference, and in its light."""
    sighting: Sighting
    unseen: Mask
    """The cells that lie outside the frame."""
    doubt: Doubt | None


class BoardLocator:
    def __init__(self, program: Program) -> None:
        self._plan, reference = program.plan, program.looks[0]
        self._size = reference.shape[1], reference.shape[0]
        self.search = BoardSearch(reference, program.mask, program.plan.frame_size)
        self.light = Light(reference, program.mask)
        rows, columns = program.limits.shape
        self._middles = (np.indices((columns, rows)).T + 0.5) * self._size / (columns, rows)
        cells = cv2.resize(program.mask.astype(np.uint8), (columns, rows))
        rim = np.ones((1 + 2 * max(1, round(_RIM * min(rows, columns))),) * 2, np.uint8)
        self._needed = cv2.erode(cells, rim, borderValue=(0,)) > 0
        self._bodies = np.array([it.body.centre for it in self._plan.parts]).reshape(-1, 2)

    def boards(self, picture: Picture) -> list[Board]:
        """In reading order."""
        sightings = self.search.find(picture)
        if self._plan.upright:
            sightings = [each for each in sightings if abs(each.turn_deg) < UPRIGHT_DEG]
        if self._plan.fixed:
            sightings = sightings[:1] or self._unmoved(picture)
        return [self._board(picture, each) for each in _in_reading_order(sightings)]

    def _unmoved(self, picture: Picture) -> list[Sighting]:
        """A picture with too little detail to be found by is taken to lie as it was taught."""
        zoom = np.divide(picture.shape[1::-1], self._size)
        if self.search.has_detail or abs(zoom[0] / zoom[1] - 1) > 0.02:
            return []
        pose = np.array(
            [(zoom[0], 0, (zoom[0] - 1) / 2), (0, zoom[1], (zoom[1] - 1) / 2), (0, 0, 1)]
        )
        return [Sighting(self._size, pose, 1)]

    def _board(self, picture: Picture, sighting: Sighting) -> Board:
        board, gain = self.light.matched(sighting.straighten(picture))
        unseen, unseen_parts = (
            np.asarray(((places < -0.5) | (places > picture.shape[1::-1])).any(-1))
            for places in map(sighting.to_frame, (self._middles, self._bodies))
        )
        most = _MOST_UNSEEN_OF_A_PICTURE if self._plan.fixed else _MOST_UNSEEN
        doubt = None
        if unseen_parts.any() or unseen[self._needed].sum() > most * self._needed.sum():
            doubt = CUT_OFF
        elif not 1 / _MOST_GAIN < gain < _MOST_GAIN:
            doubt = Doubt("bad-picture", f"the picture is too {'dark' if gain > 1 else 'bright'}")
        elif sighting.scale < _LEAST_SCALE * min(1, self._plan.photo_scale):
            doubt = Doubt("bad-picture", "the board has far fewer pixels than when it was taught")
        elif self.light.sharpness(board) < _LEAST_SHARPNESS * self._plan.sharpness:
            doubt = Doubt("bad-picture", "the picture is blurred")
        return Board(
            board,
            sighting,
            cv2.dilate(unseen.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0,
            doubt,
        )


def _in_reading_order(sightings: list[Sighting]) -> list[Sighting]:
    middles = {each: each.to_frame(np.divide(each.size, 2)) for each in sightings}
    rows: list[list[Sighting]] = []
    for each in sorted(sightings, key=lambda it: middles[it][1]):
        if (
            not rows
            or middles[each][1] - middles[rows[-1][-1]][1] > min(each.size) * each.scale / 2.5
        ):
            rows.append([])
        rows[-1].append(each)
    return [each for row in rows for each in sorted(row, key=lambda it: middles[it][0])]
