"""From a picture to its lines of text, in reading order."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from linelens.sdk import Bundle, Picture
from linelens_plugins.char_ocr.alphabet import CHARACTERS, UNKNOWN, classes_of
from linelens_plugins.char_ocr.ctc import Candidate, decode, pool, weighted, written_span
from linelens_plugins.char_ocr.decoding import (
    DECISIVE,
    REVERSIBLE,
    Reading,
    Side,
    direction_odds,
    settle,
)
from linelens_plugins.char_ocr.finding import Finder
from linelens_plugins.char_ocr.geometry import (
    STRIP_MARGIN,
    STRIP_ROWS,
    STRIP_SPAN,
    Grey,
    Line,
    cut,
    strip_columns,
    to_grey,
)

READER = "reader.onnx"

_MOST_LINES = 128
_LONGEST_ASPECT = 80
_CLEAR = 0.95
# Margin, span and stretch. A reading that changes with the cut is not a sure one.
_USUAL_CUT = (STRIP_MARGIN, STRIP_SPAN, 1.0)
# The reader ignores a character that the strip cuts through, and the rest must not pass as a line.
_WIDE_CUT = (1.5, STRIP_SPAN, 1.0)
_MORE_CUTS = ((0.65, STRIP_SPAN * 0.92, 1.12), (1.15, STRIP_SPAN * 1.08, 1.0))
_MOST_LENGTHENINGS = 4
_CAPITALS_RISE = 0.25
_BAR_ODDS = 1.5  # An underline settles direction outright, so it has to be plain.
_NEIGHBOURLY = 4
# Log odds. Unknown signs are far rarer on real parts than among the lines that were learnt.
_RARITY = 1.5


class Reader:
    def __init__(self, bundle: Bundle, sure: float) -> None:
        self.finder = Finder(bundle)
        self._session = bundle.session(READER)
        self._sure = sure
        self._classes = classes_of(bundle.manifest.labels)

    def read(
        self,
        picture: Picture,
        resistor_expected: bool = False,
        is_enough: Callable[[list[Reading]], bool] = lambda readings: True,
    ) -> list[Reading]:
        """Other scales are searched until something legible is found, and `is_enough`.

        A legible line is never read again, so that a further search cannot choose its text.
        """
        found: list[Reading] = []
        grey = to_grey(picture)
        for lines in self.finder.searches(picture):
            kept = list(filter(_is_legible, found))
            new = [it for it in lines if not any(_lies_on(it, each.line) for each in kept)]
            readings = self._read_lines(grey, new, resistor_expected and len(lines) == 1)
            if any(map(_is_legible, readings)):
                found = _in_reading_order(kept + readings) if kept else readings
                if is_enough(found):
                    break
            found = found or readings
        return found

    def side(self, grey: Grey, line: Line) -> Side:
        usual = _USUAL_CUT if line.on_resistor else _WIDE_CUT
        first = self._look(grey, line, *usual)
        for _ in range(_MOST_LENGTHENINGS):
            if first.line is line or line.on_resistor or first.upright < 0:
                break
            line = first.line
            first = self._look(grey, line, *usual)
        return first

    def _reconsidered(self, grey: Grey, side: Side) -> Side:
        line = side.line
        if side.candidates[0].chance >= _CLEAR and not line.on_resistor:
            return side
        if sum(map(str.islower, side.candidates[0].shapes)) > 1:
            # Among small letters the finder may have missed the capitals' height.
            taller = self.side(grey, line.raised(_CAPITALS_RISE))
            side = max(side, taller, key=lambda each: each.candidates[0].chance)
            line = side.line
        looks = [side, *(self._look(grey, line, *each) for each in _MORE_CUTS)]
        return Side(
            line,
            pool(weighted((each for look in looks for each in look.candidates), 1 / len(looks))),
            upright=sum(look.upright for look in looks) / len(looks),
            underlined=2 * sum(look.underlined for look in looks) > len(looks),
        )

    def _look(self, grey: Grey, line: Line, margin: float, span: float, stretch: float) -> Side:
        """A character beyond the line's end lengthens it, since more may follow that one."""
        aspect = min(line.width / line.height, _LONGEST_ASPECT)
        strip = cut(grey, line, margin, span, (strip_columns(aspect * stretch, margin), STRIP_ROWS))
        own, traits = self._session.run(None, {"pictures": strip[None, None].astype(np.float32)})
        logits = np.full((own.shape[1], 1 + len(CHARACTERS)), -np.inf, np.float32)
        logits[:, self._classes] = own[0]
        logits[:, 1 + CHARACTERS.index(UNKNOWN)] -= _RARITY
        upright, underlined = traits[0].tolist()
        start, end = np.multiply(written_span(logits), line.width + 2 * margin * line.height)
        if max(-start, end) > line.width / 2 + 0.1 * line.height:
            line = line.reaching(start - 0.3 * line.height, end + 0.3 * line.height)
        return Side(line, decode(logits) or [Candidate(0, "", "")], upright, underlined > _BAR_ODDS)

    def _read_lines(self, grey: Grey, lines: Sequence[Line], all_codes: bool) -> list[Reading]:
        lines = sorted(lines, key=lambda it: (it.on_board, -it.width * it.height))[:_MOST_LINES]
        codes = [all_codes or line.on_resistor for line in lines]
        sides: list[tuple[Side, Side | None]] = []
        odds: list[float] = []
        heading = 0.0  # Trying the way of the line before first mostly saves a second reading.
        for line, code in zip(lines, codes, strict=True):
            way = line if math.cos(line.angle - heading) >= 0 else line.turned()
            sides.append(self._sides(grey, way, code))
            odds.append(direction_odds(*sides[-1], code))
            heading = sides[-1][0].line.angle + math.pi * (odds[-1] < 0)
        lines = [first.line for first, _ in sides]
        readings = [
            settle(*pair, own + _neighbours_odds(line, lines, odds), code, self._sure)
            for line, pair, own, code in zip(lines, sides, odds, codes, strict=True)
        ]
        # A lone, doubtful character is a speck or a piece of a logo.
        return _in_reading_order(
            [each for each in readings if len(each.best.shapes) > (each.best.chance < self._sure)]
        )

    def _sides(self, grey: Grey, line: Line, is_code: bool) -> tuple[Side, Side | None]:
        first = self.side(grey, line)
        shapes = first.candidates[0].shapes
        if is_code or set(shapes) <= REVERSIBLE:
            second = self.side(grey, line.turned())
            return self._reconsidered(grey, first), self._reconsidered(grey, second)
        # A long line needs less proof of its direction, if it reads well.
        if first.upright * len(shapes) < 2 * DECISIVE or first.candidates[0].chance < 0.5:
            sides = (first, self.side(grey, line.turned()))
            second, first = sorted(sides, key=lambda side: side.upright)
            return self._reconsidered(grey, first), second
        return self._reconsidered(grey, first), None


