"""Finds the table in a pick-and-place file, under any title block, with or without headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from linelens.sdk import LinelensError, Row, Table, decode_tables, decode_text
from linelens_plugins.assembly_detect.placements.columns import (
    find_columns,
    read_side,
    split_heading,
    split_number,
)

EAGLE = ("Ref", "X", "Y", "Rot", "Value", "Package")

_ALLEGRO = ("ref", "x", "y", "rotation", "mirror", "footprint")
_MOST_TITLE_LINES = 200
_NEEDED = {"ref", "x", "y"}
_TWO_WORD_HEADING = re.compile(
    r"\b(mid|ref|pad|cent(?:er|re)|pos|position|location) ([xy])\b| (?=\()", re.IGNORECASE
)
_ALLEGRO_START = re.compile(rb"^\W*UUNITS *=", re.MULTILINE)


@dataclass(frozen=True)
class Listing:
    remarks: str
    """The title block and the comments."""
    headings: Sequence[str]
    rows: list[tuple[int, dict[str, str]]]
    """Each line's number, and its cells under the keys of `find_columns`."""
    sheet: str = ""


def read_listings(data: bytes) -> list[Listing]:
    """One for a text file. A workbook may have a sheet for each side."""
    if _ALLEGRO_START.search(data[:400].replace(b"\0", b"")):
        return [_allegro(decode_text(data))]
    # In a file with no headings, a title's words must not choose the separator.
    for is_heading in (lambda cell: find_columns([cell]), lambda cell: False):
        tables = decode_tables(data, is_heading)
        if listings := [each for table in tables if (each := _listing(table))]:
            return listings
    raise LinelensError("found no header with a designator, an x and a y column")


def _listing(table: Table) -> Listing | None:
    for at, row in enumerate(table.rows[:_MOST_TITLE_LINES]):
        cells = row.cells
        if table.separator == " ":
            cells = _TWO_WORD_HEADING.sub(r"\1\2", " ".join(cells).lstrip("#* ")).split()
        if find_columns(cells).keys() >= _NEEDED:
            return _below(table, at + 1, cells)
        if not _is_remark(row) and (headings := _implied_headings(row.cells)):
            return _below(table, at, headings)
    return None


def _below(table: Table, start: int, headings: Sequence[str]) -> Listing:
    if start < len(table.rows) and _is_units(units := table.rows[start].cells, headings):
        at = find_columns(headings)["x"]
        if not split_heading(headings[at])[1]:
            headings = [*headings[:at], f"{headings[at]} {units[at]}", *headings[at + 1 :]]
        start += 1
    remarks = [*table.rows[:start], *filter(_is_remark, table.rows[start:])]
    text = "\n".join(" ".join(each.cells) for each in remarks)
    return Listing(text, headings, list(_rows(table, start, headings)), table.sheet)


def _is_units(cells: Sequence[str], headings: Sequence[str]) -> bool:
    """Whether this row only gives the unit of x and y, as a second row of headings."""
    places = (find_columns(headings)[key] for key in "xy")
    texts = {cells[at] if at < len(cells) else "" for at in places}
    return (
        len(texts) == 1
        and not re.search(r"\d", text := texts.pop())
        and bool(split_heading(f"x {text}")[1])
    )


def _implied_headings(cells: Sequence[str]) -> Sequence[str] | None:
    """Eagle and Proteus write none. Any other row that names a side has lost its headings."""
    if len(cells) in (7, 8) and read_side(cells[-4]) and all(map(split_number, cells[-3:])):
        stock = ["Stock code"] * (len(cells) - 7)
        return ("Ref", "Value", "Package", *stock, "Side", "Rot", "X", "Y")
    names_side = any(read_side(cell) for cell in cells if len(cell) > 1)
    is_eagle = len(cells) >= 4 and all(map(split_number, cells[1:4])) and not names_side
    return EAGLE if is_eagle else None


def _allegro(text: str) -> Listing:
    """Its cells are parted by `!`, or by spaces with the mirror flag left out on the top."""
    rows, remarks = [], []
    for number, line in enumerate(text.splitlines(), 1):
        cells = [cell.strip() for cell in line.split("!")] if "!" in line else line.split()
        if "=" in line or line.lstrip().startswith("#"):
            remarks.append(line.replace("UUNITS", "units"))
        elif "".join(cells).strip("-"):
            if "!" not in line and cells[4:5] != ["m"]:
                cells.insert(4, "")
            rows.append((number, dict(zip(_ALLEGRO, cells, strict=False))))
    return Listing("\n".join(remarks), _ALLEGRO, rows)


def _is_remark(row: Row) -> bool:
    """A star may also mark a part, whose row then has its x, y and rotation."""
    text = "".join(row.cells)
    is_part = text.startswith("*") and row.cells[0].strip("* ") and _count_numbers(row.cells) > 2
    return text.startswith(("#", "*")) and not is_part


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(bool(split_number(each)) for each in cells)


def _rows(
    table: Table, start: int, headings: Sequence[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    columns = find_columns(headings)
    for row in table.rows[start:]:
        cells = row.cells
        is_rule = not "".join(cells).strip("-=")
        if is_rule or _is_remark(row) or find_columns(cells).keys() >= _NEEDED:
            continue
        if any("\n" in cell and _has_numbers(cell, table.separator) for cell in cells):
            raise LinelensError(f"line {row.line}: a quote that is not closed swallows a row")
        if table.separator == " ":
            cells = _join_words(cells, columns, len(headings))
        elif any(cells[len(headings) :]) and headings is not EAGLE:
            raise LinelensError(f"line {row.line} has more cells than there are columns")
        yield row.line, {key: cells[at] for key, at in columns.items() if at < len(cells)}


def _has_numbers(cell: str, separator: str | None) -> bool:
    """As many as a row has, which a description of several lines has not."""
    return bool(separator) and _count_numbers(cell.split(separator)) > 2


def _join_words(words: list[str], columns: dict[str, int], count: int) -> list[str]:
    """Where spaces part the cells, a value may have spaces in it too, or be left out."""
    texts = [columns[key] for key in ("value", "footprint") if key in columns]
    if not texts:
        return words
    at = min(texts)
    lengths = [1, *range(2, min(len(words), 40)), 0] if at < columns["x"] else []
    if columns.get("value") != count - 1:
        lengths.insert(0, max(len(words) - count + 1, 0))
    for length in lengths:
        cells = [*words[:at], " ".join(words[at : at + length]), *words[at + length :]]
        if _makes_sense(cells, columns):
            words = cells
            break
    return [*words[: count - 1], " ".join(words[count - 1 :])] if len(words) > count else words


def _makes_sense(cells: list[str], columns: dict[str, int]) -> bool:
    tests = {"x": split_number, "y": split_number, "rotation": split_number, "side": read_side}
    return all(
        columns[key] < len(cells) and test(cells[columns[key]])
        for key, test in tests.items()
        if key in columns
    )
