"""Lays out what is written on a part: lines, logos and bars, and how the ink or laser takes."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from linelens_sim.scenes.markings.camera import mottle
from linelens_sim.scenes.markings.codes import fill
from linelens_sim.scenes.markings.lettering import CAP, MARGIN, Lettering, Mask
from linelens_sim.scenes.markings.painter import Colour, Painter

_WHITE = np.full(3, 255.0)


@dataclass
class Mark:
    """A line of text or, with no text, a logo. Lengths are in the part's capital heights."""

    mask: Mask
    text: str = ""
    height: float = 1
    x: float = 0
    y: float = 0
    flags: str = ""

    @property
    def width(self) -> float:
        return (len(self.mask[0]) - 2 * MARGIN) / CAP * self.height

    def truth(self, painter: Painter) -> str:
        """Centre, width, height, direction in degrees, and flags, as labels.csv holds them."""
        x, y = painter.to_frame((self.x, self.y))
        sizes = (x, y, self.width * painter.scale, self.height * painter.scale)
        numbers = (*sizes, math.degrees(painter.angle) % 360)
        return " ".join([*(f"{number:.1f}" for number in numbers), *self.flags])


@dataclass
class Marking:
    marks: list[Mark] = field(default_factory=list)

    @property
    def lines(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.text]

    def centred(self) -> tuple[float, float]:
        """Move the marks so that their middle is the origin, and give their extent."""
        places = np.array([(mark.x, mark.y) for mark in self.marks])
        halves = np.array([(mark.width, mark.height) for mark in self.marks]) / 2
        low, high = (places - halves).min(0), (places + halves).max(0)
        for mark, place in zip(self.marks, places - (low + high) / 2, strict=True):
            mark.x, mark.y = place
        return high[0] - low[0], high[1] - low[1]

    def apply(self, painter: Painter, colour: Colour, rng: np.random.Generator) -> None:
        raggedness = rng.uniform(0.1, 0.6) if rng.random() < 0.5 else 0
        patchiness = rng.uniform(0.05, 0.3) if rng.random() < 0.6 else 0
        grain = rng.uniform(1.5, 6)
        for mark in self.marks:
            ink = mark.mask.astype(np.float32) / 255
            if raggedness:
                soft = cv2.GaussianBlur(ink, (7, 7), 1.3)
                rough = soft * (1 + raggedness * 0.5 * mottle(ink.shape, grain + 1, rng))
                ink = np.clip((rough / max(soft.max(), 0.1) - 0.45) * 3 + 0.5, 0, 1)
            if patchiness:
                ink *= np.clip(0.85 + patchiness * mottle(ink.shape, grain, rng), 0.15, 1)
            at = painter.moved(mark.x, mark.y)
            at.stamp((ink * 255).astype(np.uint8), CAP / mark.height, colour)


def lay_out(texts: list[str], lettering: Lettering, rng: np.random.Generator) -> Marking:
    """Rows, some with a logo beside them or a second field far along."""
    marking = Marking()
    alignment = rng.choice([0, 0.5, 0.5, 1, math.nan], p=(0.4, 0.2, 0.2, 0.04, 0.16))
    leading, mixed, top = rng.uniform(0.18, 0.85), rng.random() < 0.3, 0.0
    for text in texts:
        height = rng.uniform(0.7, 1.25) if mixed else 1
        row = [Mark(lettering.set(text, rng), text, height)]
        if rng.random() < 0.06:
            underline(row[0], rng, whole=False)
        if len(text) < 7 and rng.random() < 0.1:
            code = fill(rng, "XX99"[rng.integers(3) :])
            _append(
                row, Mark(lettering.set(code, rng), code, height), rng.uniform(2.9, 4.2) * height
            )
        if rng.random() < 0.27:
            logo = Mark(_logo(lettering, rng), height=height * rng.uniform(0.5, 1.4))
            logo.y = min(logo.height - height, 0) * rng.uniform(0, 1)  # Small ones are raised.
            gap = rng.uniform(0.05, 0.9)
            if rng.random() < 0.7:
                logo.x = -(row[0].width + logo.width) / 2 - gap
                row.insert(0, logo)
            else:
                _append(row, logo, gap)
        left, right = row[0].x - row[0].width / 2, row[-1].x + row[-1].width / 2
        shift = rng.uniform(-2, 2) if math.isnan(alignment) else -left - alignment * (right - left)
        for mark in row:
            mark.x, mark.y = mark.x + shift, mark.y + top + height / 2
        marking.marks += row
        top += height + leading + 0.15 * (text != text.upper())
    if rng.random() < 0.1:
        size = rng.uniform(1, 2.2)
        marking.marks.append(Mark(_logo(lettering, rng), "", size, 0, -size / 2 - leading))
    return marking


