"""Settles what a line says, among the texts that it may spell, and how sure that is."""

import math
from dataclasses import dataclass

from linelens_plugins.char_ocr.alphabet import differences
from linelens_plugins.char_ocr.decoding import Candidate, pool, weighted
from linelens_plugins.char_ocr.geometry import Line
from linelens_plugins.char_ocr.resistors import code_values, is_made

PLAUSIBLE = 0.02
"""A text with less chance than this is never chosen, and is no reason for doubt."""
DECISIVE = 6.0
"""Log odds at which a line's direction is beyond doubt."""

_LOOK_ALIKES = ("0DQ", "8B", "5S", "2Z", "6G", "1l", "AR")
_HALF_TURN = str.maketrans("69", "96")
_TWIN_DISCOUNT = 0.5


@dataclass(frozen=True)
class Side:
    """A line as it reads one way up."""

    line: Line
    candidates: list[Candidate]
    upright: float
    """Log odds."""
    underlined: bool


@dataclass(frozen=True)
class Reading:
    line: Line
    best: Candidate
    """Its chance is the confidence in the whole line."""
    rivals: list[Candidate]
    """The other texts, less those that the resistor codes rule out."""
    plausible: frozenset[str]
    """Every folded text that the picture alone may show."""
    is_code: bool

    @property
    def ohms(self) -> list[float]:
        return code_values(self.best.shapes) if self.is_code else []

    def character_confidences(self) -> list[float]:
        """Chance that no listed text accounts for is held against every character."""
        shapes = self.best.shapes
        confidences = [self.best.chance] * len(shapes)
        for rival in self.rivals:
            edits = differences(shapes, rival.shapes)
            for place in set(range(len(shapes))) - {min(at, len(shapes) - 1) for at, _, _ in edits}:
                confidences[place] += rival.chance
        return [min(each, 1) for each in confidences]


def direction_odds(first: Side, second: Side | None, is_code: bool) -> float:
    """The log odds that `first` is the right way up, from this line alone."""
    if second is None:
        return first.upright
    odds = (first.upright - second.upright) / 2
    if is_code and first.underlined != second.underlined:
        return odds + (DECISIVE if first.underlined else -DECISIVE)
    one, other = (side.candidates[0].shapes for side in (first, second))
    if set(one) <= set("0125689") and one[::-1].translate(_HALF_TURN) == other:
        odds *= _TWIN_DISCOUNT  # 106 or 901: only the fine shape of the font can tell.
    if is_code:
        valid = [
            any(code_values(each.shapes) for each in side.candidates if each.chance >= PLAUSIBLE)
            for side in (first, second)
        ]
        odds += DECISIVE * (valid[0] - valid[1]) * (abs(odds) < DECISIVE / 2 or valid[odds < 0])
    return odds


def settle(first: Side, second: Side | None, odds: float, is_code: bool, sure: float) -> Reading:
    """The grammar of codes never overrules a text whose chance is `sure` or more."""
    share = 0.5 + 0.5 * math.tanh(odds / 2) if second else 1
    others = weighted(second.candidates, 1 - share) if second else []
    candidates = pool(weighted(first.candidates, share) + others)
    side = first if share >= 0.5 or second is None else second
    plausible = frozenset(each.shapes for each in candidates if each.chance >= PLAUSIBLE)
    if is_code:
        candidates = _as_codes(candidates, side.underlined, sure)
    return Reading(side.line, candidates[0], candidates[1:], plausible, is_code)


def _as_codes(candidates: list[Candidate], underlined: bool, sure: float) -> list[Candidate]:
    top = candidates[0]
    codes = [each for each in candidates if is_made(each.shapes, underlined)]
    if not codes or codes[0].chance < PLAUSIBLE or (top.chance >= sure and top is not codes[0]):
        return candidates
    best = codes[0]
    ruled_out = [
        each
        for each in candidates
        if each not in codes and (each.chance < best.chance or _alike(each.shapes, best.shapes))
    ]
    left = max(1 - sum(each.chance for each in ruled_out), best.chance)
    return weighted((each for each in candidates if each not in ruled_out), 1 / left)


def _alike(one: str, other: str) -> bool:
    return len(one) == len(other) and all(
        a == b or any(a in group and b in group for group in _LOOK_ALIKES)
        for a, b in zip(one, other, strict=True)
    )
