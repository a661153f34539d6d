"""Reads the one line of a part that names it, with a copy of char-ocr's reader."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from linelens import sdk
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.crops import Pyramid, moved_by, window
from linelens_plugins.assembly_detect.program.model import Marking

UNKNOWN = "?"
"""What the reader gives for a sign that it does not know."""
# The strips that the reader was trained on: in pixels, then in heights of a capital.
_ROWS, _SPAN, _MARGIN = 32, 1.78, 0.9
_ASPECTS, _PITCHES = (2.2, 4.5), (27, 20)
_CUTS = ((0, 0.17, 1), (0, -0.17, 1), (0.3, 0, 1.15), (-0.3, 0, 0.88), (0, 0, 1.3))
"""Along, across and the size: print does not sit alike on every part."""
_LEGIBLE, _STEADY, _SURE, _PLAIN = 0.5, 0.7, 0.85, 0.93
_UPSIDE_DOWN = -2.0
_AS_FIGURES = str.maketrans("JLTSZGDQ", "11152600")
_FOLDING = str.maketrans("OI", "01", " ")


class Reading(NamedTuple):
    text: str
    """Empty if it cannot be read."""
    turned: bool
    sure: bool


def fold(text: str) -> str:
    return text.upper().translate(_FOLDING)


class MarkingReader:
    def __init__(self, model: bytes, alphabet: str) -> None:
        self._session, self._alphabet = sdk.onnx_session(model), alphabet

    def read(self, board: Pyramid, body: Box, marking: Marking) -> Reading:
        """One cut is enough for a marking that plainly reads as it should."""
        line = _line_on(body, marking.line)
        # A code is in the middle of its part, and so tells that better than the part's box does.
        half_turn = (0, 0, 180)
        about_the_body = _line_on(moved_by(body, half_turn), marking.line)
        lines = [line, moved_by(line, half_turn) if marking.centred else about_the_body]
        votes: list[Counter[str]] = [Counter(), Counter()]
        for turned, line in enumerate(lines):
            ((text, chance),) = self._read(board, [line], marking)
            if text in marking.texts and text and chance >= _SURE:
                return Reading(text, bool(turned), True)
            votes[turned][text] += chance >= _LEGIBLE
        plainly: Counter[str] = Counter()
        for line, tally in zip(lines, votes, strict=True):
            for text, chance in self._read(board, [_recut(line, *each) for each in _CUTS], marking):
                tally[text] += chance >= _LEGIBLE
                plainly[text] += chance >= _PLAIN
        least = min(len(each) for each in marking.texts if each)
        # A part of the right text is a poor cut, not another marking.
        counted = [
            (count + 0.5 * (text in marking.texts), text, bool(turned))
            for turned, tally in enumerate(votes)
            for text, count in tally.items()
            if count and len(text) >= least
        ]
        best = [max((it for it in counted if it[2] == way), default=None) for way in (False, True)]
        right = [each for each in best if each and each[1] in marking.texts]
        count, text, turned = max(right or filter(None, best), default=(0, "", False))
        return (
            Reading(text, turned, plainly[text] >= 3)
            if right or count >= 3
            else Reading("", False, False)
        )

    def is_steady(self, board: Pyramid, body: Box, marking: Marking) -> bool:
        """Whether nearly every cut reads it as it should be."""
        line = _line_on(body, marking.line)
        readings = self._read(board, [line, *(_recut(line, *each) for each in _CUTS)], marking)
        return sum(text in marking.texts and chance >= _STEADY for text, chance in readings) >= 4

    def _read(
        self, board: Pyramid, lines: Sequence[Box], marking: Marking
    ) -> list[tuple[str, float]]:
        aspect = lines[0].length / lines[0].width
        size = 8 * round((aspect + 2 * _MARGIN) * np.interp(aspect, _ASPECTS, _PITCHES) / 8), _ROWS
        strips = []
        for line in lines:
            steps = (line.length + 2 * _MARGIN * line.width) / size[0], _SPAN * line.width / _ROWS
            strips.append(
                cv2.cvtColor(board.cut(window(line, steps, size), size), cv2.COLOR_RGB2GRAY)
            )
        logits, traits = self._session.run(
            None, {"pictures": np.array(strips, np.float32)[:, None]}
        )
        readings = [
            self._spelt(each) if upright > _UPSIDE_DOWN else ("", 0)
            for each, upright in zip(logits, traits[:, 0], strict=True)
        ]
        if marking.texts[0].isdigit():
            return [(text.translate(_AS_FIGURES), chance) for text, chance in readings]
        return [(_as_taught(text, chance, marking.texts), chance) for text, chance in readings]

    def _spelt(self, logits: np.ndarray) -> tuple[str, float]:
        """With the chance of its least sure character."""
        chances = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
        best = logits.argmax(1)
        starts = np.flatnonzero(np.diff(best, prepend=-1))
        runs = zip(
            best[starts].tolist(), np.maximum.reduceat(chances, starts).tolist(), strict=True
        )
        kept = [(fold(self._alphabet[it - 1]), chance) for it, chance in runs if it]
        if any(it == UNKNOWN for it, _ in kept):
            return "", 0
        return "".join(it for it, _ in kept), min((chance for it, chance in kept if it), default=0)


def _as_taught(text: str, chance: float, taught: Sequence[str]) -> str:
    """A faint letter is read as the figure that it resembles, which makes no other part number."""
    for each in taught if chance < _PLAIN else ():
        odd = [pair for pair in zip(text, each, strict=False) if pair[0] != pair[1]]
        if len(text) == len(each) > 3 and [it.translate(_AS_FIGURES) for _, it in odd] == [
            it for it, _ in odd[:1]
        ]:
            return each
    return text


def _line_on(body: Box, line: Box) -> Box:
    placed = moved_by(body, (*line.centre, line.angle_deg))
    return replace(placed, length=line.length, width=line.width)


def _recut(line: Box, along: float, across: float, size: float) -> Box:
    moved = moved_by(line, (along * line.width, across * line.width, 0))
    return replace(moved, length=line.length * size, width=line.width * size)
