"""The decision: from what was read and what is expected, to a report."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from linelens.sdk import Finding, Outcome, Report
from linelens_contracts import worst
from linelens_plugins.char_ocr.alphabet import UNKNOWN, differences, fold
from linelens_plugins.char_ocr.decoding import PLAUSIBLE, Reading
from linelens_plugins.char_ocr.expectation import ExpectedMarking, spelling_that_fits
from linelens_plugins.char_ocr.resistors import code_values, is_made, show_ohms

_NARROWEST = 0.45  # The least that a character takes of a line, in capital heights.
_LEGIBLE = 0.3  # A line with less chance may say anything.


class _Check(NamedTuple):
    outcome: Outcome
    reason: str
    summary: str
    reading: Reading | None = None
    spelling: str | None = None
    """The line as the expectation settles its 0s, Os, 1s and Is."""
    is_near: bool = False
    """The reading is much like what was expected, and so is the line that was meant."""


class Verifier:
    """An expectation only ever meets a finished reading, so it cannot sway one."""

    def __init__(
        self,
        readings: Sequence[Reading],
        sure: float,
        silkscreen: bool = False,
        max_turn_deg: float = 30,
    ) -> None:
        self._all = readings
        self._marking = [each for each in readings if silkscreen or not each.line.on_board]
        self._sure, self._max_turn_deg = sure, max_turn_deg

    @property
    def is_cluttered(self) -> bool:
        """Whether there is print on the board, or several things that only look like text."""
        illegible = sum(each.best.chance < _LEGIBLE for each in self._all)
        return illegible > 1 or any(each.line.on_board for each in self._all)

    def report(self, expect: ExpectedMarking, size: tuple[int, int]) -> Report:
        """`size` is the picture's width and height, which no box may leave."""
        checks = list(self.checks(expect))
        outcome = worst(check.outcome for check in checks)
        deciding = [check for check in checks if check.outcome is outcome]
        summary = "; ".join(dict.fromkeys(check.summary for check in deciding))
        values = [each.ohms for each in self._marking if each.ohms and self._is_sure(each)]
        return Report(
            outcome=outcome,
            reason=deciding[0].reason,
            summary=summary,
            findings=[_finding(reading, checks, size) for reading in self._all],
            measurements={"ohms": values[0][0]} if [len(each) for each in values] == [1] else {},
        )

    def checks(self, expect: ExpectedMarking) -> Iterator[_Check]:
        if not self._marking:
            seen = "only print on the board" if self._all else "no text"
            yield _Check(Outcome.REVIEW, "no-text", f"found {seen}")
            return
        checks = min(map(self._lines, expect.markings), key=_shortfall, default=[])
        checks += map(self._pattern, expect.pattern)
        if expect.value is not None:
            checks.append(self._value(expect.value))
        checks = checks or list(self._identify())
        yield from checks
        if expect.angle_deg is not None:
            yield from self._direction(expect.angle_deg, checks)

    def has_seen(self, expect: ExpectedMarking) -> bool:
        """Whether some line is like each that is expected, so that a closer search is no use.

        Among the many parts of a board, a wrong line that is much like it may be a neighbour's.
        """
        return all(
            it.outcome is Outcome.PASS
            or (it.is_near and not (it.reason == "wrong-text" and self.is_cluttered))
            for it in self.checks(expect)
        )

    def _lines(self, marking: Sequence[str]) -> list[_Check]:
        unclaimed, checks = list(self._marking), []
        for wanted in marking:
            checks.append(check := self._text(wanted, unclaimed))
            if check.reading and check.outcome is Outcome.PASS:
                unclaimed.remove(check.reading)
        return checks

    def _direction(self, wanted: float, checks: Sequence[_Check]) -> Iterator[_Check]:
        """By the lines that were expected, and not by a neighbour's."""
        own = [
            it.reading for it in checks if it.reading and (it.outcome is Outcome.PASS or it.is_near)
        ]
        if not own:
            return
        # A line that reads the same both ways runs as the lines above and below it do.
        beside = [it for it in self._marking if any(_is_stacked(it, each) for each in own)]
        telling = [it for it in own if it.direction >= self._sure]
        telling = telling or [
            it for it in beside if it.direction >= self._sure and self._is_sure(it)
        ]
        if not telling:
            summary = f"cannot tell which way up {own[0].best.text} is"
            yield _Check(Outcome.REVIEW, "ambiguous", summary, own[0], is_near=True)
        for reading in telling:
            turn = abs((math.degrees(reading.line.angle) - wanted + 180) % 360 - 180)
            if turn > self._max_turn_deg:
                summary = f"{reading.best.text} is turned by {turn:.0f}°"
                yield _Check(Outcome.FAIL, "reversed", summary, reading, is_near=True)

    def _is_sure(self, reading: Reading) -> bool:
        # A lone 0 may as well be a round pad, a via or a pin-1 ring.
        lone_ring = reading.best.shapes == "0"
        two_codes = reading.is_code and any(
            each.chance >= PLAUSIBLE and is_made(each.shapes, underlined=False)
            for each in reading.rivals
        )
        flawed = lone_ring or two_codes or reading.cut_off or reading.has_unknown_sign
        return reading.best.chance >= self._sure and not flawed

    def _passed(self, reading: Reading, spelling: str | None = None) -> _Check:
        shown = "|".join(each.best.text for each in self._marking)
        if len(self._marking) == 1:
            shown = spelling or shown
            shown += f" ({show_ohms(reading.ohms[0])})" if len(reading.ohms) == 1 else ""
        return _Check(Outcome.PASS, "ok", f"read {shown}", reading, spelling)

    def _identify(self) -> Iterator[_Check]:
        if not any(len(each.best.shapes) > 2 for each in self._marking):
            yield _Check(Outcome.REVIEW, "no-text", "found no line of three characters")
        for reading in self._marking:
            yield self._passed(reading) if self._is_sure(reading) else _doubt(reading)

    def _text(self, wanted: str, readings: Sequence[Reading]) -> _Check:
        shapes = fold(wanted)
        for reading in readings:
            if reading.best.shapes == shapes and self._is_sure(reading):
                return self._passed(reading, wanted)
        if maybe := [each for each in readings if shapes in each.plausible]:
            return _doubt(maybe[0], wanted)._replace(is_near=True)
        by_likeness = sorted(readings, key=lambda each: _unlikeness(shapes, each))
        if readings and 2 * _unlikeness(shapes, meant := by_likeness[0]) <= len(shapes):
            # Beside a piece of the line, a doubtful one may be the rest of it.
            rest = by_likeness if meant.best.shapes in shapes else [meant]
            return self._missing("wrong-text", wanted, rest)._replace(is_near=len(rest) == 1)
        # Beside a clear line, a logo or a date code need not be read to know that it is not this.
        if any(self._is_sure(it) and len(it.best.shapes) > 2 for it in readings):
            readings = [it for it in readings if self._is_sure(it) or _may_be(shapes, it)]
        return self._missing("wrong-text", wanted, readings)

    def _pattern(self, pattern: str) -> _Check:
        for reading in filter(self._is_sure, self._marking):
            if spelling := spelling_that_fits(pattern, reading.best.text):
                return self._passed(reading, spelling)
        for reading in self._marking:
            if any(spelling_that_fits(pattern, shapes) for shapes in reading.plausible):
                return _doubt(reading, f"a line like {pattern}")._replace(is_near=True)
        return self._missing("wrong-pattern", f"a line like {pattern}", self._marking)

    def _value(self, ohms: float) -> _Check:
        def fits(values: list[float]) -> bool:
            return any(math.isclose(value, ohms) for value in values)

        wanted = show_ohms(ohms)
        maybe = [r for r in self._marking if any(fits(code_values(text)) for text in r.plausible)]
        codes = [each for each in self._marking if each.is_code]
        if not maybe:
            return self._missing("wrong-value", wanted, codes or self._marking)
        reading = maybe[0]
        if not reading.is_code:
            problem = f"{reading.best.text} does not seem to be on a chip resistor"
        elif not (self._is_sure(reading) and fits(reading.ohms)):
            return _doubt(reading, wanted)._replace(is_near=True)
        elif len(reading.ohms) > 1:
            problem = f"{reading.best.text} may be {' or '.join(map(show_ohms, reading.ohms))}"
        elif not all(fits(each.ohms) for each in codes):
            problem = "there are resistors of several values; set a region"
        else:
            return self._passed(reading)
        return _Check(Outcome.REVIEW, "ambiguous", f"expected {wanted}, but {problem}", reading)

    def _missing(self, reason: str, wanted: str, readings: Sequence[Reading]) -> _Check:
        """A part is wrong only if each line that might have been the wanted one is surely not."""
        if doubtful := [each for each in readings if not self._is_sure(each)]:
            if len(readings) > 1 and not doubtful[0].cut_off:
                seen = "|".join(each.best.text for each in readings)
                summary = f"expected {wanted}, but cannot read all of {seen}"
                return _Check(Outcome.REVIEW, "unsure", summary, doubtful[0])
            return _doubt(doubtful[0], wanted)
        seen = "|".join(each.best.text for each in readings) or "no such line"
        only = readings[0] if len(readings) == 1 else None
        seen += f" ({show_ohms(only.ohms[0])})" if only and len(only.ohms) == 1 else ""
        return _Check(Outcome.FAIL, reason, f"expected {wanted}, read {seen}", only)


