"""Made-up emblems, which stand beside text and must not be read as part of it."""

import math

import cv2
import numpy as np

from linelens_sim.scenes.markings.camera import mottle
from linelens_sim.scenes.markings.codes import fill
from linelens_sim.scenes.markings.lettering import CAP, MARGIN, Lettering, Mask
from linelens_sim.scenes.markings.painter import Painter

_WHITE = np.full(3, 255.0)


def logo_mask(lettering: Lettering, rng: np.random.Generator) -> Mask:
    aspect = rng.uniform(1, 1.7) if rng.random() < 0.5 else 1
    sheet = np.zeros((CAP + 2 * MARGIN, int(CAP * aspect) + 2 * MARGIN, 3), np.uint8)
    painter = Painter(sheet, (sheet.shape[1] / 2, sheet.shape[0] / 2), CAP, 0)
    pen, kind = rng.uniform(0.04, 0.12), rng.random()
    if kind < 0.33:
        _badge(painter, aspect, pen, lettering, rng)
    elif kind < 0.5:
        _blots(painter, aspect, rng)
    elif kind < 0.7:
        _ribbon(painter, aspect, pen, rng)
    elif kind < 0.76:
        painter.oval((0, 0), (0.8, 0.8), _WHITE)
        for _ in range(rng.choice([0, 0, 2, 4])):
            painter.shape(rng.uniform(-0.4, 0.4, (2, 2)), _WHITE * 0, pen)
    elif kind < 0.96:
        _ring(painter, aspect, pen, lettering, rng)
    else:
        matrix_code = rng.integers(2, size=(9, 9), dtype=np.uint8) * 255
        painter.stamp(np.kron(matrix_code, np.ones((4, 4), np.uint8)), CAP, _WHITE)
    return np.ascontiguousarray(sheet[..., 0])


def _badge(
    painter: Painter, aspect: float, pen: float, lettering: Lettering, rng: np.random.Generator
) -> None:
    """A jagged shape, filled or outlined, with cuts or initials in it."""
    turns = np.sort(rng.uniform(0, 2 * math.pi, rng.integers(7, 18)))
    outline = np.stack([np.cos(turns), np.sin(turns)], 1) * rng.uniform(0.3, 1, (len(turns), 1))
    outline = ((outline - outline.min(0)) / np.ptp(outline, axis=0) - 0.5) * (aspect, 1)
    filled = rng.random() < 0.55
    painter.shape(outline, _WHITE, 0 if filled else pen, closed=True)
    if filled and rng.random() < 0.6:  # A deep notch, with a stroke that stands in it.
        notch = painter.moved(rng.normal(0, 0.08), 0, rng.choice([0, 0, rng.uniform(0, 6.3)]))
        notch.shape([(0, -0.6), (0, rng.uniform(-0.1, 0.2))], _WHITE * 0, rng.uniform(0.2, 0.4))
        notch.shape([(rng.normal(0, 0.05), -0.45), (0, -0.05)], _WHITE, pen)
    for _ in range(rng.integers(0 if filled else 1, 4)):
        painter.shape(rng.uniform(-0.35, 0.35, (3, 2)), _WHITE * (not filled), pen)
    if rng.random() < 0.5:
        initials = lettering.set(fill(rng, rng.choice(["A", "AA"])), rng)
        painter.stamp(initials, CAP / rng.uniform(0.35, 0.6), _WHITE * (not filled))


def _blots(painter: Painter, aspect: float, rng: np.random.Generator) -> None:
    """Rounded islands, filled, hatched or outlined."""
    rows, columns = np.indices((CAP, int(CAP * aspect)))
    from_middle = np.hypot(rows / CAP - 0.5, columns / CAP / aspect - 0.5)
    land = mottle(rows.shape, rng.uniform(5, 11), rng) + rng.uniform(1.2, 2.2) - 4 * from_middle
    mask = np.where((land > 0) & (from_middle < 0.56), 255, 0).astype(np.uint8)
    style = rng.random()
    if style < 0.3:
        inside = cv2.erode(mask, np.ones((rng.integers(4, 8),) * 2, np.uint8), borderValue=(0,))
        mask -= inside.astype(np.uint8)
    elif style < 0.45:
        mask[rows % rng.integers(4, 7) < 2] = 0
    painter.stamp(mask, CAP, _WHITE)


def _ribbon(painter: Painter, aspect: float, pen: float, rng: np.random.Generator) -> None:
    """A swoosh or a wave that swells and tapers, as no character's stroke does."""
    knots = rng.uniform(-1, 1, (rng.integers(4, 7), 1, 3))
    knots[:, 0, 0].sort()
    x, y, girth = cv2.resize(knots, (1, 40), interpolation=cv2.INTER_CUBIC)[:, 0].T
    x, y, girth = ((each - each.min()) / np.ptp(each) for each in (x, y, girth))
    girth = 0.06 + girth * rng.uniform(0.25, 0.45)
    hollow = rng.random() < 0.25
    for colour, inset in [(_WHITE, 0.0), (_WHITE * rng.uniform(0, 0.6), 2 * pen)][: 1 + hollow]:
        for along, down, across in zip(x - 0.5, y - 0.5, (girth - inset).clip(0), strict=True):
            painter.oval((along * (aspect - 0.2), down * 0.8), (across, across), colour)


def _ring(
    painter: Painter, aspect: float, pen: float, lettering: Lettering, rng: np.random.Generator
) -> None:
    """Around a letter, as in a trade mark's sign, or around a smaller ring with spokes."""
    painter.box(
        (0, 0), (aspect, 1), _WHITE, rng.choice([0, 0.2, 9, 9, 9]), pen * rng.uniform(1, 1.7)
    )
    if rng.random() < 0.6:
        letter = lettering.set(fill(rng, rng.choice(["R", "A", "X9"])), rng)
        painter.stamp(letter, CAP / rng.uniform(0.4, 0.58), _WHITE)
        return
    painter.oval((0, 0), (0.45, 0.45), _WHITE, pen)
    for _ in range(rng.integers(1, 4)):
        spoke = painter.moved(0, 0, rng.integers(4) * math.pi / 4)
        spoke.shape([(-0.58, 0), (0.58, 0)], _WHITE, pen)