def underline(mark: Mark, rng: np.random.Generator, whole: bool) -> None:
    """A bar under all of the line, or a short one, as makers use for lots and dates."""
    length = mark.mask.shape[1] - 2 * MARGIN
    start, end = rng.uniform(-0.03, 0.1) * length, rng.uniform(0.9, 1.03) * length
    drop = rng.uniform(0.08, 0.24) * CAP
    thickness = rng.uniform(0.05, 0.15) * CAP
    top = MARGIN + CAP + drop
    if whole:
        mark.flags += "u"
    else:
        start = rng.uniform(0, 0.8) * length
        end = min(start + rng.uniform(0.4, 1.4) * CAP, length)
        top = top if rng.random() < 0.75 else MARGIN - drop - thickness
    bar = mark.mask[round(top) : round(top + thickness), MARGIN + int(start) : MARGIN + int(end)]
    bar[:] = 255
    if rng.random() < 0.25:  # The screen's mesh shows.
        bar[:, np.arange(bar.shape[1]) % rng.integers(5, 9) < 2] = rng.integers(160)


def _append(row: list[Mark], mark: Mark, gap: float) -> None:
    mark.x = row[-1].x + (row[-1].width + mark.width) / 2 + gap
    row.append(mark)


def _logo(lettering: Lettering, rng: np.random.Generator) -> Mask:
    """A made-up emblem: a blot, an outline, rings, a ringed letter, or a matrix code."""
    aspect = rng.uniform(1, 1.7) if rng.random() < 0.5 else 1
    sheet = np.zeros((CAP + 2 * MARGIN, int(CAP * aspect) + 2 * MARGIN, 3), np.uint8)
    painter = Painter(sheet, (sheet.shape[1] / 2, sheet.shape[0] / 2), CAP, 0)
    pen, kind = rng.uniform(0.04, 0.12), rng.random()
    if kind < 0.55:
        turns = np.sort(rng.uniform(0, 2 * math.pi, rng.integers(7, 18)))
        outline = np.stack([np.cos(turns), np.sin(turns)], 1) * rng.uniform(0.3, 1, (len(turns), 1))
        outline = ((outline - outline.min(0)) / np.ptp(outline, axis=0) - 0.5) * (aspect, 1)
        filled = rng.random() < 0.55
        painter.shape(outline, _WHITE, 0 if filled else pen, closed=True)
        for _ in range(rng.integers(0 if filled else 1, 4)):
            painter.shape(rng.uniform(-0.35, 0.35, (3, 2)), _WHITE * (not filled), pen)
        if rng.random() < 0.4:
            initials = lettering.set(fill(rng, "AA"[rng.integers(2) :]), rng)
            painter.stamp(initials, CAP / rng.uniform(0.35, 0.55), _WHITE * (not filled))
    elif kind < 0.65:
        painter.oval((0, 0), (0.8, 0.8), _WHITE)
    elif kind < 0.92:
        painter.box((0, 0), (aspect, 1), _WHITE, rng.choice([0, 0.2, 9, 9, 9]), pen)
        if rng.random() < 0.6:
            letter = lettering.set(fill(rng, rng.choice(["R", "A", "X9"])), rng)
            painter.stamp(letter, CAP / rng.uniform(0.4, 0.58), _WHITE)
        else:
            painter.oval((0, 0), (0.45, 0.45), _WHITE, pen)
            for _ in range(rng.integers(1, 4)):
                painter.moved(0, 0, rng.integers(4) * math.pi / 4).shape(
                    [(-0.58, 0), (0.58, 0)], _WHITE, pen
                )
    else:
        cells = rng.integers(2, size=(9, 9), dtype=np.uint8) * 255
        painter.stamp(np.kron(cells, np.ones((4, 4), np.uint8)), CAP, _WHITE)
    return np.ascontiguousarray(sheet[..., 0])
