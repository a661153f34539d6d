"""Tables and NPY files as sheets of numbers."""

import io
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from linelens.base.errors import describe
from linelens.data.tables import Table, check_cells, decode_tables
from linelens.imaging.grid import Floats
from linelens.imaging.pictures import Undecodable

# Instruments write 9.9e37 and the like for an overload, and sums of the largest numbers overflow.
_LARGEST_NUMBER = 1e30
_WITH_UNIT = re.compile(r"(?:[xy] ?= ?)?([-+\d.,e]+) ?(?:mm|mw/cm\^?2)?")


@dataclass(frozen=True)
class Sheet:
    """The rows of a file that hold anything."""

    cells: Sequence[Sequence[str]] | Floats
    numbers: Floats
    """NaN where a cell is not a number."""
    filled: NDArray[np.bool_]
    lines: Sequence[int]
    """Each row's number in the file."""
    blank_rows: Sequence[int] = ()
    """The numbers of rows that have cells, all empty."""

    def text(self, row: int, column: int) -> str:
        return str(self.cells[row][column]).strip() if self.filled[row, column] else ""

    def name(self, row: int, column: int) -> str:
        letters, left = "", column + 1
        while left:
            left, letter = divmod(left - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"cell {letters}{self.lines[row]} (row {self.lines[row]}, column {column + 1})"


def read_sheet(data: bytes | memoryview) -> Sheet:
    """A text file, or the one sheet of a workbook that holds a table of numbers."""
    sheets: dict[str, Sheet] = {}
    for table in decode_tables(data):
        if table.separator:
            return _sheet(table)
        sheets[table.sheet] = _sheet(table)
        check_cells(sum(each.numbers.size for each in sheets.values()))
    names = [name for name, each in sheets.items() if _has_table(each)]
    if len(names) > 1:
        raise Undecodable(f"the sheets {names[0]!r} and {names[1]!r} both hold a grid; keep one")
    return sheets[names[0]] if names else _sheet(Table([]))


def read_npy(data: bytes | memoryview) -> Sheet:
    file, npy = io.BytesIO(data), np.lib.format
    try:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        check_cells(math.prod(shape))
        if dtype.kind not in "fiu":
            raise Undecodable(f"the array holds {dtype}, not plain numbers")
        file.seek(0)
        numbers = npy.read_array(file, allow_pickle=False).astype(np.float64).squeeze()
    except Undecodable:
        raise
    except Exception as error:  # The header is parsed as Python, which can fail in many ways.
        raise Undecodable(f"the NPY file is cut short or damaged: {describe(error)}") from None
    if numbers.ndim != 2:
        raise Undecodable(f"the array's shape is {shape}, not rows × columns")
    filled = np.ones(numbers.shape, bool)
    return Sheet(numbers, _within_reason(numbers), filled, range(1, len(numbers) + 1))


def _sheet(table: Table) -> Sheet:
    rows: list[Sequence[str]] = []
    lines: list[int] = []
    blank_rows: list[int] = []
    width = 0
    for line, record in table.rows:
        width = max(width, len(record))
        check_cells(width * (len(rows) + 1))
        if any(record):
            rows.append(record)
            lines.append(line)
        elif len(record) > 1 or not table.separator:  # A workbook's empty row has no cells.
            blank_rows.append(line)
    numbers = np.full((len(rows), width), np.nan)
    filled = np.zeros(numbers.shape, bool)
    for index, row in enumerate(rows):
        numbers[index, : len(row)], filled[index, : len(row)] = _read_row(row)
    return Sheet(rows, _within_reason(numbers), filled, lines, blank_rows)


def _within_reason(numbers: Floats) -> Floats:
    return np.where(abs(numbers) < _LARGEST_NUMBER, numbers, np.nan)


def _read_row(row: Sequence[str]) -> tuple[list[float], list[bool] | bool]:
    """Its numbers, and which cells are filled."""
    with suppress(ValueError):
        if "_" not in "".join(row):  # Python takes 1_0 for ten.
            return list(map(float, row)), True
    return [_number(cell) if cell else math.nan for cell in row], list(map(bool, row))


def _number(text: str) -> float:
    try:
        return math.nan if "_" in text else float(text.replace(",", "."))
    except ValueError:
        plain = normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").casefold()
        found = _WITH_UNIT.fullmatch(plain)
        return _number(found[1]) if found and found[1] != text else math.nan


def _has_table(sheet: Sheet) -> bool:
    return int((np.isfinite(sheet.numbers).sum(1) > 1).sum()) > 1
