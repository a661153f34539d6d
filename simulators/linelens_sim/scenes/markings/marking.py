"""Lays out what is written on a part: lines, logos and bars, and how the ink or laser takes."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from linelens_sim.scenes.markings.camera import mottle
from linelens_sim.scenes.markings.codes import fill
from linelens_sim.scenes.markings.lettering import CAP, MARGIN, Lettering, Mask
from linelens_sim.scenes.markings.logos import logo_mask
from linelens_sim.scenes.markings.painter import Colour, Painter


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

    def points(self) -> NDArray[np.float64]:
        """Where a full stop would stand, before and after each line."""
        return np.array(
            [
                (it.x + side * (it.width / 2 + 0.3), it.y + 0.45 * it.height)
                for it in self.lines
                for side in (-1, 1)
            ]
        )

    def apply(self, painter: Painter, colour: Colour, rng: np.random.Generator) -> None:
        raggedness = rng.uniform(0.1, 0.6) if rng.random() < 0.5 else 0
        patchiness = rng.uniform(0.05, 0.3) if rng.random() < 0.6 else 0
        grain = rng.uniform(1.5, 6)
        for mark in self.marks:
            ink = np.asarray(mark.mask / np.float32(255), np.float32)
            if "r" in mark.flags and rng.random() < 0.65:
                ink = _screen_printed(ink, rng)
            elif raggedness:
                soft = cv2.GaussianBlur(ink, (7, 7), 1.3)
                rough = soft * (1 + raggedness * 0.5 * mottle(ink.shape, grain + 1, rng))
                ink = np.clip((rough / max(soft.max(), 0.1) - 0.45) * 3 + 0.5, 0, 1)
            if patchiness:
                ink *= np.clip(0.85 + patchiness * mottle(ink.shape, grain, rng), 0.15, 1)
            at = painter.moved(mark.x, mark.y)
            at.stamp((ink * 255).astype(np.uint8), CAP / mark.height, colour)


def _screen_printed(ink: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    """Paste wanders, pools where strokes meet, and starves where the mesh is clogged."""
    rows, columns = np.indices(ink.shape, np.float32)
    wander = [mottle(ink.shape, CAP / 3, rng) * rng.uniform(0.2, 0.9) for _ in "xy"]
    wet = cv2.remap(ink, columns + wander[0], rows + wander[1], cv2.INTER_LINEAR)
    # The squeegee drags it one way, so that strokes across its path come out leaner.
    across, down = rng.uniform(1, 1.9) * np.exp(rng.uniform(-0.35, 0.35) * np.array([1, -1]))
    wet = cv2.GaussianBlur(wet, (0, 0), across, sigmaY=down)
    if wet.max() < 0.5:  # A screen cannot print hairlines.
        return ink
    if rng.random() < 0.25:  # Spilt paste joins a stroke to its neighbour, or to the underline.
        spill = (mottle(ink.shape, CAP / 6, rng) - rng.uniform(0.7, 1.3)).clip(0, 1)
        wet = np.minimum(wet + 2 * spill * cv2.blur(wet, (CAP // 4, CAP // 4)), wet.max())
    edge = rng.uniform(0.4, 0.62) + mottle(ink.shape, CAP / 4, rng) * rng.uniform(0, 0.14)
    paste = ((wet / wet.max() - edge.clip(0.25, 0.78)) * 5 + 0.5).clip(0, 1)
    clogged = (mottle(ink.shape, rng.uniform(3, 5.5), rng) - rng.uniform(0.45, 1.4)) * 2.5
    paste *= 1 - clogged.clip(0, 1) * rng.uniform(0.3, 0.95)
    if rng.random() < 0.25:  # The coat slopes away towards an end cap, and takes less of it.
        from_end = (columns if rng.random() < 0.5 else np.fliplr(columns)) - MARGIN
        slope = (1.5 - from_end / (rng.uniform(0.1, 0.25) * CAP)).clip(0, 1)
        paste *= 1 - slope * (rng.uniform(0.2, 0.6) + 0.3 * mottle(ink.shape, 5, rng)).clip(0, 0.9)
    return np.asarray(paste, np.float32)


def lay_out(texts: list[str], lettering: Lettering, rng: np.random.Generator) -> Marking:
    """Rows, some with a logo beside them or a second field far along."""
    marking = Marking()
    alignment = rng.choice([0, 0.5, 0.5, 1, math.nan], p=(0.4, 0.2, 0.2, 0.04, 0.16))
    leading, mixed, top = rng.uniform(0.18, 0.85), rng.random() < 0.3, 0.0
    for text in texts:
        height = rng.uniform(0.7, 1.25) if mixed else 1
        row = [Mark(lettering.set(text, rng), text, height)]
        if rng.random() < 0.06 and "_" not in text:
            underline(row[0], rng, whole=False)
        elif rng.random() < 0.08:
            _add_finish_code(row[0], lettering, rng)
        if len(text) < 7 and rng.random() < 0.1:
            code = fill(rng, "XX99"[rng.integers(3) :])
            _append(
                row, Mark(lettering.set(code, rng), code, height), rng.uniform(3.1, 4.4) * height
            )
        if rng.random() < 0.36:
            logo = Mark(logo_mask(lettering, rng), height=height * rng.uniform(0.55, 1.55))
            logo.y = min(logo.height - height, 0) * rng.uniform(0, 1)  # Small ones are raised.
            gap = rng.uniform(0.05, 0.9) * rng.choice([0.5, 1])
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
        marking.marks.append(Mark(logo_mask(lettering, rng), "", size, 0, -size / 2 - leading))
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


def _add_finish_code(mark: Mark, lettering: Lettering, rng: np.random.Generator) -> None:
    """Makers end a line with a smaller code, often underlined, for the plating of the leads."""
    text = fill(rng, "A9")
    code = Mark(lettering.set(text, rng))
    if rng.random() < 0.7:
        underline(code, rng, whole=True)
    size = rng.uniform(0.65, 0.95)
    small = cv2.resize(code.mask, None, fx=size, fy=size, interpolation=cv2.INTER_AREA)
    margin = round(MARGIN * size)
    top = MARGIN - margin + round(rng.random() ** 2 * (1 - size) * CAP)
    rows = (top, len(mark.mask) - len(small) - top)
    gap = round(rng.uniform(0.1, 0.6) * CAP)
    tail = np.pad(small[:, margin:-margin], (rows, (gap, MARGIN)))
    mark.mask = np.hstack([mark.mask[:, :-MARGIN], tail]).astype(np.uint8)
    mark.text += text


def _append(row: list[Mark], mark: Mark, gap: float) -> None:
    mark.x = row[-1].x + (row[-1].width + mark.width) / 2 + gap
    row.append(mark)
