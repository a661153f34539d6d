"""The one reader of tables: text with any separator, and workbooks, within limits of size."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from linelens.base.errors import LinelensError, describe
from linelens.data.text import decode_text
from linelens.imaging.pictures import TooLarge, Undecodable

MAX_CELLS = 1_100_000
MAX_TABLE_BYTES = 32 << 20
"""Of a text file, and of a workbook once it is unpacked."""

_MAX_ROWS = 100_000
_MAX_CELLS_WITH_BLANKS = 4 * MAX_CELLS
_SEPARATORS = "\t;|, "  # Of two that do as well, the first: a comma may be a decimal mark.
_LINES_TO_TRY, _CHARACTERS_TO_TRY = 220, 400
_STATED_SEPARATOR = re.compile(r'"?sep=([\t;|,])"?[\t;,]*$', re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?( ?[^\W\d][^\s,;|]*)?")
# XML's entities would unpack once more. No spreadsheet declares any.
_ENTITIES = ["<!ENTITY".encode(encoding) for encoding in ("utf-8", "utf-16-le")]

# Of styles and extensions that openpyxl would drop if it saved the workbook.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


class Row(NamedTuple):
    line: int
    """Its number in the file, from 1."""
    cells: list[str]
    """As written, less the spaces around them. An empty line has none."""


@dataclass(frozen=True)
class Table:
    """All the rows of a file or a sheet, with its titles, comments and blank rows."""

    rows: list[Row]
    separator: str | None = None
    """None in a workbook."""
    sheet: str = ""


def decode_tables(
    data: bytes | memoryview, is_heading: Callable[[str], object] = lambda cell: False
) -> list[Table]:
    """One table for a text file, and one for each visible sheet of an XLSX workbook.

    `is_heading` tells the cells that the caller looks for, by which the separator is found.
    """
    _check_bytes(len(data))
    data = bytes(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Undecodable("this is an old .xls or a locked workbook; save it as XLSX or CSV")
    if data.startswith(b"PK\3\4"):
        return _workbook(data)
    try:
        text = io.StringIO(decode_text(data), None)
    except LinelensError as error:
        raise Undecodable(str(error)) from None
    lines = list(islice(text, _MAX_ROWS))
    if text.read(1):
        raise TooLarge(f"the table has more than {_MAX_ROWS:,} rows")
    separator = _find_separator(lines, is_heading)
    return [Table(list(_Allowance().spend(_rows(lines, separator))), separator)]


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise TooLarge(f"the table has more than {MAX_CELLS:,} cells")


def _find_separator(lines: Sequence[str], is_heading: Callable[[str], object]) -> str:
    """The one that gives a row the most headings, and then the rows the most numbers."""
    if lines and (stated := _STATED_SEPARATOR.match(lines[0])):
        return stated[1]
    filled = filter(str.strip, lines)
    tried = [line[:_CHARACTERS_TO_TRY] for line in islice(filled, _LINES_TO_TRY)]

    def rows(separator: str, lines: Iterable[str]) -> list[list[str]]:
        split = (next(_reader([line], separator)) for line in lines)
        return [[cell.strip() for cell in row] for row in split if len(row) > 1]

    def merit(separator: str) -> tuple[int, ...]:
        found = rows(separator, tried)
        headings = max((sum(bool(is_heading(cell)) for cell in row) for row in found), default=0)
        surplus = headings
        if separator == " ":  # Spaces also part the words of one heading, and all that tabs part.
            surplus, found = 0, rows(separator, (it for it in tried if "\t" not in it.strip()))
        numbers = sum(bool(_NUMBER.fullmatch(cell.lower())) for row in found for cell in row)
        return min(headings, 2), surplus, numbers, bool(found)

    return max(_SEPARATORS, key=merit)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(lines: Sequence[str], separator: str) -> Iterator[Row]:
    reader, done = _reader(lines, separator), 0
    try:
        for cells in reader:
            if reader.line_num > done + 1:  # A cell may have lines, but must not swallow rows.
                next(_reader(lines[done : reader.line_num], separator, strict=True))
            yield Row(done + 1, list(map(str.strip, cells)))
            done = reader.line_num
    except csv.Error as error:
        problem = "a quote is not closed" if '"' in lines[done] else f"not a table: {error}"
        raise Undecodable(f"line {done + 1}: {problem}") from None


def _workbook(data: bytes) -> list[Table]:
    import openpyxl

    tables, allowance = [], _Allowance()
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
                rows = (Row(line, list(map(_shown, row))) for line, row in enumerate(page.rows, 1))
                tables.append(Table(list(allowance.spend(rows)), sheet=page.title))
    except Undecodable:
        raise
    except Exception as error:  # zipfile, zlib, the XML parser and openpyxl share no base class.
        raise Undecodable(f"not a whole XLSX workbook: {describe(error)}") from None
    return tables


def _shown(cell: Any) -> str:
    """A package such as 0402 may be kept as the number 402, in the format 0000."""
    if (value := cell.value) is None:
        return ""
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return str(value).strip()


class _Allowance:
    """For all sheets of a file, and for blank cells too: a few bytes can name millions."""

    def __init__(self) -> None:
        self._rows = self._cells = self._filled = 0

    def spend(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self._rows, self._cells = self._rows + 1, self._cells + len(row.cells)
            self._filled += len(row.cells) - row.cells.count("")
            check_cells(self._filled)
            if self._rows > _MAX_ROWS:
                raise TooLarge(f"the table has more than {_MAX_ROWS:,} rows")
            if self._cells > _MAX_CELLS_WITH_BLANKS:
                raise TooLarge(f"the table spans more than {_MAX_CELLS_WITH_BLANKS:,} cells")
            yield row


def _check_bytes(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise TooLarge(f"the table is larger than {MAX_TABLE_BYTES:,} bytes")
