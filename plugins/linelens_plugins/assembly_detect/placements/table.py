"""Finds the table in a pick-and-place file, under any title block and with any separator."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from linelens.sdk import LinelensError
from linelens_plugins.assembly_detect.placements.columns import (
    find_columns,
    read_side,
    split_number,
)

EAGLE = ("Ref", "X", "Y", "Rot", "Value", "Package")

_SEPARATORS = ",;\t| "
_MOST_TITLE_LINES = 200
_NEEDED = {"ref", "x", "y"}
_TWO_WORD_HEADING = re.compile(r"\b(mid|ref|pad|cent(?:er|re)|pos) ([xy])\b| (?=\()", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    preamble: str
    headings: Sequence[str]
    rows: list[tuple[int, dict[str, str]]]
    """Each line's number, and its cells under the keys of `find_columns`."""


def read_table(text: str) -> Table:
    lines = io.StringIO(text, None).readlines()
    try:
        start, separator, headings = _find_header(lines)
        rows = list(_rows(lines, start, separator, headings))
    except csv.Error as error:
        raise LinelensError(str(error)) from None
    return Table("".join(lines[:start]), headings, rows)


def _find_header(lines: Sequence[str]) -> tuple[int, str, Sequence[str]]:
    """Where the rows start, their separator and their headings. Eagle writes none."""
    for number, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            heading = line.lstrip("# \N{NO-BREAK SPACE}")
            if separator == " ":
                heading = _TWO_WORD_HEADING.sub(r"\1\2", " ".join(heading.split()))
            _, cells = next(_records([heading], separator))
            if find_columns(cells).keys() >= _NEEDED:
                return number + 1, separator, cells
            if _is_eagle_row(cells) and line[0] != "#":
                return number, separator, EAGLE
    raise LinelensError("found no header with a designator, an x and a y column")


def _is_eagle_row(cells: Sequence[str]) -> bool:
    """A row that names a side is another tool's, whose header is lost or unknown."""
    names_side = any(read_side(cell) for cell in cells if len(cell) > 1)
    return len(cells) >= 4 and all(map(split_number, cells[1:4])) and not names_side


def _records(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    last = 0
    for record in reader:
        swallowed = lines[last + 1 : reader.line_num]
        if any(line.count(separator) >= 3 for line in swallowed):
            raise csv.Error(f"a quote that is not closed swallows the rows after {record[0]}")
        last = reader.line_num
        yield last, [cell.strip() for cell in record]


def _rows(
    lines: Sequence[str], start: int, separator: str, headings: Sequence[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    columns = find_columns(headings)
    for number, cells in _records(lines[start:], separator):
        is_rule = not "".join(cells).strip("-=")
        if is_rule or cells[0].startswith("#") or find_columns(cells).keys() >= _NEEDED:
            continue
        if separator == " ":
            cells = _join_words(cells, columns, len(headings))
        elif any(cells[len(headings) :]) and headings is not EAGLE:
            raise LinelensError(f"line {start + number} has more cells than there are columns")
        yield start + number, {key: cells[at] for key, at in columns.items() if at < len(cells)}


def _join_words(words: list[str], columns: dict[str, int], count: int) -> list[str]:
    """Where spaces part the cells, a value may have spaces in it too, or be left out."""
    texts = [columns[key] for key in ("value", "footprint") if key in columns]
    if not texts:
        return words
    at = min(texts)
    lengths = [1, *range(2, len(words)), 0] if at < columns["x"] else []
    for length in [max(len(words) - count + 1, 0), *lengths]:
        cells = [*words[:at], " ".join(words[at : at + length]), *words[at + length :]]
        if _makes_sense(cells, columns):
            return cells
    return words


def _makes_sense(cells: list[str], columns: dict[str, int]) -> bool:
    tests = {"x": split_number, "y": split_number, "rotation": split_number, "side": read_side}
    return all(
        columns[key] < len(cells) and test(cells[columns[key]])
        for key, test in tests.items()
        if key in columns
    )
