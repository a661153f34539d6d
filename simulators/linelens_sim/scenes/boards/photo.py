"""Photographs a board and the loose parts round it, and notes where everything is."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from linelens.sdk import Picture
from linelens_sim.scenes.boards.artwork import draw_bare_board
from linelens_sim.scenes.boards.design import Design, Site
from linelens_sim.scenes.boards.parts import LEADED, Leaded, Outline, oblong
from linelens_sim.scenes.boards.pen import Pen
from linelens_sim.scenes.optics import photograph
from linelens_sim.scenes.surfaces import surface

BOARD = "PCB"

_WIDTH, _HEIGHT = 1023, 750
_PIXELS_PER_MM = (6.0, 6.6)
_MARGIN = 32
_SHADOW_STEP = 8
_LOOSE_REACH_MM = 8


class Photo:
    """`zoom` 4 gives 4092×3000 pixels."""

    def __init__(self, rng: np.random.Generator, zoom: int) -> None:
        self.objects: list[dict[str, Any]] = []
        self._rng, self._zoom = rng, zoom
        self._fineness = max(2, zoom)  # Drawn larger than it is kept, which smooths the edges.
        self._size = np.array([_WIDTH, _HEIGHT]) * self._fineness
        sheet = cv2.resize(surface(_WIDTH, _HEIGHT, rng), self._size.tolist())
        scale = rng.uniform(*_PIXELS_PER_MM) * self._fineness
        self._pen = Pen(np.asarray(sheet, np.uint8), complex(*self._size / 2), scale)

    def take(self, design: Design, fitted: Mapping[str, Site | None], loose: int) -> Picture:
        board = self._lay_board(design)
        draw_bare_board(board, design)
        standing = []
        for site in design.sites:
            if built := fitted[site.ref]:
                standing.append((board.moved(built.place, built.degrees), built))
            elif isinstance(site.part, Leaded):
                pen = board.moved(site.place, site.degrees)
                self._note(site.part.empty_class, pen, site.part.holes, ref=site.ref)
        lying = self._scatter(board, design, loose)
        self._cast_shadows(
            [pen.pixels(site.part.outline) for pen, site in standing]
            + [pen.pixels(part.loose_outline) for pen, part in lying]
        )
        for pen, site in standing:
            site.part.draw(pen, self._rng)
            degrees = round(float(np.angle(pen.unit, deg=True)) % 360, 2)
            label, outline = site.part.fitted_class, site.part.outline
            self._note(label, pen, outline, ref=site.ref, rotation_deg=degrees)
        for pen, part in lying:
            part.draw_loose(pen, self._rng)
            self._note(part.loose_class, pen, part.loose_outline)
        kept = cv2.resize(board.sheet, (_WIDTH * self._zoom, _HEIGHT * self._zoom))
        return photograph(np.asarray(kept, np.uint8), self._rng)

    def _lay_board(self, design: Design) -> Pen:
        """At any angle and place at which it is wholly in view."""
        turned = self._pen.moved(0, self._rng.uniform(0, 360))
        outline = oblong(design.length, design.width)
        spare = self._size - np.ptp(turned.pixels(outline), axis=0)
        room = np.maximum(spare / 2 - _MARGIN * self._fineness, 0)
        board = replace(turned, origin=turned.origin + complex(*self._rng.uniform(-room, room)))
        self._note(BOARD, board, outline)
        return board

    def _scatter(self, board: Pen, design: Design, count: int) -> list[tuple[Pen, Leaded]]:
        """Up to `count` loose parts, clear of the board and of each other's bodies."""
        reach = _LOOSE_REACH_MM * abs(board.unit)
        lying: list[tuple[Pen, Leaded]] = []
        for x, y in self._rng.uniform(reach, self._size - reach, (6 * count, 2)):
            place = (complex(x, y) - board.origin).conjugate() / board.unit
            clearance = max(abs(place.real) - design.length / 2, abs(place.imag) - design.width / 2)
            crowded = any(abs(complex(x, y) - pen.origin) < 1.8 * reach for pen, _ in lying)
            if clearance > _LOOSE_REACH_MM and not crowded and len(lying) < count:
                part = LEADED[self._rng.integers(len(LEADED))]
                lying.append((board.moved(place, self._rng.uniform(0, 360)), part))
        return lying

    def _cast_shadows(self, outlines: list[Outline]) -> None:
        light = np.full((*self._size[::-1] // _SHADOW_STEP, 3), 255, np.uint8)
        offset, level = (
            self._rng.uniform(-1, 1, 2) * abs(self._pen.unit),
            self._rng.uniform(120, 210),
        )
        for outline in outlines:
            corners = ((outline + offset) / _SHADOW_STEP - 0.5).round().astype(np.int32)
            cv2.fillPoly(light, [corners], (level, level, level))
        soft = cv2.resize(cv2.GaussianBlur(light, (5, 5), 0), self._size.tolist())
        cv2.multiply(self._pen.sheet, soft, self._pen.sheet, scale=1 / 255)

    def _note(self, label: str, pen: Pen, outline: Outline, **facts: object) -> None:
        pixels = pen.pixels(outline) * self._zoom / self._fineness
        box = np.concatenate([pixels.min(0), np.ptp(pixels, axis=0)]).round(2).tolist()
        self.objects.append({"label": label, "bbox": box, **facts})
