"""Finds on each part of the taught board the line of print that names it."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

import cv2
import numpy as np
from pydantic import ValidationError

from linelens import sdk
from linelens.sdk import Finding, Outcome, Picture
from linelens_plugins.assembly_detect.placements.geometry import Box
from linelens_plugins.assembly_detect.program.crops import Pyramid, window
from linelens_plugins.assembly_detect.program.markings import UNKNOWN, MarkingReader, fold
from linelens_plugins.assembly_detect.program.model import READER_FILE, Marking, Part

_LEAST_WIDTH, _LEAST_CAPITAL = 12, 6.5
"""In pixels: a narrower body, or smaller print, cannot be read."""
_LEAST_SIDE, _MOST_SIDE, _AROUND = 120, 420, 1.3
_BOX_MARGIN = 0.3
"""char-ocr boxes a line with this many heights of a capital to spare."""
_LEGIBLE = 0.8
_CODE = re.compile(r"\d{3,4}|\d*R\d+|\d\d[A-Z]")
_PART_NUMBER = re.compile(r"(?=.*\d\d)(?=.*[A-Z])[A-Z\d/.+-]{5,}")
_LEAST_SHARED = 4


class Letterer:
    def __init__(self, board: Picture) -> None:
        kind = sdk.find_inspector("char-ocr")
        assert kind.shipped_model is not None
        bundle = sdk.Bundle.open(kind.shipped_model)
        self.model, self.alphabet = bundle.read(READER_FILE), "".join(bundle.manifest.labels)
        self._ocr, self._reader = (
            kind(bundle, kind.Settings()),
            MarkingReader(self.model, self.alphabet),
        )
        self._board = Pyramid(board)
        self._softer = Pyramid(np.asarray(cv2.GaussianBlur(board, (0, 0), 0.7), np.uint8))

    def marking(self, part: Part, names: tuple[str, ...]) -> Marking | None:
        """Only one that is still read from a softer picture."""
        candidates = self._candidates(part, names)
        return next(
            (it for it in candidates if self._reader.is_steady(self._softer, part.body, it)), None
        )

    def contradicts(self, part: Part) -> bool:
        """Whether a resistor's code plainly means another value than the design's."""
        if not part.marking or fold(part.value) in part.marking.texts:  # Some list the code itself.
            return False
        try:
            expect = self._ocr.Expect(value=part.value.split()[0])
        except (ValidationError, IndexError):
            return False
        (report,) = self._ocr.inspect([sdk.Sample({"": self._close_up(part.body)[0]}, expect)])
        return report.outcome is Outcome.FAIL and any(
            "ohms" in it.measurements for it in report.findings
        )

    def _candidates(self, part: Part, names: tuple[str, ...]) -> Iterator[Marking]:
        """The line that the design names, or a lone code, or what looks like a part number."""
        short, long = sorted((part.body.length, part.body.width))
        if short < _LEAST_WIDTH * (3 if part.kind in ("capacitor", "led", "connector") else 1):
            return
        picture, step = self._close_up(part.body)
        (report,) = self._ocr.inspect([sdk.Sample({"": picture}, self._ocr.Expect())])
        placed = (
            (fold(it.text or ""), _line(it, part.body, picture, step)) for it in report.findings
        )
        lines = [
            (text, line) for text, line in placed if line and len(text) >= 3 and UNKNOWN not in text
        ]
        for text, line in sorted(lines, key=lambda each: -_shared(each[0], names)):
            if _shared(text, names) >= min(_LEAST_SHARED, len(text)):
                yield Marking(line=line, texts=[text], named=True)
            elif len(report.findings) == 1 and part.kind != "ic" and _CODE.fullmatch(text):
                # Elsewhere than on a chip, a few figures may as well be a date.
                chip = not part.leans and long > 1.3 * short
                centred = max(map(abs, line.centre)) < short / 2
                yield Marking(line=line, texts=[text], named=chip, centred=centred and chip)
        for text, line in lines[:2]:
            if part.kind == "ic" and _PART_NUMBER.fullmatch(text):
                yield Marking(line=line, texts=[text], named=False)
                return

    def _close_up(self, body: Box) -> tuple[Picture, float]:
        longest = _AROUND * max(body.length, body.width)
        step = longest / min(max(longest * 1.5, _LEAST_SIDE), _MOST_SIDE)
        spare = longest - max(body.length, body.width)
        size = round((body.length + spare) / step), round((body.width + spare) / step)
        return self._board.cut(window(body, (step, step), size), size), step


def _line(finding: Finding, body: Box, picture: Picture, step: float) -> Box | None:
    degrees = finding.measurements.get("angle_deg") or 0
    if not finding.box or (finding.confidence or 0) < _LEGIBLE or abs((degrees + 45) % 90 - 45) > 8:
        return None
    x, y, *sides = finding.box
    middle = (np.add((x, y), np.divide(sides, 2)) - np.divide(picture.shape[1::-1], 2)) * step
    length, height = np.multiply(sides, step)[:: -1 if round(degrees / 90) % 2 else 1]
    height = (height - length * abs(np.sin(np.radians((degrees + 45) % 90 - 45)))) / (
        1 + _BOX_MARGIN
    )
    if height < _LEAST_CAPITAL or (abs(middle) > (body.length / 2, body.width / 2)).any():
        return None
    return Box(tuple(middle.tolist()), float(length - _BOX_MARGIN * height), float(height), degrees)


def _shared(text: str, names: tuple[str, ...]) -> int:
    matchers = (SequenceMatcher(None, text, fold(name)) for name in names)
    return max((each.find_longest_match().size for each in matchers), default=0)
