"""Draws faults into a good board, so that teaching can prove what a program sees."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from linelens.sdk import Picture
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.crops import moved_by, window
from linelens_plugins.assembly_detect.program.model import Mask, Part, Plan
from linelens_plugins.assembly_detect.program.rules import usual_limits

PART_FAULTS = ("missing", "wrong-part", "reversed", "shifted", "rotated", "tombstone", "extra")
BEYOND_THE_LIMIT = 1.9

_CHIP_MM, _WIDEST_BRIDGE_MM = 3.6, 2.6
_DARK, _TAN, _SOLDER = (32, 32, 36), (168, 128, 88), (150, 150, 152)


class Planter:
    """`bare` is the empty board, laid over the reference, if there is a photo of it."""

    def __init__(self, good: Picture, mask: Mask, plan: Plan, bare: Picture | None) -> None:
        self._plan, self._px_per_mm, self._bare = plan, plan.px_per_mm, bare
        # As on another day: a fault must not be caught only for being cleaner than the photo.
        self.good = np.asarray(cv2.GaussianBlur(good, (0, 0), 0.5), np.uint8)
        between = mask.astype(np.uint8)
        for part in plan.parts:
            cv2.fillConvexPoly(between, part.body.corners().astype(np.int32), (0,))
        free = between > 0 if between.sum() > 100 else mask
        colours = good[free][:: np.count_nonzero(free) // 20_000 + 1]
        codes = colours.astype(int) // 32 @ (64, 8, 1)
        self._board_colour = np.median(colours[codes == np.bincount(codes).argmax()], axis=0)
        self._white = np.percentile(colours, 99) / 245

    def possible(self, part: Part, fault: str) -> bool:
        if not part.fitted:
            return fault == "extra"
        special = {
            "extra": False,
            "reversed": part.polarised,
            "tombstone": self._is_chip(part),
            "bridge": fault == "bridge" and self.bridge_at(part) is not None,
        }
        return special.get(fault, True)

    def planted(self, parts: Sequence[Part], fault: str) -> Picture:
        board = self.good.copy()
        if fault in ("missing", "shifted", "rotated", "tombstone"):
            for part in parts:
                self._erase(board, part)
        for number, part in enumerate(parts):
            self._plant(board, part, fault, (-1) ** number)
        return board

    def blemished(self, places: Sequence[Box]) -> Picture:
        """With a blob of solder at each place."""
        board = self.good.copy()
        for place in places:
            self._solder(board, place)
        return board

    def bridge_at(self, part: Part) -> Box | None:
        """Between two pads that lie side by side, clear of the body."""
        half = np.array([part.body.length, part.body.width]) / 2
        gaps = (complex(*np.subtract(pad.centre, part.body.centre)) for pad in part.pads)
        local = (each / 1j ** (part.body.angle_deg / 90) for each in gaps)
        pairs = zip(part.pads, local, strict=True)
        pads = [pad for pad, it in pairs if (np.abs((it.real, it.imag)) > half).any()]
        if len(pads) < 3:
            return None
        gaps_to, nearest = KDTree([pad.centre for pad in pads]).query(pads[1].centre, 2)
        if not 2 < gaps_to[1] < _WIDEST_BRIDGE_MM * self._px_per_mm:
            return None
        one, other = (complex(*pads[at].centre) for at in nearest)
        middle, degrees = (one + other) / 2, float(np.angle(other - one, deg=True))
        width = 0.6 * min(max(pads[1].length, pads[1].width), 1.5 * gaps_to[1])
        return Box((middle.real, middle.imag), 1.4 * gaps_to[1], width, degrees)

    def _plant(self, board: Picture, part: Part, fault: str, sign: int) -> None:
        body, (shift, turn) = part.body, usual_limits(part, self._plan)
        upright = body.width > body.length
        if fault == "wrong-part":
            face = _scaled(
                body, *((0.62, 1)[:: -1 if upright else 1] if self._is_chip(part) else (1, 1))
            )
            dark = np.median(_cut(self.good, _scaled(face, 0.8, 0.8)).mean(2)) < 95 * self._white
            self._fill(board, face, np.multiply(_TAN if dark else _DARK, self._white))
        elif fault == "extra":
            self._solder(board, body)
            face = _scaled(body, *(0.65, 1)[:: -1 if upright else 1])
            self._fill(board, face, np.multiply(_DARK, self._white))
        elif fault == "tombstone":
            side, reach = sorted((body.length, body.width))
            step = (sign * 0.35 * reach, 0)[:: -1 if upright else 1]
            self._solder(board, replace(moved_by(body, (*step, 5)), length=side, width=side), 0.1)
        elif fault == "bridge" and (bridge := self.bridge_at(part)):
            self._solder(board, bridge)
        elif fault in ("reversed", "shifted", "rotated"):
            step = (0, sign * BEYOND_THE_LIMIT * shift)[:: -1 if upright else 1]
            poses = {"reversed": (0, 0, 180), "shifted": (*step, 0)}
            pose = poses.get(fault, (0, 0, sign * BEYOND_THE_LIMIT * turn))
            usual = part.rest if fault != "reversed" else (0, 0, 0)
            _paste(board, _cut(self.good, body), moved_by(body, np.add(usual, pose)))

    def _erase(self, board: Picture, part: Part) -> None:
        body = _scaled(part.body, 1.1, 1.15)
        if self._bare is not None:
            around = _scaled(part.extent, 1.1, 1.1)
            _paste(board, _cut(self._bare, around), around)
            return
        near = _cut(self.good, _scaled(body, 1.5, 1.5))
        rim = np.concatenate([near[0], near[-1], near[:, 0], near[:, -1]])
        on_board = (abs(rim - self._board_colour).max(1) < 45).mean() > 0.15
        on_board |= self._plan.designed and not part.leans
        self._fill(board, body, self._board_colour if on_board else np.median(rim, axis=0))
        for pad in part.pads or self._guessed_pads(part):
            self._solder(board, pad, 0.25)

    def _guessed_pads(self, part: Part) -> list[Box]:
        if not self._is_chip(part):
            return []
        body = part.body
        side, reach = sorted((body.length, body.width))
        along = Box(
            body.centre, 0.5 * reach, 1.1 * side, body.angle_deg + 90 * (body.width > body.length)
        )
        return [moved_by(along, (each * reach, 0, 0)) for each in (-0.48, 0.48)]

    def _is_chip(self, part: Part) -> bool:
        side, reach = sorted((part.body.length, part.body.width))
        small = 1.3 * side < reach < _CHIP_MM * self._px_per_mm and len(part.pads) < 3
        return small and not part.leans and part.kind != "ic"

    def _fill(self, board: Picture, box: Box, colour: np.ndarray) -> None:
        grain = np.random.default_rng(0).normal(0, 2.5, (*_size(box)[::-1], 1))
        _paste(board, (colour + grain).clip(0, 255).astype(np.uint8), box)

    def _solder(self, board: Picture, box: Box, rounding: float = 0.45) -> None:
        """A dome that mirrors a lamp and the dark room round it."""
        columns, rows = _size(box)
        y, x = np.mgrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
        glint = np.exp(-((x + 0.3) ** 2 + (y + 0.25) ** 2) / 0.18)
        shade = 0.95 - 0.45 * np.exp(-((x - 0.3) ** 2 + (y - 0.3) ** 2) / 0.25) + 0.8 * glint
        metal = shade[..., None] * _SOLDER * self._white
        _paste(board, metal.clip(0, 255).astype(np.uint8), box, rounding)


def _scaled(box: Box, along: float, across: float) -> Box:
    return replace(box, length=box.length * along, width=box.width * across)


def _size(box: Box) -> tuple[int, int]:
    return max(2, round(box.length)), max(2, round(box.width))


def _cut(picture: Picture, box: Box) -> Picture:
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, _size(box)
    cut = cv2.warpAffine(
        picture, window(box, (1, 1), size), size, None, flags, cv2.BORDER_REPLICATE
    )
    return np.asarray(cut, np.uint8)


def _paste(board: Picture, patch: Picture, box: Box, rounding: float = 0) -> None:
    """`rounding` is the radius of its corners, as a share of its shorter side."""
    corners = box.corners()
    left, top = np.maximum(corners.min(0).astype(int) - 1, 0)
    right, bottom = np.maximum(corners.max(0).astype(int) + 3, 0)
    if not (place := board[top:bottom, left:right]).size:
        return
    rows, columns = patch.shape[:2]
    radius = rounding * min(rows, columns)
    y, x = ((abs(np.arange(it) - (it - 1) / 2) - it / 2 + radius).clip(0) for it in (rows, columns))
    cover = (radius + 1 - np.hypot(y[:, None], x)).clip(0, 1).astype(np.float32)
    matrix = window(box, (1, 1), (columns, rows)) - [(0, 0, left), (0, 0, top)]
    size = place.shape[1], place.shape[0]
    cover = np.asarray(cv2.warpAffine(cover, matrix, size))
    laid = cv2.warpAffine(patch, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    place[:] = cv2.blendLinear(laid, np.ascontiguousarray(place), cover, 1 - cover)
