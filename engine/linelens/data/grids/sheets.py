"""CSV, XLSX and NPY files as sheets of cells, within limits of size."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar
from unicodedata import normalize

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from linelens.base.errors import describe
from linelens.imaging.grid import Floats
from linelens.imaging.pictures import TooLarge, Undecodable

MAX_CELLS = 1_100_000
MAX_TABLE_BYTES = 32 << 20
"""Of a CSV file, and of a workbook once it is unpacked."""

_MAX_ROWS = 100_000
# Instruments write 9.9e37 and the like for an overload, and sums of the largest numbers overflow.
_LARGEST_NUMBER = 1e30
_MAX_CELLS_WITH_BLANKS = 4 * MAX_CELLS
# XML's entities would unpack once more. No spreadsheet declares any.
_ENTITIES = ["<!ENTITY".encode(encoding) for encoding in ("utf-8", "utf-16-le")]
_BETWEEN_NUMBERS = re.compile(r'[;\t,|](?= *["+\-.\d])| (?<=\d )(?= *[+\-\d])')
_WITH_UNIT = re.compile(r"(?:[xy] ?= ?)?([-+\d.,e]+) ?(?:mm|mw/cm\^?2)?")

Record = TypeVar("Record", bound=Sized)

# Of styles and extensions that openpyxl would drop if it saved the workbook.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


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


class _Allowance:
    """For all sheets of a file, and for blank cells too: a few bytes can name millions."""

    def __init__(self) -> None:
        self._rows = self._cells = 0

    def spend(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self._rows, self._cells = self._rows + 1, self._cells + len(record)
            if self._rows > _MAX_ROWS:
                raise TooLarge(f"the table has more than {_MAX_ROWS:,} rows")
            if self._cells > _MAX_CELLS_WITH_BLANKS:
                raise TooLarge(f"the table spans more than {_MAX_CELLS_WITH_BLANKS:,} cells")
            yield record


def read_csv(data: bytes | memoryview) -> Sheet:
    _check_bytes(len(data))
    if (match := from_bytes(bytes(data)).best()) is None:
        raise Undecodable("the bytes are not a CSV, XLSX, NPY or image file")
    text = str(match)
    found = Counter(_BETWEEN_NUMBERS.findall(text, 0, 1 << 12))
    found[","] //= 2  # With decimal commas, there is one in each cell.
    delimiter = max(";\t| ,", key=lambda each: found[each]) if found.total() else ","
    lines: Iterable[str] = io.StringIO(text, None)
    if delimiter == " ":
        lines = map(str.strip, lines)
    try:
        records = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return _sheet(_Allowance().spend(records))
    except csv.Error as error:
        raise Undecodable(f"not a table: {error}") from None


def read_xlsx(data: bytes | memoryview) -> Sheet:
    """The one sheet that holds a table of numbers."""
    import openpyxl

    _check_bytes(len(data))
    sheets: dict[str, Sheet] = {}
    allowance = _Allowance()
    try:
        with zipfile.ZipFile(file := io.BytesIO(data)) as archive:
            # zipfile unpacks no more of a member than it declares.
            _check_bytes(sum(member.file_size for member in archive.infolist()))
            for member in map(archive.read, archive.infolist()):
                if any(mark in member for mark in _ENTITIES):
                    raise TooLarge("the workbook has XML entities, which may unpack to any size")
        for page in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            if page.sheet_state == "visible":
                page.reset_dimensions()  # Some programs declare them wrongly.
                sheets[page.title] = _sheet(map(_texts, allowance.spend(page.values)))
                _check_cells(sum(each.numbers.size for each in sheets.values()))
    except Undecodable:
        raise
    except Exception as error:  # zipfile, zlib, the XML parser and openpyxl share no base class.
        raise Undecodable(f"not a whole XLSX workbook: {describe(error)}") from None
    tables = [name for name, each in sheets.items() if _has_table(each)]
    if len(tables) > 1:
        raise Undecodable(f"the sheets {tables[0]!r} and {tables[1]!r} both hold a grid; keep one")
    return sheets[tables[0]] if tables else _sheet([])


def read_npy(data: bytes | memoryview) -> Sheet:
    file, npy = io.BytesIO(data), np.lib.format
    try:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        _check_cells(math.prod(shape))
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


def _sheet(records: Iterable[Sequence[str]]) -> Sheet:
    rows: list[Sequence[str]] = []
    lines: list[int] = []
    blank_rows: list[int] = []
    width = 0
    for line, record in enumerate(records, 1):
        width = max(width, len(record))
        _check_cells(width * (len(rows) + 1))
        if any(map(str.strip, record)):
            rows.append(record)
            lines.append(line)
        elif len(record) > 1:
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
    cells = [cell.strip() for cell in row]
    return [_number(cell) if cell else math.nan for cell in cells], list(map(bool, cells))


def _texts(row: Sequence[object]) -> list[str]:
    """A workbook's empty row has no cells, but is seen as a row all the same."""
    return ["" if cell is None else str(cell) for cell in row or (None, None)]


def _number(text: str) -> float:
    try:
        return math.nan if "_" in text else float(text.replace(",", "."))
    except ValueError:
        plain = normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").casefold()
        found = _WITH_UNIT.fullmatch(plain)
        return _number(found[1]) if found and found[1] != text else math.nan


def _has_table(sheet: Sheet) -> bool:
    return int((np.isfinite(sheet.numbers).sum(1) > 1).sum()) > 1


def _check_bytes(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise TooLarge(f"the table is larger than {MAX_TABLE_BYTES:,} bytes")


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise TooLarge(f"the table has more than {MAX_CELLS:,} cells")