def _is_legible(reading: Reading) -> bool:
    return reading.best.chance > 0.5 and len(reading.best.shapes) > 1


def _lies_on(line: Line, other: Line) -> bool:
    """Much smaller print is another line, even inside the box of something misread from afar."""
    along, down = other.offset_of(line)
    overlaps = abs(down) < 0.6 * other.height and 2 * abs(along) < line.width + other.width
    return overlaps and 2 * line.height > other.height


def _neighbours_odds(line: Line, lines: Sequence[Line], odds: Sequence[float]) -> float:
    """The lines of one marking run the same way."""
    total = 0.0
    for other, other_odds in zip(lines, odds, strict=True):
        if other is line or any(it.on_resistor or it.on_board for it in (line, other)):
            continue
        along, down = line.offset_of(other)
        gap = max(abs(down), abs(along) - (line.width + other.width) / 2)
        agreement = math.cos(line.angle - other.angle)
        if gap < _NEIGHBOURLY * line.height and abs(agreement) > 0.97:
            total += agreement * other_odds
    return min(max(total, -DECISIVE), DECISIVE)


def _in_reading_order(readings: list[Reading]) -> list[Reading]:
    """Top to bottom, then left to right, with the longest clear line upright."""
    if not readings:
        return []
    main = max(readings, key=lambda each: each.line.width * each.best.chance).line
    rows: list[list[Reading]] = []
    for reading in sorted(readings, key=lambda each: main.offset_of(each.line)[1]):
        drop = main.offset_of(reading.line)[1]
        if not rows or drop - main.offset_of(rows[-1][0].line)[1] > reading.line.height / 2:
            rows.append([])
        rows[-1].append(reading)
    return [each for row in rows for each in sorted(row, key=lambda e: main.offset_of(e.line)[0])]
