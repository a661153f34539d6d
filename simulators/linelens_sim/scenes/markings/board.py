"""What is printed on a board, and the parts that crowd around the one in the middle."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from linelens_sim.scenes.markings import ground
from linelens_sim.scenes.markings.codes import UNKNOWN, chip_line, fill
from linelens_sim.scenes.markings.lettering import CAP, Lettering
from linelens_sim.scenes.markings.marking import Mark, Marking
from linelens_sim.scenes.markings.packages import PACKAGES, Size, metal
from linelens_sim.scenes.markings.painter import Colour, Painter, hsv
from linelens_sim.scenes.markings.parts import Part, Written

_MOST_LINES = 14


@dataclass
class Board:
    """Lengths are in the capital heights of the part in the middle."""

    painter: Painter
    rng: np.random.Generator
    lettering: Lettering
    mask: Colour
    ink: Colour
    written: Written = field(default_factory=list)
    _taken: list[tuple[float, float, float, float]] = field(default_factory=list)

    @classmethod
    def drawn(cls, painter: Painter, lettering: Lettering, rng: np.random.Generator) -> "Board":
        mask = ground.board(painter, rng)
        ink = ground.silk(rng) * (0.15 if mask.min() > 160 else 1)
        bold = replace(lettering, dotted=False, pen=rng.uniform(0.1, 0.22))
        if rng.random() < 0.3:
            bold = replace(bold, gap=rng.uniform(0.02, 0.1), stretch=rng.uniform(0.95, 1.2))
        return cls(painter, rng, bold, mask, ink)

    def keep_clear(self, size: Size) -> None:
        """For the part in the middle, which is painted last."""
        self._taken.append((0, 0, *size))
        if self.rng.random() < 0.45:
            self._outline(self.painter, size)

    def leave_empty(self, size: Size, text: str) -> None:
        """The footprint of a missing part, with its number printed where the part would be."""
        rng = self.rng
        mark = Mark(self.lettering.set(text, rng), text, flags="s")
        mark.height = min(1, size[0] / mark.width)
        tin, style = metal(rng), rng.random()
        for side in (-1, 1):
            if style < 0.4:
                count = max(2, int(size[0] / rng.uniform(0.8, 2)))
                for x in np.linspace(-0.45, 0.45, count) * size[0]:
                    self.painter.box((x, side * (size[1] / 2 + 0.7)), (0.5, 1.3), tin)
            elif style < 0.7:
                at = (side * (size[0] / 2 + 1), 0)
                self.painter.box(at, (1.3, min(size[1], 3)), tin, rng.uniform(0, 0.4))
        self._print(mark, self.painter)

    def label(self, count: int, lines_elsewhere: int) -> None:
        """References, values and names of pins, alone or in blocks, wherever there is room."""
        rng = self.rng
        for _ in range(count):
            rows = min(
                rng.choice([1, 1, 1, 2, 3, 4]), _MOST_LINES - lines_elsewhere - len(self.written)
            )
            if rows < 1:
                return
            height, pitch = rng.uniform(0.8, 1.3 if rows > 1 else 2), rng.uniform(1.2, 1.9)
            texts = [_legend(rng) for _ in range(rows)]
            marks = [Mark(self.lettering.set(it, rng), it, height, flags="s") for it in texts]
            width, high = max(it.width for it in marks), height * (1 + pitch * (rows - 1))
            boxed = rng.random() < 0.3
            spare = rng.uniform(1, 2.5, 2) if boxed else np.array([0.2, 0.3])
            if not (at := self._room(size := (width + spare[0], high + spare[1]))):
                continue
            for row, mark in enumerate(marks):
                self._print(mark, at.moved(0, (row - (rows - 1) / 2) * pitch * height))
            if boxed:
                self._outline(at, size)

    def drill(self, count: int) -> None:
        """Footprints with nothing on them: rows of pads or holes, often outlined."""
        rng, tin = self.rng, metal(self.rng)
        for _ in range(count):
            columns, rows, pitch = rng.integers(1, 9), rng.integers(1, 3), rng.uniform(0.7, 2.2)
            if not (at := self._room(size := (columns * pitch + 0.5, rows * pitch + 0.5))):
                continue
            across, radius, hole = pitch * rng.uniform(0.55, 0.8), rng.choice([0, 9]), rng.random()
            for place in np.ndindex(columns, rows):
                x, y = (np.add(place, 0.5) - (columns / 2, rows / 2)) * pitch
                at.box((x, y), (across, across), tin, radius)
                if hole < 0.6:
                    at.oval((x, y), (across * 0.6, across * 0.6), np.full(3, hole * 150))
            if rng.random() < 0.6:
                self._outline(at, size)

    def populate(self, count: int, pick: Callable[[], Part], lines_elsewhere: int) -> None:
        rng = self.rng
        for _ in range(count):
            part, zoom = pick(), rng.uniform(0.85, 1.25)
            if not (at := self._room((part.extent[0] * zoom, part.extent[1] * zoom))):
                continue
            at = at.moved(0, 0, 0, zoom)
            if rng.random() < 0.6:
                self._outline(at, part.extent)
            lines = lines_elsewhere + len(self.written) + len(part.marking.lines)
            if rng.random() < 0.65 and lines < _MOST_LINES - 2:
                self.written += part.paint(at, rng)
            elif rng.random() < 0.7:  # A ceramic capacitor, an LED or a connector.
                colour = hsv(rng.choice([0.08, rng.random()]), *rng.uniform((0, 0.1), (0.7, 1)))
                PACKAGES[part.kind](at, replace(part.body, colour=colour), rng)
            else:
                ground.leaded(at.moved(0, 0, 0, min(part.extent[0] / 12, 1)), rng)

    def _room(self, size: Size) -> Painter | None:
        """A free place that is wholly in the frame."""
        frame = np.array(self.painter.picture.shape[1::-1])
        for _ in range(12):
            quarters = int(self.rng.choice([0, 0, 0, 1, 2, 3]))
            width, height = size[:: -1 if quarters % 2 else 1]
            from_middle = self.rng.random(2) * frame - self.painter.centre
            x, y = (self.painter.axes @ from_middle / self.painter.scale**2).tolist()
            corners = self.painter.to_frame(
                [(x + a * width, y + b * height) for a in (-0.5, 0.5) for b in (-0.5, 0.5)]
            )
            if ((corners > 0) & (corners < frame)).all() and all(
                2 * abs(x - a) > width + wide or 2 * abs(y - b) > height + high
                for a, b, wide, high in self._taken
            ):
                self._taken.append((x, y, width, height))
                return self.painter.moved(x, y, quarters * math.pi / 2)
        return None

    def _outline(self, at: Painter, size: Size) -> None:
        """A box, or a bracket at each end."""
        pen = self.rng.uniform(0.08, 0.4)
        right, down = np.divide(size, 2) + self.rng.uniform(-0.3, 0.1, 2) - pen / 2
        gap = right * self.rng.choice([0, self.rng.uniform(0.1, 0.6)])
        for side in (-1, 1):
            path = [(gap, -down), (right, -down), (right, down), (gap, down)]
            at.shape(np.multiply(path, side), self.ink, pen)

    def _print(self, mark: Mark, at: Painter) -> None:
        """Tracks run on under print, but pads do not."""
        at.box((0, 0), (mark.width + 0.2, mark.height + 0.2), self.mask)
        self._hide_the_patch(mark, at)
        if self.rng.random() < 0.3:
            Marking([mark]).apply(at, self.ink, self.rng)
        else:
            at.stamp(mark.mask, CAP / mark.height, self.ink)
        self.written.append((mark, at))

    def _hide_the_patch(self, mark: Mark, at: Painter) -> None:
        rng = self.rng
        for _ in range(rng.choice([0, 0, 1, 2])):
            track = at.moved(rng.uniform(-0.5, 0.5) * mark.width, 0, rng.integers(4) * math.pi / 4)
            shade = self.mask * rng.uniform(0.7, 1.4)
            track.shape([(-0.9, 0), (0.9, 0)], shade, rng.uniform(0.1, 0.4))


def _legend(rng: np.random.Generator) -> str:
    if rng.random() < 0.55:
        return fill(rng, rng.choice(["A9", "A99", "A999", "AA9", "AAA", "999"]))
    return chip_line(rng, 11) if rng.random() < 0.9 else UNKNOWN * int(rng.integers(2, 5))
