"""Finds a program's boards in a frame, and lays each over the reference."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from linelens.sdk import LinelensError, PanelSearch, Picture, Place, Sighting
from linelens_plugins.assembly_detect.boxes import Floats, as_finding_box
from linelens_plugins.assembly_detect.program.finding import find_ground
from linelens_plugins.assembly_detect.program.labels import with_taught_labels
from linelens_plugins.assembly_detect.program.light import Light
from linelens_plugins.assembly_detect.program.model import OUT_OF_VIEW, Mask, Program
from linelens_plugins.assembly_detect.program.rules import usual_limits
from linelens_plugins.assembly_detect.program.views import ViewJoiner
from linelens_plugins.assembly_detect.reports import CUT_OFF, NOT_FOUND, UNCOVERED, Doubt

UPRIGHT_DEG = 12

_MOST_UNSEEN, _MOST_UNSEEN_OF_A_PICTURE = 0.002, 0.08
_RIM = 0.02
"""The share of its size by which a board's outline is not known."""
_MOST_GAIN, _LEAST_SHARPNESS, _LEAST_SCALE = 3.2, 0.55, 0.5
_SEAM_TIMES, _SEAM_MORE = 2.0, 0.012
"""How much more than on the taught board two views may differ."""


@dataclass(frozen=True, eq=False)
class Board:
    picture: Picture
    """Laid over the reference, and in its light."""
    sighting: Sighting
    in_view: Callable[[Floats], tuple[str, Floats]]
    """From the corners of a place on the reference, to its view and the corners there."""
    unseen: Mask
    """The cells that no picture shows."""
    unseen_parts: frozenset[int]
    doubt: Doubt | None