def _shortfall(checks: Sequence[_Check]) -> tuple[int, int]:
    """Of the markings that will do, the one that comes nearest decides."""
    outcome = worst(check.outcome for check in checks) if checks else Outcome.PASS
    strange = sum(check.outcome is not Outcome.PASS and not check.is_near for check in checks)
    return (Outcome.PASS, Outcome.REVIEW, Outcome.FAIL).index(outcome), strange


def _unlikeness(shapes: str, reading: Reading) -> int:
    return len(differences(shapes, reading.best.shapes))


def _may_be(shapes: str, reading: Reading) -> bool:
    """Whether a doubtful line could be the wanted one after all."""
    if reading.cut_off or any(
        2 * len(differences(shapes, it)) <= len(shapes) for it in reading.plausible
    ):
        return True
    has_room = reading.line.width >= _NARROWEST * len(shapes) * reading.line.height
    return has_room and reading.best.chance < _LEGIBLE


def _is_stacked(one: Reading, other: Reading) -> bool:
    along, down = one.line.offset_of(other.line)
    parallel = abs(math.sin(one.line.angle - other.line.angle)) < 0.2
    close = abs(down) < 4 * one.line.height and 2 * abs(along) < one.line.width + other.line.width
    return parallel and close and not (one.is_code or other.is_code)


