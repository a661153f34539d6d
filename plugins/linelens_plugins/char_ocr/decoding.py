"""Settles what a line says, among the texts that it may spell, and how sure that is."""

import math
import re
from dataclasses import dataclass
from itertools import product

from linelens_plugins.char_ocr.alphabet import UNKNOWN, differences, fold
from linelens_plugins.char_ocr.ctc import Candidate, pool, weighted
from linelens_plugins.char_ocr.geometry import Line
from linelens_plugins.char_ocr.resistors import code_values, is_made

PLAUSIBLE = 0.02
"""A text with less chance than this is never chosen, and is no reason for doubt."""
DECISIVE = 6.0
"""Log odds at which a line's direction is beyond doubt."""
REVERSIBLE = frozenset("0125689")
"""Digits that are digits upside down too."""

_LOOK_ALIKES = ("0DQ", "8B", "5S", "2Z", "6G", "1l", "AR")
_HALF_TURN = str.maketrans("69", "96")
_SYMMETRIC = REVERSIBLE | set("HNSXZl-+/#%*:")
_STRANGE = 0.03
_TWIN_DISCOUNT = 0.35
_CLARITY_WEIGHT = 2
_BAR_IN_A_WORD = re.compile("(?<=[A-Za-z][A-Za-z0])1(?=[a-z])")
_STRAY_POINT = re.compile(r"^\.|\.(?= |$)|(?<= )\.")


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
    direction: float = 1
    """The chance that the line runs the way that it was read."""
    cut_off: bool = False
    """It touches an edge, so there may be more of it."""

    @property
    def ohms(self) -> list[float]:
        return code_values(self.best.shapes) if self.is_code else []

    @property
    def has_unknown_sign(self) -> bool:
        """An unknown sign is much like some character, so a small chance of one is doubt."""
        strange = sum(it.chance for it in (self.best, *self.rivals) if UNKNOWN in it.shapes)
        return strange >= _STRANGE or UNKNOWN in self.best.shapes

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
    likelier, other = (first, second) if odds > 0 else (second, first)
    if _has_twin(likelier, other, is_code):
        return odds * _TWIN_DISCOUNT  # 106 or 901: only the fine shape of the font can tell.
    odds += _CLARITY_WEIGHT * (_clarity(first) - _clarity(second))
    if is_code and not _has_twin(other, likelier, is_code):
        valid = [any(map(code_values, _plausible(side.candidates))) for side in (first, second)]
        odds += DECISIVE * (valid[0] - valid[1]) * (abs(odds) < DECISIVE / 2 or valid[odds < 0])
    return odds


def _clarity(side: Side) -> float:
    """Upside down, a line seldom reads as one clear text."""
    return math.log(max(side.candidates[0].chance, 0.25))


def _has_twin(side: Side, other: Side, is_code: bool) -> bool:
    """Whether it says something else, and as sensible, upside down."""
    shapes = side.candidates[0].shapes
    if is_code:
        return _is_reversible_code(shapes)
    return _half_turn(shapes) in _plausible(other.candidates) - {"", shapes}


def _is_reversible_code(shapes: str) -> bool:
    twin = _half_turn(shapes)
    return twin != shapes and bool(code_values(shapes) and code_values(twin))


def _chance(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)


def _plausible(candidates: list[Candidate]) -> frozenset[str]:
    return frozenset(each.shapes for each in candidates if each.chance >= PLAUSIBLE)


def settle(first: Side, second: Side | None, odds: float, is_code: bool, sure: float) -> Reading:
    """The grammar of codes never overrules a text whose chance is `sure` or more."""
    share = _chance(odds) if second else 1
    others = weighted(second.candidates, 1 - share) if second else []
    candidates = pool(weighted(first.candidates, share) + others)
    side = first if share >= 0.5 or second is None else second
    plausible = _plausible(candidates)
    if is_code:
        candidates = _as_codes(candidates, side.underlined, sure)
    elif candidates[0].chance < sure:
        candidates = _as_words(candidates, plausible)
    best = candidates[0]
    if is_code and second and not side.underlined and _is_reversible_code(best.shapes):
        # However badly the other way up happened to read, it may be the right one.
        lead = (first.upright - second.upright) / 2 * (1 if side is first else -1)
        best = best._replace(chance=min(best.chance, _chance(lead * _TWIN_DISCOUNT)))
        plausible |= {_half_turn(best.shapes)} if best.chance < sure else set()
    direction = max(share, 1 - share)
    if (
        not (is_code and side.underlined)
        and best.shapes == best.shapes[::-1].translate(_HALF_TURN)
        and set(best.shapes) <= _SYMMETRIC
    ):
        direction = 0.5  # Only the fine shape of the font could tell.
    return Reading(side.line, best, candidates[1:], plausible, is_code, direction)


def _as_words(candidates: list[Candidate], plausible: frozenset[str]) -> list[Candidate]:
    """In many fonts l, I and 1 are one bar: inside a word in small letters, it is an l. And a
    doubtful point at the edge of a word is a speck or a pin-1 dot.
    """
    by_shapes = {each.shapes: each for each in candidates if each.shapes in plausible}

    def likelier(each: Candidate) -> Candidate:
        shapes = _BAR_IN_A_WORD.sub("l", fold(_STRAY_POINT.sub("", each.text)))
        return by_shapes.get(shapes, each)._replace(chance=each.chance)

    return pool(map(likelier, candidates))


def _as_codes(candidates: list[Candidate], underlined: bool, sure: float) -> list[Candidate]:
    top = candidates[0]
    codes = [each for each in candidates if is_made(each.shapes, underlined)]
    if not codes or codes[0].chance < PLAUSIBLE or (top.chance >= sure and top is not codes[0]):
        return candidates
    best = codes[0]
    ruled_out = [
        each
        for each in candidates
        if each not in codes
        and not (each.shapes == _half_turn(best.shapes) and code_values(each.shapes))
        and (each.chance < best.chance or _alike(each.shapes, best.shapes))
        # B5X is no code, but beside 83X it speaks for 85X.
        and (_alike(each.shapes, best.shapes) or not _like_a_code(each.shapes, underlined))
    ]
    left = max(1 - sum(each.chance for each in ruled_out), best.chance)
    return weighted((each for each in candidates if each not in ruled_out), 1 / left)


def _half_turn(shapes: str) -> str:
    """What these digits say upside down; nothing if they are not digits that way."""
    return shapes[::-1].translate(_HALF_TURN) if set(shapes) <= REVERSIBLE else ""


def _like_a_code(shapes: str, underlined: bool) -> bool:
    options = [next((group for group in _LOOK_ALIKES if char in group), char) for char in shapes]
    return len(shapes) <= 4 and any(is_made("".join(e), underlined) for e in product(*options))


def _alike(one: str, other: str) -> bool:
    return len(one) == len(other) and all(
        a == b or any(a in group and b in group for group in _LOOK_ALIKES)
        for a, b in zip(one, other, strict=True)
    )
