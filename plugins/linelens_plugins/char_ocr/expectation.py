"""What a marking is expected to say."""

import math
import re
from itertools import islice, product

from pydantic import BaseModel, ConfigDict, Field, field_validator

from linelens_plugins.char_ocr.alphabet import (
    CHARACTERS,
    SAME_SHAPE,
    SIGNS,
    UNKNOWN,
    fold,
    split_lines,
    unify,
    unreadable,
)
from linelens_plugins.char_ocr.resistors import code_values, parse_ohms

_PATTERN_TOKEN = re.compile(r"\[\^?\]?(?:\\.|[^\]])*\]|\\.|.", re.DOTALL)
_SPELLINGS = {"0": "0O", "O": "O0", "o": "o0", "1": "1I", "I": "I1"}
_MOST_SPELLINGS = 4096
_UPPER = str.maketrans(SAME_SHAPE, SAME_SHAPE.upper())
_LOWER = str.maketrans(SAME_SHAPE.upper(), SAME_SHAPE)


class ExpectedMarking(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: list[str] = Field(default=[])
    """Whole lines that must be there, as a list or with `|` between them."""
    alternates: list[str] = Field(default=[])
    """Approved markings that may stand in place of `text`. Each has `|` between its lines."""
    pattern: list[str] = Field(default=[])
    """Regular expressions, each of which some whole line must match."""
    value: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """A chip resistor's value in ohms. It may be written as `4.7k` or `4k7`."""
    angle_deg: float | None = Field(default=None, allow_inf_nan=False)
    """The way that the marking must run, clockwise: 0 is upright, and 90 reads downwards."""

    @property
    def markings(self) -> list[list[str]]:
        """The lines of each marking that will do."""
        return [lines for lines in (self.text, *map(split_lines, self.alternates)) if lines]

    @field_validator("text", "alternates", "pattern", mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        return given if isinstance(given, list) else [given]

    @field_validator("text")
    @classmethod
    def _readable_lines(cls, texts: list[str]) -> list[str]:
        lines = split_lines("|".join(texts))
        if not lines:
            raise ValueError("it is empty, and so would check nothing")
        if strange := unreadable("".join(lines), CHARACTERS.replace(UNKNOWN, "")):
            signs = " ".join(SIGNS)
            raise ValueError(f"cannot read {strange!r}; only digits, letters and {signs} are read")
        return lines

    @field_validator("alternates")
    @classmethod
    def _readable_markings(cls, markings: list[str]) -> list[str]:
        return ["|".join(cls._readable_lines([each])) for each in markings]

    @field_validator("pattern")
    @classmethod
    def _sound_patterns(cls, patterns: list[str]) -> list[str]:
        if not patterns or not all(map(str.strip, patterns)):
            raise ValueError("it is empty, and so would check nothing")
        for pattern in patterns:
            try:
                _compiled(pattern)
            except (re.error, OverflowError) as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
        return patterns

    @field_validator("value", mode="before")
    @classmethod
    def _in_ohms(cls, given: object) -> object:
        return parse_ohms(str(given)) if isinstance(given, str | bool) else given

    def is_met_by(self, truth: str) -> bool | None:
        """By a marking that a person has read. None if that cannot decide."""
        lines = split_lines(truth)
        has = [all(fold(wanted) in map(fold, lines) for wanted in each) for each in self.markings]
        met = [any(has)] if has else []
        met += [any(spelling_that_fits(each, line) for line in lines) for each in self.pattern]
        if self.value is not None:
            values = (value for line in lines for value in code_values(fold(line)))
            met.append(any(math.isclose(value, self.value) for value in values))
        if self.angle_deg is not None and all(met):
            return None  # The text does not tell which way the part lies.
        return all(met) if met else None


def spelling_that_fits(pattern: str, text: str) -> str | None:
    """`text` as the pattern would have it, where only 0/O, 1/I, spaces or like cases differ."""
    compiled, unspaced = _compiled(pattern), text.replace(" ", "")
    for cased in dict.fromkeys((unspaced, unspaced.translate(_UPPER), unspaced.translate(_LOWER))):
        spellings = product(*(_SPELLINGS.get(char, char) for char in cased))
        for spelling in map("".join, islice(spellings, _MOST_SPELLINGS)):
            if compiled.fullmatch(spelling):
                return spelling
    return None


def _compiled(pattern: str) -> re.Pattern[str]:
    """With each space made to match nothing, since lines are matched without theirs."""
    tokens = _PATTERN_TOKEN.findall(unify(pattern))
    return re.compile("".join("(?:)" if each in (" ", r"\ ", r"\s") else each for each in tokens))