def _doubt(reading: Reading, wanted: str | None = None) -> _Check:
    if reading.cut_off:
        summary = f"{reading.best.text} touches the edge, so there may be more of it"
        return _Check(Outcome.REVIEW, "cut-off", summary, reading)
    if UNKNOWN in reading.best.shapes:
        summary = f"{reading.best.text} has a sign that cannot be read, shown as {UNKNOWN}"
        return _Check(Outcome.REVIEW, "unsure", summary, reading)
    texts = " or ".join(
        f"{each.text or 'nothing'} ({each.chance:.0%})"
        for each in (reading.best, *reading.rivals[:1])
    )
    summary = f"expected {wanted}, read perhaps {texts}" if wanted else f"perhaps {texts}"
    return _Check(Outcome.REVIEW, "unsure", summary, reading)


def _finding(reading: Reading, checks: Sequence[_Check], size: tuple[int, int]) -> Finding:
    own = [check for check in checks if check.reading is reading]
    corners = reading.line.corners(margin=0.15).clip(0, size).round().astype(int)
    (left, top), (right, bottom) = corners.min(0).tolist(), corners.max(0).tolist()
    measurements = {"angle_deg": round(math.degrees(reading.line.angle)) % 360.0}
    if len(reading.ohms) == 1:
        measurements["ohms"] = reading.ohms[0]
    for place, confidence in enumerate(reading.character_confidences(), 1):
        measurements[f"char_{place}"] = round(confidence, 3)
    return Finding(
        label="silkscreen" if reading.line.on_board else "text",
        text=next((check.spelling for check in own if check.spelling), reading.best.text),
        confidence=round(float(np.clip(reading.best.chance, 0, 1)), 4),
        outcome=worst(check.outcome for check in own) if own else None,
        box=(left, top, right - left, bottom - top),
        measurements={**measurements},
    )