class BoardLocator:
    def __init__(self, program: Program, bad_mark: tuple[int, int, int, int] | None = None) -> None:
        self._program, self._plan, reference = program, program.plan, program.looks[0]
        self._size = reference.shape[1], reference.shape[0]
        self.views = [view.name for view in self._plan.views]
        self._joiner = ViewJoiner(program) if self.views else None
        self.light = Light(reference, program.mask)
        rows, columns = program.limits.shape
        self._middles = (np.indices((columns, rows)).T + 0.5) * self._size / (columns, rows)
        cells = cv2.resize(program.mask.astype(np.uint8), (columns, rows))
        rim = np.ones((1 + 2 * max(1, round(_RIM * min(rows, columns))),) * 2, np.uint8)
        self._needed = cv2.erode(cells, rim, borderValue=(0,)) > 0
        self._panel = None if self.views else self._panel_search(bad_mark)

    def boards(self, pictures: Mapping[str, Picture]) -> dict[int, Board]:
        """By their numbers in reading order, without those that are crossed out."""
        if self.views:
            return {1: board} if (board := self.joined(pictures)) else {}
        (picture,) = pictures.values()
        places = self.places(picture, len(self._plan.layout) or 1)
        return {
            number: self.board(picture, place.sighting, len(places) > 1)
            for number, place in enumerate(places, 1)
            if place.found and not (len(places) > 1 and place.mark)
        }

    def places(self, picture: Picture, expected: int) -> list[Place]:
        assert self._panel
        if not self._plan.fixed or expected > 1:
            return self._panel.places(picture, expected)
        sightings = self._panel.search.find(picture)
        if self._plan.upright:
            sightings = [each for each in sightings if abs(each.turn_deg) < UPRIGHT_DEG]
        # A picture with like halves also fits by half, which is no second board.
        if any(_is_in_view(each, picture) for each in sightings[1:]):
            return self._panel.places(picture, expected)
        return [Place(each, True, lambda: None) for each in sightings[:1] or self._unmoved(picture)]

    def board(self, picture: Picture, sighting: Sighting, in_a_panel: bool) -> Board:
        board, gain = self.light.matched(sighting.straighten(picture))

        def is_unseen(points: Floats) -> Mask:
            places = sighting.to_frame(points)
            return np.asarray(((places < -0.5) | (places > picture.shape[1::-1])).any(-1))

        doubt = self._doubt(board, self.light, gain, sighting, self._plan.sharpness)
        if in_a_panel:  # Neighbours, tabs and rails lie where the taught board had its ground.
            cv2.copyTo(self._program.looks[0], self._ground, board)
        return self._seen(board, sighting, lambda it: ("", sighting.to_frame(it)), is_unseen, doubt)

    def joined(self, pictures: Mapping[str, Picture]) -> Board | None:
        """The one board that several views show."""
        assert self._joiner
        joined = self._joiner.join(pictures)
        if not (pieces := [*joined.pieces.values()]):
            return None
        lost = (name for at, name in enumerate(self.views) if at not in joined.pieces)
        doubts = [
            Doubt(NOT_FOUND.reason, f"the view {it} does not show its part of the board")
            for it in lost
        ]
        for it in pieces:
            if doubt := self._doubt(
                it.picture, it.light, it.gain, it.sighting, it.light.own_sharpness
            ):
                doubts.append(doubt._replace(summary=f"{doubt.summary}, in the view {it.view}"))
        for pair, unlike in self._joiner.seams(joined).items():
            if unlike > _SEAM_TIMES * self._plan.seams.get(pair, np.inf) + _SEAM_MORE:
                doubts.append(
                    Doubt("views-disagree", f"the views {pair} seem not to show one board")
                )
        return self._seen(
            joined.picture,
            min((it.sighting for it in pieces), key=lambda it: it.likeness),
            joined.in_view,
            lambda points: joined.owners_at(points) < 0,
            next(iter(doubts), None),
        )

    def seams(self, pictures: Mapping[str, Picture]) -> dict[str, float]:
        assert self._joiner
        return self._joiner.seams(self._joiner.join(pictures))

    @cached_property
    def _ground(self) -> np.ndarray:
        ground = find_ground(self._program.looks[0], self._program.mask).astype(np.uint8)
        for part in self._plan.parts:
            room = 2 * usual_limits(part, self._plan)[0]
            extent = replace(
                part.extent, length=part.extent.length + room, width=part.extent.width + room
            )
            cv2.fillConvexPoly(ground, extent.corners().astype(np.int32), (0,))
        return ground

    def _panel_search(self, bad_mark: tuple[int, int, int, int] | None) -> PanelSearch:
        mark = None
        if bad_mark:
            corners = self._plan.from_photo(bad_mark).corners()
            if ((corners < 0) | (corners > self._size)).any():
                raise LinelensError("`bad_mark` must lie on the board that was taught")
            mark = as_finding_box(np.concatenate([corners.min(0), corners.max(0)]))
        layout = [*map(np.array, self._plan.layout)]
        program = self._program
        return PanelSearch(program.looks[0], program.mask, self._plan.frame_size, layout, mark)

    def _unmoved(self, picture: Picture) -> list[Sighting]:
        """A picture with too little detail to be found by is taken to lie as it was taught."""
        zoom = np.divide(picture.shape[1::-1], self._size)
        if not self._panel or self._panel.search.has_detail or abs(zoom[0] / zoom[1] - 1) > 0.02:
            return []
        pose = np.array(
            [(zoom[0], 0, (zoom[0] - 1) / 2), (0, zoom[1], (zoom[1] - 1) / 2), (0, 0, 1)]
        )
        return [Sighting(self._size, pose, 1)]

    def _doubt(
        self, board: Picture, light: Light, gain: float, sighting: Sighting, sharpness: float
    ) -> Doubt | None:
        if not 1 / _MOST_GAIN < gain < _MOST_GAIN:
            return Doubt("bad-picture", f"the picture is too {'dark' if gain > 1 else 'bright'}")
        if sighting.scale < _LEAST_SCALE * min(1, self._plan.photo_scale):
            return Doubt("bad-picture", "the board has far fewer pixels than when it was taught")
        if light.sharpness(board) < _LEAST_SHARPNESS * sharpness:
            return Doubt("bad-picture", "the picture is blurred")
        return None

    def _seen(
        self,
        board: Picture,
        sighting: Sighting,
        in_view: Callable[[Floats], tuple[str, Floats]],
        is_unseen: Callable[[Floats], Mask],
        doubt: Doubt | None,
    ) -> Board:
        unseen = is_unseen(self._middles)
        centres = np.array([part.body.centre for part in self._plan.parts]).reshape(-1, 2)
        outside = np.flatnonzero(is_unseen(centres)).tolist()
        parts = frozenset(at for at in outside if self._plan.parts[at].unchecked != OUT_OF_VIEW)
        most = _MOST_UNSEEN_OF_A_PICTURE if self._plan.fixed else _MOST_UNSEEN
        if parts or unseen[self._needed].sum() > most * self._needed.sum():
            doubt = (doubt or (UNCOVERED if parts else CUT_OFF)) if self.views else CUT_OFF
        board = with_taught_labels(board, self._program.looks[0], self._plan)
        widened = cv2.dilate(unseen.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
        return Board(board, sighting, in_view, widened, parts, doubt)


def _is_in_view(sighting: Sighting, picture: Picture) -> bool:
    corners = sighting.to_frame(np.array([(1, 1), (9, 1), (9, 9), (1, 9)]) * sighting.size / 10)
    return bool(((corners > 0) & (corners < picture.shape[1::-1])).all())
